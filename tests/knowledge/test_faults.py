"""The eleven faults of the original Lore, none of which may come back."""

import json

import pytest

from openlore.knowledge import conflicts
from openlore.knowledge.capture import capture
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.freshness import is_sync_due
from openlore.knowledge.health import health
from openlore.knowledge.writing import Writer
from support.http import fetch
from support.knowledge import dashboard, write_transcript


def test_1_the_lowest_level_wins(machine):
    project = machine.project(team={"db.md": "team db"}, org={"db.md": "org db"}).synced()
    assert project.winner("db") == ("team", "team db")
    project.store("db", "my db")
    assert [each.entry.value for each in project.search("db").found] == ["my db"]


@pytest.mark.parametrize(
    "topic",
    ["jwt-expiry", "why does jwt expire?", 'jwt" OR (', "NOT jwt*", "key:jwt NEAR/2", "bug:auth"],
)
def test_2_any_text_is_a_query(machine, topic):
    project = machine.project()
    project.store("bug:auth:jwt-expiry", "Tokens expire early because of clock skew.")
    project.store("other", "Why does this matter? It does not.")
    assert project.keys(topic) == ["bug:auth:jwt-expiry"]


def test_3_a_proposal_is_pushed_without_an_earlier_sync_and_a_failure_is_told(machine):
    project = machine.project(team={}, gone=str(machine.home / "absent"))
    branch = project.store("a:b:c", "A fact.", "team").proposal.branch
    assert project["team"].git("show", f"{branch}:a/b/c.md").endswith("A fact.")
    with pytest.raises(KnowledgeError, match=r"git fetch failed.*absent"):
        project.store("a:b:c", "A fact.", "gone")


def test_4_a_proposal_is_not_knowledge_and_outlives_a_sync(machine):
    project = machine.project(team={})
    branch = project.store("a:b:c", "Zebras.", "team").proposal.branch
    assert project.keys("zebras") == []
    assert project.sync().counts == {}
    assert branch in project.lore("sync", "--status").output
    project["team"].merge(branch)
    assert project.synced().keys("zebras") == ["a:b:c"]


def test_5_an_override_is_not_taken_for_a_promotion(machine):
    project = machine.project(team={"same.md": "Same.\n", "mine.md": "Theirs."})
    project.store("same", "Same.")
    project.store("mine", "Mine.")
    assert project.sync().counts["promoted"] == 1
    assert project.resolve("same").at(project.resolve("mine").winner.level) is None
    assert project.winner("mine") == ("individual", "Mine.")


def test_6_three_levels_conflict_and_the_winner_need_not_be_a_hit(machine):
    project = machine.project(team={"db.md": "mysql"}, org={"db.md": "oracle"}).synced()
    project.store("db", "postgres")
    mine, team, org = project.resolve("db").entries
    assert (mine.conflict_status, mine.conflict_with) == ("active", team.entry.id)
    assert {(x.conflict_status, x.conflict_with) for x in (team, org)} == {
        ("overridden", mine.entry.id)
    }
    assert [each.entry.value for each in project.search("oracle").found] == ["postgres"]


def test_7_each_project_has_its_own_hierarchy(machine):
    red = machine.repository("red", {"colour.md": "red", "only-red.md": "secret"})
    blue = machine.repository("blue", {"colour.md": "blue"})
    first = machine.project("first", near=red, far=blue)
    second = machine.project("second", near=blue, far=red)
    third = machine.project("third", near=blue)
    assert first.sync().attempted == 2
    assert first.winner("colour") == ("near", "red")
    assert second.winner("colour") == ("near", "blue")
    assert (second.keys("secret"), third.keys("secret")) == (["only-red"], [])
    assert third.resolve("colour").overridden == []


def test_8_a_near_duplicate_is_reported_and_kept(machine, model):
    model.use(embed=True)
    project = machine.project()
    text = "The session token of the staging gateway expires after {} minutes of idle time."
    project.store("ttl:old", text.format(15))
    written = project.store("ttl:new", text.format(30))
    assert written.duplicate.key == "ttl:old"
    assert 0 < written.duplicate.distance < 0.2
    assert project.winner("ttl:new") == ("individual", text.format(30))
    assert project.winner("ttl:old") == ("individual", text.format(15))


