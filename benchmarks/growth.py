"""Each kind of work at its usual size and at ten times that, to show how its cost grows.

python -m benchmarks.growth [docsets | projects | changes | indexes]...
"""

import sys
import tempfile
from pathlib import Path

from benchmarks import growth_changes, growth_docsets, growth_indexes, rights
from benchmarks.harness import Report

_PARTS = {
    "docsets": growth_docsets,
    "projects": rights,
    "changes": growth_changes,
    "indexes": growth_indexes,
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(_PARTS):
        sys.exit(f"there is no part {min(unknown)}; name any of {', '.join(_PARTS)}")
    report = Report("Growth")
    for name in names or _PARTS:
        with tempfile.TemporaryDirectory() as folder:
            _PARTS[name].measure(report, Path(folder))
    report.finish()


if __name__ == "__main__":
    main(sys.argv[1:])
