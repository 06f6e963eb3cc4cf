"""The elastic pool of workers, and the order in which commands get one.

Only as many commands as there are processors hold a turn. One that waits, or has run for a
moment, gives its turn up, and the next starts in another worker: so cheap commands run a few at
a time, which is fastest, and never queue behind slow ones. `waitlist` has their order.

A group is one client's commands that share a connection or a text. A command that outlasts its
turn counts as computing until it waits or is demoted. While many are computing, no further command
of their groups starts, so a flood comes in a few at a time.
"""

import os
from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from twisted.internet.defer import Deferred
from twisted.logger import Logger

from openlore.base.config.limits import MIB, Limits
from openlore.base.errors import Busy
from openlore.base.metrics import Metrics
from openlore.base.timers import Timeouts
from openlore.session.pool.link import WorkerLink
from openlore.session.pool.waitlist import QueueEntry, UsageCounts, Waitlist, WorkerRequest
from openlore.session.pool.zygote import Zygote

log = Logger()

_TURN = 0.05
_SPARES = 2
_SHRINK_EVERY = 30
_RETRY_AFTER = 0.5
_EVICT_EVERY = 0.25
_NICE, _NICEST = 9, 19
# Shares of `limits.workers`: see `_start_policy`.
_CROWDED, _PACKED, _MODEST = 3 / 4, 7 / 8, 1 / 16


class StartPolicy(Enum):
    """Which of a client's commands may start."""

    ALL = auto()
    NEW_GROUPS = auto()
    NONE = auto()


