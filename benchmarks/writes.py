"""Durable writes through a running server, against a bare write, fsync and rename loop."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks.harness import Daemon, Report, fetch, race

WRITES = 200
WRITERS, WRITES_EACH = 16, 50
LINE = "x" * 1000


def write_bare(folder: Path) -> None:
    for number in range(WRITES):
        with open(folder / "draft", "w") as file:
            file.write(f"{number} {LINE}\n")
            file.flush()
            os.fsync(file.fileno())
        os.replace(folder / "draft", folder / f"{number % 20}.md")


def write_through(daemon: Daemon, round_number: int, writer: int = 0, writes: int = WRITES) -> None:
    """One shell command makes all the writes, each acknowledged before the next starts."""
    write = f"echo {round_number} $i {LINE} > {writer}-$((i % 20)).md"
    command = f"set -e; for i in $(seq {writes}); do {write}; done"
    reply = fetch(daemon, "/api/shell", {"command": command}).json
    if reply["exit_code"]:
        raise SystemExit(reply["stderr"])


def write_in_parallel(daemon: Daemon, round_number: int) -> None:
    with ThreadPoolExecutor(WRITERS) as pool:
        each = partial(write_through, daemon, round_number, writes=WRITES_EACH)
        list(pool.map(each, range(1, WRITERS + 1)))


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
                "one writer": lambda: write_through(daemon, next(rounds)),
                "16 writers": lambda: write_in_parallel(daemon, next(rounds)),
                "bare": lambda: write_bare(home / "bare"),
            }
            times = race(rivals, rounds=7)
    bare = WRITES / times["bare"]
    for label, writes, target in (
        ("one writer", WRITES, 0.3),
        ("16 writers", WRITERS * WRITES_EACH, 0.6),
    ):
        rate = writes / times[label]
        detail = f"openlore {rate:.0f}/s, bare {bare:.0f}/s"
        report.figure(f"writes a second, {label}", rate / bare, "x", at_least=target, detail=detail)
    report.finish()


if __name__ == "__main__":
    main()
