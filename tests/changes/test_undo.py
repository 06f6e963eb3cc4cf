"""`lore undo` and `lore restore --at`."""

import json
import re
import time

import pytest

from openlore.changes.reverting import edits_to_undo
from openlore.vfs.writing import Action, Edit
from support.change_path import Bench
from support.team import disk_wins

LISTING = "find . | sort | xargs; grep -r . . | sort | xargs"
TREE = "mkdir -p d/empty; seq 5 > d/x.md; echo y > d/e/y.md; echo a > a.md; echo b > b.md"
DAMAGE = [
    "sed -i s/./X/ *.md d/*.md",
    "rm -r d",
    "mv d n; mv a.md b.md",
    "cp -r d new/; echo z > new/deep/er/z.md; echo more >> a.md",
    "rm a.md; echo x > a.md/inside.md; rm -r d/e; mv b.md d/e.md",
]


def last_change(folder):
    return json.loads(folder.ok("ada", "lore history --json -n1 ."))["change"]


@pytest.mark.parametrize("damage", DAMAGE)
def test_one_command_is_undone_and_redone(here, damage):
    before = here.ok("ada", f"{TREE}; {LISTING}")
    after = here.ok("ada", f"{damage}; {LISTING}")
    for expected in (before, after):
        here.ok("bob", f"lore undo {last_change(here)}")
        assert here.ok("bob", LISTING) == expected


def test_a_folder_is_restored_as_one_change(here):
    before = here.ok("ada", f"{TREE}; {LISTING}")
    moment = f"@{time.time():.6f}"
    for damage in (DAMAGE[0], DAMAGE[3], DAMAGE[4]):
        after = here.ok("ada", f"{damage}; {LISTING}")
    assert f"Would remove {here.path}/new\n" in here.ok("bob", f"lore restore -n . --at {moment}")
    assert here.ok("bob", LISTING) == after
    here.ok("bob", f"lore restore . --at {moment}")
    assert here.ok("bob", LISTING) == before
    assert here.ok("bob", "lore restore . --at now") == "Nothing to change\n"
    here.ok("bob", f"lore undo {last_change(here)}")
    assert here.ok("bob", LISTING) == after
    assert "invalid time" in here.run("bob", "lore restore . --at soonish").err


@disk_wins
def test_a_restore_keeps_what_only_the_disk_knows(here):
    here.put("edited.md", "from disk\n")
    here.ok("ada", "echo x > edited.md; echo x > d/new.md")
    here.put("d/other.md", "by hand\n")
    here.ok("ada", "lore restore . --at 1 hour ago")
    assert here.ok("ada", "grep -r . . | sort") == "./d/other.md:by hand\n./edited.md:from disk\n"


def test_later_changes_stay_or_stop_the_undo(here):
    here.ok("ada", TREE)
    here.ok("ada", "sed -i s/1/one/ d/x.md; rm a.md")
    change = last_change(here)
    here.ok("bob", "sed -i s/one/uno/ d/x.md")
    assert "another change overlaps" in here.run("ada", f"lore undo {change}").err
    assert not (here / "a.md").exists()
    here.ok("bob", "sed -i 's/uno/one/; s/5/five/' d/x.md")
    assert here.ok("ada", f"lore undo {change} >&2; cat a.md d/x.md | xargs") == "a 1 2 3 4 five\n"


def test_an_undo_keeps_what_another_wrote_in_the_middle_of_the_command(tmp_path):
    bench = Bench(tmp_path)
    bench.apply(Action.WRITE, "log.md", b"start\n")
    for agent, change in (("ada", "long"), ("bob", "short"), ("ada", "long")):
        edit = Edit(Action.APPEND, "/docs/log.md", f"{agent}\n".encode())
        bench.commit(edit, agent=agent, change=change)
    with bench.database.transaction() as connection:
        edits = edits_to_undo(connection, bench.resolver(), bench.settings.limits, "long")
    bench.commit(*edits)
    assert bench.files() == {"log.md": b"start\nbob\n"}
    bench.close()


def test_an_undo_is_under_grants_and_approvals(here, ops):
    ops.put("policy.md", "old\n")
    moment = f"@{time.time():.6f}"
    request = re.search(r"req_\w+", ops.run("bob", "echo a > a.md; echo new > policy.md").err)[0]
    ops.ok("oncall", f"approve {request}")
    assert "no such change" in here.run("stranger", f"lore undo {last_change(ops)}").err
    request = re.search(r"req_\w+", ops.run("bob", f"lore restore . --at {moment}").err)[0]
    assert ops.ok("bob", "cat *") == "a\nnew\n"
    assert f"Files to delete:\n- {ops.path}/a.md" in ops.ok("oncall", f"cat /requests/{request}")
    assert ops.ok("oncall", f"approve {request} >&2; cat *") == "old\n"
