"""The way that workers start on Windows, run here on a Python that has lost its POSIX parts."""

import os
import socket
import subprocess
from pathlib import Path

import pytest

from support.commands import DOCS
from support.daemon import Daemon, wait_until

# Twisted itself needs fork to start a process here, so only the children lose that.
AMPUTATION = """
import os, signal, socket, sys
lost = {
    os: "setpgid killpg nice setpriority sched_getaffinity" + " fork" * ("-P" in sys.orig_argv),
    signal: "setitimer pthread_sigmask SIGUSR1 SIGALRM SIGPROF",
    socket: "send_fds recv_fds",
}
for module, names in lost.items():
    for name in names.split():
        vars(module).pop(name, None)
"""

pytestmark = pytest.mark.skipif(not Path("/proc/self").exists(), reason="looks into /proc")


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    home = tmp_path_factory.mktemp("no-fork")
    (home / "sitecustomize.py").write_text(AMPUTATION)
    config = "index: poll\nlimits: {command_time: 3s, workers: 2}"
    with Daemon(home, DOCS, config=config, env={**os.environ, "PYTHONPATH": str(home)}) as running:
        yield running
    assert "Traceback" not in running.log


def workers(daemon):
    """Those that are children of the daemon itself, and were given no control socket."""
    found = set()
    for process in Path("/proc").glob("[0-9]*"):
        try:
            is_child = f"PPid:\t{daemon.process.pid}\n" in (process / "status").read_text()
            if is_child and (process / "cmdline").read_bytes().endswith(
                b"openlore.session.worker\0"
            ):
                found.add(int(process.name))
        except OSError:
            continue
    return found


def test_commands_run_and_the_index_is_built(daemon):
    done = daemon.ssh("timeout 9 jq -c 'map(. + 1)' | awk '{print $0 $0}'", input="[1]")
    assert (done.stdout, done.stderr) == (b"[2][2]\n", b"")
    wait_until(lambda: b"ready" in daemon.ssh("lore status").stdout, seconds=90)
    assert b"api/webhooks.md" in daemon.ssh("grep -rli webhook").stdout
    assert workers(daemon)


def test_a_runaway_command_is_ended_with_its_process(daemon):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    command = daemon.ssh_command("echo go; sleep 0.1; while :; do :; done")
    with subprocess.Popen(command, **pipes) as client:
        assert client.stdout.readline() == b"go\n"
        before = workers(daemon)
        assert client.wait(60) == 124
    wait_until(lambda: before - workers(daemon))
    assert daemon.ssh("echo next").stdout == b"next\n"


def test_a_caller_without_the_secret_gets_no_work(daemon):
    descriptors = Path(f"/proc/{daemon.process.pid}/fd")
    assert daemon.ssh("true").returncode == 0
    own = {os.path.realpath(each).rpartition("/")[2] for each in descriptors.iterdir()}
    rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:])
    listening = {int(r[1][-4:], 16) for r in rows if r[3] == "0A" and f"socket:[{r[9]}]" in own}
    (port,) = listening - {daemon.port, daemon.http_port, daemon.metrics_port}
    with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
        connection.sendall(b"0" * 64)
        with pytest.raises(ConnectionResetError):
            connection.recv(1)


def test_workers_end_with_a_killed_daemon(daemon):
    assert daemon.ssh("true").returncode == 0
    running = [Path(f"/proc/{pid}/exe") for pid in workers(daemon)]
    assert running
    daemon.kill()
    wait_until(lambda: not any(path.exists() for path in running))
