"""Queries on the journal: the ordered record of every version of every file."""

import posixpath
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b
from heapq import merge
from typing import NamedTuple

from attrs import asdict, frozen
from sqlalchemy import Connection

from openlore.db.statements import Row, Statement
from openlore.vfs.writing import Action

#: The action of a version that was found on disk, and not written through the server.
OUTSIDE = "outside"
#: In place of a hash: the operator has removed that content for good.
PURGED = "purged"
#: The note of a folder's entry that only accompanies a change to something in or around it.
IMPLIED = "implied"
#: How the digest of a folder or a link starts.
TREE = "tree:"

_HISTORY_LOCK = int.from_bytes(b"lorehist")
_PAGE = 500
#: With more folders than this, one range around them all is quicker than a range for each.
_MOST_RANGES = 16


@frozen(order=True)
class FileId:
    """Names a file or a folder, whichever path a caller sees it under."""

    store: str
    path: str


class Entry(NamedTuple):
    """One version of a file or a folder, or its removal."""

    store: str
    path: str
    action: str
    time: float
    #: The digest of what was there before.
    base: str
    #: The hash of the content afterwards; None for a removal or a folder.
    hash: str | None = None
    size: int = 0
    identity: str = ""
    agent: str = ""
    note: str = ""
    #: Shared by the entries of one step, and part of the name of its staged file.
    batch: str = ""
    version: int = 0
    #: Shared by the entries that one command made.
    change: str = ""
    #: The id of the principal whose quota it counts against, and the bytes that it added.
    account: str = ""
    cost: int = 0
    #: How many folders deep in the store its docset lay.
    docset_depth: int = 0
    #: For a move, the other end: where this came from, or where it went.
    peer_store: str | None = None
    peer_path: str | None = None
    #: Both are set by the database; `xid` is PostgreSQL's id of the transaction.
    xid: int | None = None
    id: int | None = None

    @property
    def file(self) -> FileId:
        return FileId(self.store, self.path)

    @property
    def peer(self) -> FileId | None:
        return FileId(self.peer_store, self.peer_path or "") if self.peer_store else None

    @property
    def leaves_folder(self) -> bool:
        return self.action == Action.MKDIR.value

    @property
    def leaves_nothing(self) -> bool:
        return self.hash is None and not self.leaves_folder

    @property
    def is_about_folder(self) -> bool:
        return self.leaves_folder or (self.hash is None and self.base.startswith(TREE))


@frozen
class Position:
    """Which PostgreSQL transactions had ended at one moment."""

    #: The first transaction that had not begun.
    next_xid: int
    running: list[int]
    #: The greatest id of an entry.
    head: int


_GIVEN = Entry._fields[:-2]
_SELECT = f"SELECT {', '.join(Entry._fields)} FROM journal"
_OF_FILE = "store = :store AND path = :path"
# The character after `/` is `0`. The range also takes in `a-b` beside `a`, hence the last test.
INSIDE = "store = :store AND path >= :path AND path < :end AND (path = :path OR path >= :start)"
IS_LATEST = (
    "NOT EXISTS (SELECT 1 FROM journal AS later WHERE later.store = journal.store"
    " AND later.path = journal.path AND later.version > journal.version)"
)

