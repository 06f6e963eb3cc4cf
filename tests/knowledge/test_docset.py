"""The daemon's /knowledge, through the real SSH client."""

import subprocess

import pytest

from support.daemon import Daemon, wait_until
from support.http import fetch
from support.knowledge import LOCK, isolate
from support.team import Team

FILES = {
    "team": {"db/engine.md": "Use SQLite.", "tls.md": "Optional.", "ops/pager.md": "Call Kim."},
    "org": {
        "db/engine.md": "Use Oracle.",
        "tls.md": LOCK + "Always encrypt.",
        "old.md": "---\nnegated: true\n---\n[NEGATED] Gone.",
    },
}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Anybody may write the served folder, and the project has never been synced."""
    home = tmp_path_factory.mktemp("docset")
    with pytest.MonkeyPatch.context() as patch:
        machine = isolate(patch, home)
        machine.configure(sync={"auto_sync": True})
        project = machine.project(**FILES)
        project.store("db:engine", "My private choice.")
        project.store("diary", "My private notes.")
        (home / "docs").mkdir()
        config = f"readonly: false\nknowledge: {{project: {project.root}}}"
        with Daemon(home / "daemon", home / "docs", config=config) as daemon:
            wait_until(
                lambda: (
                    machine.state("sync.md") and b"Always" in said(daemon, "cat /knowledge/tls.md")
                )
            )
            yield daemon, project


def said(daemon, command):
    done = daemon.ssh(command)
    return done.stdout + done.stderr


def test_it_holds_the_shared_winners_and_nothing_individual(served):
    daemon, _ = served
    assert said(daemon, "cd /knowledge; find . -type f | sort; grep -rhi 'use\\|private' .") == (
        b"./db/engine.md\n./ops/pager.md\n./tls.md\nUse SQLite.\n"
    )
    assert said(daemon, "cat /knowledge/tls.md") == (
        b'---\nkey: "tls"\nlevel: "org"\nlock: true\n---\n\nAlways encrypt.\n'
    )


def test_it_can_be_searched_mounted_and_read_in_a_browser(served):
    daemon, _ = served
    assert b"/knowledge/tls.md" in said(daemon, "search encrypt /knowledge")
    assert daemon.sftp("get /knowledge/db/engine.md fetched.md\n").returncode == 0
    assert "Use SQLite." in (daemon.home / "fetched.md").read_text()
    assert "Always encrypt." in fetch(daemon, "/lore/knowledge/tls.md").text


def test_nobody_writes_it(served):
    daemon, _ = served
    assert daemon.ssh("echo fine > /docs/a.md").returncode == 0
    for command in (
        "echo x > /knowledge/tls.md",
        "echo x > /knowledge/a.md",
        "rm /knowledge/tls.md",
    ):
        assert b"read-only" in said(daemon, command).lower()
    assert daemon.sftp("put openlore.yml /knowledge/a.yml\n").returncode == 1


def test_it_follows_syncs_and_outlasts_a_broken_config(served):
    daemon, project = served
    config = project.root / ".lore/config.json"
    good = config.read_text()
    config.write_text("{")
    wait_until(lambda: "serving it as it was" in daemon.log)
    assert b"Kim" in said(daemon, "cat /knowledge/ops/pager.md")
    config.write_text(good)
    project["team"].commit({"ops/pager.md": None, "fresh.md": "Quokkas."})
    project.synced()
    wait_until(lambda: said(daemon, "grep -rl Quokkas /knowledge") == b"/knowledge/fresh.md\n")
    assert said(daemon, "ls /knowledge") == b"db\nfresh.md\ntls.md\n"
    project["team"].commit({"ops/pager.md": "Call Kim.", "fresh.md": None})
    project.synced()
    wait_until(lambda: said(daemon, "ls /knowledge") == b"db\nops\ntls.md\n")


def test_grants_decide_who_sees_it(machine):
    project = machine.project(**FILES).synced()
    policy = {
        "docsets": {
            "docs": {"paths": ["/docs"]},
            "knowledge": {"paths": ["/knowledge"]},
            "pager": {"paths": ["/knowledge/ops"]},
        },
        "default": {"docs": "ro"},
        "identities": {"ada": {"docsets": {"knowledge": "rw"}}},
    }
    config = f"knowledge: {{project: {project.root}}}"
    with Team(machine.home / "daemon", {"a.md": "a"}, policy, config=config) as team:
        assert said(team, "grep -rl 'SQLite\\|Kim' /; ls /knowledge").count(b"No such file") == 1
        assert b"engine" not in said(team, "grep -rl SQLite /; search sqlite")
        assert team.over_ssh("ada", "grep -rl 'SQLite\\|Kim' /").out == "/knowledge/db/engine.md\n"
        assert "read-only" in team.over_ssh("ada", "echo x > /knowledge/a.md").err.lower()


def test_a_folder_that_is_no_project_stops_start_up(machine):
    daemon = Daemon(machine.home / "daemon", None, config="knowledge: {project: .}")
    done = subprocess.run(daemon.command, cwd=daemon.home, capture_output=True, timeout=60)
    assert done.returncode == 1 and b"knowledge.project: " in done.stderr
    assert b"has no .lore/config.json" in done.stderr
