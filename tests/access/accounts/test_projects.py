"""Projects and homes on a running server with no docs folder."""

import json

import pytest
from sqlalchemy import select

from openlore.db.account_schema import accounts, projects, tokens
from support.daemon import public_key
from support.http import fetch
from support.team import Team
from support.workspace import Workplace, one_database, run_cli

ISSUES = "/projects/default/issues"


def test_bootstrap_gives_the_manifest(place):
    place.admin("projects create manifest")
    account = place.admin("auth add-user max --name 'Max M' --project manifest --project default")
    place.add_session("max", "--user max --project manifest")
    assert json.loads(place.ok("max", "bootstrap --json")) == {
        "tenant": "default",
        "principal": {"id": account["id"], "kind": "user", "login": "max", "displayName": "Max M"},
        "project": {"slug": "manifest", "root": "/projects/manifest"},
        "projects": [
            {"slug": "default", "root": "/projects/default", "current": False},
            {"slug": "manifest", "root": "/projects/manifest", "current": True},
        ],
        "paths": {
            "rootReadme": "/README.md",
            "home": "/home",
            "project": "/projects/manifest",
            "projectIssues": "/projects/manifest/issues",
            "projectTasks": "/projects/manifest/tasks",
            "projects": "/projects",
            "tmp": "/tmp",
        },
        "scopes": [
            *("bootstrap:read", "home:read", "home:write"),
            *("project:read", "project:write", "projects:read"),
        ],
    }
    assert place.ok("max", "pwd; echo $HOME") == "/\n/home\n"
    for guidance in ("setup", "skill", "agents"):
        assert "/projects/manifest/issues" in place.ok("max", guidance)


@one_database
def test_a_stranger_is_told_how_to_log_in(place):
    assert "openlore login" in place.ok(None, "cat /README.md")
    assert json.loads(place.ok(None, "bootstrap --json"))["projects"] == []


def test_administration_holds_from_the_next_command(place):
    place.admin("projects create life --description 'First words.'")
    place.ok("owner", "echo kept > /projects/life/issues/a.md")
    place.admin("projects update life --name 'A Life'")
    assert place.ok("owner", "head -3 /projects/life/README.md") == "# A Life\n\nFirst words.\n"
    place.add_session("lively", "--project life")
    assert "live SSH sessions (1)" in place.cli("projects", "archive", "life").err
    place.admin(f"auth revoke-ssh-session {place.users['lively']}")
    place.admin("projects archive life")
    assert "life" not in place.ok("owner", "ls /projects")
    assert "life" not in [each["slug"] for each in place.admin("projects list")]
    place.admin("projects restore life")
    assert place.ok("owner", "cat /projects/life/issues/a.md") == "kept\n"
    place.admin("projects remove-member life owner")
    assert place.over_ssh("owner", "cat /projects/life/issues/a.md").status == 1


