"""`grep -r` against ripgrep and `find -name` against GNU find, on the docs and on ten copies.

It also reports how the time, disk space and memory that the indexes take grow with the text.
Ours runs in the server, and is asked over an SSH connection that is already open; the peers run
here as processes. Every answer is checked against the peer's. Needs `rg`, and the `test` extra.

    python -m benchmarks.grep [COPIES]...
"""

import asyncio
import os
import shlex
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import asyncssh

from benchmarks.harness import Daemon, Report, corpus, race, run, wait_until
from openlore.search.kinds import KINDS

# The arguments mean the same to `grep -E` and to ripgrep.
QUERIES = {
    "rare literal": ["kmem_cache_create"],
    "common literal": ["-n", "memory"],
    "-i": ["-i", "hugetlb"],
    "-w": ["-w", "RCU"],
    "-i, three words": ["-i", "deadlock|livelock|starvation"],
    "regex with a literal": ["CONFIG_[A-Z_]+_DEBUG"],
    "regex with none": ["[0-9]{4}-[0-9]{2}-[0-9]{2}"],
    "-l": ["-l", "mutex"],
    "-c": ["-c", "spinlock"],
    "-C2": ["-C2", "copy_from_user"],
}
# The worst cases. They do not count in the mean.
HARD_QUERIES = {
    "dense hits": ["the"],
    "two bytes": ["zq"],
    "a long run of letters": ["[a-z]{18,}"],
    "regex that the index cannot narrow": ["[a-z]+[0-9][a-z]*[qxz][0-9]"],
}
# Only their answers are checked, against the real program of the same name.
SPREAD = [
    "grep -rn spin_lock_irqsave /docs",
    "grep -rniw rcu /docs",
    "grep -rniw è /docs",
    "grep -rl 内核 /docs",
    "grep -rL kernel /docs",
    "grep -rc --include=*lock* mutex /docs",
    "grep -rohE CONFIG_[A-Z_]+_DEBUG /docs",
    "grep -rnb -m2 -A1 copy_from_user /docs",
    r"grep -rnP '\bkmalloc\((?!sizeof)' /docs",
    "rg -niw kmalloc|vmalloc /docs",
    "rg -c RCU /docs",
    r"rg -nU 'spin_lock\(.*\n.*spin_unlock' /docs",
    r"rg -no '\p{Han}{24,}' /docs",
    "rg --files /docs",
]

#: Runs command lines at the same time, and returns the output of the first.
Ask = Callable[..., bytes]


@contextmanager
def connected(daemon: Daemon) -> Iterator[Ask]:
    async def connect() -> asyncssh.SSHClientConnection:
        return await asyncssh.connect(
            "127.0.0.1", daemon.port, known_hosts=None, client_keys=None, config=None
        )

    with asyncio.Runner() as runner:
        connection, loop = runner.run(connect()), runner.get_loop()

        def ask(line: str, *others: str) -> bytes:
            tasks = [loop.create_task(connection.run(each)) for each in others]
            output = loop.run_until_complete(connection.run(line, encoding=None)).stdout
            for task in tasks:
                loop.run_until_complete(task)
            assert isinstance(output, bytes)
            return output

        try:
            yield ask
        finally:
            connection.close()


def same_lines(ours: bytes, theirs: bytes, folder: Path) -> bool:
    theirs = theirs.replace(os.fsencode(folder), b"/docs")
    return sorted(ours.split(b"\n")) == sorted(theirs.split(b"\n"))


def on_disk(command: Sequence[str], folder: Path) -> list[str]:
    return [str(folder) if word == "/docs" else word for word in command]


def check(ask: Ask, folder: Path, ours: Sequence[str], peer: Sequence[str]) -> None:
    if not same_lines(ask(shlex.join(ours)), run(on_disk(peer, folder), statuses=(0, 1)), folder):
        sys.exit(f"{shlex.join(ours)}: the answer differs from that of {peer[0]}")


