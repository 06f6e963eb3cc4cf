"""Parts of a view that live in the daemon."""

from openlore.base.messages import Send
from openlore.session.worker.requests import ListSource, ReadSource, StatSource
from openlore.vfs.source import Kind, Source, Stat
from openlore.vfs.streams import BytesReader, Reader


class RemoteSource(Source):
    """A source that the daemon holds. Each operation is a request."""

    def __init__(self, send: Send, at: str) -> None:
        self._send = send
        self._at = at

    def stat(self, path: str) -> Stat:
        return Stat(*self._send(StatSource(self._at, path)))

    def list(self, path: str) -> dict[str, Kind]:
        entries = self._send(ListSource(self._at, path))
        return dict(entries)

    def open(self, path: str) -> Reader:
        return BytesReader(self._send(ReadSource(self._at, path)))
