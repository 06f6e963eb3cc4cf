"""A Twisted site around a Klein app, with the checks and headers that bind every route."""

import re
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from klein import Klein
from twisted.internet.address import IPv4Address, IPv6Address
from twisted.logger import Logger
from twisted.python.failure import Failure
from twisted.web.http import HTTPChannel
from twisted.web.server import Request, Site
from werkzeug.exceptions import HTTPException

from openlore.access.traffic.addresses import plain
from openlore.access.traffic.admission import Connections, Traffic
from openlore.base.errors import USUAL_WAIT, Busy
from openlore.web.origins import Origins
from openlore.web.responses import HttpError, header
from openlore.web.throttling import address_of, refusal_for

ShowError = Callable[[Request, HttpError], bytes]

IDLE_SECONDS = 60
_REFUSED_SECONDS = 2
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
        traffic: Traffic,
        open_prefixes: tuple[bytes, ...] = (),
    ) -> None:
        super().__init__(
            app.resource(), _GuardedRequest, timeout=IDLE_SECONDS, parsePOSTFormSubmission=False
        )
        self.origins = origins
        self.traffic = traffic
        self.limits = traffic.limits
        self.open_prefixes = open_prefixes
        self._show_error = show_error
        self.connections = Connections(traffic)
        self._warned_of_proxy = False
        self.protocol = _CountedChannel  # type: ignore[method-assign,assignment]
        app.handle_errors(Exception)(self._failed)

    def log(self, request: object) -> None:
        """Keep no access log: URLs can hold signed grants."""

    def address_behind(self, request: Request) -> str:
        """The peer's address, or the one that a trusted proxy names."""
        peer, name = plain(address_of(request)), self.traffic.forwarded_header
        if not (value := header(request, name)):
            return peer
        if not self.traffic.proxies and not self._warned_of_proxy:
            self._warned_of_proxy = True
            _log.warn(
                "{name} from {peer} is ignored; if that is your proxy, list it in proxy.trusted",
                name=name,
                peer=peer,
            )
        return self.traffic.proxies.client_behind(peer, name, value)

    def refuse(self, request: Request, error: HttpError) -> bytes:
        if error.status == 503:
            request.setHeader("Retry-After", str(USUAL_WAIT))
        for name, value in error.headers.items():
            request.setHeader(name, value)
        return self._show_error(request, error)

    def _failed(self, request: Any, failure: Failure) -> bytes:
        error = failure.value
        if isinstance(error, HTTPException):
            error = _routing_error(error)
        elif isinstance(error, Busy):
            error = refusal_for(error)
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
    _admitted: str | None = None
    _refusal: HttpError | None = None

    def connectionMade(self) -> None:
        super().connectionMade()
        address = getattr(self.transport.getPeer(), "host", "")
        try:
            self.site.connections.admit(address)
        except Busy as busy:
            self._refusal = refusal_for(busy)
            self.setTimeout(_REFUSED_SECONDS)
        else:
            self._admitted = address

    def dataReceived(self, data: bytes) -> None:
        if self._admitted is not None:
            super().dataReceived(data)
        else:
            self._refuse()

    def timeoutConnection(self) -> None:
        self._refuse()
        super().timeoutConnection()

    def _refuse(self) -> None:
        """Not on connecting: a write would stall the TLS handshake.

        The client hangs up. Closing on a request that is still arriving would reset the
        connection, with the answer unread.
        """
        if self._refusal:
            self.transport.write(_bare_response(self._refusal))
            self._refusal = None

    def connectionLost(self, reason: Any = None) -> None:
        if self._admitted is not None:
            self.site.connections.release(self._admitted)
        super().connectionLost(reason)


def _bare_response(error: HttpError) -> bytes:
    body = str(error).encode()
    headers = {"Connection": "close", "Content-Type": "text/plain", "Content-Length": len(body)}
    lines = [f"HTTP/1.1 {error.status} {HTTPStatus(error.status).phrase}"]
    lines += [f"{name}: {value}" for name, value in (headers | error.headers).items()]
    return "\r\n".join([*lines, "", ""]).encode() + body


def _hang_up(transport: Any, error: HttpError) -> None:
    """Refuse without waiting for the rest of the request."""
    if not transport.disconnecting:
        transport.write(_bare_response(error))
        transport.loseConnection()


class _GuardedRequest(Request):
    _body_size = 0

    @property
    def _guard(self) -> GuardedSite:
        channel: Any = self.channel
        site: GuardedSite = channel.site
        return site

    def process(self) -> None:
        host = self._guard.address_behind(self)
        self.client = (IPv6Address if ":" in host else IPv4Address)("TCP", host, 0)
        super().process()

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
        _hang_up(self.transport, HttpError(413, self._guard.limits.message("http_body")))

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
        try:
            guard.traffic.admit_request(address_of(self))
        except Busy as busy:
            raise refusal_for(busy) from None
        guard.origins.addressed(self)
        if not self.path.startswith(guard.open_prefixes):
            guard.origins.check_caller(self)
        if self._body_size > guard.limits.http_body:
            raise HttpError(413, guard.traffic.hit("http_body"))


def _routable(segment: bytes) -> bytes:
    return re.sub(r"[\x00-\x1f/]", "?", segment.decode("utf-8", "replace")).encode()
