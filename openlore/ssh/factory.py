"""Accepts SSH connections, within the limits."""

from collections.abc import Callable
from typing import Any

from twisted.conch.ssh.common import NS
from twisted.conch.ssh.service import SSHService
from twisted.conch.ssh.transport import DISCONNECT_TOO_MANY_CONNECTIONS, MSG_DISCONNECT
from twisted.cred.portal import Portal
from twisted.internet.protocol import Factory, Protocol

from openlore.access.traffic.addresses import plain
from openlore.access.traffic.admission import Connections
from openlore.base.errors import Busy
from openlore.session.sessions import Sessions
from openlore.ssh.batching import Batches
from openlore.ssh.hostkey import HostKey
from openlore.ssh.keyring import HostKeyRing
from openlore.ssh.login import Login
from openlore.ssh.strangers import AwaitedRetries, stranger_on
from openlore.ssh.transport import Transport

_LINGER_SECONDS = 1


class LoreSSHFactory(Factory):
    """Builds a transport for each connection that the limits admit, and logs it in at `portal`."""

    noisy = False

    def __init__(self, portal: Portal, host_key: HostKey, sessions: Sessions) -> None:
        self._portal = portal
        self._host_keys = HostKeyRing(host_key, sessions.reactor)
        self._access = sessions.access
        self._limits = sessions.settings.limits
        self._clock = sessions.reactor
        self._metrics = sessions.metrics
        self._traffic = sessions.traffic
        self._batches = Batches(self._clock)
        self._retries = AwaitedRetries(self._clock)
        self._connections = Connections(self._traffic)

    def buildProtocol(self, addr: Any) -> Protocol:
        address = plain(addr.host)
        try:
            self._connections.admit(address)
        except Busy as busy:
            return _Refuser(str(busy), self._clock)
        self._metrics.connections.inc()
        self._metrics.connections_opened.inc()
        transport = Transport(
            self._host_keys, self._clock, self._batches, self._traffic, address, self._lost
        )
        transport.factory = self  # type: ignore[assignment]
        self._expire(transport, "auth_time", self._limits.auth_time)
        return transport

    def getService(self, transport: Transport, name: bytes) -> Callable[[], SSHService]:
        return lambda: Login(self._portal, self._access, stranger_on(transport, self._retries))

    def await_activity(self, transport: Transport) -> None:
        """Start the timer that closes an idle connection."""
        self._expire(transport, "idle_time", self._limits.idle_time)

    def refuse_channel(self, already_open: int) -> str:
        """Why a connection may not open one more; empty if it may."""
        return self._traffic.hit("channels") if already_open >= self._limits.channels else ""

    def _expire(self, transport: Transport, limit: str, seconds: float) -> None:
        transport.set_deadline(seconds, lambda: transport.disconnect(self._traffic.hit(limit)))

    def _lost(self, transport: Transport) -> None:
        self._connections.release(transport.address)
        self._metrics.connections.dec()


class _Refuser(Protocol):
    """Refuses a connection, in a form that clients print, without spending a key exchange on it."""

    transport: Any

    def __init__(self, reason: str, clock: Any) -> None:
        self._reason = reason
        self._clock = clock

    def connectionMade(self) -> None:
        code = DISCONNECT_TOO_MANY_CONNECTIONS.to_bytes(4)
        payload = bytes([MSG_DISCONNECT]) + code + NS(self._reason) + NS(b"")
        padding = 4 + -(len(payload) + 9) % 8
        packet = NS(bytes([padding]) + payload + bytes(padding))
        self.transport.write(Transport.ourVersionString + b"\r\n" + packet)
        # Closing before the client's greeting is read would reset the connection, unread.
        self._timer = self._clock.callLater(_LINGER_SECONDS, self.transport.abortConnection)

    def connectionLost(self, reason: object = None) -> None:
        if self._timer.active():
            self._timer.cancel()
