"""Each kind of work at its usual size and at ten times that, to show how cost grows. Linux only.

python -m benchmarks.growth [CASE]...
"""

import sys
import tempfile
from pathlib import Path

from benchmarks import growth_changes, growth_indexes, growth_reactor, growth_views
from benchmarks.growth_tools import report_longest_step
from benchmarks.harness import Report

#: Each adds its figures to a report, and is given an empty folder.
_CASES = growth_views.CASES | growth_changes.CASES | growth_indexes.CASES | growth_reactor.CASES


def main(names: list[str]) -> None:
    if unknown := set(names) - set(_CASES):
        sys.exit(f"there is no case {min(unknown)}; name any of {', '.join(_CASES)}")
    report = Report("Growth")
    for name in names or _CASES:
        with tempfile.TemporaryDirectory() as folder:
            _CASES[name](report, Path(folder).resolve())
            report_longest_step(report, Path(folder), name)
    report.finish()


if __name__ == "__main__":
    main(sys.argv[1:])
