"""The skills, read as an agent would: every command in them is run."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from openlore.base.errors import ConfigError
from openlore.commands.skills.custom import load_skills
from support.commands import DOCS, run_script, view_of
from support.daemon import OPENLORE, Daemon, free_ports, wait_until
from support.http import fetch
from support.programs import require

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
STYLE = b"\xef\xbb\xbf# Style\r\nno final newline"


def blocks(markdown, language):
    return re.findall(rf"^```{language}\n(.*?)\n```$", markdown, re.S | re.M)


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    home = tmp_path_factory.mktemp("skills")
    (home / "style.md").write_bytes(STYLE)
    manifest = {"skills": {"house-style": {"description": "How we write", "file": "style.md"}}}
    (home / "skills.json").write_text(json.dumps(manifest, indent=1), "utf-8-sig", newline="\r\n")
    with Daemon(home, DOCS, "--skills-dir", home) as running:
        yield running


@pytest.fixture
def terminal(daemon, tmp_path):
    """An agent's own shell, whose `ssh` keeps away from the developer's files."""
    options = [option for option in daemon.client_options() if not option.startswith("-oPort")]
    programs = {"ssh": [require("ssh"), *options], "openlore": OPENLORE}
    (tmp_path / "bin").mkdir()
    for name, command in programs.items():
        (tmp_path / "bin" / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (tmp_path / "bin" / name).chmod(0o755)
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "mine.md").write_text("mine")
    path = f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"
    return {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "text": True}


def run(script, terminal):
    command = ["sh", "-ec", script]
    done = subprocess.run(command, capture_output=True, input="", timeout=60, **terminal)
    assert (done.returncode, done.stderr) == (0, ""), script
    return done.stdout


def test_every_command_of_agents_finds_something(daemon, terminal):
    text = daemon.ssh("agents").stdout.decode()
    assert "guides/" in blocks(text, "text")[0]
    [commands] = blocks(text, "sh")
    for line in commands.split("\n"):
        assert line.startswith(f"ssh -p {daemon.port} ")
        assert run(line, terminal), line


def test_following_teach_connects_and_then_serves(daemon, terminal):
    text = daemon.ssh("teach").stdout.decode()
    *steps, serve = blocks(text, "sh")
    for step in steps:
        run(step, terminal)
    assert "## Documentation" in (terminal["cwd"] / "AGENTS.md").read_text()

    remote, local = (json.loads(block)["mcpServers"]["openlore"] for block in blocks(text, "json"))
    path = remote["url"].partition(f":{daemon.http_port}")[2]
    assert fetch(daemon, path, PING).json["result"] == {}
    started = shlex.join([local["command"], *local["args"]])
    assert (
        json.loads(run(f"echo '{json.dumps(PING)}' | {started} 2>/dev/null", terminal))["result"]
        == {}
    )

    [port] = free_ports(1)
    with (terminal["cwd"] / "openlore.yml").open("a") as config:
        config.write(f"port: {port}\nhttp_port: 0\nmetrics_port: 0\n")
    with subprocess.Popen(["sh", "-c", f"exec {serve}"], stdout=sys.stderr, **terminal) as server:
        try:
            ask = ["sh", "-c", f"ssh -n -p {port} 127.0.0.1 cat mine.md"]
            wait_until(
                lambda: subprocess.run(ask, capture_output=True, **terminal).stdout == "mine"
            )
        finally:
            server.terminate()


def test_custom_skills_are_listed_and_printed_verbatim(daemon):
    assert daemon.ssh("house-style").stdout == STYLE
    heading, *rows = daemon.ssh("skills").stdout.decode().splitlines()
    names = [row.split()[0] for row in rows]
    assert heading == "Available skills:"
    assert names == sorted(names)
    assert {"agents", "house-style", "teach"} <= set(names)


@pytest.mark.parametrize("names", [[], ["it's $(odd).md", "```\n# injected.md"]])
def test_an_empty_or_awkward_tree_still_gets_working_commands(tmp_path, names):
    for name in names:
        (tmp_path / name).write_text("text")
    view = view_of(tmp_path)
    text = run_script("agents", view=view).stdout.decode()
    assert "\n# injected" not in text
    for line in blocks(text, "sh")[0].split("\n"):
        if not line.startswith("search"):
            assert run_script(line, view=view).stderr == b"", line


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ('{\n"skills": {,}}', "skills.json:2: not valid JSON"),
        ("[]", "expected"),
        ('{"skills": {"a b": {"file": "x"}}}', "one word"),
        ('{"skills": {"a": {}}}', '"file" must name'),
        ('{"skills": {"a": {"file": "gone.md"}}}', "gone.md: No such file"),
    ],
)
def test_a_bad_manifest_stops_start_up(tmp_path, manifest, cause):
    (tmp_path / "skills.json").write_text(manifest)
    with pytest.raises(ConfigError, match=cause):
        load_skills(tmp_path)


def test_no_manifest_is_fine_but_no_folder_is_not(tmp_path):
    assert load_skills(tmp_path) == {}
    with pytest.raises(ConfigError, match="no such folder"):
        load_skills(Path(tmp_path, "gone"))
