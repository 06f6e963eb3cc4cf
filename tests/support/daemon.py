"""A real daemon on free loopback ports, and the real OpenSSH client to drive it.

    with Daemon(tmp_path, docs, "--readonly=false", config="max_jobs: 2") as daemon:
        result = daemon.ssh("cat a.md", keys=[make_key(tmp_path / "alice")])
        assert (result.stdout, result.stderr, result.returncode) == (b"...", b"", 0)

Starting one takes about a second: share it between tests with a module-scoped fixture.
"""

import collections
import contextlib
import re
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import urlopen

from support.programs import require

OPENLORE = [sys.executable, "-m", "openlore"]
TWISTD = [sys.executable, "-c", "from twisted.scripts.twistd import run; run()"]


_RESERVED = collections.deque()


def free_ports(count):
    """Ports that stay bound here, so that the kernel gives them to no other process meanwhile.

    A server that sets SO_REUSEADDR can still listen on one, since these sockets never listen.
    """
    held = [socket.socket() for _ in range(count)]
    for each in held:
        each.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        each.bind(("127.0.0.1", 0))
    _RESERVED.extend(held)
    while len(_RESERVED) > 150:
        _RESERVED.popleft().close()
    return [each.getsockname()[1] for each in held]


def wait_until(condition, seconds=30):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.02)
    return value


def make_key(path, kind="ed25519", *options):
    """Write a key pair to `path` and `path`.pub, and return `path`."""
    command = [require("ssh-keygen"), "-q", "-t", kind, "-N", "", "-f", path, *options]
    subprocess.run(command, check=True)
    return path


def public_key(path):
    """The authorized_keys line of the key that `make_key` wrote."""
    return Path(f"{path}.pub").read_text().strip()


class Daemon:
    """`openlore serve DOCS FLAGS...` with `home` as its working directory.

    `config` is the text of its openlore.yml. With `docs=None` no folder is named.
    """

    def __init__(self, home, docs, *flags, config=None, env=None, launcher=(*OPENLORE, "serve")):
        self.home = Path(home)
        self.home.mkdir(parents=True, exist_ok=True)
        if config is not None:
            (self.home / "openlore.yml").write_text(config)
        self.port, self.http_port, self.metrics_port = free_ports(3)
        self.url = f"http://127.0.0.1:{self.http_port}"
        self.metrics_url = f"http://127.0.0.1:{self.metrics_port}/metrics"
        self.command = [
            *launcher,
            *(["--docs", str(docs)] if docs else []),
            f"--port={self.port}",
            f"--http-port={self.http_port}",
            f"--metrics-port={self.metrics_port}",
            *map(str, flags),
        ]
        self.env = env
        self.process = None
        self._log = self.home / "daemon.log"

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()

    @property
    def log(self):
        """All that the daemon has printed, on stdout and stderr."""
        return self._log.read_text(errors="replace")

    def metric(self, name):
        """The value of `openlore_NAME`, labels included; 0 if there is none yet."""
        with urlopen(self.metrics_url, timeout=60) as page:
            found = re.search(rf"^openlore_{re.escape(name)} (.*)", page.read().decode(), re.M)
        return float(found[1]) if found else 0

    def start(self):
        """Start, or start again on the same ports, and wait until SSH answers."""
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                cwd=self.home,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            wait_until(self._answers, seconds=60)
        except BaseException:
            self.kill()
            raise
        return self

    def stop(self):
        """Send SIGTERM and return the exit status."""
        self.process.terminate()
        try:
            return self.process.wait(timeout=45)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def client_options(self, *, keys=(), user="agent", options=()):
        """Options for ssh, sftp and scp that keep them away from the developer's own files."""
        settings = [
            *options,  # OpenSSH keeps the first value that it is given.
            f"Port={self.port}",
            f"User={user}",
            f"UserKnownHostsFile={self.home / 'known_hosts'}",
            "GlobalKnownHostsFile=/dev/null",
            "StrictHostKeyChecking=accept-new",
            "IdentityAgent=none",
            "LogLevel=ERROR",
            *(f"IdentityFile={key}" for key in keys or ["none"]),
        ]
        return ["-F", "/dev/null", *(f"-o{setting}" for setting in settings)]

    def ssh_command(self, *words, client=None, flags=(), **login):
        """The argv of `ssh host WORDS...`; `login` is as for `client_options`."""
        program = client or require("ssh")
        return [program, *self.client_options(**login), *flags, "127.0.0.1", *words]

    def ssh(self, *words, input=b"", timeout=60, **how):
        """Run `ssh host WORDS...` to its end. Output is bytes."""
        return _run(self.ssh_command(*words, **how), input, timeout)

    def sftp(self, script, *, timeout=60, **login):
        """Run sftp commands, one a line, in `home`."""
        command = [require("sftp"), *self.client_options(**login), "-b", "-", "127.0.0.1"]
        return _run(command, script, timeout, self.home)

    def scp(self, *words, timeout=60, **login):
        """Run scp in `home`; write a remote path as 127.0.0.1:/docs/a.md."""
        command = [require("scp"), *self.client_options(**login), *map(str, words)]
        return _run(command, b"", timeout, self.home)

    def _answers(self):
        assert self.process.poll() is None, f"the daemon exited:\n{self.log}"
        with (
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", self.port), timeout=30) as connection,
        ):
            return connection.recv(4) == b"SSH-"
        return False


def _run(command, input, timeout, cwd=None):
    data = input.encode() if isinstance(input, str) else input
    return subprocess.run(command, input=data, capture_output=True, timeout=timeout, cwd=cwd)