_APPEND = Statement(f"INSERT INTO journal ({', '.join(_GIVEN)}) VALUES (:{', :'.join(_GIVEN)})")
_VERSIONS = Statement(f"{_SELECT} WHERE {_OF_FILE} ORDER BY version DESC")
_LATEST = Statement(f"{_SELECT} WHERE {_OF_FILE} ORDER BY version DESC LIMIT 1")
_LATEST_INSIDE = Statement(f"{_SELECT} WHERE {INSIDE} AND {IS_LATEST}")
_CURRENT = Statement(f"{_SELECT} WHERE {IS_LATEST} ORDER BY id")
_LAST_UNLESS_OWN_EDIT = Statement(
    f"{_SELECT} WHERE {_OF_FILE} AND action != '{OUTSIDE}' AND NOT (identity = :identity"
    " AND agent = :agent AND action IN ('append', 'edit', 'touch', 'move') AND hash IS NOT NULL)"
    " ORDER BY version DESC LIMIT 1"
)
_IDS_INSIDE = Statement(f"SELECT id, store, path FROM journal WHERE {INSIDE} ORDER BY id DESC")
_IDS_OF_STORE = Statement(
    "SELECT id, store, path FROM journal WHERE store || '' = :store AND id < :before"
    f" ORDER BY id DESC LIMIT {_PAGE}"
)
_OF_BATCH = Statement(f"{_SELECT} WHERE batch = :batch ORDER BY id")
_OF_CHANGE = Statement(f"{_SELECT} WHERE change = :change ORDER BY id")
_WITH_HASH = Statement(f"{_SELECT} WHERE hash = :hash ORDER BY id")
_HAS_VERSION = Statement(
    "SELECT 1 FROM journal WHERE hash = :hash AND store || '' = :store AND path = :path LIMIT 1"
)
_RETRACT = Statement("DELETE FROM journal WHERE batch = :batch")
_HEAD = Statement("SELECT coalesce(max(id), 0) FROM journal")
_POSITION = Statement("SELECT txid_current_snapshot()::text, coalesce(max(id), 0) FROM journal")
_BETWEEN = Statement(
    f"{_SELECT} WHERE (xid >= :since AND xid < :until OR xid = ANY(:were_running))"
    " AND xid != ALL(:running) ORDER BY id"
)
_ERASE_HASH = Statement(
    f"UPDATE journal SET hash = '{PURGED}', size = 0, cost = 0 WHERE {_OF_FILE} AND hash = :hash"
)
_ERASE_BASE = Statement(f"UPDATE journal SET base = '{PURGED}' WHERE {_OF_FILE} AND base = :hash")


@lru_cache(maxsize=256)
def lineage(path: str) -> tuple[str, ...]:
    """A path inside a store and the folders around it, from the empty path down."""
    names = path.split("/") if path else []
    return tuple("/".join(names[:depth]) for depth in range(len(names) + 1))


def append(connection: Connection, *entries: Entry) -> None:
    _APPEND.each(connection, [entry._asdict() for entry in entries])


def latest(connection: Connection, file: FileId) -> Entry | None:
    row = _LATEST.first(connection, store=file.store, path=file.path)
    return Entry(*row) if row else None


def latest_inside(connection: Connection, top: FileId) -> dict[str, Entry]:
    """The newest entry of `top` and of each thing below it, by path."""
    entries = (Entry(*row) for row in _LATEST_INSIDE(connection, **range_of(top)))
    return {entry.path: entry for entry in entries}


def current(connection: Connection) -> list[Entry]:
    """The newest entry of everything, oldest first."""
    return [Entry(*row) for row in _CURRENT(connection)]


def versions(connection: Connection, file: FileId) -> list[Entry]:
    """The entries of one file, newest first."""
    return [Entry(*row) for row in _VERSIONS(connection, store=file.store, path=file.path)]


def last_unless_own_edit(
    connection: Connection, file: FileId, identity: str, agent: str
) -> Entry | None:
    """The newest entry made through the server, passing over this agent's partial edits."""
    row = _LAST_UNLESS_OWN_EDIT.first(connection, **asdict(file), identity=identity, agent=agent)
    return Entry(*row) if row else None


def below(connection: Connection, tops: Collection[FileId]) -> Generator[Entry, None, None]:
    """The entries of `tops` and of all below them, newest first."""
    wanted = {(top.store, top.path) for top in tops}
    if len(wanted) > _MOST_RANGES:
        stores = {store for store, _ in wanted}
        paths = {name: [path for store, path in wanted if store == name] for name in stores}
        ranges = [FileId(store, _folder_around(each)) for store, each in paths.items()]
    else:
        ranges = [
            FileId(store, path)
            for store, path in wanted
            if not any((store, parent) in wanted for parent in lineage(path)[:-1])
        ]
    page: list[int] = []
    for number, store, path in merge(*(_ids(connection, top) for top in ranges), reverse=True):
        if any((store, each) in wanted for each in lineage(path)):
            page.append(number)
        if len(page) == _PAGE:
            yield from _with_ids(connection, page)
            page = []
    yield from _with_ids(connection, page)


