"""`mv` and `cp` among docsets. Recorded cases compare them with GNU's in /tmp."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

from support.team import disk_wins

LISTING = "find . | sort | xargs; grep -r . . | sort | xargs"
TREE = "mkdir -p d/empty; echo x > d/x.md; echo y > d/e/y.md; echo a > a.md; echo b > b.md"


def history(folder, who, path):
    return [json.loads(line) for line in folder.ok(who, f"lore history --json {path}").splitlines()]


def test_a_docset_ends_as_tmp_does(here):
    script = (
        "mv a.md c.md; mv d n; cp -r n m; cp b.md c.md m; mv -n b.md c.md; mv b.md c.md; "
        "mkdir f; mv -T m f; cp -r f/. n; cp -r n /tmp/t; mv /tmp/t back; mv f /tmp/u; "
        "cp /tmp/u/x.md z.md; mv n n/e; mv c.md nowhere/c.md; cp -rv back/e copy"
    )
    scratch = "mkdir -p /tmp/w/d/e; cd /tmp/w"
    ours, expected = (
        here.run("ada", f"{at}; {TREE}; {script}; {LISTING}") for at in (":", scratch)
    )
    assert (ours.out, ours.err) == (expected.out, expected.err)
    assert "./back/empty" in ours.out


def test_history_follows_a_move(here):
    here.ok("ada", "echo one > d/a.md; echo two > d/a.md; mv d/a.md d/b.md")
    here.ok("ada", "mv d e; echo three > e/b.md")
    changes = history(here, "bob", "e/b.md")
    assert [(each["version"], each["action"]) for each in changes] == list(
        zip(range(5, 0, -1), ["write", "move", "move", "write", "write"], strict=True)
    )
    assert changes[1]["moved_from"] == f"{here.path}/d/b.md"
    assert history(here, "bob", "d/a.md")[0]["moved_to"] == f"{here.path}/d/b.md"
    assert (
        here.ok("bob", "lore show e/b.md 1; lore restore e/b.md 2 >&2; cat e/b.md") == "one\ntwo\n"
    )


def test_history_stops_where_the_view_does(here, loose):
    loose.ok("ada", f"echo secret > a.md; echo clean > a.md; mv a.md {here.path}")
    (change,) = history(here, "stranger", "a.md")
    assert change["moved_from"] is None
    assert "no version 1" in here.run("stranger", "lore show a.md 1").err


def test_a_move_is_checked_like_a_write(here):
    here.ok("ada", "echo a > a.md; echo b > b.md")
    here.ok("bob", "echo more >> b.md; cat a.md")
    for command in (
        "mv a.md b.md",
        "cp a.md b.md",
        "cp a.md /tmp/a; mv /tmp/a b.md",
        "truncate -s0 b.md",
    ):
        assert "changed by bob" in here.run("ada", command).err
    here.ok("ada", "mv a.md c.md; echo known > c.md")
    assert f"moved to {here.path}/c.md by ada" in here.run("bob", "echo x > a.md").err
    for name in ("run.sh", "lore.json", ".hidden.md"):
        assert "access denied" in here.run("ada", f"mv c.md {name}").err
    assert "read-only" in here.run("ada", "mv c.md /c.md").err


@disk_wins
def test_what_the_caller_cannot_see_is_not_moved_or_copied(here):
    here.put("d/a.md", "a\n")
    here.put("d/run.sh", "hidden\n")
    assert "not in your view" in here.run("ada", "mv d e").err
    here.ok("ada", "cp -r d e")
    assert [path.name for path in (here / "e").iterdir()] == ["a.md"]


def test_nothing_is_carried_past_an_approval_rule(ops):
    ops.put("policy.md", "old\n")
    ops.ok("bob", "echo new > a.md; echo x > d/x.md; cat policy.md")
    before = ops.ok("bob", LISTING)
    held = (
        *("mv a.md policy.md", "cp a.md policy.md", "mv policy.md free.md", "mv policy.md /tmp"),
        *("mv d law", "cp -r d law", "cp -r d /tmp/d; mv /tmp/d law", f"mv {ops.path} {ops.path}x"),
    )
    requests = [re.search(r"pending approval as (\w+)", ops.run("bob", each).err) for each in held]
    assert all(requests)
    assert ops.ok("bob", LISTING) == before
    assert "- old\n+ new\n" in ops.ok("oncall", f"cat /requests/{requests[0][1]}")
    ops.ok("oncall", f"approve {requests[0][1]}")
    assert ops.ok("bob", "cat policy.md; ls") == "new\nd\npolicy.md\n"
    assert "STALE" in ops.run("oncall", f"approve {requests[2][1]}").err


def test_a_move_names_the_links_that_it_breaks(here):
    here.ok(
        "ada", "echo '[s](d/setup.md) [[setup]]' > index.md; echo '[i](../index.md)' > d/setup.md"
    )
    assert here.run("ada", "mv d/setup.md .").err.splitlines() == [
        "mv: this breaks 2 links:",
        f"  {here.path}/index.md:1: d/setup.md (now at {here.path}/setup.md)",
        f"  {here.path}/setup.md:1: ../index.md (now at {here.path}/index.md)",
    ]


def test_of_concurrent_moves_one_wins_and_edits_all_land(here):
    here.ok("ada", "echo x > d/a.md; seq 10 17 > n.md")
    with ThreadPoolExecutor(8) as pool:
        script = "edit n.md --old 1{0} --new x; mv d to{0}"
        statuses = [
            each.status for each in pool.map(lambda n: here.run("ada", script.format(n)), range(8))
        ]
    assert statuses.count(0) == 1
    assert here.ok("ada", "cat */a.md n.md") == "x\n" * 9
