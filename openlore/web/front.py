"""The front page, the host key and the health check. None shows a document or a file name."""

import contextlib
import posixpath
from typing import Protocol

import attrs
from klein import Klein
from twisted.web.server import Request

from openlore.base.coding_agents import client_setups, connect_command
from openlore.base.config.hosts import is_loopback
from openlore.base.errors import Refusal
from openlore.commands.skills.guide import ssh_command
from openlore.web.context import Web
from openlore.web.locations import page_url
from openlore.web.mcp import SIGNED_IN
from openlore.web.responses import HttpError, add_route, argument, redirect, send_text


class PublicHostKey(Protocol):
    """What the site shows of the SSH host key."""

    @property
    def public_line(self) -> str:
        """`TYPE BASE64`."""

    @property
    def fingerprint(self) -> str: ...


@attrs.frozen
class Front:
    """The routes that answer anybody."""

    web: Web
    host_key: PublicHostKey | None

    def add_routes(self, app: Klein) -> None:
        add_route(app, "/", self.front_page)
        add_route(app, "/host-key", self.public_key)
        add_route(app, "/healthz", self.health)

    @property
    def ssh_port(self) -> int:
        settings = self.web.settings
        return settings.port and (settings.external_ssh_port or settings.port)

    async def front_page(self, request: Request) -> bytes:
        if path := argument(request, "path"):
            return redirect(request, page_url(posixpath.normpath("/" + path.lstrip("/"))))
        # Only for the top bar, so a session that has ended does not matter.
        with contextlib.suppress(HttpError, Refusal, OSError):
            await self.web.recognise(request)
        await self.web.sessions.access.current_policy()
        origin = self.web.origins.advertised(request)
        return self.web.pages.render(
            request,
            "front.html",
            ssh=self.ssh_port and ssh_command(origin.host, self.ssh_port),
            known_host=origin.host if self.ssh_port == 22 else f"[{origin.host}]:{self.ssh_port}",
            host_key=self.host_key,
            keyless=self.web.admits_anonymous(),
            secure=origin.scheme == "https" or is_loopback(origin.host),
            mcp=self.web.settings.mcp.enabled and self._mcp_values(str(origin)),
        )

    def _mcp_values(self, origin: str) -> dict[str, object]:
        """How each client connects. Where OAuth is offered, clients sign in and need no token."""
        url, has_oauth = origin + self.web.settings.mcp.path, bool(self.web.challenge_parameters)
        admits_guests = self.web.admits_anonymous("mcp")
        needs_token = not (admits_guests or has_oauth)
        return {
            "url": url,
            "command": connect_command(url),
            "setups": client_setups(url, needs_token),
            "needs_token": needs_token,
            "signed_in_url": has_oauth and url + SIGNED_IN * admits_guests,
        }

    def public_key(self, request: Request) -> bytes:
        if self.host_key is None or not self.ssh_port:
            raise HttpError(404, "This server has no SSH port.")
        request.setHeader("X-SSH-Port", str(self.ssh_port))
        request.setHeader("Cache-Control", "public, max-age=3600")
        return send_text(request, f"{self.host_key.public_line}\n")

    def health(self, request: Request) -> bytes:
        return send_text(request, "ok\n")
