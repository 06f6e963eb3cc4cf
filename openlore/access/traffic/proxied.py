"""A port on which trusted proxies speak the PROXY protocol.

Twisted's own wrapper starts the inner protocol before the header has come, which is too early
to apply a limit to the address, and it drops a header that arrives in pieces.
"""

from typing import Any

from twisted.internet.address import IPv4Address, IPv6Address
from twisted.internet.protocol import Factory, Protocol, connectionDone
from twisted.logger import Logger
from twisted.protocols.policies import ProtocolWrapper, WrappingFactory
from twisted.python.failure import Failure

from openlore.access.traffic.admission import Traffic
from openlore.access.traffic.proxy_header import ProxyHeader, parse_header

log = Logger()

_WARN_EVERY = 60


class ProxiedFactory(WrappingFactory[Any]):
    """Wraps a factory so that trusted proxies must send a PROXY header first.

    Wrap it around the TLS factory, not inside. Other peers are served under their own address.
    """

    noisy = False

    def __init__(self, factory: Factory[Any], traffic: Traffic, clock: Any) -> None:
        super().__init__(factory)
        self.traffic = traffic
        self.clock = clock
        self._quiet_until = 0.0

    def buildProtocol(self, addr: Any) -> Any:
        if self.traffic.proxies.trusts(addr.host):
            return _HeaderReader(self)
        return self.wrappedFactory.buildProtocol(addr)

    def log_dropped(self, proxy: str, cause: str) -> None:
        if self.clock.seconds() >= self._quiet_until:
            self._quiet_until = self.clock.seconds() + _WARN_EVERY
            log.warn(
                "dropped a connection from the proxy {proxy}: {cause}; see proxy.protocol",
                proxy=proxy,
                cause=cause,
            )


class _ProxiedConnection(ProtocolWrapper):
    """A connection whose peer is the client that the PROXY header named."""

    peer: Any

    def getPeer(self) -> Any:
        return self.peer


class _HeaderReader(Protocol):
    """Reads the PROXY header, then passes the connection to the inner protocol."""

    transport: Any

    def __init__(self, port: ProxiedFactory) -> None:
        self._port = port
        self._received = b""
        self._inner: _ProxiedConnection | None = None

    def connectionMade(self) -> None:
        self._timer = self._port.clock.callLater(self._port.traffic.limits.auth_time, self._expire)

    def dataReceived(self, data: bytes) -> None:
        if self._inner is None:
            self._received += data
            try:
                header = parse_header(self._received)
            except ValueError as error:
                self._drop(str(error))
                return
            if header is None:
                return
            data, self._received = self._received[header.size :], b""
            self._inner = self._connect(header)
        if data:
            self._inner.dataReceived(data)

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        if self._timer.active():
            self._timer.cancel()
        if self._inner:
            self._inner.connectionLost(reason)

    def _connect(self, header: ProxyHeader) -> _ProxiedConnection:
        self._timer.cancel()
        peer = self.transport.getPeer()
        if header.host:
            kind = IPv6Address if ":" in header.host else IPv4Address
            peer = kind("TCP", header.host, header.port)
        inner = _ProxiedConnection(self._port, self._port.wrappedFactory.buildProtocol(peer))
        inner.peer = peer
        inner.makeConnection(self.transport)
        return inner

    def _expire(self) -> None:
        self._drop(f"it sent no PROXY header: {self._port.traffic.hit('auth_time')}")

    def _drop(self, cause: str) -> None:
        self._port.log_dropped(self.transport.getPeer().host, cause)
        self.transport.abortConnection()
