"""Routes workers' requests to the features that answer them."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from twisted.internet.threads import deferToThreadPool

from openlore.base.errors import Refusal
from openlore.base.messages import Reply, Request, from_plain, request_name
from openlore.session.worker.requests import ListSource, ReadSource, StatSource
from openlore.vfs.errors import not_found
from openlore.vfs.generated import GeneratedFile
from openlore.vfs.source import Kind, Source

if TYPE_CHECKING:
    from openlore.session.session import Session

Handler = Callable[["Session", Any], Awaitable[object]]

_NO_HANDLER = "not available: this server keeps no state"


class Handlers:
    """The daemon's handlers for workers' requests, by request class.

    Only a class that was added here is ever built from a worker's data.
    """

    def __init__(self) -> None:
        self._kinds: dict[str, type[Request[Any]]] = {}
        self._handlers: dict[type[Request[Any]], Handler] = {}

    def add(self, kind: type[Request[Any]], handle: Handler) -> None:
        self._kinds[request_name(kind)] = kind
        self._handlers[kind] = handle

    def parse(self, name: str, fields: object) -> Request[Any]:
        """Rebuild a request from its name and fields.

        Raises `Refusal` if no feature handles it, or if a field has the wrong type.
        """
        if name not in self._kinds:
            raise Refusal(_NO_HANDLER)
        return from_plain(fields, self._kinds[name])

    def answer(self, session: "Session", request: Request[Any]) -> Awaitable[object]:
        if type(request) not in self._handlers:
            raise Refusal(_NO_HANDLER)
        return self._handlers[type(request)](session, request)


class SourceHandlers:
    """Reads the sources that live in the daemon, in threads."""

    def __init__(self, reactor: Any, handlers: Handlers) -> None:
        self._reactor = reactor
        handlers.add(StatSource, self._stat)
        handlers.add(ListSource, self._list)
        handlers.add(ReadSource, self._read)

    async def _stat(self, session: "Session", request: StatSource) -> tuple[Kind, int, float]:
        found = await self._query(session, request, lambda source: source.stat(request.path))
        return found.kind, found.size, found.mtime

    async def _list(self, session: "Session", request: ListSource) -> list[tuple[str, Kind]]:
        found = await self._query(session, request, lambda source: source.list(request.path))
        return list(found.items())

    async def _read(self, session: "Session", request: ReadSource) -> bytes:
        def read(source: Source) -> bytes:
            with source.open(request.path) as reader:
                return reader.read_all()

        return await self._query(session, request, read)

    async def _query(
        self,
        session: "Session",
        request: StatSource | ListSource | ReadSource,
        operation: Callable[[Source], Reply],
    ) -> Reply:
        path, source = request.path, session.source_at(request.at)
        if source is None or (path and {"", ".", ".."} & set(path.split("/"))):
            raise not_found()
        if type(source) is GeneratedFile:
            # Its text is in memory already, and a trip to a thread would cost far more.
            return operation(source)
        return await deferToThreadPool(
            self._reactor, self._reactor.getThreadPool(), operation, source
        )
