"""The size of a bundled executable, and its start-up against an installed OpenLore's.

    python -m benchmarks.bundle [EXECUTABLE]

Without an executable it first bundles the project's own docs, which takes over a minute.
"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import Daemon, Report, run

_INSTALLED = [sys.executable, "-m", "openlore"]
_ROUNDS = 5


def _first_answer(home: Path, launcher: list[str], docs: Path | None) -> float:
    """Seconds from launch until the first SSH command has run."""
    start = time.perf_counter()
    with Daemon(
        home, docs, launcher=launcher, env={"XDG_CACHE_HOME": str(home / "cache")}
    ) as daemon:
        run(daemon.ssh_command("true"))
        return time.perf_counter() - start


def main() -> None:
    report = Report("Bundle")
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        executable = str(home / "bundled")
        if sys.argv[1:]:
            shutil.copy(sys.argv[1], executable)
        else:
            run([*_INSTALLED, "bundle", Path(__file__).parents[1] / "docs", "-o", executable])
        report.figure("size", os.path.getsize(executable) / 1e6, "MB", at_most=80)
        run([executable, "export", "-o", home / "docs"])
        rivals = {"bundle": ([executable], None), "installed": (_INSTALLED, home / "docs")}
        rounds = [
            {name: _first_answer(home / name, *how) for name, how in rivals.items()}
            for _ in range(_ROUNDS)
        ]
        times = {name: statistics.median(each[name] for each in rounds) for name in rivals}
        report.figure("launch to the first answer", times["bundle"], "s", at_most=3)
        report.compare("against an installed OpenLore", times, "bundle", "installed")
    report.finish()


if __name__ == "__main__":
    main()
