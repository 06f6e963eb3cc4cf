"""Queries on the log of which versions each agent has read or written.

Rows are only added, so that recording a read never waits for a lock. `expired` bounds the log.
"""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from attrs import asdict
from sqlalchemy import Connection

from openlore.db.journal import PURGED, FileId
from openlore.db.statements import Statement

_RECENT = 32
#: How far the clocks of two nodes may differ, in seconds.
_CLOCK_SKEW = 2
_HOUR = 3600
_DAY = 24 * _HOUR
#: After an hour, so many rows stay for each version; after a week, one for each file.
_ROWS_A_VERSION = 8
_MOST_ROWS = 500_000


class Kind(StrEnum):
    """What an agent did with a version."""

    READ = "read"
    #: It was shown only a part.
    GLIMPSED = "glimpsed"
    WROTE = "wrote"
    #: It appended to or edited the version that it knew, which gave this one.
    EDITED = "edited"
    #: It sent this content, which was merged with what others had written.
    MERGED = "merged"
    #: It knows that the file is gone. The row has no hash.
    GONE = "gone"
    #: It sent this content, which was refused as built on an older version.
    REFUSED = "refused"


class Seen(NamedTuple):
    """One row of the log."""

    agent: str
    store: str
    path: str
    session: str
    kind: str
    hash: str
    time: float
    id: int = 0


_SELECT = (
    "SELECT agent, store, path, session, kind, hash, time, id FROM seen_versions"
    " WHERE agent = :agent AND store = :store AND path = :path"
)
_IS_BASE = "kind NOT IN ('glimpsed', 'refused')"
_NEWEST = Statement(f"{_SELECT} ORDER BY id DESC LIMIT {_RECENT}")
_LAST_BASE = Statement(f"{_SELECT} AND {_IS_BASE} ORDER BY id DESC LIMIT 1")
_LAST_BASE_OF_SESSION = Statement(
    f"{_SELECT} AND {_IS_BASE} AND session = :session ORDER BY id DESC LIMIT 1"
)
_FIRST = Statement(f"{_SELECT} ORDER BY id LIMIT 1")
_ADD = Statement(
    "INSERT INTO seen_versions (agent, store, path, session, kind, hash, time)"
    " VALUES (:agent, :store, :path, :session, :kind, :hash, :time)"
)
_DELETE = Statement("DELETE FROM seen_versions WHERE id = :id")
_MERGED = Statement("SELECT store, path, hash FROM seen_versions WHERE kind = 'merged'")
_ERASE = Statement(
    f"UPDATE seen_versions SET hash = '{PURGED}'"
    " WHERE store = :store AND path = :path AND hash = :hash"
)
_EXPIRED = Statement(
    "SELECT id FROM (SELECT id, time,"
    " row_number() OVER (PARTITION BY agent, store, path, hash, kind ORDER BY id DESC) AS repeat,"
    f" row_number() OVER (PARTITION BY agent, store, path ORDER BY {_IS_BASE} DESC, id DESC)"
    " AS place, row_number() OVER (ORDER BY id DESC) AS overall FROM seen_versions) AS ranked"
    f" WHERE time < :now - {_HOUR} AND repeat > {_ROWS_A_VERSION}"
    f" OR time < :now - {7 * _DAY} AND place > 1"
    f" OR time < :now - {90 * _DAY} OR overall > {_MOST_ROWS}"
)


def add(connection: Connection, rows: Sequence[Seen]) -> None:
    _ADD.each(connection, [row._asdict() for row in rows])


def recent(
    connection: Connection, agent: str, file: FileId, session: str, session_started: float
) -> list[Seen]:
    """An agent's latest rows for a file, newest first, with any older one that is still a base."""
    key = {"agent": agent, "store": file.store, "path": file.path}
    rows = list(map(Seen._make, _NEWEST(connection, **key)))
    if len(rows) < _RECENT:
        return rows
    bases = [row for row in rows if row.kind not in (Kind.GLIMPSED, Kind.REFUSED)]
    older = [] if bases else _LAST_BASE(connection, **key) or _FIRST(connection, **key)
    may_be_older = session and rows[-1].time > session_started - _CLOCK_SKEW
    if may_be_older and not any(row.session == session for row in bases):
        older = [*older, *_LAST_BASE_OF_SESSION(connection, **key, session=session)]
    return sorted({*rows, *(Seen(*row) for row in older)}, key=lambda row: row.id, reverse=True)


def delete(connection: Connection, ids: Sequence[int]) -> None:
    _DELETE.each(connection, [{"id": number} for number in ids])


def merged(connection: Connection) -> list[tuple[FileId, str]]:
    """The file and hash of each content that is kept only as an agent's base after a merge."""
    return [(FileId(store, path), digest) for store, path, digest in _MERGED(connection)]


def erase(connection: Connection, file: FileId, digests: Iterable[str]) -> None:
    """Replace these hashes by `PURGED` in the rows of one file."""
    _ERASE.each(connection, [{**asdict(file), "hash": digest} for digest in digests])


def expired(connection: Connection, now: float) -> list[int]:
    """The ids of the rows that are too old or too many to keep."""
    return [number for (number,) in _EXPIRED(connection, now=now)]
