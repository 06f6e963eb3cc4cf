"""A rate limit on sign-in attempts, counted over all nodes.

Each client has a row among the tickets, which expires when its full allowance is restored.
"""

import time

from sqlalchemy import Connection, delete, insert, select, update

from openlore.db.account_schema import tickets

_KIND = "attempts"


def wait(connection: Connection, client: str, per_minute: int) -> float:
    """The seconds until `client` may try again; 0 if it may now."""
    now = time.time()
    return max(0.0, _restored_at(connection, client, now) - now - 60 * (1 - 1 / per_minute))


def spend(connection: Connection, client: str, per_minute: int) -> float:
    """Count an attempt and return 0, or else return the wait."""
    if seconds := wait(connection, client, per_minute):
        return seconds
    expires = _restored_at(connection, client, time.time()) + 60 / per_minute
    connection.execute(delete(tickets).where(tickets.c.hash == _key(client)))
    row = {"hash": _key(client), "kind": _KIND, "details": {}, "expires": expires}
    connection.execute(insert(tickets), row)
    return 0.0


def refund(connection: Connection, client: str, per_minute: int) -> None:
    """Give back an attempt that succeeded."""
    own = update(tickets).where(tickets.c.hash == _key(client))
    connection.execute(own.values(expires=tickets.c.expires - 60 / per_minute))


def _restored_at(connection: Connection, client: str, now: float) -> float:
    query = select(tickets.c.expires).where(tickets.c.hash == _key(client))
    return max(now, connection.scalar(query) or now)


def _key(client: str) -> str:
    return f"{_KIND}:{client}"
