"""The daemon's side of the `passkey` command. The caller is taken from the session alone."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager

from attrs import frozen
from sqlalchemy import Connection

from openlore.access.accounts import accounts
from openlore.access.accounts.model import checked_text
from openlore.access.control import Access
from openlore.access.credentials import links, passkeys
from openlore.access.credentials.passkeys import Passkey
from openlore.access.policy.model import IDENTITY_PREFIX
from openlore.access.principal import Principal
from openlore.base.errors import Forbidden, Refusal
from openlore.base.text import timestamp
from openlore.commands.signin.requests import ListPasskeys, RegisterPasskey, RevokePasskey
from openlore.db.threads import ThreadedDatabase
from openlore.session.session import Session
from openlore.session.sessions import Sessions
from openlore.web.signin.addresses import PasskeySite


@frozen
class _Requester:
    principal: Principal
    capabilities: Collection[str]
    #: The names in lore.json.
    identities: Collection[str]

    def manages(self, connection: Connection, principal_id: str) -> bool:
        return links.manages(connection, self.principal, self.capabilities, principal_id)

    def holder(self, connection: Connection, name: str | None) -> Principal:
        """The named principal, or the requester. Unknown and forbidden names fail alike."""
        me = self.principal
        if name is None or name == me.name:
            return Principal(me.id, me.name)
        own = accounts.by_id(connection, me.id)
        account = own and accounts.by_login(connection, accounts.tenant_of(connection, own), name)
        holder_id = account.id if account else IDENTITY_PREFIX + name
        if not (account or name in self.identities) or not self.manages(connection, holder_id):
            raise Forbidden(f"you cannot manage the passkeys of {name[:80]!r}")
        return Principal(holder_id, name)

    def passkeys(self, connection: Connection, name: str | None) -> list[Passkey]:
        if name is not None:
            return passkeys.live(connection, self.holder(connection, name).id)
        found = passkeys.live(connection)
        return [each for each in found if self.manages(connection, each.principal_id)]


@frozen
class PasskeyRequests:
    """Answers the requests of the `passkey` command."""

    database: ThreadedDatabase
    access: Access
    site: PasskeySite

    def add_to(self, sessions: Sessions) -> None:
        sessions.add_handler(ListPasskeys, self._list)
        sessions.add_handler(RegisterPasskey, self._register)
        sessions.add_handler(RevokePasskey, self._revoke)

    async def _list(self, session: Session, request: ListPasskeys) -> list[tuple[str, str, str]]:
        async with self._authorised(session) as requester:
            found = await self.database.read(requester.passkeys, request.identity)
        return [(each.label, each.principal_name, timestamp(each.created)) for each in found]

    async def _register(self, session: Session, request: RegisterPasskey) -> tuple[str, str]:
        async with self._authorised(session) as requester:
            holder, path = await self.database.write(
                _register, requester, request.identity, request.label
            )
        self.access.audit.record("account", session.caller, action="passkey register", of=holder)
        return holder, f"{self.site.origins[0]}{path}"

    async def _revoke(self, session: Session, request: RevokePasskey) -> str:
        async with self._authorised(session) as requester:
            holder = await self.database.write(_revoke, requester, request.identity, request.label)
        self.access.audit.record("account", session.caller, action="passkey revoke", of=holder)
        return holder

    @asynccontextmanager
    async def _authorised(self, session: Session) -> AsyncIterator[_Requester]:
        """The caller, if it may manage passkeys at all. Refusals go to the audit log."""
        try:
            yield await self._requester(session)
        except Refusal as refusal:
            reason = str(refusal)
            self.access.audit.record("denial", session.caller, action="passkey", reason=reason)
            raise Refusal(reason) from None

    async def _requester(self, session: Session) -> _Requester:
        principal = session.caller.principal
        if principal is None:
            raise Forbidden("an anonymous caller has no passkeys; connect with your SSH key")
        if principal.credential.is_delegated:
            # A passkey would outlive it, and have none of its limits.
            raise Forbidden(
                "a token or a temporary session cannot manage passkeys; "
                "connect with your own SSH key, or use the reader's account page"
            )
        rights = await session.rights()
        return _Requester(principal, rights.capabilities, self.access.policy.identities.keys())


def _register(
    connection: Connection, requester: _Requester, name: str | None, label: str
) -> tuple[str, str]:
    holder = requester.holder(connection, name)
    link = links.Link(holder, checked_text(label, "a label"), requester.principal)
    links.require_authority(connection, link, requester.capabilities)
    return holder.name, links.REGISTRATION.issue(connection, link)


def _revoke(connection: Connection, requester: _Requester, name: str | None, label: str) -> str:
    passkey = passkeys.named(requester.passkeys(connection, name), label)
    passkeys.revoke(connection, passkey)
    return passkey.principal_name
