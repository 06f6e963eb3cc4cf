"""The encrypted connection: algorithms, the host certificate, and back-pressure from TCP."""

import struct
from collections.abc import Callable
from functools import partial
from hmac import compare_digest
from typing import Any

from cryptography.hazmat.primitives.hashes import SHA256, SHA512
from cryptography.hazmat.primitives.hmac import HMAC
from twisted.conch.ssh import transport
from twisted.conch.ssh.common import NS, getNS
from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IDelayedCall, IPushProducer, IReactorTime
from twisted.python.failure import Failure
from zope.interface import implementer

from openlore.access.traffic.admission import Traffic
from openlore.base.version import VERSION
from openlore.ssh.batching import BatchedTransport, Batches
from openlore.ssh.keyring import HostKeyRing
from openlore.ssh.quiet import QuietLogger
from openlore.ssh.signatures import MALFORMED, SIGNATURE_ALGORITHMS

# Channels stop writing when TCP is full. Only replies to a client that asks and never reads
# can pile up this far.
_MAX_BACKLOG_BYTES = 4 * 1024 * 1024
_CLOSE_SECONDS = 5
_OFFER_SECONDS = 1
_MAC_HASHES = {b"hmac-sha2-256": SHA256(), b"hmac-sha2-512": SHA512()}


