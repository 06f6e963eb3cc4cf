"""The local database: the individual level, and a copy of every synced repository."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from openlore.knowledge.entries import Entry
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.files import locked, make_parent, read_text

_VERSION = 1
_COLUMNS = ", ".join(Entry._fields)


class Event(NamedTuple):
    id: int
    knowledge_id: int
    action: str
    previous_value: str | None
    actor: str
    reason: str | None
    timestamp: float
    key: str
    source: str


def marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


@contextmanager
def open_store(path: str, *, patience: float = 30) -> Iterator["Store"]:
    """A store belongs to one thread. `patience` is how long to wait for another writer."""
    try:
        if not os.path.exists(path):
            os.close(os.open(make_parent(path), os.O_CREAT | os.O_WRONLY, 0o600))
        connection = sqlite3.connect(path, timeout=patience, isolation_level=None)
    except (OSError, sqlite3.Error) as error:
        raise KnowledgeError(f"cannot open the database {path}: {error}") from None
    try:
        _prepare(connection, path)
        yield Store(connection)
    except sqlite3.DatabaseError as error:
        raise KnowledgeError(f"the database {path}: {error}") from error
    finally:
        connection.close()


def _prepare(connection: sqlite3.Connection, path: str) -> None:
    def is_made() -> bool:
        query = "SELECT 1 FROM sqlite_master WHERE name = 'openlore_schema'"
        return bool(connection.execute(query).fetchall())

    if not is_made():
        with locked(f"{path}.lock"):
            if not is_made():
                schema = read_text(os.path.join(os.path.dirname(__file__), "schema.sql"))
                connection.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {schema} COMMIT;")
    if connection.execute("SELECT version FROM openlore_schema").fetchall() != [(_VERSION,)]:
        raise KnowledgeError(f"the database {path} is from a newer OpenLore; upgrade")


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self.execute = connection.execute

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Takes the write lock at once, so what is read inside stays true. It may be nested."""
        if self.connection.in_transaction:
            yield
            return
        self.execute("BEGIN IMMEDIATE")
        with self.connection:
            yield

    def select(self, condition: str, values: Iterable[object] = ()) -> list[Entry]:
        rows = self.execute(f"SELECT {_COLUMNS} FROM entries WHERE {condition}", tuple(values))
        return [Entry._make((*row[:3], bool(row[3]), *row[4:])) for row in rows]

    def get(self, source: str, key: str) -> Entry | None:
        return next(iter(self.select("key = ? AND source = ?", (key, source))), None)

    def put(self, entry: Entry, actor: str, reason: str | None = None) -> tuple[Entry, str | None]:
        """Add or replace. Gives the entry as stored and the action, None if it says nothing new."""
        with self.transaction():
            old = self.get(entry.source, entry.key)
            action = _action(old, entry)
            now = entry.updated_at or time.time()
            entry = entry._replace(
                id=old.id if old else 0,
                times_seen=old.times_seen + 1 if old else 1,
                created_at=old.created_at if old else now,
                updated_at=now,
            )
            if old:
                names = ", ".join(f"{name} = ?" for name in Entry._fields)
                self.execute(f"UPDATE entries SET {names} WHERE id = ?", (*entry, entry.id))
            else:
                row = (entry._asdict() | {"id": None}).values()
                added = self.execute(f"INSERT INTO entries VALUES ({marks(entry)})", tuple(row))
                entry = entry._replace(id=added.lastrowid or 0)
            if action:
                reason = entry.negated if action == "negated" else reason
                self.record(entry, action, actor, reason, old.value if old else None)
            return entry, action

    def remove(
        self, entry: Entry, actor: str, reason: str | None = None, action: str = "deleted"
    ) -> None:
        with self.transaction():
            self.execute("DELETE FROM entries WHERE id = ?", (entry.id,))
            self.record(entry, action, actor, reason, entry.value)

    def record(
        self, entry: Entry, action: str, actor: str, reason: str | None, previous: str | None = None
    ) -> None:
        row = (
            None,
            entry.id,
            action,
            previous,
            actor,
            reason,
            time.time(),
            entry.key,
            entry.source,
        )
        self.execute(f"INSERT INTO entry_events VALUES ({marks(row)})", row)

    def history(self, key: str, sources: Sequence[str]) -> list[Event]:
        """Oldest first."""
        query = f"SELECT * FROM entry_events WHERE key = ? AND source IN ({marks(sources)})"
        return [Event(*row) for row in self.execute(f"{query} ORDER BY id", (key, *sources))]


def _action(old: Entry | None, new: Entry) -> str | None:
    def said(entry: Entry) -> object:
        return entry.value, entry.tags, entry.locked, entry.negated, entry.projects

    if old is None:
        return "created"
    if said(old) == said(new):
        return None
    return "negated" if new.negated and not old.negated else "updated"
