"""The deadlines that `timeout` sets on tasks.

A change that has been sent to the daemon cannot be called back. So a deadline waits for its
result and then gives the command a moment to finish, during which it may send no further change.
"""

import errno
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from traceback import walk_stack
from types import FrameType

from attrs import define

from openlore.shell.call import TIME_TO_FINISH
from openlore.shell.interpret.tasks import Killed, Scheduler, Task
from openlore.vfs.errors import failure

_RETRY_SECONDS = 0.01
_LONGEST_ALARM = 1e8
#: Modules whose state is shared between tasks, and must not be left half updated.
_NOT_INTERRUPTIBLE = (
    __name__,
    "openlore.shell.interpret.descriptors",
    "openlore.shell.interpret.pipes",
    "openlore.vfs.memory",
)


@define(eq=False)
class Timeout:
    """The deadline of one task and its descendants. Times are those of `time.monotonic`."""

    task: Task
    due: float
    #: The status with which the task is killed.
    status: int
    #: How many changes the daemon accepted from it.
    writes: int = 0
    #: Whether a change was withheld because it came after `due`.
    withheld: bool = False
    last_reply: float = -math.inf

    @property
    def kill_at(self) -> float:
        return max(self.due, self.last_reply + TIME_TO_FINISH)


class Timeouts:
    """The timeouts in force in one shell and its subshells."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._active: list[Timeout] = []
        self._alarm: ExitStack | None = None

    def wait(self, timeout: Timeout) -> int | None:
        """Wait for the task and return its status, or None if the deadline stopped it."""
        scheduler, task = self._scheduler, timeout.task
        with self._enforcing(timeout):
            while task.status is None and (left := timeout.kill_at - time.monotonic()) > 0:
                scheduler.join(task, left)
            if task.status is None:
                scheduler.kill(task, timeout.status)
                scheduler.join(task)
                return None
        killed = task.status == timeout.status and time.monotonic() >= timeout.due
        return None if killed or timeout.withheld else task.status

    def earliest(self) -> Timeout | None:
        """The first timeout that will stop the current task."""
        return min(self._binding(), key=lambda each: each.kill_at, default=None)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Surrounds the sending of a change. Raises `OSError` if the task's time is up."""
        binding = self._binding()
        if expired := [each for each in binding if each.due <= time.monotonic()]:
            for timeout in expired:
                timeout.withheld = True
            raise failure(errno.ETIMEDOUT, "not changed: the time is up")
        try:
            yield
            for timeout in binding:
                timeout.writes += 1
        finally:
            for timeout in binding:
                timeout.last_reply = time.monotonic()

    def _binding(self) -> list[Timeout]:
        current = self._scheduler.current
        return [each for each in self._active if current.descends_from(each.task)]

    @contextmanager
    def _enforcing(self, timeout: Timeout) -> Iterator[None]:
        """Interrupt the task at its deadline even if it is computing and never waits."""
        if not self._active and threading.current_thread() is threading.main_thread():
            self._alarm = ExitStack()
            self._alarm.enter_context(_borrowed_alarm(self._interrupt))
        self._active.append(timeout)
        try:
            self._arm()
            yield
        finally:
            self._active.remove(timeout)
            self._arm()
            if self._alarm and not self._active:
                alarm, self._alarm = self._alarm, None
                alarm.close()

    def _arm(self) -> None:
        if self._alarm:
            delays = [each.kill_at - time.monotonic() for each in self._active]
            delay = min(max(min(delays), _RETRY_SECONDS), _LONGEST_ALARM) if delays else 0
            signal.setitimer(signal.ITIMER_REAL, delay, _RETRY_SECONDS)

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        modules = [each.f_globals.get("__name__", "") for each, _ in walk_stack(frame)]
        # Every task starts in the scheduler's module, so only being there now matters.
        if modules[0] == Task.__module__ or any(m.startswith(_NOT_INTERRUPTIBLE) for m in modules):
            return
        earliest = self.earliest()
        if earliest and earliest.kill_at <= time.monotonic():
            raise Killed(earliest.status)


@contextmanager
def _borrowed_alarm(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    """Handle SIGALRM, then give a program that embeds the shell its handler and timer back."""
    delay, interval = signal.setitimer(signal.ITIMER_REAL, 0)
    started = time.monotonic()
    previous = signal.signal(signal.SIGALRM, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_DFL if previous is None else previous)
        if delay:
            left = max(delay - (time.monotonic() - started), _RETRY_SECONDS)
            signal.setitimer(signal.ITIMER_REAL, left, interval)
