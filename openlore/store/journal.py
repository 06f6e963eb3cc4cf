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
    true,
)

from openlore.store.schema import contents, journal, requests, seen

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


_OF_FILE = (journal.c.store == bindparam("store"), journal.c.path == bindparam("path"))
_LATEST = select(journal).where(*_OF_FILE).order_by(journal.c.version.desc()).limit(1)
_HAS_CONTENT = select(contents.c.hash).where(contents.c.hash == bindparam("hash"))
_SEEN_BY = tuple(seen.c[name] == bindparam(name) for name in ("agent", "store", "path"))
_SEEN = select(seen.c.hash).where(*_SEEN_BY)
_FORGET = delete(seen).where(*_SEEN_BY)


def _entry(row: Row[Any]) -> Entry:
    return Entry(**row._asdict())


def keep(connection: Connection, data: bytes) -> str:
    digest = sha256(data).hexdigest()
    if connection.scalar(_HAS_CONTENT, {"hash": digest}) is None:
        connection.execute(insert(contents), {"hash": digest, "data": data})
    return digest


def content(connection: Connection, digest: str) -> bytes | None:
    """None if retention has pruned it."""
    return connection.scalar(select(contents.c.data).where(contents.c.hash == digest))


def latest(connection: Connection, file: FileId) -> Entry | None:
    row = connection.execute(_LATEST, asdict(file)).first()
    return _entry(row) if row else None


def append(connection: Connection, entry: Entry) -> None:
    values = asdict(entry)
    del values["id"]
    connection.execute(insert(journal), values)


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
    unused = [contents.c.hash.not_in(select(use).where(use.is_not(None))) for use in uses]
    connection.execute(delete(contents).where(*unused))
    return pruned


def last_seen(connection: Connection, agent: str, file: FileId) -> str | None:
    digest: str | None = connection.scalar(_SEEN, {"agent": agent, **asdict(file)})
    return digest


def note_seen(connection: Connection, agent: str, file: FileId, digest: str | None) -> None:
    """None forgets the file."""
    key = {"agent": agent, **asdict(file)}
    connection.execute(_FORGET, key)
    if digest is not None:
        connection.execute(insert(seen), {**key, "hash": digest})
