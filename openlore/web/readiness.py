"""`/readyz`: whether a balancer should send clients here."""

from attrs import frozen
from klein import Klein
from twisted.web.server import Request

from openlore.daemon.services import Services
from openlore.web.context import Web
from openlore.web.responses import add_route, send_text

_PATIENCE = 1.5


@frozen
class Readiness:
    core: Services
    web: Web

    def add_routes(self, app: Klein) -> None:
        add_route(app, "/readyz", self.readiness)

    async def readiness(self, request: Request) -> bytes:
        fault = None if self.core.running else "the server is shutting down"
        if self.core.follower and not fault:
            fault = await self.core.follower.fault(_PATIENCE)
        if fault:
            return send_text(request, f"not ready: {fault}\n", 503)
        return send_text(request, "ready\n")
