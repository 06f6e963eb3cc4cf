"""A real server on a repository's root, and `openlore check` beside it."""

import json
import subprocess
import unicodedata

import pytest

from support.daemon import OPENLORE, Daemon, wait_until
from support.programs import require
from support.team import write_tree

NFD = unicodedata.normalize("NFD", "café.md")
FILES = {
    "docs/a.md": "needle",
    "docs/notes/n.md": "needle",
    "docs/local.md": "needle",
    f"docs/{NFD}": "coffee",
    "docs/.aws/t.json": "needle",
    "docs/secrets.yml": "needle",
    "docs/other/state/openlore.db": "",
    "docs/other/state/home.md": "needle",
    ".gitignore": "local.md\n",
}


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    home = tmp_path_factory.mktemp("exposure")
    subprocess.run([require("git"), "init", "-q", home], check=True)
    write_tree(home, FILES)
    with Daemon(home, home / "docs", "--readonly=false") as running:
        yield running


def found(daemon):
    """The files with the needle, on which every way of looking must agree."""
    script = "grep -rl needle /docs; echo; find /docs -name '[anlhts]*.*'; echo; search -l needle"
    parts = daemon.ssh(script).stdout.decode().split("\n\n")
    by_grep, by_find, by_search = ({line.rpartition("/")[2] for line in p.split()} for p in parts)
    assert by_grep == by_find == by_search
    return by_grep


def test_indexes_follow_what_git_ignores(daemon):
    wait_until(lambda: b"ready" in daemon.ssh("lore status").stdout, 60)
    assert found(daemon) == {"a.md", "n.md"}
    write_tree(daemon.home, {"docs/.gitignore": "notes/"})
    assert found(daemon) == {"a.md"}
    write_tree(daemon.home, {".gitignore": "a.md"})
    assert found(daemon) == {"local.md"}
    write_tree(daemon.home, {".gitignore": "local.md", "docs/.gitignore": ""})
    assert found(daemon) == {"a.md", "n.md"}


def test_start_up_says_what_it_left_out(daemon):
    assert "ignored by git (local.md), credentials (secrets.yml)" in daemon.log


@pytest.mark.parametrize(
    "name", ["openlore.yml", "Lore.json", ".mcp.json", ".claude/settings.json", "x/CLAUDE.md"]
)
def test_nobody_creates_configuration(daemon, name):
    script = f"echo '{{}}' > {name} || {{ echo '{{}}' > y.json && mv y.json {name}; }}"
    assert daemon.ssh(script).returncode == 1
    assert not (daemon.home / "docs" / name).exists()


def test_either_unicode_form_reaches_the_one_file(daemon):
    assert daemon.ssh("cat café.md; echo tea >> café.md").stdout == b"coffee"
    (file,) = (daemon.home / "docs").glob("caf*")
    assert (file.name, file.read_text()) == (NFD, "coffeetea\n")


HR = {"docsets": {"all": {"paths": ["/docs"]}, "hr": {"paths": ["/docs/HR"]}}}


@pytest.mark.parametrize(
    ("files", "flags", "cause"),
    [
        ({"openlore.yaml": "auth_file:"}, [], "auth_file: is empty"),
        ({"lore.json": json.dumps(HR)}, [], "did you mean 'hr'"),
        ({}, ["--host=0.0.0.0", "--readonly=false"], "--anonymous-writes"),
        ({"c.pem": ""}, ["--tls-cert=c.pem"], "--tls-key"),
        ({"key": "junk"}, ["--host-key=key"], "key"),
    ],
)
def test_check_fails_as_start_up_does(tmp_path, files, flags, cause):
    write_tree(tmp_path, {"docs/hr/pay.md": "", **files})
    check, serve = (
        subprocess.run(
            [*OPENLORE, name, "docs", *flags], cwd=tmp_path, capture_output=True, timeout=60
        )
        for name in ("check", "serve")
    )
    assert (check.returncode, check.stderr) == (serve.returncode, serve.stderr)
    assert (check.returncode, check.stderr.count(b"\n")) == (1, 1)
    assert cause in check.stderr.decode()
