"""`/readyz`: whether a balancer should send clients here."""

from collections.abc import Awaitable, Callable

from attrs import frozen
from klein import Klein
from twisted.web.server import Request

from openlore.web.context import Web
from openlore.web.responses import add_route, send_text


@frozen
class Readiness:
    """The route. `why_not_ready` gives the cause, or None while all is well."""

    why_not_ready: Callable[[], Awaitable[str | None]]
    web: Web

    def add_routes(self, app: Klein) -> None:
        add_route(app, "/readyz", self.readiness)

    async def readiness(self, request: Request) -> bytes:
        if fault := await self.why_not_ready():
            return send_text(request, f"not ready: {fault}\n", 503)
        return send_text(request, "ready\n")
