"""How the cost of history, of reading writable files and of large changes grows."""

import random
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.growth_tools import add_members, daemon_in, shell, wait_for_index, write_small_pages
from benchmarks.harness import Report, race


def _history(report: Report, home: Path) -> None:
    chance = random.Random(1)
    with daemon_in(home, "--readonly=false") as daemon:
        for total in range(200, 2001, 200):
            lines = (chance.randbytes(99).hex()[:197] for _ in range(200))
            shell(daemon, "\n".join(f"echo {line} >> log.md" for line in lines))
            if total not in (200, 2000):
                continue
            stored = sum(path.stat().st_size for path in home.glob(".openlore/openlore.db*"))
            ratio = stored / (home / "docs/log.md").stat().st_size
            label, detail = (
                f"database over file, {total} appends",
                f"{stored / 1e6:.2f} MB with its log",
            )
            report.figure(label, ratio, "x", at_most=10 if total == 2000 else None, detail=detail)


def _reads(report: Report, home: Path) -> None:
    commands = {"cat of 1 file": "cat 300/0.md"}
    for name in ("read-only", "writable"):
        for count in (300, 3000):
            write_small_pages(home / name / f"docs/{count}", count)
            commands[f"cat of {count} files"] = f"cat {count}/*.md"
        for size in (5, 200):
            with open(home / name / f"docs/{size}.txt", "wb") as file:
                file.write(b"first line\n")
                file.truncate(size << 20)
            commands[f"head -n1 of {size} MB"] = f"head -n1 {size}.txt"
    with (
        daemon_in(home / "read-only") as read_only,
        daemon_in(home / "writable", "--readonly=false") as writable,
    ):
        for daemon in (read_only, writable):
            wait_for_index(daemon)
        for label, command in commands.items():
            daemons = {"writable": writable, "read-only": read_only}
            rivals = {name: partial(shell, daemon, command) for name, daemon in daemons.items()}
            times = race(rivals, rounds=15 if "*" in command else 100, warm_up=3)
            report.compare(label, times, "writable", "read-only", at_most=1.5)


def _removal(report: Report, home: Path) -> None:
    for count in (1, 500, 5000):
        write_small_pages(home / f"docs/{count}", count)
    with daemon_in(home, "--readonly=false") as daemon:
        wait_for_index(daemon)
        times, probes = {}, {"cat": partial(shell, daemon, "cat 1/0.md")}
        for count in (500, 5000):
            times[f"{count} files"], waits = _during(
                partial(shell, daemon, f"rm -r {count}"), probes
            )
        report.compare(
            "rm -r of 5,000 files over 500", times, "5000 files", "500 files", at_most=12
        )
        report.figure("longest cat meanwhile", waits["cat"] * 1000, "ms")


def _postgresql(report: Report, home: Path) -> None:
    from support.postgres import Postgres

    with Postgres() as postgres:
        url = postgres.new_database()
        (token,) = add_members(home, (2,), url).values()
        write_small_pages(home / "docs/pages", 3000)
        with daemon_in(home, "--workspaces", f"--database={url}") as daemon:
            shell(daemon, "cp -r /docs/pages /projects/p0/tasks", token)
            write = partial(shell, daemon, "echo x >> /projects/p1/tasks/a.md", token)
            move = partial(shell, daemon, "cd /projects/p0/tasks; mv pages moved", token)
            alone = race({"write": write}, rounds=20)["write"]
            seconds, waits = _during(move, {"write": write})
        spans = {"longest": waits["write"], "alone": alone, "the move": seconds}
        detail = ", ".join(f"{name} {span * 1000:.0f} ms" for name, span in spans.items())
        report.figure(
            "wait for another project's large move", waits["write"] / seconds, "x", detail=detail
        )


def _during(
    work: Callable[[], object], probes: dict[str, Callable[[], object]]
) -> tuple[float, dict[str, float]]:
    """How long `work` takes, and the longest that each probe takes in the meantime."""
    done, longest = threading.Event(), dict.fromkeys(probes, 0.0)

    def repeat(name: str) -> None:
        while not done.wait(0.02):
            start = time.perf_counter()
            probes[name]()
            longest[name] = max(longest[name], time.perf_counter() - start)

    threads = [threading.Thread(target=repeat, args=(name,)) for name in probes]
    for thread in threads:
        thread.start()
    start = time.perf_counter()
    try:
        work()
        return time.perf_counter() - start, longest
    finally:
        done.set()
        for thread in threads:
            thread.join()


CASES = {
    "history": _history,
    "reads": _reads,
    "removal": _removal,
    "postgresql": _postgresql,
}
