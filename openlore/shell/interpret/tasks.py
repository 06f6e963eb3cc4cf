"""Pipeline stages and background jobs, as greenlets that take turns.

The shell's own greenlet is the hub: whenever it has to wait, it runs the others. Every wait is a
loop around a condition, so waking a task needlessly is harmless.
"""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable

from greenlet import getcurrent, greenlet

from openlore.shell.call import Host
from openlore.shell.state import SHELL_ID

# A task that never waits gives up its turn after this many writes or loops, or this much CPU.
_TURN_STEPS = 1024
_TURN_SECONDS = 0.25
_LONGEST_SLEEP = 3600.0


class Killed(BaseException):
    """Ends a task from outside, as a signal would."""

    def __init__(self, status: int) -> None:
        self.status = status


class Task:
    """A pipeline stage, a background job or the shell itself. `status` is None until it ends."""

    def __init__(self, number: int, runner: greenlet, parent: Task | None) -> None:
        self.number = number
        self.runner = runner
        self.parent = parent
        self.status: int | None = None
        self.killed_with: int | None = None
        self.waiters: list[Task] = []
        #: The number of the latest failure of a command whose output it read.
        self.input_failure = 0

    def descends_from(self, ancestor: Task) -> bool:
        task: Task | None = self
        while task and task is not ancestor:
            task = task.parent
        return task is ancestor


class Scheduler:
    """Runs the tasks of one shell cooperatively, in one thread."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._hub = self.current = Task(SHELL_ID, getcurrent(), None)
        self._live: dict[Task, None] = {}
        self._ready: deque[Task] = deque()
        self._sleepers: dict[Task, float] = {}
        self._last_number = SHELL_ID
        self._steps = 0
        self._turn_started = 0.0
        self._input_failures = 0

    def note_input_failure(self) -> None:
        """The current task has read all the output of a command that failed."""
        self._input_failures += 1
        task: Task | None = self.current
        while task:
            task.input_failure, task = self._input_failures, task.parent

    def watch_input(self) -> Callable[[], bool]:
        """A test of whether the task that calls it has met such a failure from now on."""
        before = self._input_failures
        return lambda: self.current.input_failure > before

    def next_number(self) -> int:
        self._last_number += 1
        return self._last_number

    def spawn(self, work: Callable[[], int]) -> Task:
        """`work` starts when the current task next waits, and calls `raise_if_killed` first."""
        if len(self._live) >= self._host.limits.shell_tasks:
            raise self._host.limits.exceeded("shell_tasks")

        def run() -> None:
            try:
                task.status = work()
            except Killed as killed:
                task.status = killed.status
            finally:
                del self._live[task]
                self.wake(task.waiters)

        if self.current is self._hub:
            self._hub.runner = getcurrent()
        task = Task(self.next_number(), greenlet(run, self._hub.runner), self.current)
        self._live[task] = None
        self._ready.append(task)
        return task

    def wake(self, waiters: list[Task]) -> None:
        self._ready += waiters
        waiters.clear()

    def wait(
        self, done: Callable[[], object], *queues: list[Task], timeout: float = math.inf
    ) -> bool:
        """Wait until `done()`, which is asked again whenever one of the queues is woken."""
        task, deadline = self.current, time.monotonic() + timeout
        while not done():
            if time.monotonic() >= deadline:
                return False
            for queue in queues:
                queue.append(task)
            if timeout != math.inf:
                self._sleepers[task] = deadline
            try:
                self._suspend()
            finally:
                self._sleepers.pop(task, None)
        return True

    def join(self, task: Task, timeout: float = math.inf) -> int | None:
        self.wait(lambda: task not in self._live, task.waiters, timeout=timeout)
        return task.status

    def join_all(self) -> None:
        while self._live:
            self.join(next(iter(self._live)))

    def sleep(self, seconds: float) -> None:
        self.wait(lambda: False, timeout=seconds)

    def idle_time(self) -> float:
        """How long the current task could block the process without holding up another."""
        if self._ready:
            return 0.0
        return max(min(self._sleepers.values(), default=math.inf) - time.monotonic(), 0.0)

    def yield_turn(self) -> None:
        """Let every other task that can run have a turn."""
        self._wake_sleepers()
        if self._ready:
            self._ready.append(self.current)
            self._suspend()

    def step(self) -> None:
        """Count a write or a loop, and let others run if this turn has been long."""
        if self._live:
            self._steps += 1
            if (
                self._steps > _TURN_STEPS
                or time.process_time() - self._turn_started > _TURN_SECONDS
            ):
                self._start_turn()
                self.yield_turn()

    def kill(self, ancestor: Task, status: int) -> None:
        for task in self._live:
            if task.descends_from(ancestor):
                task.killed_with = status
                self._ready.append(task)

    def raise_if_killed(self) -> None:
        status, self.current.killed_with = self.current.killed_with, None
        if status is not None:
            raise Killed(status)

    def abort_all(self) -> None:
        """Unwind every task at once. Only the hub calls this."""
        while self._live:
            task = self.current = next(reversed(self._live))
            try:
                if task.runner:
                    task.runner.throw()
            finally:
                self.current = self._hub
                self._live.pop(task, None)
        self._ready.clear()
        self._sleepers.clear()

    def _start_turn(self) -> None:
        self._steps, self._turn_started = 0, time.process_time()

    def _suspend(self) -> None:
        if self.current is not self._hub:
            self._hub.runner.switch()
            self.raise_if_killed()
            return
        while (task := self._next_ready()) is not self._hub:
            if task in self._live:
                self._start_turn()
                self.current = task
                try:
                    task.runner.switch()
                finally:
                    self.current = self._hub
        self._start_turn()

    def _next_ready(self) -> Task:
        self._wake_sleepers()
        while not self._ready:
            # With no sleeper either, the script has deadlocked, and its time limit will end it.
            self._host.sleep(min(self.idle_time(), _LONGEST_SLEEP))
            self._wake_sleepers()
        return self._ready.popleft()

    def _wake_sleepers(self) -> None:
        if self._sleepers:
            now = time.monotonic()
            due = [task for task, deadline in self._sleepers.items() if deadline <= now]
            for task in sorted(due, key=self._sleepers.__getitem__):
                del self._sleepers[task]
                self._ready.append(task)
