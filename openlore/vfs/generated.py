"""Sources whose files are made when they are asked for."""

from abc import abstractmethod
from collections.abc import Callable, Iterable

from openlore.vfs.errors import not_found
from openlore.vfs.source import Kind, Source, Stat
from openlore.vfs.streams import BytesReader, Reader


class GeneratedFile(Source):
    """One file whose content a function gives. Mount it at the file's own path."""

    def __init__(self, content: Callable[[], bytes | str], mtime: float) -> None:
        self._content = content
        self._mtime = mtime

    def stat(self, path: str) -> Stat:
        return Stat(Kind.FILE, len(self._bytes()), self._mtime)

    def list(self, path: str) -> dict[str, Kind]:
        return {}

    def open(self, path: str) -> Reader:
        return BytesReader(self._bytes())

    def _bytes(self) -> bytes:
        content = self._content()
        return content.encode() if isinstance(content, str) else content


class FixedFile(GeneratedFile):
    """One file that never changes, so that workers can keep a copy."""

    def __init__(self, content: bytes, mtime: float) -> None:
        super().__init__(lambda: content, mtime)
        self.content = content
        self.mtime = mtime


class GeneratedFolder(Source):
    """A folder, without subfolders, whose files a subclass names and generates."""

    def __init__(self, mtime: float) -> None:
        self._mtime = mtime

    @abstractmethod
    def names(self) -> Iterable[str]: ...

    @abstractmethod
    def generate(self, name: str) -> tuple[bytes, float] | None:
        """A file's content and time."""

    def stat(self, path: str) -> Stat:
        if not path:
            return Stat(Kind.DIRECTORY, 4096, self._mtime)
        content, mtime = self._file(path)
        return Stat(Kind.FILE, len(content), mtime)

    def list(self, path: str) -> dict[str, Kind]:
        return dict.fromkeys(self.names(), Kind.FILE)

    def open(self, path: str) -> Reader:
        return BytesReader(self._file(path)[0])

    def _file(self, name: str) -> tuple[bytes, float]:
        found = self.generate(name) if name.isprintable() else None
        if found is None:
            raise not_found()
        return found