def of_batch(connection: Connection, batch: str) -> list[Entry]:
    """The entries of one step, in order. The step's own target comes last."""
    return [Entry(*row) for row in _OF_BATCH(connection, batch=batch)]


def of_change(connection: Connection, change: str) -> list[Entry]:
    """The entries that one command made, in order."""
    return [Entry(*row) for row in _OF_CHANGE(connection, change=change)]


def with_hash(connection: Connection, digest: str) -> list[Entry]:
    return [Entry(*row) for row in _WITH_HASH(connection, hash=digest)]


def has_version(connection: Connection, file: FileId, digest: str) -> bool:
    """Whether the file has had this content."""
    return _HAS_VERSION.first(connection, **asdict(file), hash=digest) is not None


def retract(connection: Connection, batch: str) -> None:
    """Delete the entries of a step that could not be carried out."""
    _RETRACT(connection, batch=batch)


def erase(connection: Connection, file: FileId, digests: Iterable[str]) -> None:
    """Replace these hashes by `PURGED` in the entries of one file."""
    rows = [{**asdict(file), "hash": digest} for digest in digests]
    _ERASE_HASH.each(connection, rows)
    _ERASE_BASE.each(connection, rows)


def head(connection: Connection) -> int:
    """The greatest id of an entry, or 0."""
    return int(_HEAD(connection)[0][0])


def position(connection: Connection) -> Position:
    """How far the journal is now. For PostgreSQL, where ids are not in the order of commits."""
    [(snapshot, greatest)] = _POSITION(connection)
    _, next_xid, running = snapshot.split(":")
    return Position(int(next_xid), [int(xid) for xid in running.split(",") if xid], greatest)


def between(connection: Connection, since: Position, until: Position) -> list[Entry]:
    """The entries that were committed between two positions."""
    if (since.next_xid, since.running) == (until.next_xid, until.running):
        return []
    rows = _BETWEEN(
        connection,
        since=since.next_xid,
        were_running=since.running,
        until=until.next_xid,
        running=until.running,
    )
    return [Entry(*row) for row in rows]


def lock(connection: Connection, tops: Collection[FileId]) -> None:
    """Until the transaction ends, keep other writers out of these folders and those around them.

    For PostgreSQL. Writers of folders that do not overlap go on in parallel.
    """
    around = {FileId(top.store, path) for top in tops for path in lineage(top.path)}
    calls = [f"pg_advisory_xact_lock_shared({_HISTORY_LOCK})"]
    # One order for all writers, so that none can deadlock.
    for folder in sorted(around):
        digest = blake2b(f"{folder.store}\0{folder.path}".encode(), digest_size=7).digest()
        mode = "" if folder in tops else "_shared"
        calls.append(f"pg_advisory_xact_lock{mode}({int.from_bytes(digest)})")
    connection.exec_driver_sql("; ".join(f"SELECT {call}" for call in calls))


def lock_all(connection: Connection) -> None:
    """Until this writing transaction ends, keep out every change, on every node."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_HISTORY_LOCK})")


def range_of(top: FileId) -> dict[str, str]:
    """The parameters of the condition `INSIDE`."""
    start, end = (f"{top.path}/", f"{top.path}0") if top.path else ("", "\U0010ffff")
    return {"store": top.store, "path": top.path, "start": start, "end": end}


def _folder_around(paths: Collection[str]) -> str:
    # With the slash, the first and the last in order differ the most.
    folders = [f"{path}/" for path in paths]
    return posixpath.commonpath([min(folders).strip("/"), max(folders).strip("/")])


def _ids(connection: Connection, top: FileId) -> Iterator[Row]:
    if top.path:
        yield from _IDS_INSIDE(connection, **range_of(top))
        return
    # A whole store is read backwards by id, which needs no sorting.
    before = head(connection) + 1
    while rows := _IDS_OF_STORE(connection, store=top.store, before=before):
        yield from rows
        before = rows[-1][0]


def _with_ids(connection: Connection, ids: Sequence[int]) -> list[Entry]:
    if not ids:
        return []
    query = f"{_SELECT} WHERE id IN ({', '.join(map(str, ids))}) ORDER BY id DESC"
    return [Entry(*row) for row in Statement(query)(connection)]
