"""A database of version 1 opens whole. `database-1.sql` is the schema as it was released."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from openlore.knowledge.errors import KnowledgeError
from support.knowledge import Workplace


def write_version_1(machine, *entries, synced=None):
    """Each entry is a key, a value and a source. Later ones are newer."""
    (machine.home / "data").mkdir()
    with closing(sqlite3.connect(machine.home / "data/knowledge.db")) as old, old:
        old.executescript((Path(__file__).parent / "database-1.sql").read_text())
        for number, (key, value, source) in enumerate(entries, 1):
            old.execute(
                "INSERT INTO entries VALUES "
                "(?, ?, 'tag', 0, NULL, '', 'mcp', ?, 'x.md', 'old', '', '', NULL, ?, 1, ?, ?)",
                (key, value, source, number, number, number),
            )
            old.execute(
                "INSERT INTO entry_events VALUES (NULL, ?, 'created', NULL, 'mcp', NULL, 1, ?, ?)",
                (number, key, source),
            )
        if synced:
            old.execute("INSERT INTO source_states VALUES (?, ?, 1, 1, NULL)", synced)


def test_individual_entries_are_still_found_everywhere(machine):
    shop, blog = machine.project("shop", team={"Tool.md": "Use poetry."}), machine.project("blog")
    write_version_1(machine, ("Tool", "Use poetry.", ""))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: shop.keys("poetry"), range(4))) == [["Tool"]] * 4
    shop.synced().store("tool", "Use uv.")
    for place in (blog, Workplace(machine.home)):
        assert place.keys("poetry") == place.keys("tag") == ["Tool"]
        assert [event.action for event in place.history("Tool")] == ["created"]


def test_keys_that_differ_in_case_are_all_kept(machine):
    shop = machine.project()
    write_version_1(
        machine, ("a:MFA", "older", ""), ("a:mfa-2", "taken", ""), ("a:mfa", "newer", "")
    )
    assert [shop.keys(word) for word in ("older", "taken", "newer")] == [
        ["a:MFA-3"],
        ["a:mfa-2"],
        ["a:mfa"],
    ]
    assert "renamed from a:MFA" in shop.history("a:mfa-3")[-1].reason


def test_shared_files_are_found_at_once_and_read_again_at_the_next_sync(machine):
    shop = machine.project(team={"k.md": "---\nlokc: true\n---\nLaw.", "K.md": "Loose."})
    source, commit = f"{shop['team'].path}@main", shop["team"].git("rev-parse", "HEAD")
    write_version_1(
        machine, ("K", "Loose.", source), ("k", "Law.", source), synced=(source, commit)
    )
    assert shop.winner("k") == ("team", "Law.")
    assert "has the same key" in shop.sync().errors[0]
    assert shop.resolve("k").lock and shop.sync().files_read == 0


def test_a_database_from_a_later_release_is_refused(machine):
    shop = machine.project()
    with shop.open() as opened:
        opened.store.execute("UPDATE openlore_schema SET version = 99")
    with pytest.raises(KnowledgeError, match="from a newer OpenLore"):
        shop.keys("x")
