"""Text forms, kept by the hash of the original's content, so that none can be stale."""

import os
from collections import OrderedDict
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from openlore.base.files import TEMPORARY_PREFIX
from openlore.documents.errors import UnreadableDocument
from openlore.documents.formats import FORMAT_VERSION, format_of, text_form

#: The name of the cache's folder, inside the server's cache folder.
FOLDER_NAME = "text-forms"
MAX_IN_MEMORY = 32 * 1024 * 1024
MAX_ON_DISK = 1024 * 1024 * 1024
# An entry that starts so holds the cause of a failure. No text form has a NUL.
_FAILED = b"\0"


class TextFormCache:
    """Keeps recent text forms in memory, and all of them in `directory` if it is given.

    Index builders write the directory. Workers only read it, so that none can change what another
    caller is shown.
    """

    def __init__(self, directory: str | Path | None = None, read_only: bool = False) -> None:
        self.directory = directory
        self._read_only = read_only
        self._recent: OrderedDict[str, bytes] = OrderedDict()
        self._size = 0

    def text_form(self, name: str, data: bytes, key: str = "") -> bytes:
        """The Markdown of a file that `has_text_form`. Raises `UnreadableDocument`."""
        key = key or key_of(name, data)
        if (found := self.get(key)) is not None:
            return found
        try:
            entry = text_form(name, data).encode()
        except UnreadableDocument as error:
            entry = _FAILED + str(error).encode()
        self._remember(key, entry)
        self._store(key, entry)
        return _opened(entry)

    def get(self, key: str) -> bytes | None:
        """None if it is not cached. Raises `UnreadableDocument` for a cached failure."""
        if (entry := self._recent.get(key)) is not None:
            self._recent.move_to_end(key)
        elif (entry := self._load(key)) is None:
            return None
        return _opened(entry)

    def prune(self, size: int = MAX_ON_DISK) -> None:
        """Deletes the oldest entries on disk until they take at most `size` bytes."""
        entries = []
        for path in Path(self.directory).glob("*") if self.directory else ():
            with suppress(OSError):
                found = path.stat()
                entries.append((found.st_mtime, found.st_size, path))
        for _, length, path in sorted(entries, reverse=True):
            size -= length
            if size < 0:
                path.unlink(missing_ok=True)

    def _remember(self, key: str, entry: bytes) -> None:
        self._recent[key] = entry
        self._size += len(entry)
        while self._size > MAX_IN_MEMORY and len(self._recent) > 1:
            self._size -= len(self._recent.popitem(last=False)[1])

    def _load(self, key: str) -> bytes | None:
        try:
            stored = Path(self.directory, key).read_bytes() if self.directory else b""
        except OSError:
            return None
        # Entries are not synced, so a crash can leave a part of one. The length shows that.
        length, _, entry = stored.partition(b"\n")
        return entry if length == b"%d" % len(entry) else None

    def _store(self, key: str, entry: bytes) -> None:
        if not self.directory or self._read_only:
            return
        temporary = Path(self.directory, f"{TEMPORARY_PREFIX}{os.getpid()}")
        # Not `write_atomically`: syncing each of many small entries would slow every index build.
        # A full disk costs only the time to convert again.
        with suppress(OSError):
            os.makedirs(self.directory, mode=0o700, exist_ok=True)
            temporary.write_bytes(b"%d\n%b" % (len(entry), entry))
            temporary.replace(Path(self.directory, key))


def key_of(name: str, data: bytes) -> str:
    """The name of a file's entry. It changes with the content and with the converters."""
    return f"{FORMAT_VERSION}-{format_of(name)}-{sha256(data).hexdigest()}"


def _opened(entry: bytes) -> bytes:
    if entry.startswith(_FAILED):
        raise UnreadableDocument(entry[1:].decode("utf-8", "replace"))
    return entry


#: What every tree of this process reads through. A worker sets its `directory` when it starts.
shared = TextFormCache(read_only=True)
