"""One-time links: the only way for a principal to get its first means of signing in."""

from collections.abc import Collection

from attrs import asdict, frozen
from sqlalchemy import Connection

from openlore.access.accounts import accounts
from openlore.access.accounts.model import USER, Actor
from openlore.access.credentials import browsers, tickets
from openlore.access.policy.model import IDENTITY_PREFIX
from openlore.access.principal import Principal
from openlore.base.errors import Forbidden, NotFound

#: The shell capability that manages the passkeys of every lore.json identity.
ADMIN = "admin"


@frozen
class Link:
    """A one-time link: whom it signs in, and who made it."""

    holder: Principal
    #: For the passkey that it registers.
    label: str = ""
    #: None for the operator. A link is valid only while its maker could make it again.
    maker: Principal | None = None


@frozen
class Purpose:
    """A kind of link, with its URL prefix and its default lifetime."""

    path: str
    lifetime: float
    kind: tickets.Kind

    def issue(self, connection: Connection, link: Link, lifetime: float | None = None) -> str:
        """Store a link, and return the path of its URL."""
        secret = self.kind.issue(connection, lifetime or self.lifetime, asdict(link))
        return f"{self.path}/{secret}"

    def peek(self, connection: Connection, secret: str) -> Link:
        details = self.kind.peek(connection, secret)
        maker = details["maker"] and Principal(**details["maker"])
        return Link(Principal(**details["holder"]), details["label"], maker)


#: It can only register a passkey.
REGISTRATION = Purpose("/passkey/r", 300, tickets.Kind("registration", "this link", NotFound))
#: It can also link an OIDC identity, or open one session.
INVITATION = Purpose("/invite", 24 * 3600, tickets.Kind("invitation", "this link", NotFound))


def manages(
    connection: Connection, maker: Principal, capabilities: Collection[str], holder_id: str
) -> bool:
    """Whether `maker` may see and revoke the means by which that principal signs in."""
    if maker.id == holder_id:
        return True
    if holder_id.startswith(IDENTITY_PREFIX):
        # Its grants come from the operator's file, over which a tenant's owner has no say.
        return ADMIN in capabilities
    own, theirs = accounts.by_id(connection, maker.id), accounts.by_id(connection, holder_id)
    return bool(own and theirs and Actor(accounts.tenant_of(connection, own), own).is_over(theirs))


def require_authority(connection: Connection, link: Link, capabilities: Collection[str]) -> None:
    """Raise unless the maker may make this link, whose user becomes its holder."""
    holder, maker = link.holder, link.maker
    account = accounts.by_id(connection, holder.id)
    if maker is not None:
        accounts.require_person(maker)
        if not manages(connection, maker, capabilities, holder.id):
            raise Forbidden(f"'{maker.name}' cannot make a link for '{holder.name}'")
        if account and not holder.id.startswith(IDENTITY_PREFIX):
            accounts.acting(connection, maker).require_new_credential_for(account)
    if account and account.kind != USER:
        raise Forbidden(f"'{holder.name}' is a service account, which cannot sign in")


def revoke_all(connection: Connection, principal_id: str) -> None:
    """Withdraw the links that were made for the principal or by it."""

    def concerns(link: tickets.Details) -> bool:
        return any(link[part] and link[part]["id"] == principal_id for part in ("holder", "maker"))

    for purpose in (REGISTRATION, INVITATION):
        purpose.kind.withdraw(connection, concerns)


def sign_out(connection: Connection, principal_id: str) -> None:
    """End the principal's browser sessions, and withdraw the links made for it or by it."""
    browsers.revoke_all(connection, principal_id)
    revoke_all(connection, principal_id)
