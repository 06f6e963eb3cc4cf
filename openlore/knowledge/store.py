"""The local database: the individual entries, and a copy of every synced repository."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from openlore.knowledge.entries import ALL_PROJECTS, Entry, fold, iso_time
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.files import Json, locked, make_parent
from openlore.knowledge.migrations import VERSION, stored_version, upgrade
from openlore.knowledge.words import index_text

_COLUMNS = ", ".join(Entry._fields)
_TOKENIZER_SAMPLE = (
    "Café İzmir ılık Straße snake_case camelCase v1.2 don't 自动备份 データ 한국어 दिन"
)


class Event(NamedTuple):
    """One step in the history of an entry."""

    id: int
    knowledge_id: int
    action: str
    previous_value: str | None
    actor: str
    reason: str | None
    timestamp: float

    def describe(self) -> Json:
        return self._asdict() | {"timestamp": iso_time(self.timestamp)}


class Condition(NamedTuple):
    """An SQL condition on the table `entries`, with the values of its placeholders."""

    sql: str
    values: tuple[object, ...] = ()


def placeholders(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


@contextmanager
def open_store(path: str, *, timeout: float = 30) -> Iterator["Store"]:
    """Open the database for one thread, creating or upgrading it first.

    `timeout` is how many seconds a write waits for another writer.
    """
    try:
        if not os.path.exists(path):
            os.close(os.open(make_parent(path), os.O_CREAT | os.O_WRONLY, 0o600))
        connection = sqlite3.connect(path, timeout=timeout, isolation_level=None)
    except (OSError, sqlite3.Error) as error:
        raise KnowledgeError(f"cannot open the database {path}: {error}") from None
    try:
        store = Store(connection)
        store.prepare(path)
        yield store
    except sqlite3.DatabaseError as error:
        raise KnowledgeError(f"the database {path}: {error}") from error
    finally:
        connection.close()


class Store:
    """The entries of all projects, with their history. Read them through a `Scope`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self.execute = connection.execute
        connection.create_function("fold", 1, fold, deterministic=True)

    def prepare(self, path: str) -> None:
        """Bring the schema and the word index up to date. `path` is the database's file."""
        if stored_version(self.connection) < VERSION:
            # SQLite does not wait for another process when it changes the journal mode.
            with locked(f"{path}.lock"):
                self.execute("PRAGMA journal_mode = WAL")
                with self.transaction():
                    upgrade(self.connection)
        if stored_version(self.connection) > VERSION:
            raise KnowledgeError(f"the database {path} is from a newer OpenLore; upgrade")
        sample = (index_text(_TOKENIZER_SAMPLE),)
        if self.execute("SELECT * FROM entry_words_sample").fetchall() != [sample]:
            with self.transaction():
                self.execute("DELETE FROM entry_words")
                for entry in self.select("1"):
                    self._index_words(entry)
                self.execute("DELETE FROM entry_words_sample")
                self.execute("INSERT INTO entry_words_sample VALUES (?)", sample)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Hold the write lock, so that what is read inside stays true. Calls may be nested."""
        if self.connection.in_transaction:
            yield
            return
        self.execute("BEGIN IMMEDIATE")
        with self.connection:
            yield

    def select(self, condition: str, values: Iterable[object] = ()) -> list[Entry]:
        rows = self.execute(f"SELECT {_COLUMNS} FROM entries WHERE {condition}", tuple(values))
        return [Entry._make((*row[:3], bool(row[3]), *row[4:])) for row in rows]

    def get(self, source: str, key: str, owner: str = ALL_PROJECTS) -> Entry | None:
        found = self.select(
            "folded_key = ? AND source = ? AND owner = ?", (fold(key), source, owner)
        )
        return found[0] if found else None

    def put(self, entry: Entry, actor: str, reason: str | None = None) -> tuple[Entry, str | None]:
        """Add or replace an entry, and record that in its history.

        Returns the entry as stored and the recorded action, which is None if nothing changed.
        """
        with self.transaction():
            old = self.get(entry.source, entry.key, entry.owner)
            now = entry.updated_at or time.time()
            entry = self.write(
                entry._replace(
                    id=old.id if old else 0,
                    times_seen=old.times_seen + 1 if old else 1,
                    created_at=old.created_at if old else now,
                    updated_at=now,
                )
            )
            if action := _action(old, entry):
                reason = entry.negated if action == "negated" else reason
                self.record(entry, action, actor, reason, old.value if old else None)
            return entry, action

    def write(self, entry: Entry) -> Entry:
        """Write a row exactly as given, with no history. An `id` of 0 adds a new row."""
        row = entry._asdict() | {"id": entry.id or None, "folded_key": fold(entry.key)}
        values = tuple(row.values())
        with self.transaction():
            if entry.id:
                names = ", ".join(f"{name} = ?" for name in row)
                self.execute(f"UPDATE entries SET {names} WHERE id = ?", (*values, entry.id))
            else:
                added = self.execute(f"INSERT INTO entries VALUES ({placeholders(values)})", values)
                entry = entry._replace(id=added.lastrowid or 0)
            self._index_words(entry)
        return entry

    def remove(
        self, entry: Entry, actor: str, reason: str | None = None, action: str = "deleted"
    ) -> None:
        """Delete an entry. Its history keeps the value."""
        with self.transaction():
            self.execute("DELETE FROM entries WHERE id = ?", (entry.id,))
            self.record(entry, action, actor, reason, entry.value)

    def record(
        self,
        entry: Entry,
        action: str,
        actor: str,
        reason: str | None,
        previous: str | None = None,
        moment: float | None = None,
    ) -> None:
        """Add an event to the history of `entry`."""
        event = (None, entry.id, action, previous, actor, reason, moment or time.time())
        row = (*event, fold(entry.key), entry.source, entry.owner)
        self.execute(f"INSERT INTO entry_events VALUES ({placeholders(row)})", row)

    def history(self, key: str, source: str, owners: Sequence[str]) -> list[Event]:
        """The events of a key at one source, for any of the owners, oldest first."""
        query = f"""
            SELECT {", ".join(Event._fields)} FROM entry_events
            WHERE key = ? AND source = ? AND owner IN ({placeholders(owners)}) ORDER BY id"""
        return [Event(*row) for row in self.execute(query, (fold(key), source, *owners))]

    def _index_words(self, entry: Entry) -> None:
        row = (entry.id, *map(index_text, (entry.key, entry.value, entry.tags)))
        self.execute("REPLACE INTO entry_words (rowid, key, value, tags) VALUES (?, ?, ?, ?)", row)


def _action(old: Entry | None, new: Entry) -> str | None:
    def content(entry: Entry) -> object:
        return entry.value, entry.tags, entry.locked, entry.negated, entry.projects

    if old is None:
        return "created"
    if content(old) == content(new):
        return None
    return "negated" if new.negated and not old.negated else "updated"
