"""Bearer tokens. Only a hash is kept: 256 random bits need no slow one."""

import secrets
import time
from hashlib import sha256
from typing import Any

from attrs import asdict, frozen
from sqlalchemy import ColumnElement, Connection, Row, insert, select, update

from openlore.db.account_schema import tokens

PREFIX = "dssh_"


@frozen
class Token:
    """A bearer token, without its secret."""

    id: str
    hash: str
    principal_id: str
    principal_name: str
    label: str
    created: float
    expires: float | None = None
    last_used: float | None = None
    revoked: float | None = None

    def invalid_reason(self, now: float) -> str | None:
        """`revoked` or `expired`, or None if the token is valid."""
        if self.revoked is not None:
            return "revoked"
        return "expired" if self.expires is not None and self.expires <= now else None


def hash_secret(secret: str) -> str:
    """The form in which a random secret is stored."""
    return sha256(secret.encode("utf-8", "replace")).hexdigest()


def create(
    connection: Connection,
    principal_id: str,
    principal_name: str,
    label: str = "",
    lifetime: float | None = None,
) -> tuple[Token, str]:
    """Store a new token. Returns its record and its secret, which is not stored."""
    secret, now = PREFIX + secrets.token_urlsafe(32), time.time()
    expires = None if lifetime is None else now + lifetime
    token_id = f"tok_{secrets.token_hex(6)}"
    token = Token(token_id, hash_secret(secret), principal_id, principal_name, label, now, expires)
    connection.execute(insert(tokens), asdict(token))
    return token, secret


def by_secret(connection: Connection, secret: str) -> Token | None:
    return _find(connection, tokens.c.hash == hash_secret(secret))


def by_id(connection: Connection, token_id: str) -> Token | None:
    return _find(connection, tokens.c.id == token_id)


def all_tokens(connection: Connection) -> list[Token]:
    return [_token(row) for row in connection.execute(select(tokens).order_by(tokens.c.created))]


def revoke(connection: Connection, token_id: str) -> None:
    live = (tokens.c.id == token_id, tokens.c.revoked.is_(None))
    connection.execute(update(tokens).where(*live).values(revoked=time.time()))


def record_use(connection: Connection, token_id: str) -> None:
    connection.execute(update(tokens).where(tokens.c.id == token_id).values(last_used=time.time()))


def _find(connection: Connection, condition: ColumnElement[bool]) -> Token | None:
    row = connection.execute(select(tokens).where(condition)).first()
    return _token(row) if row else None


def _token(row: Row[Any]) -> Token:
    return Token(**row._asdict())
