"""Deletes old history, in transactions that fit a nearly full disk and hold no writer up."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import TypeVar

from sqlalchemy import Connection

from openlore.db import contents, journal, records, seen, usage
from openlore.db.database import Database
from openlore.db.statements import Statement

_Item = TypeVar("_Item")
Deletion = Callable[[Connection], None]

_ROWS_AT_ONCE = 200
_BYTES_AT_ONCE = 1 << 20

_REPLACED = Statement(
    "SELECT id FROM journal WHERE time < :before AND EXISTS (SELECT 1 FROM journal AS later"
    " WHERE later.store = journal.store AND later.path = journal.path"
    " AND later.version > journal.version AND later.time < :before) ORDER BY id"
)
_DELETE_ENTRY = Statement("DELETE FROM journal WHERE id = :id")
# Deltas before their bases, so that none is encoded anew only to be deleted.
_UNLISTED = Statement(
    "SELECT hash, length(data) FROM contents"
    " WHERE NOT EXISTS (SELECT 1 FROM journal WHERE journal.hash = contents.hash)"
    " ORDER BY distance DESC"
)
_IS_LISTED = Statement("SELECT 1 FROM journal WHERE hash = :hash LIMIT 1")


def prune(database: Database, retention: float, now: float | None = None) -> Iterator[Deletion]:
    """Find what has expired. Run each deletion in a writing transaction before taking the next.

    That is old reads, unused contents and, unless `retention` is 0, the versions that were
    replaced more than that many seconds ago. A current version always stays.
    """
    now = now or time.time()
    with database.transaction() as connection:
        reads = seen.expired(connection, now)
        old = (
            [number for (number,) in _REPLACED(connection, before=now - retention)]
            if retention
            else []
        )
    yield from (partial(seen.delete, ids=ids) for ids in _parts(reads))
    yield from (partial(_delete_entries, ids=ids) for ids in _parts(old))
    if retention:
        yield partial(records.prune, before=now - retention)
    yield from unused_contents(database)


def unused_contents(database: Database) -> Iterator[Deletion]:
    """Find the contents that nothing refers to. Each deletion checks that again."""
    with database.transaction() as connection:
        held = _held(connection)
        unused = [(digest, size) for digest, size in _UNLISTED(connection) if digest not in held]
    yield from (partial(_delete_if_unused, digests=part) for part in _parts_by_size(unused))


def _delete_if_unused(connection: Connection, digests: Collection[str]) -> None:
    journal.lock_all(connection)
    unlisted = (each for each in digests if _IS_LISTED.first(connection, hash=each) is None)
    contents.remove(connection, set(unlisted) - _held(connection))


def _delete_entries(connection: Connection, ids: Sequence[int]) -> None:
    journal.lock_all(connection)
    _DELETE_ENTRY.each(connection, [{"id": number} for number in ids])
    usage.invalidate(connection)


def _held(connection: Connection) -> set[str | None]:
    """The contents that are needed outside the journal."""
    steps = [step for each in records.all_requests(connection) for step in each.held_steps]
    merged = (digest for _, digest in seen.merged(connection))
    return {*(step.base for step in steps), *(step.proposed for step in steps), *merged}


def _parts(items: Sequence[_Item]) -> Iterator[Sequence[_Item]]:
    return (items[at : at + _ROWS_AT_ONCE] for at in range(0, len(items), _ROWS_AT_ONCE))


def _parts_by_size(sizes: Sequence[tuple[str, int]]) -> Iterator[list[str]]:
    part: list[str] = []
    total = 0
    for digest, size in sizes:
        if part and (len(part) == _ROWS_AT_ONCE or total + size > _BYTES_AT_ONCE):
            yield part
            part, total = [], 0
        part.append(digest)
        total += size
    if part:
        yield part
