"""The portal's checker for public keys and certificates."""

from typing import Any

from attrs import frozen
from twisted.conch.error import ValidPublicKey
from twisted.conch.ssh.common import getNS
from twisted.conch.ssh.keys import Key
from twisted.cred.checkers import ICredentialsChecker
from twisted.cred.credentials import ICredentials
from twisted.cred.error import UnauthorizedLogin
from twisted.internet.defer import Deferred
from zope.interface import implementer

from openlore.access.principal import Caller, Principal
from openlore.session.sessions import Sessions
from openlore.ssh.certificates import (
    Untrusted,
    load_authorities,
    parse_certificate,
    trusted_principals,
)
from openlore.ssh.signatures import CERTIFICATE_SUFFIX, MALFORMED, algorithms_of, verify


class IKeyOffer(ICredentials):
    """A public key or certificate, with or without the proof that the client holds it."""


@implementer(IKeyOffer)
@frozen
class KeyOffer:
    caller: Caller
    algorithm: bytes
    blob: bytes
    #: None while the client only asks whether the key would do.
    signature: bytes | None
    #: What the signature has to cover.
    message: bytes


class UnknownKey(UnauthorizedLogin):
    """The key gives no identity. If it came with a signature, that was good."""

    def __init__(self, reason: str, usable: bool = True) -> None:
        super().__init__(reason)
        #: Whether it is of a kind and strength that may sign at all.
        self.usable = usable


@implementer(ICredentialsChecker)
class KeyChecker:
    """Gives a `Principal` only for a good signature; without one, at most `ValidPublicKey`.

    Creating it raises `ConfigError` if the file of certificate authorities is bad.
    """

    credentialInterfaces = (IKeyOffer,)

    def __init__(self, sessions: Sessions) -> None:
        authorities = sessions.settings.ca_keys_file
        self._access = sessions.access
        self._authorities = load_authorities(authorities) if authorities else ()
        self._now = sessions.reactor.seconds

    def requestAvatarId(self, credentials: KeyOffer) -> Deferred[Any]:
        return Deferred.fromCoroutine(self._check(credentials))

    async def _check(self, offer: KeyOffer) -> Principal:
        key, certified = _parse(offer.blob)
        if offer.signature is not None and not (
            key and verify(key, offer.algorithm, offer.signature, offer.message)
        ):
            raise UnauthorizedLogin("bad signature")
        if key is None:
            raise UnknownKey("the key is too weak, or of an unsupported type", usable=False)
        principal = await self._identify(offer, key, certified)
        if offer.signature is None:
            raise ValidPublicKey
        return principal

    async def _identify(self, offer: KeyOffer, key: Key, certified: bool) -> Principal:
        names = []
        if certified:
            try:
                address = offer.caller.address
                names = trusted_principals(offer.blob, self._authorities, address, self._now())
            except Untrusted as doubt:
                raise UnknownKey(str(doubt)) from None
        if principal := await self._access.identify_key(key.blob(), offer.caller.user):
            return principal
        # Of several names in a certificate, the user name may choose one.
        for name in sorted(names, key=lambda name: name != offer.caller.user):
            if principal := await self._access.identify_name(name):
                return principal
        raise UnknownKey("the certificate names no identity" if certified else "unknown key")


def _parse(blob: bytes) -> tuple[Key | None, bool]:
    """The key, if it is one that may sign, and whether it came inside a certificate."""
    try:
        certified = getNS(blob)[0].endswith(CERTIFICATE_SUFFIX)
        key = (
            Key(parse_certificate(blob).public_key()) if certified else Key.fromString(blob, "blob")
        )
        return (key if algorithms_of(key) else None), certified
    except MALFORMED:
        return None, False
