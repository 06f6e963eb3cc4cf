"""Stored passkeys. A revoked one keeps its row, so that importing cannot bring it back."""

import time

from attrs import asdict, frozen
from sqlalchemy import Connection, insert, select, update

from openlore.access.accounts.model import first, rows, searchable
from openlore.base.errors import NotFound, StateConflict, Unauthenticated
from openlore.db.account_schema import passkeys


@frozen
class Passkey:
    """The public half of a WebAuthn credential, and whom it signs in."""

    #: The credential's ID, as unpadded base64url.
    id: str
    principal_id: str
    principal_name: str
    label: str
    #: A COSE key.
    public_key: bytes
    sign_count: int
    created: float
    last_used: float | None = None
    revoked: float | None = None


def add(connection: Connection, passkey: Passkey) -> None:
    if find(connection, passkey.id):
        raise StateConflict("this passkey is already registered")
    connection.execute(insert(passkeys), asdict(passkey))


def find(connection: Connection, passkey_id: str) -> Passkey | None:
    query = select(passkeys).where(passkeys.c.id == searchable(passkey_id))
    return first(connection, Passkey, query)


def usable(connection: Connection, passkey_id: str) -> Passkey:
    passkey = find(connection, passkey_id)
    if passkey is None:
        raise Unauthenticated("this passkey is not registered here")
    if passkey.revoked is not None:
        raise Unauthenticated("this passkey was revoked")
    return passkey


def live(connection: Connection, principal_id: str | None = None) -> list[Passkey]:
    """The passkeys that are not revoked, of one principal or of all. Oldest first."""
    query = select(passkeys).where(passkeys.c.revoked.is_(None)).order_by(passkeys.c.created)
    if principal_id is not None:
        query = query.where(passkeys.c.principal_id == principal_id)
    return rows(connection, Passkey, query)


def named(candidates: list[Passkey], word: str) -> Passkey:
    """The one candidate with this label, or whose ID starts with this word."""
    found = [each for each in candidates if each.label == word]
    found = found or [each for each in candidates if len(word) >= 8 and each.id.startswith(word)]
    if not found:
        raise NotFound(f"there is no passkey {word!r}")
    if len(found) > 1:
        choices = ", ".join(f"{each.id[:12]} ({each.principal_name})" for each in found)
        raise StateConflict(f"several passkeys are called {word!r}; name one by its ID: {choices}")
    return found[0]


def record_use(connection: Connection, passkey: Passkey, sign_count: int) -> None:
    """Store the passkey's new signature counter. Raises if another use came first."""
    unmoved = (passkeys.c.id == passkey.id, passkeys.c.sign_count == passkey.sign_count)
    change = update(passkeys).where(*unmoved).values(sign_count=sign_count, last_used=time.time())
    if not connection.execute(change).rowcount:
        raise Unauthenticated("this passkey was used twice at once; try again")


def revoke(connection: Connection, passkey: Passkey) -> None:
    """Revoke a passkey, and with it the browser sessions that it opened."""
    change = update(passkeys).where(passkeys.c.id == passkey.id)
    connection.execute(change.values(revoked=time.time()))


def revoke_all(connection: Connection, principal_id: str) -> None:
    for passkey in live(connection, principal_id):
        revoke(connection, passkey)
