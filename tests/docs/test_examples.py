"""The manual's examples, typed in the order of their page."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import openlore
from docs.manual import PAGES, ROOT, all_blocks, blocks
from openlore.base.config.loader import load_settings
from support.commands import run_script, view_of
from support.daemon import Daemon, make_key, public_key, wait_until
from support.http import fetch
from support.knowledge import Repository, isolate
from support.programs import require
from support.team import write_tree

#: Lines that cannot run here, each with what runs its like or why nothing does.
NOT_RUN = {
    r"pip install|-m venv|pytest|\btox\b": ".ci/run and tests/cli/bundle/test_install.py",
    r"bundle |\./my-docs": "tests/cli/bundle/test_executable.py",
    r"https://docs\.example|docs\.example\.com$": "tests/examples/test_configs.py",
    r"^(install|systemctl|docker) ": "they change the machine",
    r"^sshfs |^mkdir lore|^vim /mnt": "tests/ssh/test_sftp.py",
    r"postgresql://": "tests/changes/cluster",
    r"^openlore (backup|restore) ": "tests/cli/backup",
    r"^openlore login |^<ssh-command>": "tests/cli/client/test_journey.py",
    r" passkey ": "tests/web/signin/test_passkeys.py",
    r"^openlore ingest supabase": "it needs the network",
    r"^openlore ingest (web|package|deps)": "tests/sources",
    r"^openlore connect https": "tests/cli/agents",
    r"inbox|^(ID|NOW|HEX)=": "tests/web/inbox",
    r"^openlore history purge": "tests/changes/test_redaction.py",
    r"^scp .* diagram.png|^rclone ": "tests/ssh/test_uploads.py",
    r"^spawn ": "tests/changes/test_jobs_and_hooks.py",
    r"^lore dashboard": "tests/web/dashboard",
    r"benchmarks\.": "they take minutes",
}
#: Their examples are typed into OpenLore's shell.
INSIDE = ("docs/awk.md", "docs/sed-jq-patch.md", "docs/ranked-search.md")
#: Their examples name files that a reader has, and tests/documents runs their like.
NEED_FILES = ("docs/documents.md",)
_SERVES = re.compile(r"(?:openlore (?:\./docs|docs|--workspaces)|twistd) ?.*")


def lines_of(page):
    text = "".join(blocks(page, "sh")).replace("|\n", "|").replace("\\\n", "")
    lines = (re.sub(r"(^|\s+)# .*", "", line) for line in text.splitlines())
    steps = (step.replace(".venv/bin/", "") for line in lines for step in line.split(" && "))
    return [step for step in steps if step and not any(re.search(x, step) for x in NOT_RUN)]


class Terminal:
    """A user's machine. Servers go to the background, and on free ports."""

    def __init__(self, home, cleanup):
        self.home, self.cwd, self._cleanup = home, home / "work", cleanup
        self.daemon = None
        shutil.copytree(ROOT / "docs", self.cwd / "docs")
        for folder in (home / ".ssh", home / "bin", self.cwd / "my-project"):
            folder.mkdir()
        for key in (home / ".ssh/id_ed25519", self.cwd / "ca"):
            make_key(key)
        write_tree(self.cwd, {"docs/api/a.md": "rate limit\n", "script.sh": "ls\n"})
        write_tree(home, {"handbook/a.md": "Hello\n"})
        options = f"-F /dev/null -oUserKnownHostsFile={home}/known -oStrictHostKeyChecking=no"
        for name in ("ssh", "scp"):
            (home / "bin" / name).write_text(f'#!/bin/sh\nexec {require(name)} {options} "$@"\n')
            (home / "bin" / name).chmod(0o755)
        path = os.pathsep.join(map(str, (home / "bin", Path(sys.executable).parent)))
        self.env = os.environ | {"HOME": str(home), "PATH": f"{path}:{os.environ['PATH']}"}

    def enter(self, line):
        if _SERVES.fullmatch(line):
            self.serve(line.removesuffix("&"))
        elif line.startswith("cd "):
            self.cwd /= line.removeprefix("cd ")
        else:
            return self._run(line)
        return None

    def serve(self, line):
        self._cleanup.close()
        self.daemon = Daemon(self.cwd, None, env=self.env, launcher=shlex.split(line))
        if not line.startswith("twistd openlore"):
            self._cleanup.enter_context(self.daemon)
            return
        self._run(shlex.join(self.daemon.command))
        self._cleanup.callback(self._stop_detached, self.cwd / "twistd.pid")
        # twistd returns before its reactor handles SIGTERM, which until then leaves the pid file.
        assert fetch(self.daemon, "/healthz").status == 200

    def _stop_detached(self, pid_file):
        os.kill(int(pid_file.read_text()), signal.SIGTERM)
        wait_until(lambda: not pid_file.exists())

    def _run(self, line):
        if self.daemon is None and re.match("ssh |scp |curl ", line):
            self.serve("openlore ./docs")
        if self.daemon:
            line = line.replace("2222", str(self.daemon.port))
            line = line.replace("8080", str(self.daemon.http_port))
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", line],
            cwd=self.cwd,
            env=self.env,
            input="",
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, (line, done.stderr)
        return done.stdout


