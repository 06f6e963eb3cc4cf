"""The index of a real daemon, as the OpenSSH client and the cache folder show it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from support.daemon import Daemon, wait_until
from support.programs import require
from support.team import write_tree

# A builder waits until the gate exists, so the tests decide when a change is folded in.
LAUNCHER = """
import runpy, sys
from openlore.indexing import index, process, service
gate, command = sys.argv.pop(1), process.child_command
wait = 'until [ -e "$0" ]; do kill -0 $PPID || exit; sleep 0.1; done; exec "$@"'
process.child_command = lambda module: ["/bin/sh", "-c", wait, gate, *command(module)]
index.REST_FACTOR, index.QUIET_SECONDS, index.IDLE_POLL_SECONDS = 0, 0.05, 0.3
index.POLL_SECONDS, index.LONGEST_REST = 0.3, 0
del service.KINDS[1:]
runpy.run_module("openlore", run_name="__main__")
"""


class Served:
    def __init__(self, home, mode="watch"):
        self.home = home
        self.mode = mode
        self.docs = home / "current"
        self.gate = home / "gate"
        self.release("first", {"sub/a.md": "kiwi\n"})
        self.daemon = self.new_daemon("run")

    def new_daemon(self, name):
        return Daemon(
            self.home / name,
            self.docs,
            "--readonly=false",
            config=f"index: {self.mode}",
            env={**os.environ, "XDG_CACHE_HOME": str(self.home / "cache")},
            launcher=(sys.executable, "-c", LAUNCHER, str(self.gate), "serve"),
        )

    def release(self, name, files):
        write_tree(self.home / name, files)
        (self.home / "next").symlink_to(name)
        (self.home / "next").rename(self.docs)

    def run(self, line, daemon=None):
        result = (daemon or self.daemon).ssh(line)
        assert result.stderr == b""
        return result.stdout.decode()

    def status(self, daemon=None):
        return json.loads(self.run("lore status --json", daemon))["index"]

    def build_until_ready(self, daemon=None):
        with self.building():
            wait_until(lambda: time.sleep(0.5) or self.status(daemon) == "ready", seconds=90)

    def packs(self):
        builds = [path.parent for path in self.home.glob("cache/*/*/*/*/manifest")]
        return [pack for build in builds for pack in build.glob("*.segment")]

    @contextmanager
    def building(self):
        self.gate.touch()
        try:
            yield
        finally:
            self.gate.unlink()

    def fold_in(self, *daemons):
        """Lets builds run until searches are answered from one that is current. Returns its pack.

        The proof is a new file whose text is altered in the pack alone.
        """
        token = os.urandom(8).hex()
        write_tree(self.docs, {"witness/w.md": f"{token} disk\n"})

        def answered_from_pack():
            packs = [pack for pack in self.packs() if alter(pack, token.encode())]
            said = (self.run(f"grep -rh {token}", daemon) for daemon in daemons or [self.daemon])
            return packs and all(text == f"{token} pack\n" for text in said) and packs[0]

        with self.building():
            return wait_until(lambda: time.sleep(0.3) or answered_from_pack(), seconds=90)


def alter(pack, token):
    """Whether the pack has the token. Its time is kept, or it would count as damaged."""
    with suppress(FileNotFoundError), pack.open("r+b", buffering=0) as file:
        before, data = pack.stat(), file.read()
        if (at := data.find(token + b" disk")) >= 0:
            os.pwrite(file.fileno(), token + b" pack", at)
            os.utime(pack, ns=(before.st_atime_ns, before.st_mtime_ns))
        return token in data
    return False


def serve(home, mode):
    served = Served(home, mode)
    with served.daemon:
        yield served
    assert "Traceback" not in served.daemon.log


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    yield from serve(tmp_path_factory.mktemp("watched"), "watch")


@pytest.fixture(scope="module")
def polled(tmp_path_factory):
    yield from serve(tmp_path_factory.mktemp("polled"), "poll")


@pytest.fixture(params=["watched", "polled"])
def served(request):
    return request.getfixturevalue(request.param)


def test_edits_new_files_deletes_and_renames_are_seen_at_once_and_folded_in_later(served):
    names = ["edited", "deleted", "renamed", "moved/deep/x", "dropped/x", "kept/x"]
    write_tree(served.docs, {f"t/{name}.md": "fig old\n" for name in names})
    served.fold_in()
    top = served.docs / "t"
    write_tree(top, {"edited.md": "fig new\n", "made/deep/x.md": "fig made\n"})
    (top / "deleted.md").unlink()
    (top / "renamed.md").rename(top / "kept" / "y.md")
    (top / "moved").rename(top / "there")
    shutil.rmtree(top / "dropped")
    (top / "there" / "deep" / "x.md").write_text("fig far\n")
    lines = [
        "t/edited.md:fig new\n",
        "t/kept/x.md:fig old\n",
        "t/kept/y.md:fig old\n",
        "t/made/deep/x.md:fig made\n",
        "t/there/deep/x.md:fig far\n",
    ]
    expected = "".join(lines) * 2 + "".join(line.split(":")[0] + "\n" for line in lines)
    searches = "grep -r 'fig '; rg 'fig ' t; find t -name '*.md'"
    assert served.run(searches) == expected
    served.fold_in()
    assert served.run(searches) == expected
    # Directories that came since the start are followed too.
    write_tree(top, {"made/deep/x.md": "plum\n", "there/deep/x.md": "plum\n"})
    assert served.run("grep -rl plum") == "t/made/deep/x.md\nt/there/deep/x.md\n"


def test_a_write_through_the_shell_is_seen_by_the_very_next_search(served):
    write_tree(served.docs, {"w/a.md": "melon one\n"})
    served.fold_in()
    steps = ["true", "sed -i s/one/two/ w/a.md", "echo melon new > w/b.md", "rm w/a.md"]
    assert served.run("; ".join(f"{step}; grep -r melon; echo" for step in steps)) == (
        "w/a.md:melon one\n\n"
        "w/a.md:melon two\n\n"
        "w/a.md:melon two\nw/b.md:melon new\n\n"
        "w/b.md:melon new\n\n"
    )


def test_a_change_while_a_command_waits_is_seen_by_its_search(watched):
    write_tree(watched.docs, {"r/a.md": "lemon old\n"})
    watched.fold_in()
    command = watched.daemon.ssh_command("echo waiting; read; grep -rh lemon")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        assert client.stdout.readline() == b"waiting\n"
        (watched.docs / "r" / "a.md").write_text("lemon new\n")
        assert client.communicate(b"\n", timeout=60)[0] == b"lemon new\n"


def test_a_git_checkout_is_followed(served):
    def git(*words):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        environment = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
        command = [require("git"), "-C", served.docs, *identity, *words]
        subprocess.run(command, check=True, capture_output=True, env=environment)

    git("init", "-b", "old")
    write_tree(served.docs, {"g/both.md": "grape 1\n", "g/old/x.md": "grape old\n"})
    git("add", "g")
    git("commit", "-m", "Old")
    git("checkout", "-b", "new")
    shutil.rmtree(served.docs / "g" / "old")
    write_tree(served.docs, {"g/both.md": "grape 2\n", "g/new/x.md": "grape new\n"})
    git("add", "g")
    git("commit", "-m", "New")
    served.fold_in()
    git("checkout", "old")
    assert served.run("grep -r grape") == "g/both.md:grape 1\ng/old/x.md:grape old\n"
    git("checkout", "new")
    assert served.run("grep -r grape") == "g/both.md:grape 2\ng/new/x.md:grape new\n"


def test_a_swapped_link_at_the_root_is_followed(served):
    served.build_until_ready()
    served.release("second", {"sub/a.md": "quince\n", ".env": "secret\n"})
    assert served.run("grep -r .") == "sub/a.md:quince\n"
    assert b"secret" not in served.fold_in().read_bytes()
    (served.docs / "sub" / "a.md").write_text("quince again\n")
    assert served.run("grep -r quince") == "sub/a.md:quince again\n"


def test_searches_are_answered_while_the_first_build_is_under_way(tmp_path):
    served = Served(tmp_path)
    searches, found = "grep -r kiwi; rg -l kiwi; find -name a.md", "sub/a.md:kiwi\nsub/a.md\n"
    with served.daemon:
        assert served.run(searches) == found + "./sub/a.md\n"
        assert (served.status(), served.packs()) == ("building", [])
        served.fold_in()
        assert served.status() == "ready"
        assert served.run(searches) == found + "./sub/a.md\n"


@pytest.mark.parametrize(
    "damage",
    [
        lambda pack: os.truncate(pack, pack.stat().st_size // 2),
        lambda pack: pack.write_bytes(bytes(pack.stat().st_size)),
        lambda pack: shutil.rmtree(pack.parents[1]),
    ],
    ids=["truncated", "overwritten", "deleted"],
)
def test_a_damaged_index_is_done_without_and_rebuilt(watched, damage):
    write_tree(watched.docs, {"d/a.md": "damson\n"})
    pack = watched.fold_in()
    damage(pack)
    assert watched.run("grep -r damson") == "d/a.md:damson\n"
    watched.build_until_ready()
    assert any(each != pack and b"damson" in each.read_bytes() for each in watched.packs())


@pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")
def test_a_change_that_an_overflow_hides_is_found(watched):
    room = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    if room > 2_000_000:
        pytest.skip("this system's queue of events is too long to fill")
    write_tree(watched.docs, {"noise/0.md": "", "noise/1.md": "", "quiet/a.md": "pear old\n"})
    watched.fold_in()
    watched.daemon.process.send_signal(signal.SIGSTOP)
    try:
        os.waitpid(watched.daemon.process.pid, os.WUNTRACED)
        # In turns, because the kernel merges equal events that follow each other.
        for number in range(room + 1):
            os.utime(watched.docs / "noise" / f"{number % 2}.md")
        write_tree(watched.docs, {"quiet/a.md": "pear new\n", "unheard/b.md": "pear too\n"})
    finally:
        watched.daemon.process.send_signal(signal.SIGCONT)
    assert watched.run("grep -rh pear") == "pear new\npear too\n"
    watched.fold_in()
    (watched.docs / "unheard" / "b.md").write_text("pear again\n")
    assert watched.run("grep -rh pear") == "pear new\npear again\n"


def test_processes_share_the_cache(watched):
    pack = watched.fold_in()
    # Undo the alteration, which another process would notice when it checks the build.
    before = pack.stat()
    with pack.open("r+b") as file:
        os.pwrite(file.fileno(), b" disk\n", pack.read_bytes().index(b" pack\n"))
    os.utime(pack, ns=(before.st_atime_ns, before.st_mtime_ns))
    with watched.new_daemon("other") as other:
        known = set(watched.packs())
        watched.build_until_ready(other)
        assert set(watched.packs()) <= known
        # Both builders are let go at the same moment.
        (watched.docs / "sub" / "b.md").write_text("olive\n")
        watched.fold_in(watched.daemon, other)
        assert watched.run("grep -r olive", other) == "sub/b.md:olive\n"
        other.kill()
    assert watched.run("grep -r olive; lore status | grep -c ready") == "sub/b.md:olive\n1\n"
    assert "Traceback" not in other.log
