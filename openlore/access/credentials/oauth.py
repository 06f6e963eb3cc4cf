"""OAuth grants, and the codes and tokens that belong to them.

A grant is one person's consent to one client, or one exchange of a workload's token. Its tokens are
random, stored as hashes, and end with it.
"""

import secrets
import time
from enum import StrEnum

from attrs import asdict, frozen
from sqlalchemy import ColumnElement, Connection, case, delete, insert, select, update

from openlore.access.accounts.model import first, rows, searchable
from openlore.access.credentials import scopes
from openlore.access.credentials.scopes import CredentialLimits
from openlore.access.principal import Credential, CredentialKind, Principal
from openlore.base.errors import Unauthenticated
from openlore.db.account_schema import inbox_tokens, oauth_grants, oauth_tokens
from openlore.db.tokens import hash_secret

READ, FULL = SCOPES = ("read", "full")

_TOKENS_KEPT = 24 * 3600
_GRANTS_KEPT = 90 * 24 * 3600


class TokenKind(StrEnum):
    """The kinds of secret. Each value is the prefix of its secrets."""

    CODE = "olac_"
    ACCESS = "olat_"
    REFRESH = "olrt_"


@frozen(kw_only=True)
class Grant:
    """What a client may do as a principal."""

    id: str
    principal_id: str
    principal_name: str
    #: For a workload, these are its token's issuer and subject.
    client_id: str
    client_name: str
    #: None for a workload.
    redirect_uri: str | None = None
    #: The audience of its tokens (RFC 8707).
    resource: str
    scope: str
    #: The one project that it reaches; None for all that the principal does.
    project_id: str | None = None
    with_capabilities: bool = False
    created: float
    #: When the last of its tokens expires.
    expires: float
    #: None until its code has been exchanged.
    last_used: float | None = None
    revoked: float | None = None

    def principal(self, scope: str | None = None) -> Principal:
        """The principal of one of its access tokens, whose `scope` may be less than the grant's."""
        name = self.id if scope in (None, self.scope) else f"{self.id}/{scope}"
        # Two connections of one client are two agents; the runs of one workload are one.
        agent = f"{self.client_name} ({self.id[-4:]})" if self.redirect_uri else self.client_name
        credential = Credential.of(CredentialKind.OAUTH, name)
        return Principal(
            self.principal_id, self.principal_name, credential, agent, self.client_name
        )

    def invalid_reason(self) -> str | None:
        """`revoked` or `expired`, or None if the grant is valid."""
        if self.revoked is not None:
            return "revoked"
        return "expired" if self.expires <= time.time() else None

    def limits(self, scope: str) -> CredentialLimits:
        """What a token of this grant with that scope may use."""
        confined = self.project_id is not None
        granted = (*scopes.TOKEN_READ, "project:write") if confined else scopes.PERSON
        return CredentialLimits(
            tuple(each for each in granted if scope == FULL or not each.endswith(":write")),
            self.project_id,
            delegated=True,
            confined=confined,
            with_capabilities=self.with_capabilities and scope == FULL and not confined,
        )


@frozen
class IssuedToken:
    """A code, an access token or a refresh token, without its secret."""

    hash: str
    grant_id: str
    kind: str
    scope: str
    #: A code's PKCE challenge, made with S256.
    code_challenge: str | None
    expires: float
    #: When a code or a refresh token was exchanged. It is kept, so that a replay is noticed.
    used: float | None = None


def add_grant(connection: Connection, grant: Grant) -> None:
    connection.execute(insert(oauth_grants), asdict(grant))


def find_grant(connection: Connection, grant_id: str) -> Grant | None:
    query = select(oauth_grants).where(oauth_grants.c.id == searchable(grant_id))
    return first(connection, Grant, query)


def grant_of(connection: Connection, credential: Credential) -> Grant | None:
    return find_grant(connection, credential.id.partition("/")[0])


def connected(connection: Connection, principal_id: str | None = None) -> list[Grant]:
    """The valid grants that have been used, of one principal or of all. Newest first."""
    query = select(oauth_grants).where(
        oauth_grants.c.revoked.is_(None),
        oauth_grants.c.expires > time.time(),
        oauth_grants.c.last_used.is_not(None),
    )
    if principal_id is not None:
        query = query.where(oauth_grants.c.principal_id == principal_id)
    return rows(connection, Grant, query.order_by(oauth_grants.c.created.desc()))


def new_secret(kind: TokenKind) -> str:
    return kind + secrets.token_urlsafe(32)


def add_token(
    connection: Connection,
    grant: Grant,
    secret: str,
    scope: str,
    lifetime: float,
    code_challenge: str | None = None,
) -> None:
    """Store a secret from `new_secret`, and make the grant last at least as long as it does."""
    kind = next(kind for kind in TokenKind if secret.startswith(kind))
    expires = time.time() + lifetime
    token = IssuedToken(hash_secret(secret), grant.id, kind.value, scope, code_challenge, expires)
    connection.execute(insert(oauth_tokens), asdict(token))
    shorter = (oauth_grants.c.id == grant.id, oauth_grants.c.expires < expires)
    connection.execute(update(oauth_grants).where(*shorter).values(expires=expires))


def find_token(
    connection: Connection, kind: TokenKind, secret: str
) -> tuple[IssuedToken, Grant] | None:
    """The token with this secret and its grant, whether or not they are still valid."""
    query = select(oauth_tokens).filter_by(hash=hash_secret(secret), kind=kind.value)
    token = first(connection, IssuedToken, query)
    grant = token and find_grant(connection, token.grant_id)
    return (token, grant) if token and grant else None


def spend(connection: Connection, token: IssuedToken) -> bool:
    """Mark a code or a refresh token as used. False if it was already, perhaps on another node."""
    unused = update(oauth_tokens).filter_by(hash=token.hash, used=None)
    return bool(connection.execute(unused.values(used=time.time())).rowcount)


def record_use(connection: Connection, grant_id: str) -> None:
    connection.execute(update(oauth_grants).filter_by(id=grant_id).values(last_used=time.time()))


def check(connection: Connection, principal: Principal) -> CredentialLimits:
    """The limits of the principal's grant. Raises `Unauthenticated` if it has ended."""
    grant = grant_of(connection, principal.credential)
    reason = grant.invalid_reason() if grant else "expired"
    if grant is None or reason:
        raise Unauthenticated(f"the client's access is {reason}; connect it again")
    return grant.limits(principal.credential.id.partition("/")[2] or grant.scope)


def revoke(connection: Connection, grant: Grant) -> None:
    """End a grant, with its tokens and the inbox tokens that they made."""
    _revoke(connection, oauth_grants.c.id == grant.id)


def revoke_all(connection: Connection, principal_id: str) -> None:
    _revoke(connection, oauth_grants.c.principal_id == principal_id)


def prune(connection: Connection, now: float) -> None:
    connection.execute(delete(oauth_tokens).where(oauth_tokens.c.expires < now - _TOKENS_KEPT))
    # A person's grant keeps its client registered, which may come back; a workload's has no use.
    kept = case((oauth_grants.c.redirect_uri.is_(None), _TOKENS_KEPT), else_=_GRANTS_KEPT)
    connection.execute(delete(oauth_grants).where(oauth_grants.c.expires + kept < now))


def _revoke(connection: Connection, which: ColumnElement[bool]) -> None:
    made = inbox_tokens.c.grant_id.in_(select(oauth_grants.c.id).where(which))
    for table, condition in ((inbox_tokens, made), (oauth_grants, which)):
        change = update(table).where(condition, table.c.revoked.is_(None))
        connection.execute(change.values(revoked=time.time()))
