import contextlib
import http.client
import itertools
import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from openlore.db import contents, journal
from openlore.db.journal import FileId
from openlore.vfs.writing import Action
from support.change_path import Bench
from support.daemon import OPENLORE, Daemon, wait_until
from support.programs import missing, require
from support.team import Team

POLICY = {"docsets": {"all": {"paths": ["/"]}}, "identities": {"ada": {"docsets": {"all": "rw"}}}}

# Makes one change, and dies just before or just after a call to a function of `os`.
DYING = """
import os, sys
from pathlib import Path
from openlore.vfs.writing import Action
from support.change_path import Bench
home, action, name, function, moment = sys.argv[1:]
bench = Bench(Path(home))
real = getattr(os, function)
setattr(os, function, lambda *a: (moment == "after" and real(*a), os._exit(9)))
bench.apply(Action(action), name, b"new")
"""


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    bench.apply(Action.WRITE, "d/a.md", b"old")
    bench.committer.folder_locks.release()
    yield bench
    bench.close()


def crash(bench, *how):
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parent.parent)}
    command = [sys.executable, "-c", DYING, bench.docs.parent, *how]
    assert subprocess.run(command, env=environment).returncode == 9


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        (("write", "d/a.md", "fsync", "after"), {"d/a.md": b"old"}),
        (("write", "d/a.md", "replace", "before"), {"d/a.md": b"new"}),
        (("remove_all", "d", "close", "after"), {"d/a.md": b"old"}),
        (("remove_all", "d", "rename", "before"), {}),
        (("remove_all", "d", "rename", "after"), {}),
    ],
)
def test_recovery_finishes_what_was_journalled_and_drops_the_rest(bench, how, expected):
    crash(bench, *how)
    bench.recover()
    assert bench.files() == expected


@pytest.mark.parametrize(("moment", "by_hand"), [("before", b"by hand"), ("after", b"old")])
def test_recovery_never_undoes_an_edit_on_disk(bench, moment, by_hand):
    crash(bench, "write", "d/a.md", "replace", moment)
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
                )
                if team.over_api("ada", f"cat own/{client}.md >/dev/null; {script}").status == 0:
                    acknowledged.append((client, number))

    with Team(tmp_path, {}, POLICY, database=new_database()) as team:
        for _ in range(5):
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


def test_a_full_disk_refuses_the_write_and_loses_nothing(tmp_path):
    private = [require("unshare"), "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    small = tmp_path / "small"
    small.mkdir()
    mount = f"mount -t tmpfs -o size=2m none {small} && mkdir {small}/docs"
    if subprocess.run([*private, "sh", "-c", mount], capture_output=True).returncode:
        missing("cannot mount a small filesystem here")
    launcher = [*private, "sh", "-c", f'{mount} && exec "$@"', "sh", *OPENLORE, "serve"]
    flags = ["--readonly=false", f"--data-dir={small}/state"]
    with Daemon(tmp_path, small / "docs", *flags, launcher=launcher) as daemon:
        filling = daemon.ssh("for i in $(seq 40); do seq $i 20000 > $i.md && echo $i; done")
        assert b"No space left on device" in filling.stderr
        written = filling.stdout.decode().split()
        assert 0 < len(written) < 40
        assert daemon.ssh("seq 900000 > 1.md").returncode == 1
        docs = Path(f"/proc/{daemon.process.pid}/root{small}/docs")
        assert {path.name: path.read_text() for path in docs.iterdir()} == {
            f"{first}.md": "".join(f"{line}\n" for line in range(int(first), 20001))
            for first in written
        }
        assert daemon.ssh("tail -1 1.md").stdout == b"20000\n"
