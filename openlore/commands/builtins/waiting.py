"""`sleep` and `timeout`."""

import re
import time

from openlore.base.config.limits import TIMED_OUT
from openlore.commands.builtins._builtin import shell_of
from openlore.commands.builtins._signals import SIGNALS, signal_name
from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError
from openlore.shell.call import STOPPED_AFTER_WRITE, writes_notice
from openlore.shell.interpret.simple import run_program
from openlore.shell.interpret.timeouts import Timeout

_DURATION = re.compile(
    r"\+?((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|inf(?:inity)?)([smhd]?)"
)
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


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
    details="A change to a docset that has begun is awaited. A command that is stopped after "
    "changing a docset\ngives status 143, so 124 means that nothing was written.",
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
    child = shell.fork(context.streams)
    task = child.start(lambda: run_program(child, argv))
    limit = Timeout(task, time.monotonic() + seconds, killed)
    if (status := shell.shared.timeouts.wait(limit)) is not None:
        return status
    if context.options.has("verbose"):
        context.warn(f"sending signal {name} to command '{argv[0]}'")
    if limit.writes:
        context.warn(writes_notice(limit.writes))
    if name == "KILL" or context.options.has("preserve-status"):
        return killed
    return STOPPED_AFTER_WRITE if limit.writes else TIMED_OUT
