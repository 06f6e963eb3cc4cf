"""`grep -r` against ripgrep and `find -name` against GNU find, on the docs and on ten copies.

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
# The worst cases. They are shown, but have no target.
HARD_QUERIES = {
    "dense hits": ["the"],
    "two bytes": ["zq"],
    "regex that the index cannot narrow": ["[a-z]{18,}"],
}

Ask = Callable[[str], bytes]


@contextmanager
def connected(daemon: Daemon) -> Iterator[Ask]:
    async def connect() -> asyncssh.SSHClientConnection:
        return await asyncssh.connect(
            "127.0.0.1", daemon.port, known_hosts=None, client_keys=None, config=None
        )

    with asyncio.Runner() as runner:
        connection, loop = runner.run(connect()), runner.get_loop()
        try:
            yield lambda line: loop.run_until_complete(connection.run(line, encoding=None)).stdout
        finally:
            connection.close()


def same_lines(ours: bytes, theirs: bytes, folder: Path) -> bool:
    theirs = theirs.replace(os.fsencode(folder), b"/docs")
    return sorted(ours.split(b"\n")) == sorted(theirs.split(b"\n"))


def compare(
    report: Report,
    ask: Ask,
    folder: Path,
    label: str,
    ours: Sequence[str],
    peer: Sequence[str],
    at_most: float | None,
) -> float:
    rivals = {
        "openlore": partial(ask, shlex.join(ours)),
        peer[0]: partial(run, peer, statuses=(0, 1)),
    }
    if not same_lines(rivals["openlore"](), rivals[peer[0]](), folder):
        sys.exit(f"{label}: the answer differs from that of {peer[0]}")
    times = race(rivals, rounds=9)
    report.compare(label, times, "openlore", peer[0], at_most=at_most)
    return times["openlore"] / times[peer[0]]


def private_megabytes(pid: int) -> float:
    """Of a process and all its descendants. Mapped files do not count: the kernel can drop them."""
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    own = sum(int(line.split()[1]) for line in lines if line.startswith("Pss_Anon")) / 1024
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    return own + sum(private_megabytes(int(n)) for task in tasks for n in task.read_text().split())


def measure(report: Report, home: Path, copies: int) -> float:
    """Returns how long indexing took."""
    folder = home / "docs"
    for number in range(copies):
        shutil.copytree(corpus(), folder / f"copy{number}" if copies > 1 else folder)
    environment = {**os.environ, "XDG_CACHE_HOME": str(home / "cache")}
    print(f"{copies} x the docs")
    with Daemon(home, folder, env=environment) as daemon, connected(daemon) as ask:
        started = time.perf_counter()
        wait_until(lambda: time.sleep(0.1) or b'"ready"' in ask("lore status --json"), 900)
        seconds = time.perf_counter() - started
        report.figure("until the indexes are ready", seconds, "s")

        def grep(label: str, arguments: list[str], at_most: float | None) -> float:
            zeros = ["--include-zero"] if "-c" in arguments else []
            peer = ["rg", "--no-config", "-uu", *zeros, *arguments, str(folder)]
            ours = ["grep", "-rE", *arguments, "/docs"]
            return compare(report, ask, folder, label, ours, peer, at_most)

        ratios = [grep(label, arguments, 2) for label, arguments in QUERIES.items()]
        report.figure("geometric mean", statistics.geometric_mean(ratios), "x", at_most=0.25)
        for label, arguments in HARD_QUERIES.items():
            grep(label, arguments, None)
        test = ["-name", "*lock*"]
        ours, peer = ["find", "/docs", *test], ["find", str(folder), *test]
        compare(report, ask, folder, "find -name", ours, peer, 1)
        ask("grep -rc the /docs | sort | tail -1")
        report.figure("private memory", private_megabytes(daemon.process.pid), "MB", at_most=400)
    return seconds


def main() -> None:
    report = Report("Exact search")
    seconds = {}
    for copies in map(int, sys.argv[1:] or (1, 10)):
        with tempfile.TemporaryDirectory() as home:
            seconds[copies] = measure(report, Path(home).resolve(), copies)
    fewest, most = min(seconds), max(seconds)
    if most > fewest:
        growth = seconds[most] / seconds[fewest]
        report.figure("growth of the time to index", growth, "x", at_most=most / fewest)
    report.finish()


if __name__ == "__main__":
    main()
