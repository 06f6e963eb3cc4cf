"""Parts of a view that live in the daemon."""

from collections.abc import Callable
from typing import Any

from openlore.base.messages import Send
from openlore.session.worker.requests import ListSource, ReadSource, StatSource
from openlore.vfs.source import Kind, Source, Stat
from openlore.vfs.streams import BytesReader, Reader
from openlore.vfs.writing import Edit

Ask = Callable[[str, Any, bytes], tuple[Any, bytes]]


class RemoteSource(Source):
    """A source that the daemon holds. Each operation is a request."""

    def __init__(self, send: Send, at: str) -> None:
        self._send = send
        self._at = at

    def stat(self, path: str) -> Stat:
        return Stat(*self._send(StatSource(self._at, path)))

    def list(self, path: str) -> dict[str, Kind]:
        return dict(self._send(ListSource(self._at, path)))

    def open(self, path: str) -> Reader:
        return BytesReader(self._send(ReadSource(self._at, path)))


class RemoteKeeper:
    def __init__(self, ask: Ask) -> None:
        self._ask = ask

    def apply(self, edit: Edit) -> str | None:
        notice: str | None
        notice, _ = self._ask("change", [edit.action.value, edit.path, edit.expect], edit.content)
        return notice

    def saw(self, path: str, digest: str) -> None:
        self._ask("saw", [path, digest], b"")
