import re

import pytest

from support.team import Team, disk_wins


def propose(folder, who, command):
    said = folder.run(who, command)
    assert said.status == 0, said
    return re.search(r"pending approval as (req_[0-9a-f]{12}) \(requires ", said.text)[1]


def field(team, request, name):
    return re.search(rf"^{name}: +(.*)", team.ok("ada", f"cat /requests/{request}"), re.M)[1]


@pytest.fixture
def policy(ops):
    ops.put("policy.md", "keep\nold\n")
    return ops / "policy.md"


def test_a_held_change_lands_when_approved(team, ops, policy):
    request = propose(ops, "bob", r"printf 'keep\nnew\033[2J\n' > policy.md")
    assert policy.read_text() == "keep\nold\n"
    shown = team.ok("oncall", f"cat /requests/{request}")
    assert shown.endswith("  keep\n- old\n+ new\\x1b[2J\n")
    assert team.ok("oncall", "ls /requests").split()[0] == request
    assert team.ok("oncall", f"approve {request}") == (
        f"Approved {request} — committed {ops.path}/policy.md (approved by oncall)\n"
    )
    assert policy.read_text().startswith("keep\nnew")
    assert field(team, request, "approved_by") == "oncall"
    assert "already APPROVED" in team.over_api("oncall", f"approve {request}").err
    assert "approved by oncall" in ops.ok("bob", "lore history policy.md")


def test_a_rejected_change_never_lands(team, ops, policy):
    request = propose(ops, "bob", "rm policy.md")
    team.ok("oncall", f"reject {request}")
    assert team.over_api("ada", f"approve {request}").status == 1
    assert policy.exists()


def test_a_request_goes_stale_when_its_target_moves(team, ops, policy):
    request = propose(ops, "bob", "echo new >> policy.md")
    ops.put("policy.md", "by hand\n")
    assert "STALE" in team.over_api("oncall", f"approve {request}").err
    assert field(team, request, "status") == "STALE"
    assert policy.read_text() == "by hand\n"


def test_a_removal_goes_stale_when_anything_below_it_moves(team, ops, policy):
    request = propose(ops, "bob", f"cd /; rm -r {ops.path}")
    assert f"- {ops.path}/policy.md" in team.ok("oncall", f"cat /requests/{request}")
    ops.ok("bob", "echo x > new.md")
    assert "STALE" in team.over_api("oncall", f"approve {request}").err
    team.ok("oncall", "approve " + propose(ops, "bob", f"cd /; rm -r {ops.path}"))
    assert not ops.real.exists()


def test_a_removal_needs_every_capability_below_it(team, ops, policy):
    ops.put("law")
    request = propose(ops, "ada", f"cd /; rm -r {ops.path}")
    assert field(team, request, "requires") == "approve@legal, approve@oncall"
    assert team.over_api("oncall", f"approve {request}").status == 1


def test_only_another_holder_who_sees_the_file_may_approve(team, ops, policy):
    request = propose(ops, "ada", "echo new > policy.md")
    assert "someone else" in team.over_ssh("ada", f"approve {request}", user="other").err
    for who in ("bob", "stranger"):
        assert "no such request" in team.over_api(who, f"approve {request}").err
        assert request not in team.ok(who, "ls /requests; grep -r . /requests; true")
    assert policy.read_text() == "keep\nold\n"


@pytest.mark.parametrize(
    "command",
    [
        "echo x | tee policy.md",
        "echo x | write ./sub/../policy.md",
        "sed -i s/old/x/ policy.md",
        "echo x | diff -u policy.md - | patch policy.md",
        "echo x > POLICY.MD",
        "echo x > /mirror/${PWD##*/}/policy.md",
        "awk 'BEGIN { print 1 > \"policy.md\" }'",
        "touch LAW/new.md",
    ],
)
def test_no_path_verb_or_letter_case_dodges_a_rule(ops, policy, command):
    ops.put("sub")
    propose(ops, "ada", command)
    assert policy.read_text() == "keep\nold\n"
    assert sorted(path.name for path in ops.real.iterdir()) == ["policy.md", "sub"]


@disk_wins
def test_no_link_dodges_a_rule(ops, policy):
    (ops / "link.md").symlink_to("policy.md")
    propose(ops, "ada", "echo x > link.md")
    assert policy.read_text() == "keep\nold\n"


def test_requests_and_reads_survive_a_kill(tmp_path, new_database):
    rule = {"path": "/docs/held.md", "capability": "approve"}
    policy = {
        "docsets": {"all": {"paths": ["/"], "requires_approval": [rule]}},
        "identities": {
            name: {"docsets": {"all": "rw"}, "capabilities": ["approve"]} for name in ("ada", "bob")
        },
    }
    with Team(tmp_path, {"a.md": "one\n"}, policy, database=new_database()) as team:
        said = team.over_api("ada", "cat a.md; echo x > held.md")
        team.kill()
        team.start()
        team.ok("bob", f"echo two > a.md; approve {re.search('req_[0-9a-f]+', said.err)[0]}")
        assert "changed concurrently" in team.over_api("ada", "echo three > a.md").err
        assert (team.served / "held.md").read_text() == "x\n"
