"""SSH's binary packets (RFC 4253, section 6), for one direction of a connection.

They take the place of Conch's, which lack AES-GCM and set a MAC's key up anew for each packet.
"""

import os
import struct
from hmac import compare_digest
from itertools import count

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256, SHA512
from cryptography.hazmat.primitives.hmac import HMAC

#: The size of each cipher's key.
GCM_CIPHERS = {b"aes128-gcm@openssh.com": 16, b"aes256-gcm@openssh.com": 32}
CTR_CIPHERS = {b"aes128-ctr": 16, b"aes256-ctr": 32}
MACS = {b"hmac-sha2-256": SHA256(), b"hmac-sha2-512": SHA512()}

_LEAST_PADDING = 4
_LENGTH = struct.Struct("!L")
#: The length, the size of the padding, and the message type.
_HEADER_SIZE = 6


class DamagedPacket(Exception):
    """The packet is not as its sender made it, or breaks the format."""


class Packets:
    """Unencrypted packets, as before the first key exchange. `number` is the sequence number."""

    block_size = 8
    #: The size of the MAC or tag that follows each packet.
    tag_size = 0
    #: How many of a packet's first bytes are outside its blocks.
    _unaligned = 0

    def seal(self, number: int, message_type: int, payload: bytes) -> bytes:
        """The bytes to send for a message."""
        unpadded = _HEADER_SIZE + len(payload)
        padding = _LEAST_PADDING + (self._unaligned - unpadded - _LEAST_PADDING) % self.block_size
        length = _LENGTH.pack(unpadded + padding - _LENGTH.size)
        body = b"".join((bytes((padding, message_type)), payload, os.urandom(padding)))
        return self._encrypt(number, length, body)

    def size(self, received: bytes) -> int:
        """The size of the next packet with its tag. Call it once, when a block has arrived."""
        size: int = _LENGTH.size + _LENGTH.unpack_from(self._decrypt_start(received))[0]
        if size < self.block_size + self._unaligned or (size - self._unaligned) % self.block_size:
            raise DamagedPacket(f"bad packet length {size - _LENGTH.size}")
        return size + self.tag_size

    def open(self, number: int, sealed: bytes) -> bytes:
        """The message type and payload of the packet that `size` has measured."""
        body = self._decrypt(number, sealed)
        if not _LEAST_PADDING <= body[0] < len(body) - 1:
            raise DamagedPacket("bad padding")
        return body[1 : -body[0]]

    def _encrypt(self, number: int, length: bytes, body: bytes) -> bytes:
        return length + body

    def _decrypt_start(self, received: bytes) -> bytes:
        return received

    def _decrypt(self, number: int, sealed: bytes) -> bytes:
        """All that follows the length."""
        return sealed[_LENGTH.size :]


class _CtrPackets(Packets):
    """AES in counter mode (RFC 4344), with an HMAC of the plain packet (RFC 6668)."""

    block_size = 16

    def __init__(self, key: bytes, iv: bytes, mac: bytes, mac_key: bytes) -> None:
        # In this mode, encrypting and decrypting are the same.
        self._stream = Cipher(algorithms.AES(key), modes.CTR(iv[:16])).encryptor().update
        self.tag_size = MACS[mac].digest_size
        self._keyed = HMAC(mac_key[: self.tag_size], MACS[mac])
        self._start = b""

    def _encrypt(self, number: int, length: bytes, body: bytes) -> bytes:
        packet = length + body
        return self._stream(packet) + self._tag(number, packet)

    def _decrypt_start(self, received: bytes) -> bytes:
        self._start = self._stream(received[: self.block_size])
        return self._start

    def _decrypt(self, number: int, sealed: bytes) -> bytes:
        packet = self._start + self._stream(sealed[self.block_size : -self.tag_size])
        if not compare_digest(sealed[-self.tag_size :], self._tag(number, packet)):
            raise DamagedPacket("bad MAC")
        return packet[_LENGTH.size :]

    def _tag(self, number: int, packet: bytes) -> bytes:
        mac = self._keyed.copy()
        mac.update(_LENGTH.pack(number % 2**32))
        mac.update(packet)
        return mac.finalize()


class _GcmPackets(Packets):
    """AES-GCM (RFC 5647). The length is not encrypted, and the nonce counts packets itself."""

    block_size = tag_size = 16
    _unaligned = _LENGTH.size

    def __init__(self, key: bytes, iv: bytes) -> None:
        self._cipher = AESGCM(key)
        counters = count(int.from_bytes(iv[4:12]))
        self._nonces = (iv[:4] + (each % 2**64).to_bytes(8) for each in counters)

    def _encrypt(self, number: int, length: bytes, body: bytes) -> bytes:
        return length + self._cipher.encrypt(next(self._nonces), body, length)

    def _decrypt(self, number: int, sealed: bytes) -> bytes:
        length, body = sealed[: _LENGTH.size], sealed[_LENGTH.size :]
        try:
            return self._cipher.decrypt(next(self._nonces), body, length)
        except InvalidTag:
            raise DamagedPacket("bad MAC") from None


def encrypted_packets(cipher: bytes, mac: bytes, iv: bytes, key: bytes, mac_key: bytes) -> Packets:
    """The packets for agreed algorithms. Of each derived key, as much is used as they need."""
    if cipher in GCM_CIPHERS:
        return _GcmPackets(key[: GCM_CIPHERS[cipher]], iv)
    return _CtrPackets(key[: CTR_CIPHERS[cipher]], iv, mac, mac_key)
