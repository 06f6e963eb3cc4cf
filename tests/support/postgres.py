"""A real PostgreSQL on a free loopback port."""

import contextlib
import glob
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from support.daemon import free_ports, wait_until
from support.programs import missing

_numbers = itertools.count()


def _programs():
    found = [shutil.which("initdb"), *sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"))[::-1]]
    initdb = next(filter(None, found), None) or missing("PostgreSQL is not installed")
    return Path(initdb).resolve().parent


class Postgres:
    def __init__(self):
        self._programs = _programs()
        # It refuses to run as root, and pytest's own folders are private.
        self._user = {"user": "nobody"} if os.geteuid() == 0 else {}
        self._folder = Path(tempfile.mkdtemp(prefix="openlore-postgres-"))
        (self.port,) = free_ports(1)
        self.process = None

    def __enter__(self):
        if self._user:
            shutil.chown(self._folder, **self._user)
        flags = ["--no-sync", "--auth=trust", "--username=lore", "--encoding=UTF8", "--no-locale"]
        command = [self._programs / "initdb", *flags, self._folder / "data"]
        subprocess.run(command, check=True, capture_output=True, cwd=self._folder, **self._user)
        return self.start()

    def __exit__(self, *exception):
        self.kill()
        shutil.rmtree(self._folder)

    def start(self):
        options = ["-p", str(self.port), "-h", "127.0.0.1", "-k", "", "-B", "16MB"]
        with (self._folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [self._programs / "postgres", "-D", self._folder / "data", *options],
                cwd=self._folder,
                stdout=log,
                stderr=log,
                **self._user,
            )
        wait_until(self._answers, 60)
        return self

    def signal(self, number):
        """To the server and its backends, each of which has a session of its own."""
        self.process.send_signal(signal.SIGSTOP)
        listing = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True)
        pairs = [tuple(map(int, line.split())) for line in listing.stdout.splitlines()]
        children = [pid for pid, parent in pairs if parent == self.process.pid]
        for pid in (*children, self.process.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def kill(self):
        if self.process.poll() is None:
            self.signal(signal.SIGKILL)
            self.process.wait()

    def url(self, name="postgres"):
        return f"postgresql://lore@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        """The URL of an empty database."""
        name = f"lore{next(_numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _answers(self):
        if self.process.poll() is not None:
            # Killed backends hold its shared memory until they are reaped.
            log = (self._folder / "log").read_text()
            assert "still in use" in log[-600:], log
            self.start()
        with contextlib.suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True
        return False
