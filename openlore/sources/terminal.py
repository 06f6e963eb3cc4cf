"""Showing a fetch on standard error: bars on a terminal, and a few lines elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from openlore.base.config.loader import print_warning
from openlore.base.text import printable
from openlore.sources.job import Feedback

_LINE_EVERY = 5


@contextmanager
def terminal_feedback() -> Iterator[Feedback]:
    if not sys.stderr.isatty():
        yield Feedback(_Lines().show, _warn)
        return
    from rich import console, progress

    columns = ("  {task.description}", progress.BarColumn(), progress.MofNCompleteColumn())
    bars = progress.Progress(*columns, console=console.Console(stderr=True))
    tasks: dict[str, progress.TaskID] = {}

    def draw(stage: str, done: int, total: int) -> None:
        # Not sooner: a bar would draw over git's question for a password.
        bars.start()
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage)
        bars.update(tasks[stage], completed=done, total=total)

    try:
        yield Feedback(draw, _warn, may_prompt=sys.stdin.isatty())
    finally:
        if tasks:
            bars.stop()


def _warn(message: str) -> None:
    print_warning(printable(message))


class _Lines:
    """Prints a line when a stage ends, and every few seconds while it lasts."""

    def __init__(self) -> None:
        self._last_line, self._last_time = "", time.monotonic()

    def show(self, stage: str, done: int, total: int) -> None:
        line, now = f"  {stage}: {done}/{total}", time.monotonic()
        if line != self._last_line and (done == total or now - self._last_time >= _LINE_EVERY):
            self._last_line, self._last_time = line, now
            print(line, file=sys.stderr)
