"""How the indexes' work grows: with one edit, and after a start."""

import json
import os
import random
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.growth_tools import (
    daemon_in,
    shell,
    wait_for_index,
)
from benchmarks.harness import Daemon, Report, wait_until

_FILES = (5_000, 50_000)
_EDITS = 5


def _indexes(report: Report, folder: Path) -> None:
    few, many = (_costs_of_edits(report, folder / str(count), count) for count in _FILES)
    for label, cost in many.items():
        unit = "s" if "time" in label else "MB"
        detail = f"{few[label]:.2f} {unit} among {_FILES[0]} files, {cost:.2f} among {_FILES[1]}"
        # A restart must `stat` every file to learn what has changed.
        limit = 10 if label == "restart after an edit: processor time" else 2
        report.figure(label, cost / few[label], "x", at_most=limit, detail=detail)


def _costs_of_edits(report: Report, home: Path, count: int) -> dict[str, float]:
    pages = _write_pages(home / "docs", count)
    costs = {}
    with daemon_in(home) as daemon:
        waits = []
        while (status := json.loads(shell(daemon, "lore status --json")))["index"] != "ready":
            started = time.perf_counter()
            shell(daemon, "search needle")
            waits.append(time.perf_counter() - started)
            assert "index_progress" in status
            time.sleep(1)
        label = f"slowest search while {count} files are indexed"
        report.figure(label, max(waits, default=0), "s", at_most=2)
        used = [_work(daemon, home, partial(_edit, page)) for page in pages[:: count // _EDITS]]
        costs["one edit: processor time"] = sum(seconds for seconds, _ in used) / len(used)
        costs["one edit: written"] = sum(size for _, size in used) / len(used)
    _edit(pages[1])
    known = _files(home)
    with daemon_in(home) as daemon:
        wait_for_index(daemon)
        costs["restart after an edit: processor time"] = _builders_seconds(daemon)
        costs["restart after an edit: written"] = _megabytes_since(home, known)
    return costs


def _write_pages(root: Path, count: int) -> list[Path]:
    pick = random.Random(0)
    words = ["".join(pick.choices("etaoinshrdlucmfw", k=pick.randint(3, 9))) for _ in range(20_000)]
    pages = [root / f"part{number // 100}/page{number}.md" for number in range(count)]
    for page in pages:
        page.parent.mkdir(parents=True, exist_ok=True)
        lines = (" ".join(pick.choices(words, k=12)) for _ in range(20))
        page.write_text(f"# {page.stem}\n\nA needle.\n\n" + "\n".join(lines) + "\n")
    return pages


def _edit(page: Path) -> None:
    with page.open("a") as file:
        file.write("One more line.\n")


def _work(daemon: Daemon, home: Path, change: Callable[[], None]) -> tuple[float, float]:
    """The builders' processor time, and the MB that they write, until a change is in each index."""
    seconds, known, builds = _builders_seconds(daemon), _files(home), _builds(home)
    change()
    wait_until(lambda: time.sleep(0.2) or builds.isdisjoint(_builds(home)), 300)
    return _builders_seconds(daemon) - seconds, _megabytes_since(home, known)


def _builds(home: Path) -> set[Path]:
    return set(home.glob("cache/openlore/indexes/*/build-*"))


def _files(home: Path) -> dict[str, int]:
    """Sizes by name. A segment keeps its name in every build, and other files are new in each."""
    files = home.glob("cache/openlore/indexes/*/build-*/*")
    return {f.name if f.suffix == ".segment" else str(f): f.stat().st_size for f in files}


def _megabytes_since(home: Path, known: dict[str, int]) -> float:
    return sum(size for name, size in _files(home).items() if name not in known) / 2**20


def _builders_seconds(daemon: Daemon) -> float:
    """The processor time of the daemon's children that have ended."""
    fields = Path(f"/proc/{daemon.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


CASES = {"indexes": _indexes}
