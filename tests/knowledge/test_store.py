import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openlore.knowledge import conflicts
from openlore.knowledge.entries import Entry
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.levels import Level
from openlore.knowledge.resolution import LevelEntry, resolve
from openlore.knowledge.writing import Writer
from support.knowledge import LOCK


@given(
    st.dictionaries(st.integers(0, 5), st.tuples(st.sampled_from("ab"), st.booleans()), min_size=1)
)
def test_the_rule_of_priority(levels):
    entries = [
        LevelEntry(Entry("k", value, locked=lock, id=n), Level(n, ""))
        for n, (value, lock) in levels.items()
    ]
    resolution = resolve(entries)
    locks = [n for n, (_, lock) in levels.items() if lock]
    expected = max(locks) if locks else min(levels)
    assert resolution.winner.level.number == expected
    differing = {n for n in levels if levels[n][0] != levels[expected][0]}
    assert {each.level.number for each in resolution.overridden} == differing


def test_an_entrys_life_is_in_its_history(machine):
    project = machine.project()
    project.store("k", "First.", tags="a, b")
    project.store("k", "Second.\r\n")
    project.store("k", "Second.")
    project.negate("k", "Outdated.")
    assert project.keys("second") == []
    entry = project.store("k", "Third.").entry
    assert (entry.tags, entry.negated, project.keys("third")) == ("a,b", None, ["k"])
    with project.open() as opened:
        Writer(opened, "ada").delete(opened.config.levels[0], "k")
    assert project.keys("first second third") == []
    assert [(x.action, x.previous_value, x.reason) for x in project.history("k")] == [
        ("created", None, None),
        ("updated", "First.", None),
        ("negated", "Second.", "Outdated."),
        ("updated", "Second.", None),
        ("deleted", "Third.", None),
    ]


def test_a_lock_refuses_writes_at_and_beneath_it(machine):
    project = machine.project(team={}, org={"k.md": LOCK + "Law."}, world={}).synced()
    for level in ("individual", "team", "org"):
        with pytest.raises(KnowledgeError, match="k is locked at org"):
            project.store("k", "Mine.", level)
    with pytest.raises(KnowledgeError, match="k is locked at org"):
        project.negate("k", "No.", "org")
    assert project["team"].proposals == project["org"].proposals == []
    assert project.store("k", "Wider.", "world").proposal


def test_negating_an_override_uncovers_the_shared_entry(machine):
    project = machine.project(team={"k.md": "Theirs."}).synced()
    with pytest.raises(KnowledgeError, match="no entry k at individual; it is at team"):
        project.negate("k", "Wrong.")
    project.store("k", "Mine.")
    project.negate("k", "Wrong.")
    assert project.winner("k") == ("team", "Theirs.")
    actions = [event.action for event in project.history("k", "team")]
    assert actions == ["created", "conflict_detected", "conflict_resolved"]


@pytest.mark.parametrize(
    ("value", "message"),
    [(" \n", "empty"), ("x" * 100_001, "over 100000"), ("a\0", "NUL"), ("\ud800", "surrogate")],
    ids=range(4),
)
def test_bad_values(machine, value, message):
    with pytest.raises(KnowledgeError, match=message):
        machine.project().store("k", value)


def test_writers_side_by_side_lose_nothing(machine):
    project = machine.project()
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: project.store("k", f"value {n}"), range(24)))
    replaced = {event.previous_value for event in project.history("k")} - {None}
    assert replaced | {project.winner("k")[1]} == {f"value {n}" for n in range(24)}


def test_the_database_is_private_and_leaves_other_tables_alone(machine):
    project = machine.project()
    project.store("k", "v")
    assert (machine.home / "data/knowledge.db").stat().st_mode & 0o077 == 0
    other = sqlite3.connect(machine.home / "older.db")
    other.executescript("CREATE TABLE knowledge (key); INSERT INTO knowledge VALUES ('kept')")
    machine.configure(store={"path": str(machine.home / "older.db")})
    project.store("k", "w")
    assert other.execute("SELECT * FROM knowledge").fetchall() == [("kept",)]
    other.close()


def test_a_damaged_database_is_named_and_left_as_it_is(machine):
    (machine.home / "junk.db").write_text("junk" * 100)
    machine.configure(store={"path": str(machine.home / "junk.db")})
    with pytest.raises(KnowledgeError, match=r"junk\.db: file is not a database"):
        machine.project().store("k", "v")
    assert (machine.home / "junk.db").read_text() == "junk" * 100


def test_a_dismissed_conflict_returns_when_a_side_changes(machine):
    project = machine.project(team={"k.md": "a"}, org={"k.md": "b"}).synced()
    with project.open() as opened:
        conflicts.dismiss(Writer(opened, "ada"), "k")
    assert project.lore("conflicts").output == "No conflicts.\n"
    project["org"].commit({"k.md": "c"})
    shown = project.synced().lore("conflicts").output
    assert shown == "k\n  [team] active\n    a\n  [org] overridden\n    c\n"


def test_keeping_a_higher_level_clears_the_way_for_it(machine):
    project = machine.project(team={"k.md": "team"}, org={"k.md": "org"}).synced()
    project.store("k", "mine")
    with project.open() as opened:
        conflicts.keep(Writer(opened, "ada"), "k", opened.config.levels[2])
    assert project.winner("k") == ("team", "team")
    project["team"].merge(*project["team"].proposals)
    assert project.synced().winner("k") == ("team", "org")
    assert project.resolve("k").overridden == []
