"""The host keys that a server can present, and the choice among them."""

from collections.abc import Callable, Collection
from typing import Any

from attrs import frozen
from twisted.conch.ssh.keys import Key
from twisted.internet.defer import DeferredLock
from twisted.internet.threads import deferToThreadPool

from openlore.ssh.derived_keys import ecdsa_key, rsa_key
from openlore.ssh.hostkey import HostKey
from openlore.ssh.signatures import CERTIFICATE_SUFFIX

_DERIVED: dict[bytes, Callable[[Key], Key]] = {
    b"ecdsa-sha2-nistp256": ecdsa_key,
    b"rsa-sha2-512": rsa_key,
    b"rsa-sha2-256": rsa_key,
}


@frozen
class HostKeyAdapter:
    """The host's key or certificate, with the two methods that Conch's key exchange calls."""

    key: HostKey
    certified: bool

    def blob(self) -> bytes | None:
        return self.key.certificate if self.certified else self.key.blob

    def sign(self, data: bytes, signatureType: bytes) -> bytes:
        return self.key.private.sign(data, signatureType.removesuffix(CERTIFICATE_SUFFIX))


class HostKeyRing:
    """The main host key, and keys of other types that are derived from it when first needed."""

    def __init__(self, main: HostKey, reactor: Any) -> None:
        self.main = main
        self._reactor = reactor
        self._keys = dict.fromkeys(main.algorithms, main)
        self._all = [*main.algorithms, *(name for name in _DERIVED if name not in self._keys)]
        self._deriving = DeferredLock()

    def offer(self, client_version: bytes, accepted: Collection[bytes]) -> list[bytes]:
        """The algorithms to offer a client that accepts these.

        OpenSSH asks first for a type that it knows. Others, such as Go's client, go by a fixed
        order and fail if that is not their pinned key, so they get the main one if they take it.
        """
        if client_version.startswith(b"SSH-2.0-OpenSSH"):
            return self._all
        return self.main.algorithms if set(accepted) & set(self.main.algorithms) else self._all

    def has(self, algorithm: bytes) -> bool:
        return algorithm in self._keys

    async def derive(self, algorithm: bytes) -> None:
        """Make the key for an offered algorithm available to `presented`."""
        async with self._deriving:
            if algorithm not in self._keys:
                make, pool = _DERIVED[algorithm], self._reactor.getThreadPool()
                key = HostKey(await deferToThreadPool(self._reactor, pool, make, self.main.private))
                self._keys |= dict.fromkeys(key.algorithms, key)

    def presented(self, algorithm: bytes) -> HostKeyAdapter:
        return HostKeyAdapter(self._keys[algorithm], algorithm.endswith(CERTIFICATE_SUFFIX))
