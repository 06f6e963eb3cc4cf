"""`sleep` and `timeout`."""

import re
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_stack
from types import FrameType

from openlore.base.config.limits import TIMED_OUT
from openlore.commands.builtins._builtin import shell_of
from openlore.commands.builtins._signals import SIGNALS, signal_name
from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError
from openlore.shell.interpret.simple import run_program
from openlore.shell.interpret.tasks import Killed, Scheduler, Task

_DURATION = re.compile(
    r"\+?((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|inf(?:inity)?)([smhd]?)"
)
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_RETRY_SECONDS = 0.01
_LONGEST_ALARM = 1e8
#: Code that keeps shared books, or is halfway through a message to the daemon.
_NOT_INTERRUPTIBLE = (
    "openlore.session",
    "openlore.shell.interpret.descriptors",
    "openlore.shell.interpret.pipes",
    "openlore.vfs.memory",
)


def _seconds(word: str) -> float:
    found = _DURATION.fullmatch(word)
    if not found:
        raise UsageError(f"invalid time interval '{word}'")
    return float(found[1]) * _UNITS[found[2]]


@command("sleep", "Wait. The time counts towards the command's time limit.", "NUMBER[smhd]...")
def sleep(context: Context) -> None:
    if not context.operands:
        raise UsageError("missing operand")
    context.runtime.sleep(sum(map(_seconds, context.operands)))


@command(
    "timeout",
    "Run a command, and stop it with status 124 if it takes longer than DURATION.",
    "[OPTION]... DURATION COMMAND [ARGUMENT]...",
    [
        Option("-s, --signal=SIGNAL", "the signal that the command seems to die of"),
        Option("-k, --kill-after=DURATION", "no effect: a command cannot refuse to stop"),
        Option("--preserve-status", "give the status of a command ended by the signal"),
        Option("--foreground", "no effect: there are no process groups"),
        Option("-v, --verbose", "say so when the command is stopped"),
    ],
    in_order=True,
    error_status=125,
)
def timeout(context: Context) -> int:
    if len(context.operands) < 2:
        raise UsageError("missing operand")
    duration, *argv = context.operands
    seconds = _seconds(duration) or float("inf")
    _seconds(context.options.value("kill-after", "0"))
    name = signal_name(context.options.value("signal", "TERM"))
    if name is None:
        raise UsageError(f"'{context.options.value('signal')}': invalid signal")
    killed, shell = 128 + SIGNALS.index(name), shell_of(context)
    scheduler, child = shell.scheduler, shell.fork(context.streams)
    task = child.start(lambda: run_program(child, argv))
    deadline = time.monotonic() + seconds
    with _alarm(scheduler, task, deadline, killed):
        status = scheduler.join(task, seconds)
        if status is not None and (status != killed or time.monotonic() < deadline):
            return status
        scheduler.kill(task, killed)
        scheduler.join(task)
    if context.options.has("verbose"):
        context.warn(f"sending signal {name} to command '{argv[0]}'")
    return killed if name == "KILL" or context.options.has("preserve-status") else TIMED_OUT


_deadlines: dict[Task, tuple[float, int]] = {}


def deadline_of(context: Context) -> tuple[float, int] | None:
    """When a `timeout` will end this command, and the status for `Killed`.

    For commands that compute outside Python, where the alarm cannot reach them.
    """
    return _earliest_deadline(shell_of(context).scheduler.current) if _deadlines else None


def _earliest_deadline(task: Task) -> tuple[float, int] | None:
    return min((end for each, end in _deadlines.items() if task.descends_from(each)), default=None)


@contextmanager
def _alarm(scheduler: Scheduler, task: Task, deadline: float, status: int) -> Iterator[None]:
    """Interrupt the task at the deadline even if it is computing and never gives up its turn."""
    if (
        not hasattr(signal, "setitimer")
        or threading.current_thread() is not threading.main_thread()
    ):
        yield
        return

    def interrupt(_: int, frame: FrameType | None) -> None:
        modules = [each.f_globals.get("__name__", "") for each, _ in walk_stack(frame)]
        # Every task starts in the scheduler's module, so only being there now matters.
        if modules[0] == Task.__module__ or any(m.startswith(_NOT_INTERRUPTIBLE) for m in modules):
            return
        earliest = _earliest_deadline(scheduler.current)
        if earliest and earliest[0] <= time.monotonic():
            raise Killed(earliest[1])

    if not _deadlines:
        signal.signal(signal.SIGALRM, interrupt)
    _deadlines[task] = deadline, status
    try:
        _arm()
        yield
    finally:
        del _deadlines[task]
        _arm()


def _arm() -> None:
    delays = [due - time.monotonic() for due, _ in _deadlines.values()]
    delay = min(max(min(delays), _RETRY_SECONDS), _LONGEST_ALARM) if delays else 0
    signal.setitimer(signal.ITIMER_REAL, delay, _RETRY_SECONDS)