def test_9_negation_dashes_broken_yaml_and_broken_json(machine):
    files = {
        "old.md": "---\nnegated: true\n---\n[NEGATED] Moved.\n\nPrevious value: Use Jenkins.",
        "dashes.md": "---\ntags: [a---b]\nlock: true\n---\nAbove\n\n---\n\nBelow",
        "broken.md": "---\ntags: [unclosed\nlock: true\n---\nStill locked.",
    }
    project = machine.project(team=files)
    (error,) = project.sync().errors
    assert error.startswith("team: broken.md: the front matter is not valid YAML: line 3")
    assert project.keys("jenkins") == []
    old = project.resolve("old").entries[0].entry
    assert (old.negated, old.value) == ("Moved.", "Use Jenkins.")
    assert project.winner("dashes") == ("team", "Above\n\n---\n\nBelow")
    for key in ("dashes", "broken"):
        with pytest.raises(KnowledgeError, match="locked at team"):
            project.store(key, "Mine.")
    (project.root / ".lore/config.json").write_text('{"lore": {"hierarchy": [}}')
    result = project.lore("search", "locked")
    assert result.exit_code == 1
    assert ".lore/config.json:1: not valid JSON" in result.stderr


def test_10_a_fresh_repository_does_not_hide_a_failing_one(machine, monkeypatch):
    project = machine.project(team={}, org={}).synced()
    project["org"].path.rename(machine.home / "moved")
    assert len(project.sync().errors) == 1
    machine.configure(sync={"auto_sync": True})
    with project.open() as opened:
        team, org = health(opened)["last_sync"].values()
        assert not is_sync_due(opened)
        monkeypatch.setattr("openlore.knowledge.freshness.RETRY_SECONDS", 0)
        assert is_sync_due(opened)
    assert (team["stale"], team["error"], org["stale"]) == (False, None, True)
    assert team["last_sync"] and "git fetch failed" in org["error"]
    assert project.sync(force=False).attempted == 1


def test_11_the_dashboard_needs_its_link(machine):
    project = machine.project()
    project.store("private", "For my eyes.")
    with dashboard(project) as site:
        assert fetch(site, "/entry?key=private").status == 403
        assert fetch(site, "/delete", b"key=private").status == 403
        assert fetch(site, "/enter?ticket=guess").status == 403
        entered = fetch(site, site.link)
        assert (entered.status, entered.headers["Location"]) == (303, "/")
        cookie = {"Cookie": entered.headers["Set-Cookie"].split(";")[0]}
        assert fetch(site, site.link).status == 403
        assert "For my eyes." in fetch(site, "/entry?key=private", headers=cookie).text
        foreign = cookie | {"Origin": "http://127.0.0.1:1"}
        assert fetch(site, "/delete", b"key=private", headers=foreign).status == 403
        assert fetch(site, "/", headers=cookie | {"Host": "rebound.example"}).status == 403
    assert project.winner("private")


@pytest.mark.parametrize(("kept", "winner"), [(0, "mine"), (1, "theirs")])
def test_11_keeping_one_side_differs_from_keeping_the_other(machine, kept, winner):
    project = machine.project(team={"k.md": "theirs"}).synced()
    project.store("k", "mine")
    with project.open() as opened:
        conflicts.keep(Writer(opened, "test"), "k", opened.config.levels[kept])
        assert opened.scope.conflicts() == []
    assert project.winner("k")[1] == winner


def test_11_no_model_sees_a_transcripts_secrets(machine, model):
    model.use(embed=True, generate=True)
    model.reply = {"entries": []}
    secrets = ["ghp_" + "a1B2" * 9, "hunter2hunter2", "s3cr3tpw"]
    transcript = write_transcript(
        machine.home / "session.jsonl",
        ("user", f"Deploy with {secrets[0]} please"),
        (
            "assistant",
            [
                {
                    "type": "tool_use",
                    "name": "Bash",
                    "input": {"command": f"DB_PASSWORD={secrets[1]} make"},
                }
            ],
        ),
        ("user", [{"type": "tool_result", "content": f"postgres://app:{secrets[2]}@db/app"}]),
    )
    with machine.project().open() as opened:
        assert capture(opened, transcript, "s")["error"] is None
    sent = json.dumps([request.json for request in model.server.requests])
    assert "Deploy with" in model.prompts[0] and model.embedded
    assert [secret for secret in secrets if secret in sent] == []
