"""Writes a server's state, its backup and a knowledge database, as a release stores them.

    python tests/upgrade/make_state.py PATH/TO/THAT/RELEASES/openlore tests/upgrade/VERSION.tar.xz

Run it once for each release that changes a stored format. It drives the release from outside only.
"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from support.daemon import Daemon, make_key, public_key
from support.http import fetch

POLICY = {
    "docsets": {
        "team": {
            "paths": ["/docs"],
            "requires_approval": [{"path": "/docs/policy/**", "capability": "approve@policy"}],
        }
    },
    "identities": [
        {"name": "coder", "docsets": {"team": "rw"}},
        {"name": "lawyer", "docsets": {"team": "rw"}, "capabilities": ["approve@policy"]},
    ],
}
CONFIG = "docs: docs\nreadonly: false\nauth_file: lore.json\nworkspaces: {enabled: true}\n"
# Zero keeps every version, however old this state is when a test opens it.
CONFIG += "history: {retention: 0}\n"
TEAM_REPOSITORY = "https://git.example.org/acme/team.git"


def run(*command, cwd, input=None):
    done = subprocess.run(command, cwd=cwd, input=input, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def write_server(program, home):
    (home / "docs/policy").mkdir(parents=True)
    (home / "docs/policy/leave.md").write_text("20 days\n")
    (home / "docs/untouched.md").write_text("never written through the server\n")
    (home / "lore.json").write_text(json.dumps(POLICY))
    (home / "handbook").mkdir()
    (home / "handbook/h.md").write_text("from a repository\n")
    commit_all(home / "handbook")

    def cli(line):
        return run(program, *line.split(), cwd=home)

    def token(flags):
        return json.loads(cli(f"token create --json {flags}"))["token"]

    with Daemon(home, None, config=CONFIG, launcher=(program, "serve")) as daemon:
        cli("projects create shop")
        cli("auth add-user dana --project shop")
        (home / "dana.pub").write_text(public_key(make_key(home.parent / "dana")))
        cli("auth add-ssh-key dana.pub --user dana")
        cli("ingest git-repo handbook --name handbook")
        tokens = {name: token(f"--identity {name}") for name in ("coder", "lawyer")}
        tokens["shop"] = token("--project shop --scopes project:write,sources:read")
        tokens["revoked"] = token("--identity coder")
        cli(f"token revoke {tokens['revoked']}")
        for who, line in [
            ("coder", "for n in 1 2 3; do echo draft $n > /docs/plan.md; done"),
            ("coder", "echo appended >> /docs/plan.md"),
            ("coder", "echo 'Grüße' > /docs/gone.md; rm /docs/gone.md; mkdir /docs/empty"),
            ("coder", "cat /docs/policy/leave.md; echo '25 days' > /docs/policy/leave.md; true"),
            ("shop", "echo 'status: open' > /projects/shop/issues/0001-slow.md"),
        ]:
            headers = {"Authorization": f"Bearer {tokens[who]}"}
            assert fetch(daemon, "/api/shell", {"command": line}, headers=headers).json
        home_write = daemon.ssh("echo mine > /home/notes.md", keys=[home.parent / "dana"])
        assert home_write.returncode == 0, home_write.stderr
        cli("backup ../backup.zip")
    (home.parent / "tokens.json").write_text(json.dumps(tokens))
    run("rm", "-r", "daemon.log", "known_hosts", "handbook", "dana.pub", cwd=home)


def write_knowledge(program, home):
    for kind in ("CONFIG", "DATA", "CACHE", "STATE"):
        os.environ[f"LORE_{kind}_DIR"] = str(home / kind.lower())
    team = home.parent / "team"
    (team / "rule/db").mkdir(parents=True)
    (team / "rule/db/pool.md").write_text("---\nlock: true\n---\nPool ten connections.\n")
    commit_all(team)
    with open(os.environ["GIT_CONFIG_GLOBAL"], "a") as config:
        config.write(f'[url "{team}"]\ninsteadOf = {TEAM_REPOSITORY}\n')
    for project in ("shop", "blog"):
        (home / project).mkdir(parents=True)
        run(program, "knowledge", "init", f"--level=team={TEAM_REPOSITORY}", cwd=home / project)
    calls = [
        ("store_knowledge", {"key": "convention:test:command", "value": "Test with nose."}),
        ("store_knowledge", {"key": "convention:test:command", "value": "Test with pytest."}),
        ("store_knowledge", {"key": "bug:Cache:stale", "value": "Purge the CDN.", "tags": "ci"}),
        ("store_knowledge", {"key": "note:deploy:day", "value": "Deploy on Fridays."}),
        ("negate_knowledge", {"key": "note:deploy:day", "reason": "It broke twice."}),
    ]
    greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t"}}
    for name, arguments in calls:
        requests = [
            ("initialize", greeting),
            ("tools/call", {"name": name, "arguments": arguments}),
        ]
        lines = "".join(
            json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}) + "\n"
            for number, (method, params) in enumerate(requests)
        )
        replies = run(program, "knowledge", "mcp-server", cwd=home / "shop", input=lines)
        assert '"isError":true' not in replies.replace(" ", ""), replies
    run("rm", "-rf", "cache", cwd=home)


def commit_all(folder):
    for line in ("init -q --template= -b main", "add -A", "commit -qm Start"):
        run("git", *line.split(), cwd=folder)


def main(program, output):
    with tempfile.TemporaryDirectory(prefix="openlore-state-") as folder:
        root = Path(folder)
        (root / "gitconfig").write_text("[user]\nname = Test\nemail = test@example.org\n")
        os.environ |= {"GIT_CONFIG_GLOBAL": str(root / "gitconfig"), "XDG_CACHE_HOME": folder}
        write_server(program, root / "server")
        write_knowledge(program, root / "knowledge")
        (root / "root.txt").write_text(folder)
        with tarfile.open(output, "w:xz") as archive:
            for name in ("server", "knowledge", "backup.zip", "tokens.json", "root.txt"):
                archive.add(root / name, name)


if __name__ == "__main__":
    main(*sys.argv[1:])
