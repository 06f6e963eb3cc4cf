import contextlib
import http.client
import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from openlore.base.config.settings import Folder
from openlore.changes import staging
from openlore.changes.cluster.folders import served_roots
from openlore.changes.recovery import recover
from openlore.db import contents, journal
from openlore.db.journal import FileId
from openlore.vfs.writing import Action, Edit
from support.change_path import Bench
from support.daemon import OPENLORE, Daemon, wait_until
from support.http import fetch
from support.programs import missing, require
from support.team import Team

POLICY = {"docsets": {"all": {"paths": ["/"]}}, "identities": {"ada": {"docsets": {"all": "rw"}}}}

# Makes one change, and dies just before or just after a call to a function of `os`.
DYING = """
import json, os, sys
from pathlib import Path
from openlore.vfs.writing import Action, Edit
from support.change_path import Bench
home, edits, function, moment = sys.argv[1:]
bench = Bench(Path(home))
real = getattr(os, function)
def dying(*arguments):
    if moment == "during":
        real(arguments[0], arguments[1][:1])
    moment == "after" and real(*arguments)
    os._exit(9)
setattr(os, function, dying)
steps = json.loads(edits)
bench.commit(*(Edit(Action(name), path, b"new", source=source) for name, path, source in steps))
"""
WRITE, APPEND = [("write", "/docs/d/a.md", None)], [("append", "/docs/d/a.md", None)]
REMOVE, MOVE = [("remove_all", "/docs/d", None)], [("move", "/docs/e/f", "/docs/d")]
SEVERAL = [*REMOVE, ("write", "/docs/x.md", None), ("write", "/docs/y/z.md", None)]


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    bench.apply(Action.WRITE, "d/a.md", b"old")
    bench.committer.folder_locks.release()
    yield bench
    bench.close()


def crash(bench, edits, *how):
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parent.parent)}
    command = [sys.executable, "-c", DYING, bench.docs.parent, json.dumps(edits), *how]
    assert subprocess.run(command, env=environment).returncode == 9


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ((WRITE, "fsync", "after"), {"d/a.md": b"old"}),
        ((WRITE, "replace", "before"), {"d/a.md": b"new"}),
        ((APPEND, "write", "during"), {"d/a.md": b"oldnew"}),
        ((APPEND, "unlink", "before"), {"d/a.md": b"oldnew"}),
        ((REMOVE, "rename", "before"), {}),
        ((REMOVE, "rename", "after"), {}),
        ((MOVE, "replace", "before"), {"e/f/a.md": b"old"}),
        ((MOVE, "replace", "after"), {"e/f/a.md": b"old"}),
        ((SEVERAL, "fsync", "after"), {"d/a.md": b"old"}),
        ((SEVERAL, "replace", "after"), {"x.md": b"new", "y/z.md": b"new"}),
    ],
)
def test_recovery_finishes_what_was_journalled_and_drops_the_rest(bench, how, expected):
    crash(bench, *how)
    bench.recover()
    assert bench.files() == expected


@pytest.mark.parametrize("done", [0, 1])
def test_a_move_between_folders_is_finished_too(tmp_path, monkeypatch, done):
    def dying(operation):
        if next(calls) == done:
            raise KeyboardInterrupt
        carry_out[type(operation)](operation)

    (tmp_path / "notes").mkdir()
    bench = Bench(tmp_path, folders=(Folder("notes", tmp_path / "notes"),))
    bench.apply(Action.WRITE, "d/a.md", b"old")
    calls = itertools.count()
    carry_out = {kind: kind.carry_out for kind in (staging.Copy, staging.Removal)}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        for kind in carry_out:
            patch.setattr(kind, "carry_out", dying)
        bench.commit(Edit(Action.MOVE, "/notes/e", source="/docs/d"))
    recover(bench.database, served_roots(bench.settings))
    assert bench.files() == {}
    assert [path.read_bytes() for path in (tmp_path / "notes").rglob("*.md")] == [b"old"]
    assert os.listdir(tmp_path / "notes") == ["e"]
    bench.close()


@pytest.mark.parametrize(("moment", "by_hand"), [("before", b"by hand"), ("after", b"old")])
def test_recovery_never_undoes_an_edit_on_disk(bench, moment, by_hand):
    crash(bench, WRITE, "replace", moment)
    (bench.docs / "d/a.md").write_bytes(by_hand)
    bench.recover()
    assert bench.files() == {"d/a.md": by_hand}