class Pool:
    """Starts and retires workers, and lends them to commands in a fair order."""

    def __init__(
        self,
        reactor: Any,
        zygote: Zygote,
        limits: Limits,
        metrics: Metrics,
        readable: Callable[[], list[str]],
    ) -> None:
        self._reactor = reactor
        self._zygote = zygote
        self._limits = limits
        self._metrics = metrics
        self._readable = readable
        self._turns = max(2, _processors())
        self._many = 2 * self._turns
        self._starting: set[WorkerLink] = set()
        self._idle: list[WorkerLink] = []
        self._busy: dict[WorkerLink, QueueEntry] = {}
        self._on_turn: set[WorkerLink] = set()
        self._computing: set[WorkerLink] = set()
        self._computing_counts = UsageCounts()
        self._waiting = Waitlist()
        self._roots: list[tuple[int, int] | None] = []
        self._roots_checked = 0.0
        self._running = False
        #: Whether a launch was tried again since the last one that succeeded.
        self._has_retried = False
        self._timers: dict[str, Any] = {}
        self._queue_timeouts = Timeouts(reactor, limits.queue_time)
        #: For the commands that have a worker: when each one's turn is over.
        self.turn_timeouts = Timeouts(reactor, _TURN)
        metrics.workers.set_function(lambda: len(self._all()))
        metrics.queued.set_function(lambda: len(self._waiting))

    def start(self) -> None:
        self._running = True
        self._check_roots()
        self._dispatch()

    def stop(self) -> None:
        self._running = False
        for timer in self._timers.values():
            timer.cancel()
        self._timers.clear()
        self._queue_timeouts.clear()
        self.turn_timeouts.clear()
        self._refuse_waiting("the server is shutting down")
        for link in self._all():
            link.kill()
        self._zygote.stop()

    def acquire(self, request: WorkerRequest, evict: Callable[[], None]) -> Deferred[WorkerLink]:
        """Wait for a worker. Raises `Busy`, or fails with it. `evict` asks for the worker back."""
        if not self._running:
            raise Busy("the server is not taking commands")
        now, waiting = self._reactor.seconds(), self._waiting
        stalled = waiting.wait_of(request.client, now) > self._limits.backlog_time
        if stalled and waiting.waiting.of_group(request):
            raise self._refusal("backlog_time")
        entry: QueueEntry = QueueEntry(
            request, Deferred(lambda _: self._withdraw(entry)), evict, now
        )
        waiting.add(entry)
        self._dispatch()
        if not entry.granted.called:
            self._queue_timeouts.add(
                entry, lambda: self._refuse(entry, self._refusal("queue_time"))
            )
        if len(waiting) > self._limits.queued_commands:
            self._refuse(waiting.last_of_longest_queue(), self._refusal("queued_commands"))
        return entry.granted

    def end_turn(self, link: WorkerLink) -> None:
        if link in self._on_turn:
            self._on_turn.remove(link)
            self._dispatch()

    def mark_waiting(self, link: WorkerLink) -> None:
        """Note that its command no longer competes with new ones for a processor."""
        if link in self._computing:
            self._end_computing(link)
            self._dispatch()

    def demote(self, link: WorkerLink) -> None:
        """Lower a long command's priority, the more so the more of its group are running."""
        if entry := self._busy.get(link):
            link.demote(min(_NICE + self._waiting.running.of_group(entry.request), _NICEST))

    def release(self, link: WorkerLink) -> None:
        self._forget(link)
        if link.reusable:
            link.resume()
            self._idle.append(link)
        else:
            link.kill()
        self._dispatch()

    def _dispatch(self) -> None:
        while self._idle and len(self._on_turn) < self._turns and (entry := self._next()):
            if self._roots_may_differ(entry) and self._check_roots():
                break
            # The most recently used worker has the warmest caches. A flood never gets it.
            link = self._idle.pop(0 if self._is_flood(entry.request) else -1)
            self._waiting.start(entry, self._reactor.seconds())
            self._queue_timeouts.discard(entry)
            self._busy[link] = entry
            self._on_turn.add(link)
            self._computing.add(link)
            self._computing_counts.add(entry.request)
            entry.granted.callback(link)
        if self._running and "retry" not in self._timers:
            self._grow()
        if len(self._busy) >= self._limits.workers * _CROWDED and self._waiting:
            self._later("evict", _EVICT_EVERY, self._evict_for_blocked)

    def _next(self) -> QueueEntry | None:
        if not self._waiting:
            return None
        running = self._waiting.running
        paced = (
            self._computing_counts.groups_with(1) if len(self._computing) >= self._many else set()
        )
        if (
            len(self._idle) == 1
            and len(self._starting) + len(self._busy) + 1 < self._limits.workers
        ):
            paced |= running.groups_with(self._many)
        # Thousands may wait, so each gets no more than a look into a set.
        for queue in self._waiting.queues():
            policy = self._start_policy(queue[0].request)
            if policy is not StartPolicy.NONE:
                barred = paced if policy is StartPolicy.ALL else paced | running.groups_with(1)
                for entry in queue:
                    if barred.isdisjoint(entry.request.group_keys):
                        return entry
        return None

    def _is_flood(self, request: WorkerRequest) -> bool:
        return self._waiting.running.of_group(request) >= self._many

    def _start_policy(self, request: WorkerRequest) -> StartPolicy:
        """Which of the client's commands may start.

        The last eighth of the workers is kept for clients that hold few. The eighth before it is
        also for a large client's commands of a group that has none running.
        """
        most = self._limits.workers
        taken = len(self._busy) / most
        running = self._waiting.running
        if taken < _CROWDED or (taken < 1 and running.of_client(request) < most * _MODEST):
            return StartPolicy.ALL
        return StartPolicy.NEW_GROUPS if taken < _PACKED else StartPolicy.NONE

    def _evict_for_blocked(self) -> None:
        """Stop a long command for each one that is blocked though none of its group runs."""
        running = self._waiting.running
        blocked = {
            request.group_keys[1]: running.of_client(request)
            for request in (entry.request for entry in self._waiting)
            if not running.of_group(request) and self._start_policy(request) is StartPolicy.NONE
        }
        started_by = self._reactor.seconds() - self._limits.crowded_time
        largest_users = sorted(
            (entry for entry in self._busy.values() if entry.since <= started_by),
            key=lambda each: (running.of_client(each.request), running.of_group(each.request)),
            reverse=True,
        )
        for held, victim in zip(sorted(blocked.values()), largest_users, strict=False):
            if running.of_client(victim.request) >= held:
                victim.evict()
        self._dispatch()

    def _grow(self) -> None:
        free_turns = self._turns - len(self._on_turn)
        wanted = max(1 + min(len(self._waiting), free_turns), _SPARES - len(self._busy))
        wanted = min(wanted, self._limits.workers - len(self._busy))
        for _ in range(wanted - len(self._idle) - len(self._starting)):
            limits = self._limits
            largest = MIB + limits.shell_state
            largest += max(limits.change_size, limits.file_size, limits.held_output)
            link = WorkerLink(self._readable(), largest, self._ready, self._lost)
            try:
                self._zygote.launch(link)
            except OSError as error:
                log.error("cannot start a worker: {cause}", cause=error.strerror)
                self._back_off()
                return
            self._starting.add(link)
        if len(self._idle) > _SPARES:
            self._later("shrink", _SHRINK_EVERY, self._shrink)

    def _shrink(self) -> None:
        surplus = (len(self._idle) - _SPARES + 1) // 2
        for _ in range(surplus):
            self._idle.pop(0).kill()
        self._dispatch()

    def _ready(self, link: WorkerLink) -> None:
        self._starting.discard(link)
        self._has_retried = False
        self._metrics.workers_started.inc()
        if link.reusable:
            self._idle.insert(0, link)
        else:
            link.kill()
        self._dispatch()

    def _lost(self, link: WorkerLink) -> None:
        never_started = link in self._starting
        self._starting.discard(link)
        if link in self._idle:
            self._idle.remove(link)
            self._metrics.worker_restarts.inc()
        self._forget(link)
        if never_started and self._running:
            self._back_off()
        self._dispatch()

    def _back_off(self) -> None:
        self._later("retry", _RETRY_AFTER, self._retry)
        # One failure may only mean that the zygote has died, and a new one will do.
        if self._has_retried and not self._all():
            self._refuse_waiting("no worker could be started; the server's log has the cause")

    def _retry(self) -> None:
        self._has_retried = True
        self._dispatch()

    def _end_computing(self, link: WorkerLink) -> None:
        self._on_turn.discard(link)
        self._computing.remove(link)
        self._computing_counts.add(self._busy[link].request, -1)

    def _forget(self, link: WorkerLink) -> None:
        if link in self._computing:
            self._end_computing(link)
        if entry := self._busy.pop(link, None):
            self._waiting.finish(entry, self._reactor.seconds())

    def _refusal(self, limit: str) -> Busy:
        self._metrics.limits_hit.labels(limit).inc()
        return Busy(self._limits.message(limit))

    def _refuse(self, entry: QueueEntry, busy: Busy) -> None:
        self._withdraw(entry)
        entry.granted.errback(busy)

    def _withdraw(self, entry: QueueEntry) -> None:
        self._waiting.remove(entry)
        self._queue_timeouts.discard(entry)

    def _refuse_waiting(self, reason: str) -> None:
        while entry := next(iter(self._waiting), None):
            self._refuse(entry, Busy(reason))

    def _roots_may_differ(self, entry: QueueEntry) -> bool:
        return self._roots_checked <= entry.since or len(self._readable()) != len(self._roots)

    def _check_roots(self) -> bool:
        """Retire all workers if a readable folder has changed: Landlock cannot be widened.

        One check serves all commands that were waiting before it. Returns whether it retired them.
        """
        self._roots_checked = self._reactor.seconds()
        roots = [_inode(path) for path in self._readable()]
        if changed := roots != self._roots:
            self._roots = roots
            for link in self._all():
                link.reusable = False
            while self._idle:
                self._idle.pop().kill()
        return changed

    def _all(self) -> list[WorkerLink]:
        return [*self._starting, *self._idle, *self._busy]

    def _later(self, name: str, delay: float, action: Callable[[], None]) -> None:
        def fire() -> None:
            del self._timers[name]
            action()

        if name not in self._timers:
            self._timers[name] = self._reactor.callLater(delay, fire)


def _processors() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _inode(path: str) -> tuple[int, int] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_dev, found.st_ino
