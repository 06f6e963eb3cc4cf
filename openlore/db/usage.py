"""Queries on how much each account and each project stores: its current files and its history."""

from collections.abc import Mapping

from attrs import frozen
from sqlalchemy import Connection

from openlore.db.journal import INSIDE, IS_LATEST, FileId, range_of
from openlore.db.statements import Statement

_SUM = f"SELECT coalesce(sum(cost + CASE WHEN {IS_LATEST} THEN size ELSE 0 END), 0) FROM journal"
_OF_ACCOUNT = Statement(f"{_SUM} WHERE account = :account")
_OF_PROJECT = Statement(f"{_SUM} WHERE {INSIDE}")
_GET = Statement("SELECT bytes, is_exact FROM storage_usage WHERE owner = :owner")
_PUT = Statement(
    "INSERT INTO storage_usage (owner, bytes, is_exact) VALUES (:owner, :bytes, TRUE)"
    " ON CONFLICT (owner) DO UPDATE SET bytes = excluded.bytes, is_exact = TRUE"
)
_ADD = Statement("UPDATE storage_usage SET bytes = bytes + :bytes WHERE owner = :owner")
_INVALIDATE = Statement("UPDATE storage_usage SET is_exact = FALSE WHERE is_exact")

#: A principal's id, or a project's folder.
Owner = str | FileId


@frozen
class Usage:
    """What one owner stores."""

    bytes: int
    #: False if history has been removed since it was counted, so that it may be less.
    is_exact: bool


def get(connection: Connection, owner: Owner) -> Usage | None:
    """None if the owner has not been counted yet."""
    row = _GET.first(connection, owner=_key(owner))
    return Usage(row[0], bool(row[1])) if row else None


def count(connection: Connection, owner: Owner) -> int:
    """Add up the owner's entries in the journal. That is slow for a long one."""
    if isinstance(owner, FileId):
        return int(_OF_PROJECT(connection, **range_of(owner))[0][0])
    return int(_OF_ACCOUNT(connection, account=owner)[0][0])


def update(
    connection: Connection, counts: Mapping[Owner, int], growth: Mapping[Owner, int]
) -> None:
    """Store new counts, and add `growth` to the owners that have a count."""
    # In one order for all writers, so that none can deadlock.
    for owner in sorted({*counts, *growth}, key=_key):
        if owner in counts:
            _PUT(connection, owner=_key(owner), bytes=counts[owner] + growth.get(owner, 0))
        elif growth[owner]:
            _ADD(connection, owner=_key(owner), bytes=growth[owner])


def invalidate(connection: Connection) -> None:
    """Mark every count as an upper bound, after entries were removed."""
    _INVALIDATE(connection)


def _key(owner: Owner) -> str:
    return f"project:{owner.path}" if isinstance(owner, FileId) else f"account:{owner}"
