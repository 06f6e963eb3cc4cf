"""Tokens that can only upload to an inbox, and the signatures that are made with them."""

import hashlib
import hmac
import re
import secrets
import time

from attrs import asdict, frozen
from sqlalchemy import ColumnElement, Connection, insert, select, update

from openlore.access.accounts.model import checked_lifetime, checked_text, first, rows, searchable
from openlore.access.credentials import tickets
from openlore.access.credentials.scopes import CredentialLimits
from openlore.access.principal import Credential, CredentialKind, Principal
from openlore.base.errors import Unauthenticated
from openlore.db.account_schema import inbox_tokens
from openlore.db.tokens import hash_secret

#: Seconds by which a signature's time may differ from ours, either way.
SIGNATURE_WINDOW = 300

_TOKEN = re.compile(r"olin_([0-9a-f]+)_([0-9a-f]+)")
_SIGNATURES = tickets.Kind("signature", "this signature", Unauthenticated)
# HMAC replaces a key that is longer than its hash's block (64 bytes) by that key's hash. A secret
# of 80 characters can therefore be checked from its stored hash, in a signature too.
_SECRET_BYTES = 40


@frozen
class InboxToken:
    """An inbox token, without its secret. It uploads with the current grants of its principal."""

    id: str
    hash: str
    principal_id: str
    principal_name: str
    label: str
    #: The one docset that it uploads to; None for any of its principal's.
    docset: str | None
    #: The OAuth grant that made it, and with whose revocation it ends.
    grant_id: str | None
    created: float
    expires: float | None
    revoked: float | None = None

    @property
    def principal(self) -> Principal:
        credential = Credential.of(CredentialKind.INBOX, self.id)
        return Principal(self.principal_id, self.principal_name, credential, f"inbox {self.id}")

    def invalid_reason(self) -> str | None:
        """`revoked` or `expired`, or None if the token is valid."""
        if self.revoked is not None:
            return "revoked"
        return "expired" if self.expires is not None and self.expires <= time.time() else None

    def has_signed(self, message: bytes, signature: str) -> bool:
        """Whether `signature` is the hexadecimal HMAC-SHA256 of `message` under the secret."""
        expected = hmac.digest(bytes.fromhex(self.hash), message, hashlib.sha256).hex()
        return hmac.compare_digest(expected.encode(), signature.lower().encode())


def create(
    connection: Connection,
    holder: Principal,
    label: str = "",
    ttl: str = "",
    docset: str | None = None,
    grant_id: str | None = None,
) -> tuple[InboxToken, str]:
    """Store a new token. Returns its record and `olin_ID_SECRET`, which is not stored.

    `ttl` is a duration such as `24h`; without one the token never expires.
    """
    secret, now = secrets.token_hex(_SECRET_BYTES), time.time()
    token = InboxToken(
        id=secrets.token_hex(8),
        hash=hash_secret(secret),
        principal_id=holder.id,
        principal_name=holder.name,
        label=checked_text(label, "a label"),
        docset=docset and checked_text(docset, "a docset"),
        grant_id=grant_id,
        created=now,
        expires=now + checked_lifetime(ttl, "ttl") if ttl else None,
    )
    connection.execute(insert(inbox_tokens), asdict(token))
    return token, f"olin_{token.id}_{secret}"


def by_id(connection: Connection, token_id: str) -> InboxToken | None:
    return first(connection, InboxToken, select(inbox_tokens).filter_by(id=searchable(token_id)))


def by_secret(connection: Connection, text: str) -> InboxToken | None:
    """The token that `olin_ID_SECRET` stands for, whether or not it is still valid."""
    parts = _TOKEN.fullmatch(text)
    token = by_id(connection, parts[1]) if parts else None
    if parts and token and hmac.compare_digest(token.hash, hash_secret(parts[2])):
        return token
    return None


def live(connection: Connection, principal_id: str | None = None) -> list[InboxToken]:
    """The valid tokens of one principal, or of all. Oldest first."""
    query = select(inbox_tokens).order_by(inbox_tokens.c.created)
    if principal_id is not None:
        query = query.filter_by(principal_id=principal_id)
    return [each for each in rows(connection, InboxToken, query) if not each.invalid_reason()]


def spend_signature(connection: Connection, token: InboxToken, signature: str) -> None:
    """Record a signature for all nodes. Raises `Unauthenticated` if it was used before."""
    _SIGNATURES.record(connection, f"{token.id} {signature.lower()}", 2 * SIGNATURE_WINDOW)


def check(connection: Connection, principal: Principal) -> CredentialLimits:
    """Raises `Unauthenticated` if the principal's inbox token has ended."""
    token = by_id(connection, principal.credential.id)
    if reason := token.invalid_reason() if token else "unknown":
        raise Unauthenticated(f"the inbox token is {reason}")
    return CredentialLimits(delegated=True, with_capabilities=False)


def revoke(connection: Connection, token: InboxToken) -> None:
    _revoke(connection, inbox_tokens.c.id == token.id)


def revoke_all(connection: Connection, principal_id: str) -> None:
    _revoke(connection, inbox_tokens.c.principal_id == principal_id)


def _revoke(connection: Connection, which: ColumnElement[bool]) -> None:
    change = update(inbox_tokens).where(which, inbox_tokens.c.revoked.is_(None))
    connection.execute(change.values(revoked=time.time()))
