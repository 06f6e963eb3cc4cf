"""The SSH door against OpenSSH's sshd, with the same client, keys and cipher."""

import contextlib
import getpass
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Daemon, Report, corpus, free_ports, make_key, race, run, wait_until

SSHD = "/usr/sbin/sshd"
MEGABYTES = 50
ALIKE = ("KexAlgorithms=curve25519-sha256", "Ciphers=aes128-ctr", "MACs=hmac-sha2-256")


@contextlib.contextmanager
def sshd(home: Path, key: Path) -> Iterator[int]:
    """An sshd of our own on loopback, which admits `key` as the current user. Yields its port."""
    if not os.path.exists(SSHD):
        sys.exit(f"{SSHD} is missing: install the OpenSSH server")
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    (port,) = free_ports(1)
    options = [
        f"ListenAddress=127.0.0.1:{port}",
        f"HostKey={make_key(home / 'sshd_key')}",
        f"AuthorizedKeysFile={key}.pub",
        "AuthenticationMethods=publickey",
        "StrictModes=no",
        "PidFile=none",
        # Or the user's own start-up files, however slow, would count against sshd.
        f"SetEnv=HOME={home}",
        "Subsystem=sftp internal-sftp",
    ]
    command = [SSHD, "-D", "-f", "/dev/null", *(f"-o{option}" for option in options)]
    with subprocess.Popen(command) as process:
        try:
            wait_until(lambda: _listening(port))
            yield port
        finally:
            process.terminate()


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _start_up(home: Path) -> tuple[float, float]:
    """Seconds from launch until SSH answers, and until the first command has run."""
    start = time.perf_counter()
    with Daemon(home, corpus()) as daemon:
        listening = time.perf_counter() - start
        run(daemon.ssh_command("true"))
        return listening, time.perf_counter() - start


def main() -> None:
    report = Report("SSH")
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        docs, key = home / "docs", make_key(home / "key")
        docs.mkdir()
        (docs / "big.txt").write_bytes(os.urandom(MEGABYTES * 1_000_000))
        with Daemon(home, docs) as daemon, sshd(home, key) as port:
            peers = {"openlore": (daemon.port, "/docs"), "sshd": (port, str(docs))}

            def compare(
                label: str,
                words: list[str],
                *options: str,
                rounds: int,
                at_most: float | None = None,
            ) -> None:
                rivals = {}
                for name, (port, folder) in peers.items():
                    login = daemon.client_options(
                        keys=[key], user=getpass.getuser(), options=[f"Port={port}", *options]
                    )
                    program, *rest = (word.format(folder) for word in words)
                    rivals[name] = partial(run, [program, *login, *rest])
                report.compare(label, race(rivals, rounds=rounds), *peers, at_most=at_most)

            true = ["ssh", "127.0.0.1", "true"]
            compare("ssh host true", true, rounds=25, at_most=0.25)
            compare("ssh host true, same algorithms", true, *ALIKE, rounds=25)
            cat = ["ssh", "127.0.0.1", "cat {}/big.txt"]
            compare(f"cat of {MEGABYTES} MB, same algorithms", cat, *ALIKE, rounds=5)
            copy = ["scp", "127.0.0.1:{}/big.txt", os.devnull]
            compare(f"scp of {MEGABYTES} MB, same algorithms", copy, *ALIKE, rounds=5)
        starts = [_start_up(home / "start") for _ in range(5)]
        listening, ready = map(statistics.median, zip(*starts, strict=True))
        report.figure("from launch until SSH answers", listening, "s")
        report.figure("from launch until a command has run", ready, "s", at_most=1.5)
    report.finish()


if __name__ == "__main__":
    main()
