"""User authentication, in an order that lets strangers in without hiding a known key.

A client offers its keys one by one and stops at the first that is accepted. If an unknown key
were accepted as a guest's, a known key behind it would never be seen. If it were refused, a
stranger in BatchMode could not get in at all. So OpenSSH is told "partial success", upon which
it goes through its keys again, and a key that keeps coming back means that none is known.
Other clients are refused each unknown key, and then pass keyboard-interactive without a prompt.
"""

import struct
from collections import Counter
from typing import Any

from twisted.conch.error import ValidPublicKey
from twisted.conch.interfaces import IConchUser
from twisted.conch.ssh import transport, userauth
from twisted.conch.ssh.common import NS, getNS
from twisted.conch.ssh.service import SSHService
from twisted.cred.credentials import Anonymous
from twisted.cred.error import UnauthorizedLogin
from twisted.cred.portal import Portal
from twisted.internet.defer import Deferred, DeferredLock
from twisted.logger import Logger

from openlore.access.control import Access
from openlore.access.credentials.public_keys import fingerprint
from openlore.access.principal import Caller
from openlore.base.text import printable
from openlore.ssh.checker import KeyOffer, UnknownKey
from openlore.ssh.connection import Connection
from openlore.ssh.quiet import QuietLogger
from openlore.ssh.realm import Avatar
from openlore.vfs.errors import describe

log = Logger()

GUEST = "guest"

# Two sightings could be two files that hold the same key.
_SIGHTINGS = 3
# Room for an agent with forty keys to go round twice.
_MOST_ATTEMPTS = 100
_LONGEST_USER = 256
# With no key, a client in BatchMode tries nothing further, and prints the list of methods.
_HINT = f"without-a-key-log-in-as-{GUEST}".encode()


class Login(SSHService):
    name = b"ssh-userauth"
    protocolMessages = {userauth.MSG_USERAUTH_REQUEST: "MSG_USERAUTH_REQUEST"}
    _log = QuietLogger()
    transport: Any

    def __init__(self, portal: Portal, access: Access) -> None:
        self._portal = portal
        self._access = access
        self._in_order = DeferredLock()
        self._attempts = 0
        self._strangers: Counter[str] = Counter()  # By fingerprint, how often each was offered.
        self._caller = Caller()
        self._refusal: str | None = None
        self._over = False

    def serviceStopped(self) -> None:
        if self._refusal and not self._over:
            keys = list(self._strangers)
            self._access.audit.record("denial", self._caller, reason=self._refusal, keys=keys)
        self._over = True

    def ssh_USERAUTH_REQUEST(self, packet: bytes) -> None:
        self._attempts += 1
        if self._attempts > _MOST_ATTEMPTS:
            self.transport.disconnect(
                "too many login attempts", transport.DISCONNECT_NO_MORE_AUTH_METHODS_AVAILABLE
            )
        else:
            self._in_order.run(lambda: Deferred.fromCoroutine(self._answer(packet)))

    async def _answer(self, packet: bytes) -> None:
        if self._over:
            return
        try:
            user, service, method, rest = getNS(packet, 3)
            if service != Connection.name or len(user) > _LONGEST_USER:
                self.transport.disconnect("unknown service, or a user name that is too long")
                return
            name = printable(user.decode(errors="replace"))
            self._caller = Caller(door="ssh", user=name, address=self.transport.address)
            if method == b"publickey":
                await self._try_key(packet, rest)
            elif self._admits_without_key(method):
                await self._admit(Anonymous(), "keyless")
            else:
                self._refusal = self._refusal or "no key was offered"
                self._refuse()
        except (struct.error, IndexError):
            self.transport.disconnect("malformed login", transport.DISCONNECT_PROTOCOL_ERROR)
        except Exception:
            log.failure("during an SSH login")
            self.transport.disconnect("internal error; the server's log has the details")

    def _admits_without_key(self, method: bytes) -> bool:
        access = self._access
        if self._strangers:
            return method == b"keyboard-interactive" and access.unknown_identity == "allow"
        if method == b"none":
            # Every client tries this first, so accepting it means that no key is ever seen.
            keys_matter = access.has_identities or access.unknown_identity == "deny"
            return access.allow_keyless and (self._caller.user == GUEST or not keys_matter)
        return method == b"keyboard-interactive" and access.allow_keyless

    async def _try_key(self, packet: bytes, fields: bytes) -> None:
        algorithm, blob, rest = getNS(fields[1:], 2)
        signature = getNS(rest)[0] if fields[0] else None
        request = bytes([userauth.MSG_USERAUTH_REQUEST]) + packet[: len(packet) - len(rest)]
        message = NS(self.transport.sessionID) + request
        offer = KeyOffer(self._caller, algorithm, blob, signature, message)
        try:
            await self._admit(offer, "publickey", key=fingerprint(blob))
        except ValidPublicKey:
            self._ask_for_signature(offer)
        except UnknownKey as unknown:
            await self._meet_stranger(offer, unknown)
        except UnauthorizedLogin as refusal:
            self._refusal = str(refusal)
            self._refuse()
        except OSError as error:
            # Anonymous callers offer keys too, and their reads do not need the database.
            if not self._strangers:
                notice = f"openlore: cannot look up your key: {describe(error)}\r\n"
                self.transport.sendPacket(userauth.MSG_USERAUTH_BANNER, NS(notice) + NS(""))
            await self._meet_stranger(offer, UnknownKey(describe(error)))

    async def _meet_stranger(self, offer: KeyOffer, unknown: UnknownKey) -> None:
        access, key = self._access, fingerprint(offer.blob)
        self._strangers[key] += 1
        # What was wrong with a certificate says more than the plain key that follows it.
        if self._refusal in (None, "no key was offered", "unknown key"):
            self._refusal = str(unknown)
        goes_round = self.transport.otherVersionString.startswith(b"SSH-2.0-OpenSSH")
        if access.unknown_identity == "deny" or not (unknown.usable or access.allow_keyless):
            self._refuse()
        elif access.has_identities and (not goes_round or self._strangers[key] < _SIGHTINGS):
            self._refuse(partial_success=goes_round)
        elif offer.signature is not None or (goes_round and access.allow_keyless):
            # A guest need prove nothing, so is spared a passphrase prompt.
            await self._admit(Anonymous(), "publickey", key=key, reason=self._refusal)
        elif unknown.usable:
            self._ask_for_signature(offer)
        else:
            self._refuse()

    async def _admit(self, credentials: Any, method: str, **details: str | None) -> None:
        _, avatar, logout = await self._portal.login(credentials, self._caller, IConchUser)
        assert isinstance(avatar, Avatar)
        if self.transport.leaving:
            return
        self._over = True
        self._access.audit.record("login", avatar.caller, method=method, **details)
        self.transport.avatar, self.transport.logoutFunction = avatar, logout
        self.transport.sendPacket(userauth.MSG_USERAUTH_SUCCESS, b"")
        self.transport.setService(Connection())

    def _ask_for_signature(self, offer: KeyOffer) -> None:
        self.transport.sendPacket(userauth.MSG_USERAUTH_PK_OK, NS(offer.algorithm) + NS(offer.blob))

    def _refuse(self, partial_success: bool = False) -> None:
        methods = [b"publickey"]
        if self._admits_without_key(b"keyboard-interactive"):
            methods.append(b"keyboard-interactive")
        if self._access.allow_keyless:
            methods.append(_HINT)
        self.transport.sendPacket(
            userauth.MSG_USERAUTH_FAILURE, NS(b",".join(methods)) + bytes([partial_success])
        )
