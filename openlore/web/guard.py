"""A Twisted site around a Klein app, with the checks and headers that bind every route."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from klein import Klein
from twisted.logger import Logger
from twisted.python.failure import Failure
from twisted.web.http import HTTPChannel
from twisted.web.server import Request, Site
from werkzeug.exceptions import HTTPException

from openlore.config.limits import Limits
from openlore.web.origins import Origins, is_loopback
from openlore.web.responses import HttpError

ShowError = Callable[[Request, HttpError], bytes]

IDLE_SECONDS = 60
# A client reads our refusal only after it has sent its body, so we sit through a moderate excess.
_TOLERATED_EXCESS = 64 * 1024 * 1024
_HEADERS = {
    "Server": "openlore",
    "Cache-Control": "no-store",
    "Content-Security-Policy": "sandbox; default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

_log = Logger()


class GuardedSite(Site):
    """Paths under `open_prefixes` carry their own authority and may be called from any origin.

    Form bodies are not parsed into `request.args`: a route that wants one reads it.
    """

    noisy = False

    def __init__(
        self,
        app: Klein,
        origins: Origins,
        show_error: ShowError,
        *,
        limits: Limits,
        open_prefixes: tuple[bytes, ...] = (),
    ) -> None:
        super().__init__(
            app.resource(), _GuardedRequest, timeout=IDLE_SECONDS, parsePOSTFormSubmission=False
        )
        self.origins = origins
        self.limits = limits
        self.open_prefixes = open_prefixes
        self._show_error = show_error
        self.open_from: Counter[str] = Counter()
        self.protocol = _CountedChannel  # type: ignore[method-assign,assignment]
        app.handle_errors(Exception)(self._failed)

    def log(self, request: object) -> None:
        """Keep no access log: URLs can hold signed grants."""

    def limit_hit_by(self, address: str) -> str | None:
        if self.open_from.total() > self.limits.connections:
            return "connections"
        # Behind a proxy, everybody comes from one address.
        exempt = is_loopback(address) or self.origins.public is not None
        if not exempt and self.open_from[address] > self.limits.connections_per_address:
            return "connections_per_address"
        return None

    def refuse(self, request: Request, error: HttpError) -> bytes:
        for name, value in error.headers.items():
            request.setHeader(name, value)
        return self._show_error(request, error)

    def _failed(self, request: Any, failure: Failure) -> bytes:
        error = failure.value
        if isinstance(error, HTTPException):
            error = _routing_error(error)
        elif not isinstance(error, HttpError):
            _log.failure("An HTTP request failed", failure)
            error = HttpError(500, "The server failed. Its log has the cause.")
        return self.refuse(request, error)


def _routing_error(error: HTTPException) -> HttpError:
    headers = dict(error.get_response({}).headers)
    kept: dict[str, str] = {
        name: headers[name] for name in ("Allow", "Location") if name in headers
    }
    if error.code == 405:
        return HttpError(405, f"This address answers only to {kept['Allow']}.", kept)
    return HttpError(error.code or 500, "There is nothing at this address.", kept)


class _CountedChannel(HTTPChannel):
    site: GuardedSite
    transport: Any

    def connectionMade(self) -> None:
        super().connectionMade()
        self._address = getattr(self.transport.getPeer(), "host", "")
        self.site.open_from[self._address] += 1
        if limit := self.site.limit_hit_by(self._address):
            _hang_up(self.transport, "503 Service Unavailable", self.site.limits.message(limit))

    def connectionLost(self, reason: Any = None) -> None:
        self.site.open_from -= Counter([self._address])
        super().connectionLost(reason)


def _hang_up(transport: Any, status: str, message: str) -> None:
    """Refuse without waiting for the rest of the request."""
    if not transport.disconnecting:
        head = f"Connection: close\r\nContent-Type: text/plain\r\nContent-Length: {len(message)}"
        transport.write(f"HTTP/1.1 {status}\r\n{head}\r\n\r\n{message}".encode())
        transport.loseConnection()


class _GuardedRequest(Request):
    _body_size = 0

    @property
    def _guard(self) -> GuardedSite:
        channel: Any = self.channel
        site: GuardedSite = channel.site
        return site

    def gotLength(self, length: int | None) -> None:
        super().gotLength(length)
        if length is not None and length > self._guard.limits.http_body + _TOLERATED_EXCESS:
            self._give_up()

    def handleContentChunk(self, data: bytes) -> None:
        self._body_size += len(data)
        if self._body_size <= self._guard.limits.http_body:
            super().handleContentChunk(data)
        elif self._body_size > self._guard.limits.http_body + _TOLERATED_EXCESS:
            self._give_up()

    def _give_up(self) -> None:
        self._body_size += self._guard.limits.http_body + 1
        _hang_up(self.transport, "413 Content Too Large", self._guard.limits.message("http_body"))

    def render(self, resrc: Any) -> None:
        request: Request = self
        for name, value in _HEADERS.items():
            request.setHeader(name, value)
        try:
            self._check()
        except HttpError as error:
            request.write(self._guard.refuse(self, error))
            request.finish()
            return
        # The router wants printable UTF-8. Routes that name files read `path`, which is intact.
        self.postpath = [_routable(segment) for segment in self.postpath or []]
        super().render(resrc)

    def _check(self) -> None:
        guard = self._guard
        guard.origins.addressed(self)
        if not self.path.startswith(guard.open_prefixes):
            guard.origins.check_caller(self)
        if self._body_size > guard.limits.http_body:
            raise HttpError(413, guard.limits.message("http_body"))


def _routable(segment: bytes) -> bytes:
    return re.sub(r"[\x00-\x1f/]", "?", segment.decode("utf-8", "replace")).encode()
