"""What other programs and servers do to a served folder."""

import os
import subprocess
import sys
import threading

import pytest

from openlore.base.files import TEMPORARY_PREFIX
from openlore.changes import staging, syncing
from openlore.changes.locks import FolderLocks
from openlore.db import journal
from openlore.db.journal import FileId
from openlore.vfs.writing import Action, Conflict
from support.change_path import Bench
from support.daemon import Daemon, wait_until

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's leases and /proc")


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    bench.apply(Action.WRITE, "log.md", b"")
    yield bench
    bench.close()


def test_a_program_that_keeps_the_file_open_loses_no_line(bench):
    def append_on_host():
        while not done.wait(0.001):
            log.write(b"host %d\n" % len(written))
            written.append(True)

    done, written = threading.Event(), []
    with open(bench.docs / "log.md", "ab", buffering=0) as log:
        thread = threading.Thread(target=append_on_host)
        thread.start()
        try:
            for number in range(40):
                bench.apply(Action.APPEND, "log.md", b"agent %d\n" % number)
        finally:
            done.set()
            thread.join()
    expected = [f"agent {n}" for n in range(40)] + [f"host {n}" for n in range(len(written))]
    assert sorted((bench.docs / "log.md").read_text().splitlines()) == sorted(expected)


@linux_only
def test_a_file_that_is_open_for_writing_is_not_replaced(bench):
    with open(bench.docs / "log.md", "ab"), pytest.raises(Conflict, match="open for writing"):
        bench.apply(Action.WRITE, "log.md", b"new")
    with open(bench.docs / "log.md", "rb"):
        bench.apply(Action.WRITE, "log.md", b"new")


def test_a_line_that_arrives_during_the_swap_is_carried_over(bench, monkeypatch):
    def replace(source, target, real=os.replace):
        with open(target, "ab") as file:
            file.write(b"late\n")
        real(source, target)

    monkeypatch.setattr(os, "replace", replace)
    bench.apply(Action.WRITE, "log.md", b"new\n")
    assert bench.files() == {"log.md": b"new\nlate\n"}


@linux_only
@pytest.mark.parametrize(
    ("action", "name", "options", "synced"),
    [
        (Action.WRITE, "a/b/c.md", {}, {"", "a", "a/b"}),
        (Action.APPEND, "log.md", {"content": b"x"}, {"log.md"}),
        (Action.REMOVE, "log.md", {}, {""}),
        (Action.MOVE, "d/new.md", {"source": "/docs/log.md"}, {"", "d"}),
    ],
)
def test_all_that_changed_is_synced_afterwards(bench, monkeypatch, action, name, options, synced):
    def fsync(descriptor):
        if (bench.docs / name).exists() != action.removes:
            paths.add(os.readlink(f"/proc/self/fd/{descriptor}"))

    paths = set()
    bench.committer.cleanup.flush()
    monkeypatch.setattr(os, "fsync", fsync)
    bench.apply(action, name, **options)
    assert paths == {str(bench.docs / each) for each in synced}


@linux_only
def test_a_rename_that_is_not_yet_synced_can_be_repeated_after_a_power_loss(bench, monkeypatch):
    def fsync(descriptor):
        with bench.database.transaction() as connection:
            is_journalled = bool(journal.latest(connection, FileId("docs", "new.md")))
        name = os.path.basename(os.readlink(f"/proc/self/fd/{descriptor}"))
        synced.append((is_journalled, "staged" if name.startswith(TEMPORARY_PREFIX) else name))

    synced = []
    bench.committer.cleanup.flush()
    monkeypatch.setattr(os, "fsync", fsync)
    bench.apply(Action.WRITE, "new.md")
    wait_until(lambda: len(synced) == 3)
    assert synced == [(False, "staged"), (False, "docs"), (True, "docs")]


@linux_only
def test_earlier_renames_are_synced_before_their_folder_moves(bench, monkeypatch):
    bench.apply(Action.MKDIR, "d")
    monkeypatch.setattr(syncing._cleaner, "submit", lambda work: None)
    bench.committer.cleanup.flush()
    bench.apply(Action.WRITE, "d/a.md")
    synced = []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append(os.readlink(f"/proc/self/fd/{fd}")))
    bench.apply(Action.MOVE, "e", source="/docs/d")
    assert synced[0] == str(bench.docs / "d")


@pytest.mark.parametrize(("folder", "expected"), [("d", True), ("node_modules/d", False)])
def test_only_a_rename_that_recovery_would_find_is_repeatable(tmp_path, folder, expected):
    (tmp_path / folder).mkdir(parents=True)
    operation = staging.NewFile(str(tmp_path / folder / "a.md"), None, b"new")
    operation.prepare()
    is_found = operation.path in staging.leftovers(str(tmp_path))
    assert (operation.is_repeatable, is_found) == (expected, expected)


def test_a_folder_lock_covers_what_is_inside_and_around_it(tmp_path):
    for name in ("a/inner", "b"):
        (tmp_path / name).mkdir(parents=True)
    first, second = FolderLocks(), FolderLocks()
    assert first.take(str(tmp_path / "a"))
    taken = [second.take(str(tmp_path / name)) for name in ("a", "a/inner", "", "b")]
    assert taken == [False, False, False, True]
    first.release()
    assert second.take(str(tmp_path / "a"))
    second.release()


def test_a_second_writable_server_on_a_folder_stops(bench, tmp_path):
    second = Daemon(tmp_path / "second", bench.docs, "--readonly=false")
    done = subprocess.run(second.command, cwd=second.home, capture_output=True, text=True)
    assert done.returncode != 0
    assert f"another server is writing to {bench.docs}" in done.stderr