@pytest.fixture
def terminal(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    # The examples' remotes are stood in for by local repositories.
    remotes = {
        "git@example.com:acme/team-lore.git": {"bug/jwt.md": "The JWT expires hourly.\n"},
        "https://github.com/acme/lore": {"bug/jwt.md": "The JWT expires daily.\n"},
        "https://example.com/team/api.git": {"docs/a.md": "API\n"},
    }
    with (tmp_path / "gitconfig").open("a") as config:
        for number, (url, files) in enumerate(remotes.items()):
            remote = Repository(tmp_path / f"remote{number}", files)
            remote.git("tag", "v2")
            config.write(f'[url "{remote.path}"]\ninsteadOf = {url}\ninsteadOf = {url}.git\n')
    with ExitStack() as cleanup:
        yield Terminal(tmp_path, cleanup)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page not in (*INSIDE, *NEED_FILES) and lines_of(page)]
)
def test_commands_succeed(terminal, page):
    if page == "docs/ssh.md":
        (terminal.cwd / "lore.json").write_text(blocks("docs/access.md", "json")[0])
        (terminal.cwd / "docs/backend").mkdir()
    for line in lines_of(page):
        terminal.enter(line)


def test_the_console_session_prints_what_is_shown(terminal):
    require("curl")
    (session,) = blocks("docs/mcp.md", "console")
    line, shown = session.splitlines()
    assert json.loads(terminal.enter(line.removeprefix("$ "))) == json.loads(shown)


@pytest.mark.parametrize("page", INSIDE)
def test_shell_examples_succeed(page):
    view = view_of(ROOT / "docs") if "search" in page else view_of()
    if "patch" in page:
        prepare = "echo 7420 > /tmp/config.yml; echo a > /tmp/notes.md; echo b > /tmp/draft.md"
        change = r"printf -- '--- a/notes.md\n+++ b/notes.md\n@@ -1 +1 @@\n-b\n+c\n'"
        assert run_script(f"{prepare}; {change} > /tmp/change.diff", view=view).status == 0
    for line in lines_of(page):
        outcome = run_script(f"cd /tmp; {line}" if "patch " in line else line, view=view)
        assert (outcome.status, outcome.stderr) == (0, b""), line
        assert outcome.stdout or " -i" in line, line


@pytest.mark.parametrize(("page", "text"), [x for x in all_blocks("yaml") if "uses:" not in x[1]])
def test_config_examples_load_without_a_warning(tmp_path, monkeypatch, page, text):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "openlore.yml").write_text(text, "utf-8")
    warnings = []
    assert load_settings(tmp_path / "openlore.yml", warn=warnings.append).config_file
    assert warnings == []


def test_the_example_lore_json_means_what_the_text_says(tmp_path):
    policy, key = json.loads(blocks("docs/access.md", "json")[0]), make_key(tmp_path / "key")
    policy["identities"][0]["public_key"] = public_key(key)
    policy["docsets"]["public"] |= json.loads("{" + blocks("docs/writing.md", "json")[0] + "}")
    write_tree(
        tmp_path, {"lore.json": json.dumps(policy), "docs/backend/a.md": "", "docs/b.md": ""}
    )
    with Daemon(tmp_path, tmp_path / "docs", "--auth=lore.json", "--readonly=false") as daemon:
        assert daemon.ssh("ls", user="guest").stdout == b"b.md\n"
        assert daemon.ssh("ls; echo ~", keys=[key]).stdout == b"b.md\nbackend\n/home/coder\n"


def test_library_examples(tmp_path):
    write_tree(tmp_path, {"docs/a.md": "token\n"})
    daemon = Daemon(tmp_path, None)
    script = blocks("docs/library.md", "python")[1].replace(
        "commands=", f"port={daemon.port}, http_port=0, commands="
    )
    opening = blocks("docs/library.md", "python")[0].rpartition("openlore.Server")[0]
    daemon.command = [sys.executable, "-u", "-c", opening + script]
    with daemon:
        assert daemon.ssh("shout a.md").stdout == b"TOKEN\n"
    assert daemon.log.startswith("./a.md\n")


def test_the_contributors_command_works(tmp_path):
    write_tree(tmp_path, {"a.md": "one\ntwo\n"})
    names = {}
    exec(*blocks("CONTRIBUTING.md", "python"), names)
    shell = openlore.Shell(tmp_path, commands=[names["first"]])
    assert shell.run("first -v a.md").stdout == "a.md:\none\n"
