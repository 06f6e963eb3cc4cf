"""Durable writes through a running server, against a bare write, fsync and rename loop."""

import json
import os
import tempfile
from http.client import HTTPConnection
from itertools import count
from pathlib import Path

from benchmarks.harness import Daemon, Report, race

WRITES = 200
LINE = "x" * 1000


def write_bare(folder: Path) -> None:
    for number in range(WRITES):
        with open(folder / "draft", "w") as file:
            file.write(f"{number} {LINE}\n")
            file.flush()
            os.fsync(file.fileno())
        os.replace(folder / "draft", folder / f"{number % 20}.md")


def write_through(daemon: Daemon, round_number: int) -> None:
    """One shell command makes all the writes, each acknowledged before the next starts."""
    write = f"echo {round_number} $i {LINE} > $((i % 20)).md"
    command = f"set -e; for i in $(seq {WRITES}); do {write}; done"
    connection = HTTPConnection("127.0.0.1", daemon.http_port)
    headers = {"Content-Type": "application/json"}
    connection.request("POST", "/api/shell", json.dumps({"command": command}), headers)
    reply = json.load(connection.getresponse())
    if reply["exit_code"]:
        raise SystemExit(reply["stderr"])


def main() -> None:
    report = Report("Durable writes of 1 KB")
    # In the working directory, since /tmp is often in memory.
    with tempfile.TemporaryDirectory(dir=".") as name:
        home = Path(name).absolute()
        for folder in ("docs", "bare"):
            (home / folder).mkdir()
        rounds = count()
        with Daemon(home, home / "docs", "--readonly=false") as daemon:
            rivals = {
                "openlore": lambda: write_through(daemon, next(rounds)),
                "bare": lambda: write_bare(home / "bare"),
            }
            times = race(rivals, rounds=7)
    detail = ", ".join(f"{name} {WRITES / time:.0f}/s" for name, time in times.items())
    ratio = times["bare"] / times["openlore"]
    report.figure("writes a second", ratio, "x", at_least=0.25, detail=detail)
    report.finish()


if __name__ == "__main__":
    main()
