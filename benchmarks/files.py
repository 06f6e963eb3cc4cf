"""find, wc and their neighbours against the GNU tools, and against bashkit if it is installed.

Ours runs in this process, without a server or an index.
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from benchmarks.harness import Report, corpus, race, run
from openlore.config.settings import FileRules
from support.commands import run_script, view_of

SCRIPTS = (
    "find .",
    "find . -name '*sched*'",
    "find . -type f -size +20k",
    "find . -type f -printf '%s %p\\n'",
    "find . -type f -exec wc -l {} + | grep -v ' total$'",
    "wc -l */*.txt",
    "wc */*.txt",
    "cat */*.txt | wc -w",
    "ls -R",
    "tree",
)


def bashkit_on(folder: Path) -> Callable[[str], bytes] | None:
    if find_spec("bashkit") is None:
        print("bashkit is not installed, and is left out")
        return None
    mounts = [{"host_path": str(folder), "vfs_path": "/docs"}]
    shell = import_module("bashkit").Bash(mounts=mounts, allowed_mount_paths=[str(folder)])
    return lambda script: shell.execute_sync(f"cd /docs; {script}").stdout.encode()


def main() -> None:
    os.environ["LC_ALL"] = "C.UTF-8"
    os.chdir(folder := corpus())
    report = Report("find, wc, ls and tree")
    view, bashkit = view_of(folder, FileRules()), bashkit_on(folder)
    for script in SCRIPTS:
        ours, gnu = partial(run_script, script, view=view), partial(run, ["bash", "-c", script])
        # A disk lists entries in no fixed order, so `-exec` batches, and their padding, vary.
        expected = sorted(gnu().split())
        if sorted(ours().stdout.split()) != expected:
            sys.exit(f"the outputs of {script} differ")
        rivals: dict[str, Callable[[], object]] = {"openlore": ours, "GNU": gnu}
        if bashkit and sorted(bashkit(script).split()) == expected:
            rivals["bashkit"] = partial(bashkit, script)
        times = race(rivals, rounds=7)
        report.compare(script, times, "openlore", "GNU", at_most=5)
        if "bashkit" in times:
            report.compare(script, times, "openlore", "bashkit")
        elif bashkit:
            print(f"{script}: bashkit's output differs from GNU's, so it is not timed")
    report.finish()


if __name__ == "__main__":
    main()
