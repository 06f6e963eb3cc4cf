"""Secrets that work once, for a short time: links, challenges and OIDC states."""

import secrets
import time
from collections.abc import Callable
from typing import Any

from attrs import frozen
from sqlalchemy import Connection, delete, insert, select, update

from openlore.base.errors import Refusal
from openlore.db.schema import tickets
from openlore.db.tokens import hash_secret

Details = dict[str, Any]


@frozen
class Kind:
    name: str
    #: What a refusal calls it.
    noun: str
    refusal: type[Refusal]

    def issue(self, connection: Connection, lifetime: float, details: Details) -> str:
        secret = secrets.token_urlsafe(32)
        row = {"hash": hash_secret(secret), "kind": self.name, "details": details}
        connection.execute(insert(tickets), {**row, "expires": time.time() + lifetime})
        return secret

    def peek(self, connection: Connection, secret: str) -> Details:
        wanted = (tickets.c.hash == hash_secret(secret), tickets.c.kind == self.name)
        row = connection.execute(select(tickets).where(*wanted)).first()
        if row is None:
            raise self.refusal(f"{self.noun} is not valid")
        if row.used is not None:
            fate = "withdrawn" if row.details.get("withdrawn") else "used already"
            raise self.refusal(f"{self.noun} was {fate}")
        if row.expires <= time.time():
            raise self.refusal(f"{self.noun} has expired")
        details: Details = row.details
        return details

    def spend(self, connection: Connection, secret: str) -> Details:
        details = self.peek(connection, secret)
        # Of two nodes, one wins.
        if not _close(connection, hash_secret(secret), details):
            raise self.refusal(f"{self.noun} was used already")
        return details

    def withdraw(self, connection: Connection, which: Callable[[Details], bool]) -> None:
        unused = select(tickets).where(tickets.c.kind == self.name, tickets.c.used.is_(None))
        for row in connection.execute(unused).all():
            if which(row.details):
                _close(connection, row.hash, {"withdrawn": True})


def prune(connection: Connection, before: float) -> None:
    connection.execute(delete(tickets).where(tickets.c.expires < before))


def _close(connection: Connection, digest: str, details: Details) -> bool:
    unused = update(tickets).where(tickets.c.hash == digest, tickets.c.used.is_(None))
    return bool(connection.execute(unused.values(used=time.time(), details=details)).rowcount)
