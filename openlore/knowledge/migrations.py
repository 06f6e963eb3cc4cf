"""Creating the knowledge database, and upgrading one that an earlier release wrote."""

import itertools
import os
import sqlite3
import time

from openlore.knowledge.entries import fold

VERSION = 2

_COLUMNS_OF_1 = """
    value, tags, locked, negated, projects, created_by, source, path, content_hash, commit_sha,
    problem, id, times_seen, created_at, updated_at"""


def stored_version(connection: sqlite3.Connection) -> int:
    """The schema version of a database, or 0 if it has none of our tables."""
    if not connection.execute(
        "SELECT 1 FROM sqlite_master WHERE name = 'openlore_schema'"
    ).fetchall():
        return 0
    return int(connection.execute("SELECT max(version) FROM openlore_schema").fetchall()[0][0])


def upgrade(connection: sqlite3.Connection) -> None:
    """Bring a database to `VERSION`. Call it inside a write transaction."""
    version = stored_version(connection)
    if version == 0:
        _create_missing_tables(connection)
    elif version == 1:
        _upgrade_from_1(connection)
    connection.execute("DELETE FROM openlore_schema")
    connection.execute("INSERT INTO openlore_schema VALUES (?)", (VERSION,))


def _create_missing_tables(connection: sqlite3.Connection) -> None:
    with open(os.path.join(os.path.dirname(__file__), "schema.sql"), encoding="utf-8") as schema:
        # Not executescript, which would commit the transaction.
        statement = ""
        for line in schema:
            statement += line
            if sqlite3.complete_statement(statement):
                connection.execute(statement)
                statement = ""


def _upgrade_from_1(connection: sqlite3.Connection) -> None:
    """Add owners and folded keys.

    Every project saw the individual entries of version 1, so they become entries for all projects.
    Shared entries lose their fingerprints, so that the next sync reads their files again.
    """
    run = connection.execute
    for statement in (
        *(f"DROP TRIGGER entry_{name}" for name in ("added", "changed", "removed")),
        "DROP TABLE entry_words",
        "DROP INDEX entries_by_source",
        "DROP INDEX entries_with_problems",
        "ALTER TABLE entries RENAME TO entries_1",
        "ALTER TABLE entry_events ADD COLUMN owner TEXT NOT NULL DEFAULT ''",
    ):
        run(statement)
    _create_missing_tables(connection)
    _separate_case_variants(connection)
    run(f"""
        INSERT INTO entries (key, folded_key, owner, fingerprint, {_COLUMNS_OF_1})
        SELECT key, fold(key), '', '', {_COLUMNS_OF_1} FROM entries_1""")
    run("DROP TABLE entries_1")
    run("DELETE FROM entry_vectors WHERE entry_id NOT IN (SELECT id FROM entries)")
    run("UPDATE entry_events SET key = fold(key)")


def _separate_case_variants(connection: sqlite3.Connection) -> None:
    """Leave one entry under each key that a level has in several spellings.

    The other individual entries get a numbered key. The other shared ones are still in their
    repository, where the next sync reports them.
    """
    run = connection.execute
    order = "locked DESC, negated IS NOT NULL, updated_at DESC, id DESC"
    rows = run(f"SELECT id, key, source FROM entries_1 ORDER BY {order}").fetchall()
    taken = {fold(key) for _, key, _ in rows}
    seen = set()
    for entry_id, key, source in rows:
        if (fold(key), source) not in seen:
            seen.add((fold(key), source))
        elif source:
            run("DELETE FROM entries_1 WHERE id = ?", (entry_id,))
        else:
            numbered = (f"{key}-{number}" for number in itertools.count(2))
            new = next(each for each in numbered if fold(each) not in taken)
            taken.add(fold(new))
            run("UPDATE entries_1 SET key = ? WHERE id = ?", (new, entry_id))
            run("UPDATE entry_events SET key = ? WHERE key = ? AND source = ''", (new, key))
            reason = f"renamed from {key}: another key differs from it only in letter case"
            event = (entry_id, reason, time.time(), new)
            run(
                "INSERT INTO entry_events "
                "VALUES (NULL, ?, 'updated', NULL, 'upgrade', ?, ?, ?, '', '')",
                event,
            )
