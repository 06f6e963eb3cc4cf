"""What release 0.1.0 stored opens whole. `make_state.py` wrote the archive, with that release."""

import json
import os
import re
import sqlite3
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from support.daemon import OPENLORE, Daemon
from support.http import fetch

PLAN_VERSIONS = ["draft 1\n", "draft 2\n", "draft 3\n", "draft 3\nappended\n"]


@pytest.fixture
def state(tmp_path):
    """The archive's content, with the paths in its JSON files pointing at where it now lies."""
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    old_root = (tmp_path / "root.txt").read_text()
    for path in tmp_path.rglob("*.json"):
        path.write_text(path.read_text().replace(old_root, str(tmp_path)))
    return tmp_path


def cli(folder, *words, **options):
    done = subprocess.run(
        [*OPENLORE, *words], cwd=folder, capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def check_everything_is_there(state, home):
    tokens = json.loads((state / "tokens.json").read_text())

    def ask(who, line):
        headers = {"Authorization": f"Bearer {tokens[who]}"}
        return fetch(daemon, "/api/shell", {"command": line}, headers=headers)

    def shell(who, line):
        reply = ask(who, line).json
        assert reply["exit_code"] == 0, reply
        return reply["stdout"]

    with Daemon(home, None) as daemon:
        host_key = (state / "server/.ssh/openlore_ed25519.pub").read_text().split()[1]
        assert host_key in fetch(daemon, "/host-key").text
        assert ask("revoked", "true").status == 401
        assert shell("coder", "cat /docs/untouched.md") == "never written through the server\n"
        assert shell("coder", "cat /docs/plan.md; ls -d /docs/empty") == (
            PLAN_VERSIONS[-1] + "/docs/empty\n"
        )
        for number, text in enumerate(PLAN_VERSIONS, 1):
            line = f"lore restore /docs/plan.md {number} > /dev/null; cat /docs/plan.md"
            assert shell("coder", line) == text
        assert shell("coder", "lore restore /docs/gone.md 1 >&2; cat /docs/gone.md") == "Grüße\n"

        (request,) = shell("lawyer", "ls /requests").split()
        assert shell("coder", "cat /docs/policy/leave.md") == "20 days\n"
        shell("lawyer", f"approve {request}")
        assert shell("coder", "cat /docs/policy/leave.md") == "25 days\n"

        assert shell("shop", "cat /projects/shop/issues/0001-slow.md") == "status: open\n"
        assert shell("shop", "cat /sources/handbook/h.md") == "from a repository\n"
        (key,) = json.loads(cli(home, "auth", "list-ssh-keys", "--json"))
        assert "dana" in key.values()
        assert "dana" in cli(home, "projects", "members", "shop")
        assert [note.read_text() for note in home.rglob("homes/*/notes.md")] == ["mine\n"]
        assert "echo appended" in cli(home, "audit", "--json", "--last=1000")


def test_the_data_dir(state):
    check_everything_is_there(state, state / "server")


def test_the_backup(state, new_database):
    home = state / "restored"
    home.mkdir()
    url = new_database()
    cli(home, "restore", "../backup.zip", "--docs=docs", *([f"--database={url}"] if url else []))
    if url:
        with (home / "openlore.yml").open("a") as config:
            config.write(f"database: {url}\n")
        (home / "docs").mkdir(exist_ok=True)
    check_everything_is_there(state, home)


@pytest.mark.parametrize("project", ["shop", "blog"])
def test_the_knowledge_database_in_every_project_that_found_it(state, project):
    home = state / "knowledge"
    kinds = ("CONFIG", "DATA", "CACHE", "STATE")
    env = os.environ | {f"LORE_{kind}_DIR": str(home / kind.lower()) for kind in kinds}
    env["LORE_CONFIG_INLINE"] = json.dumps({"lore": {"sync": {"auto_sync": False}}})

    def found(topic):
        return cli(home / project, "knowledge", "search", topic, "--json", env=env)

    assert "Test with pytest." in found("test")
    assert "Purge the CDN." in found("CDN")
    assert "Pool ten connections." in found("pool")
    assert not re.search("nose|Fridays", found("test nose deploy Fridays"))
    arguments = {"name": "list_knowledge", "arguments": {"include_history": True}}
    greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t"}}
    lines = "".join(
        json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}) + "\n"
        for method, params in [("initialize", greeting), ("tools/call", arguments)]
    )
    listed = cli(home / project, "knowledge", "mcp-server", env=env, input=lines)
    assert "Test with nose." in listed
    with closing(sqlite3.connect(home / "data/knowledge.db")) as database:
        negated = [row for row in database.iterdump() if "Deploy on Fridays." in row]
    assert any("It broke twice." in row for row in negated)
