"""How the indexes' work grows: with one edit, after a start, and with a caller's docsets.

python -m benchmarks.growth_indexes
"""

import json
import os
import random
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.harness import Daemon, Report, fetch, race, wait_until

_FILES = (5_000, 50_000)
_DOCSETS = (500, 5_000)
_EDITS = 5


def measure(report: Report, folder: Path) -> None:
    """Add these cases' figures to `report`. `folder` is empty."""
    few, many = (_costs_of_edits(report, folder / str(count), count) for count in _FILES)
    for label, cost in many.items():
        unit = "s" if "time" in label else "MB"
        detail = f"{few[label]:.2f} {unit} among {_FILES[0]} files, {cost:.2f} among {_FILES[1]}"
        # A restart must `stat` every file to learn what has changed.
        limit = 10 if label == "restart after an edit: processor time" else 2
        report.figure(label, cost / few[label], "x", at_most=limit, detail=detail)
    times = {f"{n} docsets": _search_docsets(folder / f"docsets{n}", n) for n in _DOCSETS}
    report.compare("search with 5,000 docsets", times, *reversed(times), at_most=12)


def _costs_of_edits(report: Report, home: Path, count: int) -> dict[str, float]:
    pages = _write_pages(home / "docs", count)
    costs = {}
    with _daemon(home) as daemon:
        waits = []
        while (status := json.loads(_run(daemon, "lore status --json")))["index"] != "ready":
            started = time.perf_counter()
            _run(daemon, "search needle")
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
    with _daemon(home) as daemon:
        wait_until(lambda: time.sleep(0.5) or "building" not in _run(daemon, "lore status"), 300)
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


def _search_docsets(home: Path, count: int) -> float:
    docsets = {}
    for number in range(count):
        (team := home / f"docs/t{number}").mkdir(parents=True)
        (team / "page.md").write_text(f"# Team {number}\n\nA needle.\n")
        docsets[f"t{number}"] = {"paths": [f"/docs/t{number}"]}
    policy = {"docsets": docsets, "default": dict.fromkeys(docsets, "ro")}
    (home / "lore.json").write_text(json.dumps(policy))
    with _daemon(home) as daemon:
        wait_until(lambda: time.sleep(1) or "building" not in _run(daemon, "lore status"), 300)
        line = f"search -l needle {count - 1}"
        assert _run(daemon, line).startswith(f"/docs/t{count - 1}/page.md\n")
        return race({"search": partial(_run, daemon, line)}, rounds=5)["search"]


def _daemon(home: Path) -> Daemon:
    environment = {**os.environ, "XDG_CACHE_HOME": str(home / "cache")}
    return Daemon(home, home / "docs", config="search: {model: off}", env=environment)


def _run(daemon: Daemon, command: str) -> str:
    reply = fetch(daemon, "/api/shell", {"command": command}).json
    assert reply["exit_code"] == 0, reply
    return str(reply["stdout"])


if __name__ == "__main__":
    report = Report("Growth of the indexes' work")
    with tempfile.TemporaryDirectory() as name:
        measure(report, Path(name).resolve())
    report.finish()