def measure_searches(report: Report, ask: Ask, folder: Path, rounds: int) -> None:
    def compare(label: str, ours: list[str], peer: list[str], at_most: float) -> float:
        check(ask, folder, ours, peer)
        rivals = {
            "openlore": partial(ask, shlex.join(ours)),
            peer[0]: partial(run, on_disk(peer, folder), statuses=(0, 1)),
        }
        times = race(rivals, rounds=rounds, warm_up=0)
        report.compare(label, times, "openlore", peer[0], at_most=at_most)
        return times["openlore"] / times[peer[0]]

    def grep(label: str, arguments: list[str], at_most: float) -> float:
        zeros = ["--include-zero"] if "-c" in arguments else []
        peer = ["rg", "--no-config", "-uu", *zeros, *arguments, "/docs"]
        return compare(label, ["grep", "-rE", *arguments, "/docs"], peer, at_most)

    ratios = [grep(label, arguments, 1.2) for label, arguments in QUERIES.items()]
    report.figure("geometric mean", statistics.geometric_mean(ratios), "x", at_most=0.15)
    find = ["find", "/docs", "-name", "*lock*"]
    compare("find -name", find, find, 1)
    for label, arguments in HARD_QUERIES.items():
        grep(label, arguments, 1.2)


def private_megabytes(pid: int, field: str = "Pss_Anon") -> float:
    """Of a process and its descendants. By default, mapped files do not count."""
    try:
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
        tasks = list(Path(f"/proc/{pid}/task").glob("*/children"))
        children = [int(child) for task in tasks for child in task.read_text().split()]
    except OSError:  # It has just ended.
        return 0
    own = sum(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024
    return own + sum(private_megabytes(child, field) for child in children)


def await_indexes(daemon: Daemon, ask: Ask, cache: Path) -> dict[str, float]:
    """What building costs. Asking for the status all the while would add to it."""
    started, memory = time.perf_counter(), []

    def is_ready() -> bool:
        time.sleep(0.1)
        memory.append(private_megabytes(daemon.process.pid))
        sealed = len(list(cache.glob("*/*/*/*/manifest"))) >= len(KINDS)
        return sealed and b"building" not in ask("lore status --json")

    wait_until(is_ready, 900)
    return {
        "time to index": time.perf_counter() - started,
        "disk space": sum(f.stat().st_size for f in cache.rglob("*") if f.is_file()) / 2**20,
        "peak memory, builders too": max(memory),
    }


def measure(report: Report, home: Path, copies: int) -> dict[str, float]:
    """Returns the costs, which may grow no faster than the text."""
    folder = home / "docs"
    for number in range(copies):
        shutil.copytree(corpus(), folder / f"copy{number}" if copies > 1 else folder)
    environment = {**os.environ, "XDG_CACHE_HOME": str(home / "cache")}
    print(f"{copies} x the docs")
    with (
        Daemon(home, folder, config="search: {model: off}", env=environment) as daemon,
        connected(daemon) as ask,
    ):
        costs = await_indexes(daemon, ask, home / "cache")
        for label, cost in costs.items():
            report.figure(label, cost, "s" if "time" in label else "MB")
        for command in map(shlex.split, SPREAD) if copies == 1 else ():
            check(ask, folder, command, command)
        measure_searches(report, ask, folder, rounds=45 if copies == 1 else 5)
        ask(*["sleep 0.1; grep -rc spinlock /docs | sort | tail -1; search page cache"] * 2)
        costs["memory with two workers"] = memory = private_megabytes(daemon.process.pid)
        report.figure("memory with two workers", memory, "MB", at_most=400)
    return costs


def main() -> None:
    os.environ["LC_ALL"] = "C.UTF-8"
    report = Report("Exact search")
    costs = {}
    for copies in map(int, sys.argv[1:] or (1, 10)):
        with tempfile.TemporaryDirectory() as home:
            costs[copies] = measure(report, Path(home).resolve(), copies)
    fewest, most = min(costs), max(costs)
    if most > fewest:
        print(f"Growth from {fewest} x to {most} x")
        for label, cost in costs[most].items():
            # Paths are longer among the copies, so the disk space has no target.
            limit = None if label == "disk space" else most / fewest
            report.figure(label, cost / costs[fewest][label], "x", at_most=limit)
    report.finish()


if __name__ == "__main__":
    main()
