"""Starting and stopping, through `twistd openlore` and the `openlore` executable."""

import os
import signal
import socket
import subprocess
import sys
from subprocess import DEVNULL, PIPE

import pytest

from openlore.base.version import VERSION
from support.daemon import OPENLORE, TWISTD, Daemon, wait_until

FOREGROUND = [*TWISTD, "-n", "--pidfile=", "openlore"]


@pytest.fixture
def docs(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/a.md").write_text("kiwi\n")
    (tmp_path / "docs/b.py").touch()
    return tmp_path / "docs"


def run(command, cwd=None):
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("launcher", [[*OPENLORE, "./docs"], [*FOREGROUND, "--docs", "./docs"]])
def test_start_serve_and_drain(tmp_path, docs, launcher):
    with Daemon(tmp_path, None, launcher=launcher) as daemon:
        assert "Serving 1 file, read-only" in daemon.log
        assert "Left out: other types (1 .py)" in daemon.log
        assert f"ssh -p {daemon.port} localhost" in daemon.log
        assert f"http://localhost:{daemon.http_port}/mcp" in daemon.log
        slow = daemon.ssh_command("echo up; sleep 1; cat a.md")
        with subprocess.Popen(slow, stdin=DEVNULL, stdout=PIPE) as ssh:
            assert ssh.stdout.readline() == b"up\n"
            assert daemon.stop() in (0, -signal.SIGTERM)
            assert (ssh.stdout.read(), ssh.wait()) == (b"kiwi\n", 0)
    assert "Traceback" not in daemon.log
    assert "Warning" not in daemon.log


def test_daemonised_in_another_directory(tmp_path, docs):
    (tmp_path / "run").mkdir()
    pid_file = tmp_path / "pid"
    daemon = Daemon(
        tmp_path, "docs", launcher=[*TWISTD, "-d", "run", f"--pidfile={pid_file}", "openlore"]
    )
    started = run(daemon.command, tmp_path)
    assert (started.stderr, started.returncode) == ("", 0)
    try:
        assert f"ssh -p {daemon.port} localhost" in started.stdout
        assert daemon.ssh("cat a.md").stdout == b"kiwi\n"
    finally:
        os.kill(int(pid_file.read_text()), signal.SIGTERM)
    wait_until(lambda: not pid_file.exists())
    assert (tmp_path / ".ssh/openlore_ed25519").exists()
    assert "Traceback" not in (tmp_path / "twistd.log").read_text()


@pytest.mark.parametrize(
    ("launcher", "flags", "cause"),
    [
        (OPENLORE, "--docs=gone", "gone: no such folder"),
        (OPENLORE, "", "nothing to serve"),
        (
            OPENLORE,
            "docs --port={taken}",
            "address already in use; choose another port with --port",
        ),
        (OPENLORE, "docs --host-key=docs/a.md", "a.md: not a private key"),
        (OPENLORE, "docs --host-key=docs", "cannot read host key"),
        (OPENLORE, "docs --motd-file=gone", "cannot read MOTD file"),
        (OPENLORE, "docs --tls-cert=docs/a.md", "needs both --tls-cert and --tls-key"),
        (OPENLORE, "docs -c wrong.yml", "wrong.yml:2: port: expected a whole number"),
        ([*TWISTD, "openlore"], "docs --http-port={taken}", "address already in use"),
        ([*TWISTD, "openlore"], "docs -c wrong.yml", "wrong.yml:2: port"),
        ([*TWISTD, "openlore"], "docs --prot=1", "No such option"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_bad_input_gives_one_line(tmp_path, docs, launcher, flags, cause):
    (tmp_path / "wrong.yml").write_text("\nport: many\n")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        words = flags.format(taken=taken.getsockname()[1]).split()
        result = run([*Daemon(tmp_path, None, launcher=launcher).command, *words], tmp_path)
    assert (result.stdout, result.returncode) == ("", 1)
    (line,) = result.stderr.splitlines()
    assert line.startswith("openlore: ")
    assert cause in line


def test_both_launchers_list_the_same_flags():
    ours, twistds = (run([*each, "--help"]).stdout for each in ([*OPENLORE, "serve"], FOREGROUND))
    assert "--ca-keys" in ours
    assert ours.partition("Options:")[2] == twistds.partition("Options:")[2]


def test_a_small_command_does_not_import_the_server():
    result = run([sys.executable, "-X", "importtime", "-m", "openlore", "version"])
    assert result.stdout == f"openlore {VERSION}\n"
    assert "twisted" not in result.stderr


def test_a_misspelt_command_is_not_taken_for_a_folder(tmp_path):
    assert "did you mean version?" in run([*OPENLORE, "verison"], tmp_path).stderr
