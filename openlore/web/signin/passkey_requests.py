"""What the `passkey` command asks of the daemon. Who is asking comes from the session alone."""

from collections.abc import Collection
from typing import Any

from attrs import frozen
from sqlalchemy import Connection

from openlore.access.accounts import accounts
from openlore.access.accounts.model import BY_SESSION, BY_TOKEN, checked_text
from openlore.access.control import Access
from openlore.access.credentials import links, passkeys
from openlore.access.credentials.passkeys import Passkey
from openlore.access.policy.model import IDENTITY_PREFIX
from openlore.access.principal import Principal
from openlore.base.errors import Forbidden, Refusal
from openlore.base.text import timestamp
from openlore.db.threads import ThreadedDatabase
from openlore.session.session import Session
from openlore.session.sessions import Sessions
from openlore.web.signin.addresses import PasskeySite


@frozen
class _Asker:
    principal: Principal
    capabilities: Collection[str]
    #: The names in lore.json.
    identities: Collection[str]

    def manages(self, connection: Connection, principal_id: str) -> bool:
        return links.manages(connection, self.principal, self.capabilities, principal_id)

    def holder(self, connection: Connection, name: str | None) -> Principal:
        """The same refusal for a name that is unknown and for one that is out of reach."""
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
class PasskeyVerbs:
    database: ThreadedDatabase
    access: Access
    site: PasskeySite

    def add_to(self, sessions: Sessions) -> None:
        sessions.add_verb("passkey", self._answer)

    async def _answer(self, session: Session, payload: Any, body: bytes) -> tuple[Any, bytes]:
        action, name, label = payload
        caller = session.caller
        try:
            asker = await self._asker(session)
            if action == "list":
                found = await self.database.read(asker.passkeys, name)
                return [
                    [each.label, each.principal_name, timestamp(each.created)] for each in found
                ], b""
            if action == "register":
                holder, path = await self.database.write(_register, asker, name, label)
                answer = [holder, f"{self.site.origins[0]}{path}"]
            else:
                holder = await self.database.write(_revoke, asker, name, label)
                answer = [holder]
        except Refusal as refusal:
            self.access.audit.record("denial", caller, action="passkey", reason=str(refusal))
            raise Refusal(str(refusal)) from None
        self.access.audit.record("account", caller, action=f"passkey {action}", of=holder)
        return answer, b""

    async def _asker(self, session: Session) -> _Asker:
        principal = session.caller.principal
        if principal is None:
            raise Forbidden("an anonymous caller has no passkeys; connect with your SSH key")
        if principal.credential.startswith((BY_TOKEN, BY_SESSION)):
            # A passkey would outlive it, and have none of its limits.
            raise Forbidden(
                "a token or a temporary session cannot manage passkeys; "
                "connect with your own SSH key, or use the reader's account page"
            )
        rights = await session.rights()
        return _Asker(principal, rights.capabilities, self.access.policy.identities.keys())


def _register(
    connection: Connection, asker: _Asker, name: str | None, label: str
) -> tuple[str, str]:
    holder = asker.holder(connection, name)
    link = links.Link(holder, checked_text(label, "a label"), asker.principal)
    links.require_authority(connection, link, asker.capabilities)
    return holder.name, links.REGISTRATION.issue(connection, link)


def _revoke(connection: Connection, asker: _Asker, name: str | None, label: str) -> str:
    passkey = passkeys.named(asker.passkeys(connection, name), label)
    passkeys.revoke(connection, passkey)
    return passkey.principal_name
