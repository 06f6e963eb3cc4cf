"""Signs a browser in to the dashboard by a link that works once."""

import hashlib
import secrets
from collections.abc import Callable

from twisted.web.server import Request

from openlore.web.origins import Origin
from openlore.web.responses import HttpError, argument, redirect


class LinkAuth:
    """Trades the ticket in a link for a cookie. `announce` shows each new link to the user."""

    def __init__(self, origin: Origin, announce: Callable[[str], None]) -> None:
        self._origin = origin
        self._announce = announce
        # Browsers share cookies between the ports of a host.
        self._cookie = f"lore_dashboard_{origin.port}"
        self._ticket = b""
        self._browsers: set[bytes] = set()

    def offer_link(self, label: str) -> None:
        ticket = secrets.token_urlsafe(24)
        self._ticket = _digest(ticket.encode())
        self._announce(f"{label}: {self._origin}/enter?ticket={ticket}")

    def enter(self, request: Request) -> bytes:
        if _digest(argument(request, "ticket").encode(errors="replace")) == self._ticket:
            secret = secrets.token_urlsafe(24)
            self._browsers.add(_digest(secret.encode()))
            request.addCookie(self._cookie, secret, path="/", httpOnly=True, sameSite="lax")
            self.offer_link("That link is used. For another browser")
        else:
            self.check(request)
        return redirect(request, "/", 303)

    def check(self, request: Request) -> None:
        if _digest(request.getCookie(self._cookie.encode()) or b"") not in self._browsers:
            raise HttpError(403, "Open the last link that the dashboard printed. Each works once.")


def _digest(secret: bytes) -> bytes:
    """A hash to compare in place of the secret, so that timing tells nothing of it."""
    return hashlib.sha256(secret).digest()
