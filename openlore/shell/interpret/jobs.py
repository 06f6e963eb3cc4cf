"""Commands that run side by side: pipelines and background jobs. Also `!` and `time`."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from attrs import frozen

from openlore.shell.errors import Exit
from openlore.shell.interpret.pipes import PipeReader, PipeWriter
from openlore.shell.interpret.tasks import Task
from openlore.shell.syntax import nodes
from openlore.vfs.streams import EmptyReader, Reader

if TYPE_CHECKING:
    from openlore.shell.interpret.interpreter import Interpreter

_TIME_FORMAT = "\nreal\t%3lR\nuser\t%3lU\nsys\t%3lS"
_PORTABLE_TIME_FORMAT = "real %2R\nuser %2U\nsys %2S"


@frozen
class BackgroundJob:
    """A command that was started with `&`."""

    number: int
    """As in `%1`."""
    task: Task
    command: nodes.Command


def run_background(shell: Interpreter, node: nodes.Background) -> int:
    child = shell.fork()
    child.state.subshell_depth += 1
    if child.descriptors.streams.reader(0).outside:
        child.descriptors.put(0, EmptyReader())
    task = child.start(partial(child.execute, node.command))
    number = next(reversed(shell.jobs.values())).number + 1 if shell.jobs else 1
    shell.jobs[task.number] = BackgroundJob(number, task, node.command)
    shell.listed_jobs = shell.jobs
    shell.state.last_job = task.number
    shell.scheduler.yield_turn()
    return 0


def run_pipeline(shell: Interpreter, node: nodes.Pipeline) -> int:
    run = partial(_negated if node.negated else _stages, shell, node.commands)
    return _timed(shell, run, portable=node.timing != "time") if node.timing else run()


def _negated(shell: Interpreter, commands: tuple[nodes.Command, ...]) -> int:
    # `!` does not excuse failures under a `set -e` that comes only inside it.
    excuses = "errexit" in shell.state.options or "ERR" in shell.state.traps
    shell.tested += excuses
    try:
        return int(not _stages(shell, commands))
    finally:
        shell.tested -= excuses


def _stages(shell: Interpreter, commands: tuple[nodes.Command, ...]) -> int:
    if len(commands) < 2:
        return shell.execute(commands[0]) if commands else 0
    table, options = shell.descriptors, shell.state.options
    last_runs_here = "lastpipe" in options and not shell.state.interactive
    tasks: list[Task] = []
    reader: PipeReader | None = None
    for index, command in enumerate(commands[: -1 if last_runs_here else None], 1):
        child = shell.fork()
        child.state.subshell_depth += not isinstance(command, nodes.Simple | nodes.Subshell)
        child.loops *= isinstance(command, nodes.Simple)
        if reader:
            child.descriptors.put(0, reader)
        if index < len(commands):
            reader = table.adopt(PipeReader(shell.scheduler))
            child.descriptors.put(1, table.adopt(PipeWriter(reader)))
        tasks.append(child.start(partial(child.execute, command)))
    last = [_run_here(shell, commands[-1], reader)] if last_runs_here else []
    statuses = (*(shell.scheduler.join(task) or 0 for task in tasks), *last)
    shell.state.line = max(shell.state.line, child.state.line)
    failures = [status for status in statuses if status] if "pipefail" in options else []
    return shell.record_status((failures or statuses)[-1], statuses)


def _run_here(shell: Interpreter, command: nodes.Command, reader: Reader | None) -> int:
    displaced = shell.descriptors.displace(0, reader)
    try:
        shell.scheduler.yield_turn()
        return shell.execute(command)
    finally:
        shell.descriptors.restore([displaced], 0)


def _timed(shell: Interpreter, run: Callable[[], int], *, portable: bool) -> int:
    before = _clocks()
    try:
        status = run()
    except Exit:
        _report_times(shell, before, portable)
        raise
    _report_times(shell, before, portable)
    return status


def _clocks() -> dict[str, float]:
    used = os.times()
    return {"R": time.monotonic(), "U": used.user, "S": used.system}


def _report_times(shell: Interpreter, before: dict[str, float], portable: bool) -> None:
    seconds = {letter: now - before[letter] for letter, now in _clocks().items()}

    def figure(found: re.Match[str]) -> str:
        if found[0] == "%%":
            return "%"
        if found[0] == "%P":
            return f"{100 * (seconds['U'] + seconds['S']) / max(seconds['R'], 1e-6):.2f}"
        digits, value = min(int(found[1] or 3), 3), seconds[found[3]]
        return f"{value // 60:.0f}m{value % 60:.{digits}f}s" if found[2] else f"{value:.{digits}f}"

    layout = _PORTABLE_TIME_FORMAT if portable else shell.state.scalar("TIMEFORMAT")
    if layout != "":
        report = re.sub(r"%[%P]|%([0-9]?)(l?)([RUS])", figure, layout or _TIME_FORMAT)
        shell.descriptors.report(report + "\n")
