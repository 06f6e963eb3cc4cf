"""A git repository to ingest, and a server with no accounts that serves what is ingested."""

import json
import subprocess
from pathlib import Path

from support.daemon import OPENLORE, Daemon
from support.programs import require
from support.team import Team, write_tree
from support.workspace import as_json, run_cli


class Repository:
    def __init__(self, path):
        self.path = path
        path.mkdir()
        self.git("init", "-b", "main")
        self.git("config", "uploadpack.allowFilter", "true")

    def git(self, *words):
        command = [
            require("git"),
            "-c",
            "user.name=T",
            "-c",
            "user.email=t@example.invalid",
            *words,
        ]
        done = subprocess.run(command, cwd=self.path, check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def stand_in_for(self, url, monkeypatch):
        monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
        monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{self.path}.insteadOf")
        monkeypatch.setenv("GIT_CONFIG_VALUE_0", url)

    def commit(self, files):
        write_tree(self.path, files)
        self.git("add", "-A")
        self.git("commit", "-m", "Change")
        return self.git("rev-parse", "HEAD")


class Plain(Daemon):
    """No accounts, and so no database."""

    def cli(self, *words):
        return run_cli(self.home, *words)

    def admin(self, *words):
        return as_json(self.cli(*words, "--json"))

    def run(self, line):
        return Team.over_api(self, None, line)

    def bearer(self, who):
        return {}


def files_of(described):
    """The text of each file in the copy of a source that `--json` has described."""
    root = Path(described["rootPath"])
    files = (path for path in root.rglob("*") if path.is_file())
    return {str(path.relative_to(root)): path.read_text(errors="replace") for path in files}


def over_stdio(folder, command, *words, env=None):
    """The output of a command line in `openlore mcp WORDS...`."""
    greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t"}}
    call = {"name": "shell", "arguments": {"command": command}}
    lines = "".join(
        json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}) + "\n"
        for method, params in [("initialize", greeting), ("tools/call", call)]
    )
    done = subprocess.run(
        [*OPENLORE, "mcp", *words], cwd=folder, input=lines, capture_output=True, text=True, env=env
    )
    assert done.returncode == 0, done.stderr
    replies = {reply["id"]: reply for reply in map(json.loads, done.stdout.splitlines())}
    return replies["tools/call"]["result"]["structuredContent"]["stdout"]
