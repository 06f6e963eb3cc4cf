"""The signals that stop a job, and blocking them where a stop would do harm."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from openlore.base.config.limits import Limits
from openlore.shell.call import Interrupted

# `signal` turns every result into enums, which for the calls of one job costs more than `cat`.
_plain = import_module("_signal")

_RAISING = [int(each) for each in (signal.SIGINT, signal.SIGUSR1, signal.SIGPROF, signal.SIGALRM)]


@contextmanager
def signals_blocked() -> Iterator[None]:
    """Hold back the signals whose handlers raise, so that no frame is torn."""
    before = _plain.pthread_sigmask(_plain.SIG_BLOCK, ())
    try:
        _plain.pthread_sigmask(_plain.SIG_BLOCK, _RAISING)
        yield
    finally:
        _plain.pthread_sigmask(_plain.SIG_SETMASK, before)


@contextmanager
def stoppable(limits: Limits) -> Iterator[None]:
    """Let signals stop the job that runs in the block.

    SIGINT interrupts, and SIGUSR1 says that time is up; outside a job both are ignored.

    The daemon's clock stands still while we seem to wait for the client, so processor time
    has a timer of its own.
    """

    def stop(number: int, frame: object) -> None:
        raise Interrupted if number == signal.SIGINT else limits.exceeded("command_time")

    try:
        for number in (signal.SIGINT, signal.SIGUSR1, signal.SIGPROF):
            _plain.signal(number, stop)
        signal.setitimer(signal.ITIMER_PROF, limits.command_time)
        yield
    finally:
        for each in _RAISING:
            _plain.signal(each, _plain.SIG_IGN)
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)
