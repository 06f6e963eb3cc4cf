"""The daemon's processor time for a command under 100 agents, against another version's.

    python -m benchmarks.daemon_time PYTHON

PYTHON is the interpreter of an environment in which the other version is installed.
"""

import asyncio
import os
import statistics
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.harness import Daemon, Report
from benchmarks.load_tools import Mix, crowd, footprint, serving, work

_ROUNDS = 5
_SECONDS = 6


async def seconds_a_command(daemon: Daemon) -> float:
    mix, pid = Mix(daemon.home / "docs"), daemon.process.pid
    async with crowd(daemon) as clients:
        before = footprint(pid).processor_seconds
        tally = await work(clients, mix, _SECONDS)
        spent = footprint(pid).processor_seconds - before
    if tally.errors:
        sys.exit(tally.errors[0])
    return spent / len(tally.all_seconds)


def main(other: str) -> None:
    report = Report("The daemon's processor time")
    pythons = {"this": sys.executable, "other": os.path.abspath(other)}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        daemons = {
            name: stack.enter_context(serving(Path(folder, name).resolve(), python))
            for name, python in pythons.items()
        }
        rounds = [
            {name: asyncio.run(seconds_a_command(daemon)) for name, daemon in daemons.items()}
            for _ in range(_ROUNDS)
        ]
    times = {name: statistics.median(each[name] for each in rounds) for name in daemons}
    report.compare("a command, with 100 agents", times, "this", "other", at_most=0.5)
    report.finish()


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