@implementer(IPushProducer)
class Transport(transport.SSHServerTransport):
    """Conch's server transport with modern algorithms, size limits and one deadline."""

    _log: Any = QuietLogger()
    transport: Any

    # OpenSSH's client reports a closed stdout (`ssh ... | head`) only to a server whose
    # version begins with OpenSSH. Without the report all of the output would be sent.
    ourVersionString = f"SSH-2.0-OpenSSH_compatible OpenLore_{VERSION}".encode()

    # Conch has no strict key exchange, so never add ChaCha20, CBC or an -etm MAC (Terrapin).
    supportedKeyExchanges = [
        name
        for name in (
            b"mlkem768x25519-sha256",
            b"curve25519-sha256",
            b"curve25519-sha256@libssh.org",
            b"ecdh-sha2-nistp256",
        )
        if name in transport.SSHServerTransport.supportedKeyExchanges
    ]
    supportedCiphers = [b"aes128-ctr", b"aes256-ctr"]
    supportedMACs = list(_MAC_HASHES)
    supportedCompressions = [b"none"]

    def __init__(
        self,
        host_keys: HostKeyRing,
        clock: IReactorTime,
        batches: Batches,
        traffic: Traffic,
        address: str,
        on_lost: Callable[["Transport"], None],
    ) -> None:
        self.address = address
        self.supportedPublicKeys = host_keys.offer(b"", ())
        self.on_writable: Callable[[], None] = lambda: None
        self._host_keys = host_keys
        self._offer_timer: IDelayedCall | None = None
        self._deriving = False
        self._clock = clock
        self._batches = batches
        self._traffic = traffic
        self._congested = False
        self._backlog = 0
        self._leaving = False
        self._deadline: tuple[float, Callable[[], object]] | None = None
        self._deadline_timer: IDelayedCall | None = None
        self._abort: IDelayedCall | None = None
        self._on_lost = on_lost

    @property
    def writable(self) -> bool:
        """Whether a packet sent now would leave soon rather than wait in memory."""
        return not self._congested and self._keyExchangeState == self._KEY_EXCHANGE_NONE

    @property
    def leaving(self) -> bool:
        return self._leaving

    def set_deadline(self, seconds: float, action: Callable[[], object]) -> None:
        """Replace the deadline. It moves with every command, so a timer that is earlier is kept."""
        due, timer = self._clock.seconds() + seconds, self._deadline_timer
        self._deadline = due, action
        if timer and timer.active():
            if timer.getTime() > due:
                timer.reset(seconds)
        elif not self._leaving:
            self._deadline_timer = self._clock.callLater(seconds, self._check_deadline)

    def clear_deadline(self) -> None:
        self._deadline = None

    def _check_deadline(self) -> None:
        if self._deadline and not self._leaving:
            due, action = self._deadline
            left = due - self._clock.seconds()
            self.set_deadline(left, action) if left > 0 else action()

    def disconnect(self, message: str, code: int = transport.DISCONNECT_BY_APPLICATION) -> None:
        self.sendDisconnect(code, message.encode())

    def connectionMade(self) -> None:
        self.transport.setTcpNoDelay(True)
        self.transport.setTcpKeepAlive(True)
        self.transport.registerProducer(self, True)
        self.transport = BatchedTransport(self.transport, self._batches)
        super().connectionMade()

    def connectionLost(self, reason: Failure | None = None) -> None:
        self._leaving = True
        self.transport.lost()
        for timer in (self._abort, self._offer_timer, self._deadline_timer):
            if timer and timer.active():
                timer.cancel()
        self._on_lost(self)
        super().connectionLost(reason)

    def dataReceived(self, data: bytes) -> None:
        if not self._leaving:
            super().dataReceived(data)

    def getPacket(self) -> bytes | None:
        if self._leaving:
            return None
        packet: bytes | None = super().getPacket()
        # Conch keeps the first block of a packet that is still arriving in `first`.
        size = len(packet) if packet else int.from_bytes(getattr(self, "first", b"")[:4])
        if size > self._traffic.limits.packet_size:
            self.disconnect(
                f"{self._traffic.hit('packet_size')}; send long text on stdin",
                transport.DISCONNECT_PROTOCOL_ERROR,
            )
            return None
        return packet

    def dispatchMessage(self, messageNum: int, payload: bytes) -> None:
        try:
            super().dispatchMessage(messageNum, payload)
        except (*MALFORMED, KeyError):  # A KeyError is a channel that does not exist.
            self.disconnect(f"malformed message {messageNum}", transport.DISCONNECT_PROTOCOL_ERROR)

    def sendPacket(self, messageType: int, payload: bytes) -> None:
        if self._leaving:
            return
        self._backlog = 0 if self.writable else self._backlog + len(payload) + 64
        if self._backlog > _MAX_BACKLOG_BYTES:
            self._leaving = True
            self.transport.abortConnection()
        else:
            super().sendPacket(messageType, payload)

    def sendDisconnect(self, reason: int, desc: bytes) -> None:
        if self._leaving:
            return
        super().sendDisconnect(reason, desc)
        self._await_close()

    def ssh_DISCONNECT(self, packet: bytes) -> None:
        self.transport.loseConnection()
        self._await_close()

    def _await_close(self) -> None:
        self._leaving = True
        self.transport.unregisterProducer()
        # An orderly close waits for the peer to read, which it may never do.
        self._abort = self._clock.callLater(_CLOSE_SECONDS, self.transport.abortConnection)

    def sendKexInit(self) -> None:
        """The first is put off until the client's has come, which decides what we offer.

        It then also acknowledges that packet, which the kernel alone would do only after 40 ms.
        """
        if self._offer_timer is None:
            # A few clients wait for the server to begin.
            self._offer_timer = self._clock.callLater(_OFFER_SECONDS, super().sendKexInit)
        else:
            super().sendKexInit()

    def ssh_KEXINIT(self, packet: bytes) -> None:
        if self._deriving:
            raise ValueError("a key exchange is under way")
        if self._offer_timer and self._offer_timer.active():
            self._offer_timer.cancel()
            accepted = getNS(packet[16:], 2)[1].split(b",")
            self.supportedPublicKeys = self._host_keys.offer(self.otherVersionString, accepted)
            self.sendKexInit()
        else:
            # The client holds its next packet until this one is acknowledged.
            self.sendIgnore(b"")
        super().ssh_KEXINIT(packet)

    def ssh_KEX_DH_GEX_REQUEST_OLD(self, packet: bytes) -> None:
        """Message 30, which starts every key exchange that is offered here."""
        agreed = self._keyExchangeState != self._KEY_EXCHANGE_NONE and hasattr(self, "keyAlg")
        if not agreed or self._deriving:
            raise ValueError("no key exchange was agreed")
        if self._host_keys.has(self.keyAlg):
            super().ssh_KEX_DH_GEX_REQUEST_OLD(packet)
        else:
            Deferred.fromCoroutine(self._derive_host_key(packet))

    async def _derive_host_key(self, packet: bytes) -> None:
        self._deriving = True
        await self._host_keys.derive(self.keyAlg)
        self._deriving = False
        if not self._leaving:
            self.dispatchMessage(transport.MSG_KEX_DH_GEX_REQUEST_OLD, packet)

    def ssh_KEX_DH_GEX_REQUEST(self, packet: bytes) -> None:
        raise ValueError("group exchange is not offered")

    def ssh_KEX_DH_GEX_INIT(self, packet: bytes) -> None:
        raise ValueError("group exchange is not offered")

    def ssh_NEWKEYS(self, packet: bytes) -> None:
        keys = getattr(self, "nextEncryptions", None)
        if keys is None or keys is self.currentEncryptions or not keys.encBlockSize:
            raise ValueError("there are no new keys")
        _key_macs_once(keys)
        super().ssh_NEWKEYS(packet)
        if self.writable:
            self.on_writable()

    def ssh_SERVICE_REQUEST(self, packet: bytes) -> None:
        name = getNS(packet)[0]
        if name != b"ssh-userauth" or not self.isEncrypted("both") or hasattr(self, "avatar"):
            self.disconnect("service not available", transport.DISCONNECT_SERVICE_NOT_AVAILABLE)
        elif self.service:
            # paramiko asks again before each attempt; the count of attempts must go on.
            self.sendPacket(transport.MSG_SERVICE_ACCEPT, NS(name))
        else:
            super().ssh_SERVICE_REQUEST(packet)

    def sendExtInfo(self, extensions: object) -> None:
        # Conch would list the host key's algorithms, and a client would withhold its RSA keys.
        super().sendExtInfo([(b"server-sig-algs", b",".join(SIGNATURE_ALGORITHMS))])

    def sendUnimplemented(self) -> None:
        # Conch has already counted the packet that this is about.
        number = (self.incomingPacketSequence - 1) % 2**32
        self.sendPacket(transport.MSG_UNIMPLEMENTED, struct.pack("!L", number))

    def _getHostKeys(self, keyAlg: bytes) -> tuple[Any, Any]:
        presented = self._host_keys.presented(keyAlg)
        return presented, presented

    def pauseProducing(self) -> None:
        self._congested = True

    def resumeProducing(self) -> None:
        self.transport.drained()
        self._congested = False
        if self.writable:
            self.on_writable()

    def stopProducing(self) -> None:
        self._congested = True


def _key_macs_once(keys: Any) -> None:
    """Replace Conch's MAC methods, which set up the key again for each packet."""
    sending = HMAC(keys.outMAC.key, _MAC_HASHES[keys.outMACType])
    receiving = HMAC(keys.inMAC.key, _MAC_HASHES[keys.inMACType])

    def compute(keyed: HMAC, number: int, data: bytes) -> bytes:
        mac = keyed.copy()
        mac.update(number.to_bytes(4) + data)
        return mac.finalize()

    keys.makeMAC = partial(compute, sending)
    keys.verify = lambda number, data, mac: compare_digest(mac, compute(receiving, number, data))
