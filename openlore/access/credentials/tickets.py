"""Secrets that work once, for a short time: links, challenges and OIDC states."""

import secrets
import time
from collections.abc import Callable
from typing import Any

from attrs import frozen
from sqlalchemy import Connection, delete, insert, select, update

from openlore.base.errors import Refusal
from openlore.db.account_schema import tickets
from openlore.db.tokens import hash_secret

Details = dict[str, Any]

_KEPT_AFTER_END = 24 * 3600


@frozen
class Kind:
    """One kind of ticket. A secret of one kind is never accepted as another."""

    name: str
    #: What an error message calls it, and the type of that error.
    noun: str
    refusal: type[Refusal]

    def issue(self, connection: Connection, lifetime: float, details: Details) -> str:
        """Store a ticket, and return its secret."""
        secret = secrets.token_urlsafe(32)
        row = {"hash": hash_secret(secret), "kind": self.name, "details": details}
        connection.execute(insert(tickets), {**row, "expires": time.time() + lifetime})
        return secret

    def record(self, connection: Connection, value: str, lifetime: float) -> None:
        """Store a value that somebody else made as used. Raises if it was stored before."""
        digest = hash_secret(f"{self.name} {value}")
        if connection.scalar(select(tickets.c.kind).where(tickets.c.hash == digest)):
            raise self.refusal(f"{self.noun} was used already")
        row = {"hash": digest, "kind": self.name, "details": {}, "used": time.time()}
        connection.execute(insert(tickets), {**row, "expires": time.time() + lifetime})

    def peek(self, connection: Connection, secret: str) -> Details:
        """The details of a valid ticket, which stays unused."""
        wanted = (tickets.c.hash == hash_secret(secret), tickets.c.kind == self.name)
        row = connection.execute(select(tickets).where(*wanted)).first()
        if row is None:
            raise self.refusal(f"{self.noun} is not valid")
        if row.used is not None:
            state = "withdrawn" if row.details.get("withdrawn") else "used already"
            raise self.refusal(f"{self.noun} was {state}")
        if row.expires <= time.time():
            raise self.refusal(f"{self.noun} has expired")
        details: Details = row.details
        return details

    def spend(self, connection: Connection, secret: str) -> Details:
        """The details of a valid ticket, which is then used up."""
        details = self.peek(connection, secret)
        # Of two nodes, one wins.
        if not _close(connection, hash_secret(secret), details):
            raise self.refusal(f"{self.noun} was used already")
        return details

    def withdraw(self, connection: Connection, which: Callable[[Details], bool]) -> None:
        """Cancel the unused tickets whose details match."""
        unused = select(tickets).where(tickets.c.kind == self.name, tickets.c.used.is_(None))
        for row in connection.execute(unused).all():
            if which(row.details):
                _close(connection, row.hash, {"withdrawn": True})


def prune(connection: Connection, now: float) -> None:
    connection.execute(delete(tickets).where(tickets.c.expires < now - _KEPT_AFTER_END))


def _close(connection: Connection, digest: str, details: Details) -> bool:
    unused = update(tickets).where(tickets.c.hash == digest, tickets.c.used.is_(None))
    return bool(connection.execute(unused.values(used=time.time(), details=details)).rowcount)
