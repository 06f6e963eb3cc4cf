import json
import os
import shutil
import socket
import subprocess

import pytest

from openlore.knowledge.files import locked
from openlore.knowledge.health import health
from support.knowledge import LOCK, LORE


def test_only_what_changed_is_read(machine):
    files = {"a.md": "one", "b/c.md": "two", "d.md": "three", "README.md": "no", ".x/y.md": "no"}
    project = machine.project(team=files)
    assert project.sync().counts == {"created": 3}
    before = project.resolve("a")
    again = project.sync()
    assert (again.attempted, again.files_read, again.counts) == (1, 0, {})
    project["team"].commit({"b/c.md": "changed", "d.md": None, "e.md": "new"})
    report = project.sync()
    assert (report.files_read, report.counts) == (2, {"created": 1, "updated": 1, "deleted": 1})
    assert project.resolve("a") == before
    assert sorted(project.keys("two three changed new")) == ["b:c", "e"]
    assert json.loads(project.resolve("e").winner.describe()["provenance"]) == {
        "commit_sha": project["team"].git("rev-parse", "HEAD"),
        "file_path": "e.md",
        "content_hash": "11507a0e2f5e69d5dfa40a62a1bd7b6ee57e6bcd85c67c9b8431b36fff21c437",
    }
    assert project.history("e", "team")[0].actor == "Ada"
    assert "deleted d (team)" in machine.state("sync.md")
    assert [x["stale"] for x in json.loads(machine.state("sync-state.json")).values()] == [False]


def test_age_is_that_of_the_files_last_commit(machine, monkeypatch):
    with monkeypatch.context() as past:
        past.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
        project = machine.project(team={"old.md": "old", "née 1.md": "odd name"})
    project["team"].commit({})
    project["team"].commit({"new.md": "new"})
    with project.synced().open() as opened:
        assert health(opened)["stale_count"] == 2


def test_a_fresh_repository_is_left_alone_unless_forced(machine):
    project = machine.project(team={}).synced()
    project["team"].commit({"a.md": "new"})
    assert "fresh" in project.lore("sync").output
    assert "created a (team)" in project.lore("sync", "--force", "--verbose").output
    machine.configure(sync={"staleness_threshold_minutes": 0})
    assert "Synced 1 repository" in project.lore("sync").output


def test_one_failure_stops_nothing_else_and_loses_nothing(machine):
    project = machine.project(team={"a.md": "kept"}, org={}).synced()
    broken = machine.project("broken")
    (broken.root / ".lore/config.json").write_text("{")
    shutil.rmtree(project["team"].path)
    project["org"].commit({"b.md": "arrived"})
    result = project.lore("sync", "--force")
    assert result.exit_code == 1
    assert "1 created" in result.stdout and "2 errors" in result.stdout
    assert "lore: team (" in result.stderr and "broken/.lore/config.json:1" in result.stderr
    assert sorted(project.keys("kept arrived")) == ["a", "b"]


def test_rewritten_history_and_a_lost_cache_are_followed(machine):
    project = machine.project(team={"a.md": "one"})
    project["team"].commit({"a.md": "two", "b.md": "b"})
    project.synced()["team"].git("reset", "-q", "--hard", "HEAD~")
    project["team"].commit({"c.md": "c"})
    shutil.rmtree(machine.home / "cache")
    assert project.sync().counts == {"created": 1, "updated": 1, "deleted": 1}
    project["team"].git("reset", "-q", "--hard", "HEAD~")
    assert project.sync().counts == {"deleted": 1}


def test_two_branches_of_one_repository_are_two_levels(machine):
    project = machine.project(team={"k.md": "main"})
    repository = project["team"]
    repository.git("switch", "-q", "-c", "org")
    repository.commit({"k.md": LOCK + "org"})
    project.lore("config", "add-level", "--repo", str(repository.path), "--branch", "org")
    assert project.sync().counts == {"created": 2, "blocked": 1}
    assert project.winner("k") == ("level-2", "org")


def test_a_link_is_not_followed(machine):
    (machine.home / "secret").write_text("password")
    project = machine.project(team={})
    (project["team"].path / "link.md").symlink_to(machine.home / "secret")
    project["team"].commit({})
    assert project.sync().counts == {}


def test_a_file_that_breaks_keeps_its_lock_and_is_reported_until_mended(machine):
    project = machine.project(team={"k.md": LOCK + "Law."}).synced()
    project["team"].commit({"k.md": "---\n<<<<<<< ours\n: [\n---\nLaw."})
    for _ in range(2):
        assert "team: k.md: the front matter" in project.sync().errors[0]
    assert project.resolve("k").winner.entry.locked
    project["team"].commit({"k.md": "Advice."})
    assert not project.synced().resolve("k").winner.entry.locked


def test_of_two_files_with_one_key_the_lock_counts(machine):
    project = machine.project(team={"k.markdown": "loose", "k.md": LOCK + "locked"})
    assert project.sync().errors == ["team: k.md: k.markdown has the same key, and is left out"]
    assert project.winner("k") == ("team", "locked")


def test_an_entry_for_all_projects_is_not_cleared(machine):
    plain, bare = machine.project("plain", org={"k.md": "org"}), machine.project("bare")
    plain.store("k", "org", all_projects=True)
    assert plain.sync().counts["promoted"] == 0
    assert bare.winner("k") == ("individual", "org")


def test_a_held_lock_is_an_error(machine):
    project = machine.project(team={})
    with locked(str(machine.home / "state/sync.lock")):
        result = project.lore("sync")
    assert (result.exit_code, result.stderr) == (1, "lore: another sync is running\n")


def test_syncs_side_by_side_import_everything_once(machine):
    project = machine.project(team={f"k{n}.md": f"value {n}" for n in range(30)})
    run = [*LORE, "sync", "--force"]
    processes = [subprocess.Popen(run, cwd=project.root, stderr=subprocess.PIPE) for _ in range(3)]
    complaints = [process.communicate()[1] for process in processes]
    assert b"" in complaints and set(complaints) <= {b"", b"lore: another sync is running\n"}
    assert [event.action for event in project.history("k7", "team")] == ["created"]


def test_a_remote_that_hangs_is_given_up_and_its_password_not_shown(machine, monkeypatch):
    monkeypatch.setattr("openlore.knowledge.git.CLONE_SECONDS", 0.3)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}/o/r"
        (error,) = machine.project(team=f"http://ada:hunter2@{address}").sync().errors
    assert error == f"team (http://{address}@main): git fetch did not finish in 0.3 s"


@pytest.mark.parametrize("variable", ["GIT_DIR", "GIT_INDEX_FILE"])
def test_a_git_hooks_environment_is_not_ours(machine, monkeypatch, variable):
    project = machine.project(team={"a.md": "a"})
    monkeypatch.setenv(variable, str(machine.home / "theirs"))
    assert project.synced().store("b", "b", "team").proposal
    assert not os.path.exists(machine.home / "theirs")