@one_database
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["projects", "create", "../up"], "cannot name a project"),
        (["projects", "create", "Upper"], "cannot name a project"),
        (["projects", "create", "default"], "already exists"),
        (["projects", "create", "x", "--name", "a\nb"], "must be one line"),
        (["projects", "archive", "default"], "cannot be archived"),
        (["projects", "list", "--tenant", "nobody"], "there is no tenant"),
        (["auth", "add-user", "a/b"], "cannot be a login"),
        (["auth", "add-user", "lost", "--project", "none"], "there is no project"),
        (["auth", "remove-user", "owner"], "the only owner"),
        (["auth", "add-ssh-key", "ssh-ed25519 nonsense"], "not usable"),
        (["auth", "add-ssh-key", "owner.key"], "not usable"),
        (["auth", "add-ssh-key", "owner.key.pub"], "already in use"),
        (["token", "create", "--project", "default", "--scopes", "home:read"], "cannot have"),
        (["token", "create", "--project", "default", "--scopes", "all"], "there is no scope"),
        (["token", "create", "--project", "default", "--ttl", "soon"], "--ttl"),
        (["token", "create", "--identity", "owner"], "needs --project"),
        (["token", "revoke", "\udcff"], "no such token"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(place, words, cause):
    def state(connection):
        return [connection.execute(select(table)).all() for table in (projects, accounts, tokens)]

    before, said = place.store(state), place.cli(*words)
    assert (said.status, said.out) == (1, "")
    assert cause in said.err
    assert place.store(state) == before


def test_any_kind_of_file_is_kept_with_history_and_found(place):
    log = "/projects/default/tasks/t/artifacts/run.log"
    place.ok("owner", f"mkdir -p $(dirname {log}); echo wombat > {log}; echo numbat > {log}")
    assert place.ok("owner", "rg -l numbat /") == f"{log}\n"
    assert log in place.ok("owner", "search numbat")
    assert place.ok("owner", f"lore restore {log} 1 >/dev/null; cat {log}") == "wombat\n"


@one_database
def test_the_guide_to_issues_is_not_found_as_an_open_issue(place):
    assert place.ok("owner", f"grep -c 'status: open' {ISSUES}/README.md || true") == "0\n"


def test_sessions_are_one_agent_unless_they_are_named(place):
    for who, flags in {"one": "", "two": "", "red": "--agent red", "blue": "--agent blue"}.items():
        place.add_session(who, flags)
    place.ok("one", f"echo 1 > {ISSUES}/cas.md")
    place.ok("two", f"echo 2 > {ISSUES}/cas.md")
    place.ok("one", f"echo 3 > {ISSUES}/cas.md")
    place.ok("red", f"cat {ISSUES}/cas.md")
    place.ok("blue", f"cat {ISSUES}/cas.md; echo blue > {ISSUES}/cas.md")
    assert "changed concurrently" in place.over_ssh("red", f"echo red > {ISSUES}/cas.md").err
    assert place.ok("red", f"cat {ISSUES}/cas.md") == "blue\n"


@one_database
def test_a_printed_address_leads_to_the_file(place):
    place.add_token("linker", "--project default --scopes project:write")
    name = f"'{ISSUES}/a b#é.md'"
    written = place.over_api("linker", f"echo Quokka | write --url {name}").out
    assert written == f"http://localhost:{place.http_port}/lore{ISSUES}/a%20b%23%C3%A9.md\n"
    assert place.over_api("linker", f"lore url {name}").out == written
    page = fetch(
        place, written.strip().split(str(place.http_port))[1], headers=place.bearer("linker")
    )
    assert (page.status, "Quokka" in page.text) == (200, True)
    said = place.over_api("linker", "touch /tmp/a; lore url /tmp/a /absent")
    assert (said.status, said.out) == (1, "")
    assert "only this session" in said.err


def test_identities_and_accounts_live_side_by_side_and_outlast_a_restart(tmp_path):
    policy = {
        "docsets": {"team": {"paths": ["/docs"], "inbox": "in"}},
        "identities": {"ada": {"docsets": {"team": "rw"}}},
    }
    with Team(tmp_path, {"in/a.md": "a\n"}, policy, "--workspaces") as team:
        team.keys["owner"] = Workplace.new_key(team, "owner").with_suffix("")
        assert run_cli(tmp_path, "auth", "add-ssh-key", public_key(team.keys["owner"])).status == 0
        assert team.over_api("ada", f"ls {ISSUES}").status != 0
        assert run_cli(tmp_path, "projects", "add-member", "default", "ada").status == 0
        published = team.ok("ada", f"echo hi > {ISSUES}/a.md; echo b | publish team b.md")
        assert published.endswith("/lore/docs/in/b.md\n")
        assert team.over_ssh("owner", "echo mine > /home/a.md").status == 0
        team.stop()
        team.start()
        assert team.over_ssh("owner", f"cat {ISSUES}/a.md /home/a.md").out == "hi\nmine\n"
        assert team.over_ssh("owner", "cat /docs/in/a.md").status == 1
