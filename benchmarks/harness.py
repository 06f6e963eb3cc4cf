"""What every benchmark shares: timing rivals in turn, and judging the ratio.

Times depend on the machine and on its load; a ratio against a peer in the same run hardly does.

    report = Report("ssh host true")
    times = race({"openlore": lambda: run(ours), "sshd": lambda: run(theirs)}, rounds=20)
    report.compare("connect and run", times, "openlore", "sshd", at_most=0.25)
    report.finish()

Run a benchmark from the project's root, as `python -m benchmarks.NAME`.
"""

import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NoReturn

# Benchmarks start their daemons as the tests do: `from benchmarks.harness import Daemon`.
sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support.daemon import Daemon, free_ports, make_key, wait_until
from support.http import fetch

__all__ = [
    "Daemon",
    "Report",
    "corpus",
    "fetch",
    "free_ports",
    "make_key",
    "race",
    "run",
    "wait_until",
]

_LINUX_DOCS = "/usr/share/doc/linux-doc-6.1/html/_sources"


def corpus() -> Path:
    """The folder of real documents to measure on."""
    path = Path(os.environ.get("OPENLORE_BENCHMARK_DOCS", _LINUX_DOCS))
    if not path.is_dir():
        sys.exit(f"{path} is missing: install linux-doc-6.1, or set OPENLORE_BENCHMARK_DOCS")
    return path


def run(command: Sequence[str | Path], *, statuses: Sequence[int] = (0,)) -> bytes:
    """A program's output. A failure ends the benchmark: it would only be fast."""
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if result.returncode not in statuses:
        sys.exit(f"{command} exited with {result.returncode}: {result.stderr.decode()}")
    return result.stdout


def race(
    rivals: Mapping[str, Callable[[], object]], *, rounds: int = 15, warm_up: int = 1
) -> dict[str, float]:
    """Each rival's median wall time in seconds. They take turns, so that noise hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(warm_up + rounds):
        for name, rival in rivals.items():
            start = time.perf_counter()
            rival()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(each[warm_up:]) for name, each in times.items()}


class Report:
    """Prints a line for each figure, and exits with status 1 if one missed its target."""

    def __init__(self, title: str) -> None:
        self._missed = False
        machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
        print(f"{title} ({machine}, Python {platform.python_version()})", flush=True)

    def compare(
        self,
        label: str,
        times: Mapping[str, float],
        ours: str,
        peer: str,
        *,
        at_most: float | None = None,
    ) -> None:
        """Our time from `race` as a multiple of the peer's."""
        detail = ", ".join(f"{name} {times[name] * 1000:.1f} ms" for name in (ours, peer))
        self.figure(label, times[ours] / times[peer], "x", at_most=at_most, detail=detail)

    def figure(
        self,
        label: str,
        value: float,
        unit: str,
        *,
        at_most: float | None = None,
        at_least: float | None = None,
        detail: str = "",
    ) -> None:
        notes = [detail] if detail else []
        if at_most is not None:
            notes.append(self._verdict(f"at most {at_most:g}", value <= at_most))
        if at_least is not None:
            notes.append(self._verdict(f"at least {at_least:g}", value >= at_least))
        print(f"  {label:<44} {value:>9.2f} {unit:<4} {'; '.join(notes)}".rstrip(), flush=True)

    def finish(self) -> NoReturn:
        sys.exit(1 if self._missed else 0)

    def _verdict(self, target: str, met: bool) -> str:
        self._missed |= not met
        return f"target {target}: {'met' if met else 'MISSED'}"
