"""The encrypted connection: algorithms, the host certificate, and back-pressure from TCP."""

import struct
from collections.abc import Callable
from typing import Any

from twisted.conch.ssh import transport
from twisted.conch.ssh.common import NS, ffs, getNS
from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IDelayedCall, IPushProducer, IReactorTime
from twisted.python.failure import Failure
from zope.interface import implementer

from openlore.access.traffic.admission import Traffic
from openlore.base.version import VERSION
from openlore.ssh.batching import BatchedTransport, Batches
from openlore.ssh.keyring import HostKeyRing
from openlore.ssh.packets import (
    CTR_CIPHERS,
    GCM_CIPHERS,
    MACS,
    DamagedPacket,
    Packets,
    encrypted_packets,
)
from openlore.ssh.quiet import QuietLogger
from openlore.ssh.signatures import MALFORMED, SIGNATURE_ALGORITHMS

# Channels stop writing when TCP is full. Only replies to a client that asks and never reads
# can pile up this far.
_MAX_BACKLOG_BYTES = 4 * 1024 * 1024
_CLOSE_SECONDS = 5
_OFFER_SECONDS = 1
# The padding and the MAC of a packet take less than this.
_PACKET_OVERHEAD = 512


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
    supportedCiphers = [*GCM_CIPHERS, *CTR_CIPHERS]
    supportedMACs = list(MACS)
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
        self._sending = self._receiving = Packets()
        #: For what follows the client's NEWKEYS.
        self._next_receiving: Packets | None = None
        #: Of the packet that is arriving, once its first block has.
        self._packet_size = 0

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
        received, packets, largest = self.buf, self._receiving, self._traffic.limits.packet_size
        if self._leaving or len(received) < packets.block_size:
            return None
        try:
            size = self._packet_size = self._packet_size or packets.size(received)
            if size <= min(len(received), largest + _PACKET_OVERHEAD):
                self.buf, self._packet_size = received[size:], 0
                message = packets.open(self.incomingPacketSequence, received[:size])
                self.incomingPacketSequence += 1
                if len(message) <= largest:
                    return message
            elif size <= largest + _PACKET_OVERHEAD:
                return None
            cause = f"{self._traffic.hit('packet_size')}; send long text on stdin"
        except DamagedPacket as error:
            cause = str(error)
        self.disconnect(cause, transport.DISCONNECT_PROTOCOL_ERROR)
        return None

    def dispatchMessage(self, messageNum: int, payload: bytes) -> None:
        try:
            super().dispatchMessage(messageNum, payload)
        except (*MALFORMED, KeyError):  # A KeyError is a channel that does not exist.
            self.disconnect(f"malformed message {messageNum}", transport.DISCONNECT_PROTOCOL_ERROR)

    def sendPacket(self, messageType: int, payload: bytes) -> None:
        if self._leaving:
            return
        is_exchanging_keys = self._keyExchangeState != self._KEY_EXCHANGE_NONE
        is_held_up = is_exchanging_keys or self._congested
        self._backlog = self._backlog + len(payload) + 64 if is_held_up else 0
        if self._backlog > _MAX_BACKLOG_BYTES:
            self._leaving = True
            self.transport.abortConnection()
        elif is_exchanging_keys and not self._allowedKeyExchangeMessageType(messageType):
            self._blockedByKeyExchange.append((messageType, payload))
        else:
            number = self.outgoingPacketSequence
            self.outgoingPacketSequence = number + 1
            self.transport.write(self._sending.seal(number, messageType, payload))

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
        if self._deriving or self._next_receiving:
            raise ValueError("a key exchange is under way")
        _, host_keys, *ciphers, macs_in, macs_out, _ = getNS(packet[16:], 6)
        if self._offer_timer and self._offer_timer.active():
            self._offer_timer.cancel()
            accepted = host_keys.split(b",")
            self.supportedPublicKeys = self._host_keys.offer(self.otherVersionString, accepted)
            self.sendKexInit()
        else:
            # The client holds its next packet until this one is acknowledged.
            self.sendIgnore(b"")
        if self._keyExchangeState == self._KEY_EXCHANGE_NONE:
            self.sendKexInit()
        if all(ffs(each.split(b","), self.supportedCiphers) in GCM_CIPHERS for each in ciphers):
            # GCM uses no MAC, so the two sides need have none in common.
            self.supportedMACs = [each.partition(b",")[0] for each in (macs_in, macs_out)]
        super().ssh_KEXINIT(packet)
        self.supportedMACs = list(MACS)

    def ssh_KEX_DH_GEX_REQUEST_OLD(self, packet: bytes) -> None:
        """Message 30, which starts every key exchange that is offered here."""
        agreed = self._keyExchangeState != self._KEY_EXCHANGE_NONE and hasattr(self, "keyAlg")
        if not agreed or self._deriving or self._next_receiving:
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

    def _keySetup(self, sharedSecret: bytes, exchangeHash: bytes) -> None:
        is_first, agreed = self.sessionID is None, self.nextEncryptions
        self.sessionID = self.sessionID or exchangeHash
        # RFC 4253, section 7.2: the IV, the key and the MAC's key of each direction.
        inward, outward = (
            [self._getKey(bytes([letter]), sharedSecret, exchangeHash) for letter in letters]
            for letters in (b"ACE", b"BDF")
        )
        self.sendPacket(transport.MSG_NEWKEYS, b"")
        self._sending = encrypted_packets(agreed.outCipType, agreed.outMACType, *outward)
        self._next_receiving = encrypted_packets(agreed.inCipType, agreed.inMACType, *inward)
        if is_first:
            self.sendExtInfo([(b"server-sig-algs", b",".join(SIGNATURE_ALGORITHMS))])

    def ssh_NEWKEYS(self, packet: bytes) -> None:
        if self._next_receiving is None:
            raise ValueError("there are no new keys")
        self._receiving, self._next_receiving = self._next_receiving, None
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
