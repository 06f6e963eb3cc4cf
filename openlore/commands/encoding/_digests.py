"""The algorithms of the checksum commands."""

import hashlib
import zlib
from collections.abc import Iterable

from attrs import frozen

_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_ALL_ONES = 0xFFFFFFFF


@frozen
class Digest:
    name: str
    bits: int

    @property
    def family(self) -> str:
        return "BLAKE2b" if self.name == "blake2b" else self.name.upper()

    @property
    def tag(self) -> str:
        return self.family if self == DIGESTS[self.name] else f"{self.family}-{self.bits}"

    def of(self, chunks: Iterable[bytes]) -> str:
        state = (
            hashlib.blake2b(digest_size=self.bits // 8)
            if self.name == "blake2b"
            else hashlib.new(self.name, usedforsecurity=False)
        )
        for chunk in chunks:
            state.update(chunk)
        return state.hexdigest()


DIGESTS = {
    name: Digest(name, bits)
    for name, bits in {
        "md5": 128,
        "sha1": 160,
        "sha224": 224,
        "sha256": 256,
        "sha384": 384,
        "sha512": 512,
        "blake2b": 512,
    }.items()
}


def warm_up() -> None:
    for digest in DIGESTS.values():
        digest.of([])


def crc(chunks: Iterable[bytes]) -> str:
    """Return cksum's CRC and the size.

    POSIX's CRC is zlib's with every bit order reversed, over the data and then its length.
    """
    value, size = _ALL_ONES, 0
    for chunk in chunks:
        value, size = zlib.crc32(chunk.translate(_MIRRORED), value), size + len(chunk)
    value = zlib.crc32(size.to_bytes(8, "little").rstrip(b"\0").translate(_MIRRORED), value)
    return f"{int(f'{value:032b}'[::-1], 2)} {size}"


def bsd(chunks: Iterable[bytes]) -> str:
    value = size = 0
    for chunk in chunks:
        size += len(chunk)
        for byte in chunk:
            value = ((value >> 1) + ((value & 1) << 15) + byte) & 0xFFFF
    return f"{value:05} {-(-size // 1024):5}"


def sysv(chunks: Iterable[bytes]) -> str:
    value = size = 0
    for chunk in chunks:
        value, size = (value + sum(chunk)) & _ALL_ONES, size + len(chunk)
    while value > 0xFFFF:
        value = (value & 0xFFFF) + (value >> 16)
    return f"{value} {-(-size // 512)}"


SUMS = {"crc": crc, "bsd": bsd, "sysv": sysv}