def test_retention_prunes_old_versions_but_never_the_current_one(tmp_path, new_database):
    bench = Bench(tmp_path, new_database())
    bench.apply(Action.WRITE, "d/a.md", b"old")
    bench.apply(Action.WRITE, "d/a.md", b"middle")
    cutoff = time.time()
    bench.apply(Action.WRITE, "d/a.md", b"new")
    with bench.database.transaction() as connection:
        first, *_ = reversed(journal.versions(connection, FileId("docs", "d/a.md")))
    for before, expected in [(cutoff, [b"new", b"middle"]), (cutoff + 1000, [b"new"])]:
        bench.prune(1, now=before + 1)
        with bench.database.transaction() as connection:
            left = journal.versions(connection, first.file)
            assert [contents.read(connection, entry.hash) for entry in left] == expected
            assert contents.read(connection, first.hash) is None
    bench.close()


def test_kill_9_in_a_write_storm_loses_and_tears_nothing(tmp_path, new_database):
    chance, numbers, acknowledged = random.Random(6), itertools.count(), []

    def storm(client):
        with contextlib.suppress(OSError, http.client.HTTPException):
            while True:
                number = next(numbers)
                script = (
                    f"set -e; yes {number} | head -9999 > own/{client}.md; echo {number} >> log.md"
                    f"; echo x > t/{number}/a.md; echo x > t/{number}/b.md; rm -r t/{number}"
                    f"; mv m/{client}-* m/{client}-{number}"
                )
                if team.over_api("ada", f"cat own/{client}.md >/dev/null; {script}").status == 0:
                    acknowledged.append((client, number))

    files = {f"m/{client}-/{name}.md": "x" for client in range(4) for name in "abc"}
    with Team(tmp_path, files, POLICY, database=new_database()) as team:
        for _ in range(3):
            with ThreadPoolExecutor(4) as pool:
                so_far = len(acknowledged)
                clients = pool.map(storm, range(4))
                wait_until(lambda so_far=so_far: len(acknowledged) > so_far + 3)
                time.sleep(chance.uniform(0, 0.3))
                team.kill()
                list(clients)
            team.start()
            logged = set(map(int, (team.served / "log.md").read_text().split()))
            assert logged >= {number for _, number in acknowledged}
            assert not any((team.served / f"t/{number}").exists() for _, number in acknowledged)
            for client, number in dict(acknowledged).items():
                lines = (team.served / f"own/{client}.md").read_text().split()
                assert lines == lines[:1] * 9999
                assert int(lines[0]) >= number
            assert not list(team.served.rglob(".*"))
            assert [len(os.listdir(each)) for each in (team.served / "m").iterdir()] == [3] * 4


def test_a_full_disk_refuses_the_write_and_loses_nothing(tmp_path):
    private = [require("unshare"), "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    small = tmp_path / "small"
    small.mkdir()
    mount = f"mount -t tmpfs -o size=6m none {small} && mkdir {small}/docs"
    if subprocess.run([*private, "sh", "-c", mount], capture_output=True).returncode:
        missing("cannot mount a small filesystem here")
    launcher = [*private, "sh", "-c", f'{mount} && exec "$@"', "sh", *OPENLORE, "serve"]
    flags = ["--readonly=false", f"--data-dir={small}/state"]
    with Daemon(tmp_path, small / "docs", *flags, launcher=launcher) as daemon:
        filling = daemon.ssh("for i in $(seq 70); do seq $i 20000 > $i.md && echo $i; done")
        assert b"No space left on device" in filling.stderr
        written = filling.stdout.decode().split()
        assert 0 < len(written) < 70
        assert daemon.ssh("seq 900000 > 1.md").returncode == 1
        docs = Path(f"/proc/{daemon.process.pid}/root{small}/docs")
        assert {path.name: path.read_text() for path in docs.iterdir()} == {
            f"{first}.md": "".join(f"{line}\n" for line in range(int(first), 20001))
            for first in written
        }
        assert daemon.ssh("tail -1 1.md").stdout == b"20000\n"
        free = shutil.disk_usage(docs).free
        (docs.parent / "filler").write_bytes(bytes(free - 300_000))
        assert b"nearly full" in daemon.ssh("echo x > a.md").stderr
        assert fetch(daemon, "/readyz").status == 503
        assert daemon.ssh("rm ?.md && echo again > a.md").returncode == 0
        assert fetch(daemon, "/readyz").status == 200
        (docs.parent / "filler").unlink()
        for _ in range(4):
            assert daemon.ssh("write a.md", input=os.urandom(100_000)).returncode == 0
        (docs.parent / "filler").write_bytes(bytes(shutil.disk_usage(docs).free - 300_000))
        inside = [require("nsenter"), f"--target={daemon.process.pid}", "--mount", "--wd"]
        inside += ["--user", "--preserve-credentials"] if os.geteuid() else []
        purge = [*OPENLORE, "history", "purge", "/docs", f"--data-dir={small}/state"]
        subprocess.run([*inside, *purge], check=True, capture_output=True)
        assert shutil.disk_usage(docs).free > 600_000
