"""User authentication: keys, certificates, and guests with an unknown key or none."""

import struct
from typing import Any

from twisted.conch.error import ValidPublicKey
from twisted.conch.interfaces import IConchUser
from twisted.conch.ssh import connection, transport, userauth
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
from openlore.ssh.realm import LoreUser
from openlore.ssh.strangers import Stranger, Verdict
from openlore.vfs.errors import describe

log = Logger()

GUEST = "guest"

# Room for an agent with forty keys to go round twice.
_MOST_ATTEMPTS = 100
_LONGEST_USER = 256
# With no key, a client in BatchMode tries nothing further, and prints the list of methods.
_HINT = f"without-a-key-log-in-as-{GUEST}".encode()


class Login(SSHService):
    """The ssh-userauth service of one connection. It answers requests in order."""

    name = b"ssh-userauth"
    protocolMessages = {
        userauth.MSG_USERAUTH_REQUEST: "MSG_USERAUTH_REQUEST",
        connection.MSG_REQUEST_FAILURE: "MSG_REQUEST_FAILURE",
    }
    _log: Any = QuietLogger()
    transport: Any

    def __init__(self, portal: Portal, access: Access, stranger: Stranger) -> None:
        self._portal = portal
        self._access = access
        self._in_order = DeferredLock()
        self._attempts = 0
        self._stranger = stranger
        self._caller = Caller()
        self._refusal: str | None = None
        self._over = self._pinged = False

    def serviceStopped(self) -> None:
        if self._refusal and not self._over:
            keys = list(self._stranger.keys)
            self._access.audit.record("denial", self._caller, reason=self._refusal, keys=keys)
            self._stranger.gave_up(self._caller.user)
        self._over = True

    def ssh_USERAUTH_REQUEST(self, packet: bytes) -> None:
        self._attempts += 1
        if self._attempts > _MOST_ATTEMPTS:
            self.transport.disconnect(
                "too many login attempts", transport.DISCONNECT_NO_MORE_AUTH_METHODS_AVAILABLE
            )
        else:
            self._in_order.run(lambda: Deferred.fromCoroutine(self._answer(packet)))

    def ssh_REQUEST_FAILURE(self, packet: bytes) -> None:
        """The answer to a `Stranger`'s ping."""
        if not self._pinged:
            self._pinged = True
            self._in_order.run(setattr, self._stranger, "answered_ping", True)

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
            await self._access.current_policy()
            self._stranger.tried_none |= method == b"none"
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
        if self._stranger.keys:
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
            await self._try_as_guest(offer, unknown)
        except UnauthorizedLogin as refusal:
            self._refusal = str(refusal)
            self._refuse()
        except OSError as error:
            # Anonymous callers offer keys too, and their reads do not need the database.
            if not self._stranger.keys:
                notice = f"openlore: cannot look up your key: {describe(error)}\r\n"
                self.transport.sendPacket(userauth.MSG_USERAUTH_BANNER, NS(notice) + NS(""))
            await self._try_as_guest(offer, UnknownKey(describe(error)))

    async def _try_as_guest(self, offer: KeyOffer, unknown: UnknownKey) -> None:
        access, key, signed = self._access, fingerprint(offer.blob), offer.signature is not None
        verdict = self._stranger.offered(key, self._caller.user)
        # What was wrong with a certificate says more than the plain key that follows it.
        if self._refusal in (None, "no key was offered", "unknown key"):
            self._refusal = str(unknown)
        if access.unknown_identity == "deny" or not (unknown.usable or access.allow_keyless):
            self._refuse()
        elif access.has_identities and verdict is not Verdict.ADMIT:
            self._refuse(partial_success=verdict is Verdict.ASK_AGAIN)
        elif signed or (self._stranger.may_skip_signature and access.allow_keyless):
            # A guest need prove nothing, so is spared a passphrase prompt.
            await self._admit(Anonymous(), "publickey", key=key, reason=self._refusal)
        elif unknown.usable:
            self._ask_for_signature(offer)
            self._stranger.asked_to_sign()
        else:
            self._refuse()

    async def _admit(self, credentials: Any, method: str, **details: str | None) -> None:
        _, avatar, logout = await self._portal.login(credentials, self._caller, IConchUser)
        assert isinstance(avatar, LoreUser)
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
