"""Parts of a view that live in the daemon."""

from collections.abc import Callable
from typing import Any

from openlore.vfs.source import Kind, Source, Stat
from openlore.vfs.streams import BytesReader, Reader
from openlore.vfs.writing import Edit

Ask = Callable[[str, Any, bytes], tuple[Any, bytes]]


class RemoteSource(Source):
    def __init__(self, ask: Ask, at: str) -> None:
        self._ask = ask
        self._at = at

    def stat(self, path: str) -> Stat:
        kind, size, mtime = self._query("stat", path)[0]
        return Stat(Kind(kind), size, mtime)

    def list(self, path: str) -> dict[str, Kind]:
        return {name: Kind(kind) for name, kind in self._query("list", path)[0].items()}

    def open(self, path: str) -> Reader:
        return BytesReader(self._query("read", path)[1])

    def _query(self, operation: str, path: str) -> tuple[Any, bytes]:
        return self._ask("source", [self._at, operation, path], b"")


class RemoteKeeper:
    def __init__(self, ask: Ask) -> None:
        self._ask = ask

    def apply(self, edit: Edit) -> str | None:
        notice: str | None
        notice, _ = self._ask("change", [edit.action.value, edit.path, edit.expect], edit.content)
        return notice

    def saw(self, path: str, digest: str) -> None:
        self._ask("saw", [path, digest], b"")
