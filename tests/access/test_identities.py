import json
import subprocess

import pytest

from support.daemon import make_key, public_key, wait_until
from support.http import fetch
from support.team import Team

FILES = {"public/a.md": "a\n", "api/b.md": "b\n", "internal/specs/c.md": "c\n"}
POLICY = {
    "docsets": {
        "public": {"paths": ["/docs/public"]},
        "backend": {"paths": ["/docs/api", {"internal/specs": "/docs/specs"}]},
        "home": {"paths": ["/home/backend"], "inbox": "inbox"},
    },
    "default": {"public": "ro"},
    "identities": {
        "ada": {"docsets": {"public": "ro", "backend": "rw", "home": "rw"}, "home": "home"},
        "bob": {"docsets": {"public": "ro"}},
    },
}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Team(tmp_path_factory.mktemp("identities"), FILES, POLICY) as team:
        yield team


@pytest.fixture
def team(running):
    yield running
    running.set_policy(POLICY)


def test_an_identity_has_its_name_docsets_and_home(team):
    said = team.over_ssh("ada", "whoami; lore docsets; cd && pwd; echo ~/x; cat /docs/specs/c.md")
    assert said.out.splitlines() == [
        "ada",
        "DOCSET   GRANTS  ATTRIBUTES  PATH           TARGET",
        "backend  rw      -           /docs/api      -",
        "backend  rw      -           /docs/specs    -",
        "home     rw      home,inbox  /home/backend  -",
        "public   ro      -           /docs/public   -",
        "/home/backend",
        "/home/backend/x",
        "c",
    ]


def test_a_home_outside_the_mount_is_kept_under_data_dir_and_unfiltered(team):
    team.ok("ada", "echo log > ~/run.log")
    assert (team.home / ".openlore/docsets/home/backend/run.log").read_text() == "log\n"


def test_a_write_through_a_mapping_reaches_the_real_file(team):
    team.ok("ada", "echo d > /docs/specs/d.md")
    assert (team.docs / "internal/specs/d.md").read_text() == "d\n"


def test_a_variable_grants_nothing(team):
    said = team.over_ssh("bob", "export OPENLORE_IDENTITY=ada; cat /docs/api/b.md", user="ada")
    assert "No such file" in said.err


def test_a_broken_edit_keeps_the_last_good_policy(team):
    team.ok("ada", "true")
    (team.home / "lore.json").write_text('{"docsets": ')
    assert team.ok("ada", "cat /docs/api/b.md") == "b\n"
    wait_until(lambda: "keeping the last good policy" in team.log)


def test_a_withdrawn_grant_holds_from_the_next_command(team):
    team.set_policy({**POLICY, "identities": {"ada": {"docsets": {"public": "ro"}}}})
    assert team.over_api("ada", "cat /docs/api/b.md").status == 1


def test_removing_an_identity_ends_its_open_connection(team):
    command = team.ssh_command("echo in; sleep 25", **team.login("bob"))
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as client:
        assert client.stdout.readline() == b"in\n"
        team.set_policy({**POLICY, "identities": {}})
        assert client.wait(15) != 0
        assert b"no longer exists" in client.stderr.read()


def test_with_keyless_off_no_door_serves_an_anonymous_caller(team):
    team.set_policy({**POLICY, "allow_keyless": False, "unknown_identity": "deny"})
    assert team.over_ssh(None, "true").status == 255
    assert fetch(team, "/api/shell", {"command": "ls"}).status == 401
    assert fetch(team, "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "ping"}).status == 401
    for page in ("/", "/llms.txt", "/lore/docs/public/"):
        assert "a.md" not in fetch(team, page).text
    assert team.ok("bob", "whoami") == "bob\n"


def test_a_token_is_shown_once_stored_hashed_and_revocable(team):
    made = json.loads(team.cli("token", "create", "--identity", "bob", "--json").out)
    headers = {"Authorization": f"Bearer {made['token']}"}

    def whoami():
        return fetch(team, "/api/shell", {"command": "whoami"}, headers=headers)

    assert whoami().json["stdout"] == "bob\n"
    listed = team.cli("token", "list").out
    assert made["id"] in listed
    stored = [path.read_bytes() for path in (team.home / ".openlore").rglob("*") if path.is_file()]
    assert made["token"].encode() not in listed.encode() + b"".join(stored)
    assert team.cli("token", "revoke", made["id"]).status == 0
    assert whoami().status == 401
    assert "revoked" in whoami().text


def test_identities_are_added_listed_and_removed_on_a_running_server(team):
    key = make_key(team.home / "carol.key")
    adding = ["identity", "add", "--name", "carol", "--docset", "backend", "--key"]
    assert team.cli(*adding, public_key(key)).status == 0
    assert team.ssh("whoami", keys=[key]).stdout == b"carol\n"
    assert "backend:ro" in team.cli("identity", "list").out
    assert team.cli("identity", "remove", "carol").status == 0
    assert team.ssh("whoami", keys=[key]).stdout == b"lore\n"
    for bad, cause in [("ssh-ed25519 AAAA", "damaged"), (public_key(team.keys["ada"]), "'ada'")]:
        said = team.cli(*adding, bad)
        assert said.status == 1
        assert cause in said.err


def test_check_says_who_can_do_what(team):
    lines = [line.split() for line in team.cli("check", "docs").out.splitlines()]
    assert ["ada", "backend", "rw", "/docs/api,/docs/specs", "read,", "write", "direct"] in lines
    assert ["(anonymous)", "public", "ro", "/docs/public", "read", "role", "guest"] in lines


def test_the_audit_log_gives_an_agents_trail_without_secrets(team):
    command = f"echo {team.tokens['ada']} > /docs/api/t.md; echo x > /docs/api/t.exe"
    team.over_ssh("ada", command, user="tracked")
    text = team.cli("audit", "--agent", "tracked", "--json").out
    events = [json.loads(line)["event"] for line in text.splitlines()]
    assert events == ["login", "change", "denial", "command"]
    assert team.tokens["ada"] not in text
