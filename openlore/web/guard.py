"""A Twisted site around a Klein app, with the checks and headers that bind every route."""

import re
from collections.abc import Callable, Mapping, Sequence
from http import HTTPStatus
from typing import Any

from klein import Klein
from twisted.internet.address import IPv4Address, IPv6Address
from twisted.logger import Logger
from twisted.python.failure import Failure
from twisted.web.http import HTTPChannel
from twisted.web.server import Request, Site

from openlore.access.traffic.addresses import plain
from openlore.access.traffic.admission import Connections, Traffic
from openlore.base.errors import USUAL_WAIT, Busy
from openlore.web.errors import as_http_error, busy_error
from openlore.web.origins import Origins
from openlore.web.responses import HttpError, header
from openlore.web.throttling import address_of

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
_CORS_HEADERS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Methods": "GET, POST",
    "Access-Control-Allow-Headers": "Authorization, Content-Type, MCP-Protocol-Version",
    "Cross-Origin-Resource-Policy": "cross-origin",
}

_log = Logger()


class GuardedSite(Site):
    """A site that checks each request's rate, `Host`, `Origin` and size before routing it.

    Any origin may call paths under `cors_prefixes`. `body_limits` overrides `limits.http_body` by
    path prefix. Both are read at each request, so their owner may add to them.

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
        cors_prefixes: Sequence[str] = (),
        body_limits: Mapping[str, int] | None = None,
    ) -> None:
        super().__init__(
            app.resource(), _GuardedRequest, timeout=IDLE_SECONDS, parsePOSTFormSubmission=False
        )
        self.origins = origins
        self.traffic = traffic
        self.limits = traffic.limits
        self.cors_prefixes = cors_prefixes
        self._body_limits = {} if body_limits is None else body_limits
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
        """Set the status and headers of `error`, and return the body that shows it."""
        if error.status == 503:
            request.setHeader("Retry-After", str(USUAL_WAIT))
        for name, value in error.headers.items():
            request.setHeader(name, value)
        return self._show_error(request, error)

    def body_limit(self, path: bytes) -> int:
        """The largest body that a request for `path` may have."""
        for prefix, limit in self._body_limits.items():
            if path.startswith(prefix.encode()):
                return limit
        return self.limits.http_body

    def _failed(self, request: Any, failure: Failure) -> bytes:
        error = as_http_error(failure.value or Exception())
        if error is None:
            _log.failure("An HTTP request failed", failure)
            error = HttpError(500, "The server failed. Its log has the cause.")
        return self.refuse(request, error)


class _CountedChannel(HTTPChannel):
    """A connection that counts against the limits on connections."""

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
            self._refusal = busy_error(busy)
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
        """Send the refusal once data arrives: an earlier write would stall the TLS handshake.

        The client is left to hang up. Closing while a request is still arriving would reset
        the connection, with the answer unread.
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
    _body_limit = 0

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
        # Twisted sets `path` only once the body is in; until then only the channel has it.
        channel: Any = self.channel
        self._body_limit = self._guard.body_limit(channel._path)
        if length is not None and length > self._body_limit + _TOLERATED_EXCESS:
            self._give_up()

    def handleContentChunk(self, data: bytes) -> None:
        self._body_size += len(data)
        if self._body_size <= self._body_limit:
            super().handleContentChunk(data)
        elif self._body_size > self._body_limit + _TOLERATED_EXCESS:
            self._give_up()

    def _give_up(self) -> None:
        self._body_size += self._body_limit + 1
        _hang_up(self.transport, self._too_large())

    def _too_large(self) -> HttpError:
        if self._body_limit == self._guard.limits.http_body:
            return HttpError(413, self._guard.traffic.hit("http_body"))
        return HttpError(413, f"The body is larger than the limit of {self._body_limit} bytes.")

    def render(self, resrc: Any) -> None:
        request: Request = self
        any_origin = self.path.decode("latin-1").startswith(tuple(self._guard.cors_prefixes))
        for name, value in (_HEADERS | (_CORS_HEADERS if any_origin else {})).items():
            request.setHeader(name, value)
        try:
            self._check(any_origin)
        except HttpError as error:
            request.write(self._guard.refuse(self, error))
            request.finish()
            return
        if any_origin and self.method == b"OPTIONS":
            request.setResponseCode(204)
            request.finish()
            return
        # The router wants printable UTF-8. Routes that name files read `path`, which is intact.
        self.postpath = [_routable(segment) for segment in self.postpath or []]
        super().render(resrc)

    def _check(self, any_origin: bool) -> None:
        guard = self._guard
        try:
            guard.traffic.admit_request(address_of(self))
        except Busy as busy:
            raise busy_error(busy) from None
        guard.origins.addressed(self)
        if not any_origin:
            guard.origins.check_caller(self)
        if self._body_size > self._body_limit:
            raise self._too_large()


def _routable(segment: bytes) -> bytes:
    return re.sub(r"[\x00-\x1f/]", "?", segment.decode("utf-8", "replace")).encode()
