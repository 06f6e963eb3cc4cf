"""The ordered record of changes with their content, and what each agent has seen."""

from collections.abc import Generator
from hashlib import sha256
from typing import Any

from attrs import asdict, frozen
from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    bindparam,
    delete,
    exists,
    func,
    insert,
    or_,
    select,
    text,
    true,
)

from openlore.db.schema import contents, journal, requests, seen
from openlore.vfs.writing import Action

#: The action of a version that we found on disk, and did not write.
OUTSIDE = "outside"


@frozen
class FileId:
    """A file's one name, whoever looks at it."""

    store: str
    path: str


@frozen
class Entry:
    store: str
    path: str
    action: str
    time: float
    #: The digest of what was there before.
    base: str
    #: Of the content afterwards; None for a removal or a directory.
    hash: str | None = None
    size: int = 0
    identity: str = ""
    agent: str = ""
    note: str = ""
    #: Shared by the entries of one change, and part of the name of its staged file.
    batch: str = ""
    version: int = 0
    id: int | None = None

    @property
    def file(self) -> FileId:
        return FileId(self.store, self.path)

    @property
    def leaves_folder(self) -> bool:
        return self.action == Action.MKDIR.value

    @property
    def leaves_nothing(self) -> bool:
        return self.hash is None and not self.leaves_folder


_OF_FILE = (journal.c.store == bindparam("store"), journal.c.path == bindparam("path"))
_LATEST = select(journal).where(*_OF_FILE).order_by(journal.c.version.desc()).limit(1)
_HAS_CONTENT = select(contents.c.hash).where(contents.c.hash == bindparam("hash"))
_HEAD = select(func.max(journal.c.id))
_NEWEST = _HEAD.where(journal.c.id > bindparam("last_id")).group_by(journal.c.store, journal.c.path)
_AFTER = select(journal).where(journal.c.id.in_(_NEWEST.correlate(None))).order_by(journal.c.id)
_SEEN_BY = tuple(seen.c[name] == bindparam(name) for name in ("agent", "store", "path"))
_SEEN = select(seen.c.hash).where(*_SEEN_BY)
_FORGET = delete(seen).where(*_SEEN_BY)
_APPEND = insert(journal)
# SQLite and PostgreSQL spell these alike, though SQLAlchemy has no common form of them.
_KEEP = text("INSERT INTO contents (hash, data) VALUES (:hash, :data) ON CONFLICT DO NOTHING")
_NOTE_SEEN = text(
    "INSERT INTO seen (agent, store, path, hash) VALUES (:agent, :store, :path, :hash) "
    "ON CONFLICT (agent, store, path) DO UPDATE SET hash = excluded.hash"
)


def _entry(row: Row[Any]) -> Entry:
    return Entry(**row._asdict())


def keep(connection: Connection, data: bytes) -> str:
    digest = sha256(data).hexdigest()
    connection.execute(_KEEP, {"hash": digest, "data": data})
    return digest


def content(connection: Connection, digest: str) -> bytes | None:
    """None if retention has pruned it."""
    return connection.scalar(select(contents.c.data).where(contents.c.hash == digest))


def latest(connection: Connection, file: FileId) -> Entry | None:
    row = connection.execute(_LATEST, asdict(file)).first()
    return _entry(row) if row else None


def append(connection: Connection, entry: Entry) -> None:
    values = asdict(entry, recurse=False)
    del values["id"]
    connection.execute(_APPEND, values)


def versions(connection: Connection, file: FileId) -> list[Entry]:
    """Newest first."""
    query = select(journal).where(*_OF_FILE).order_by(journal.c.version.desc())
    return [_entry(row) for row in connection.execute(query, asdict(file))]


def below(connection: Connection, tops: list[FileId]) -> Generator[Entry, None, None]:
    """The entries of `tops` and all inside them, newest first."""
    if tops:
        query = select(journal).where(or_(*map(_inside, tops))).order_by(journal.c.id.desc())
        with connection.execute(query.execution_options(yield_per=500)) as rows:
            yield from map(_entry, rows)


def _inside(top: FileId) -> ColumnElement[bool]:
    prefix = f"{top.path}/"
    # Not LIKE, which ignores case in SQLite.
    inside = or_(journal.c.path == top.path, func.substr(journal.c.path, 1, len(prefix)) == prefix)
    return (journal.c.store == top.store) & (inside if top.path else true())


def head(connection: Connection) -> int:
    """The id of the newest entry. Writers take turns, so ids are in the order of their commits."""
    return connection.scalar(_HEAD) or 0


def after(connection: Connection, last_id: int) -> list[Entry]:
    """The newest entry of each file that has changed since `last_id`."""
    return [_entry(row) for row in connection.execute(_AFTER, {"last_id": last_id})]


def is_kept(connection: Connection, digest: str) -> bool:
    return connection.scalar(_HAS_CONTENT, {"hash": digest}) is not None


def stores(connection: Connection) -> set[str]:
    return set(connection.scalars(select(journal.c.store).distinct()))


def last_of_batch(connection: Connection, batch: str) -> Entry | None:
    query = select(journal).where(journal.c.batch == batch).order_by(journal.c.id.desc()).limit(1)
    row = connection.execute(query).first()
    return _entry(row) if row else None


def retract(connection: Connection, batch: str) -> None:
    connection.execute(delete(journal).where(journal.c.batch == batch))


def prune(connection: Connection, before: float) -> int:
    """Drop the versions that were replaced before `before`, so never a current one."""
    later = journal.alias("later")
    replaced = exists().where(
        later.c.store == journal.c.store,
        later.c.path == journal.c.path,
        later.c.version > journal.c.version,
        later.c.time < before,
    )
    pruned = connection.execute(delete(journal).where(journal.c.time < before, replaced)).rowcount
    uses = (journal.c.hash, requests.c.proposed, requests.c.base)
    # On a large table NOT IN is quadratic in PostgreSQL, and NOT EXISTS in SQLite.
    if connection.dialect.name == "postgresql":
        unused = [~exists().where(use == contents.c.hash) for use in uses]
    else:
        unused = [contents.c.hash.not_in(select(use).where(use.is_not(None))) for use in uses]
    connection.execute(delete(contents).where(*unused))
    return pruned


def last_seen(connection: Connection, agent: str, file: FileId) -> str | None:
    digest: str | None = connection.scalar(_SEEN, {"agent": agent, **asdict(file)})
    return digest


def note_seen(connection: Connection, agent: str, file: FileId, digest: str | None) -> None:
    """None forgets the file."""
    key = {"agent": agent, **asdict(file)}
    if digest is None:
        connection.execute(_FORGET, key)
    else:
        connection.execute(_NOTE_SEEN, {**key, "hash": digest})
