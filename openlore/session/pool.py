"""The elastic pool of workers, and the order in which commands get one.

Only as many commands as there are processors hold a turn. One that waits, or has run for a
moment, gives its turn up, and the next starts in another worker: so cheap commands run a few at
a time, which is fastest, and never queue behind slow ones. Clients are served in rotation.
"""

import os
from collections import Counter, deque
from collections.abc import Callable
from typing import Any

from twisted.internet.defer import Deferred
from twisted.logger import Logger

from openlore.config.limits import MIB, LimitExceeded, Limits
from openlore.metrics import Metrics
from openlore.session.link import WorkerLink
from openlore.session.zygote import Zygote

log = Logger()

_SPARES = 2
_SHRINK_EVERY = 30
_RETRY_AFTER = 0.5


class Busy(Exception):
    """No worker can be had now. The text is for the client."""


class Pool:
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
        self._starting: set[WorkerLink] = set()
        self._idle: list[WorkerLink] = []
        self._busy: dict[WorkerLink, str] = {}
        self._held: Counter[str] = Counter()
        self._on_turn: set[WorkerLink] = set()
        self._waiting: dict[str, deque[Deferred[WorkerLink]]] = {}
        self._queued = 0
        self._roots: list[tuple[int, int] | None] = []
        self._running = False
        self._timers: dict[str, Any] = {}
        metrics.workers.set_function(lambda: len(self._all()))
        metrics.queued.set_function(lambda: self._queued)

    def start(self) -> None:
        self._running = True
        self._check_roots()
        self._dispatch()

    def stop(self) -> None:
        self._running = False
        for timer in self._timers.values():
            timer.cancel()
        self._timers.clear()
        self._refuse_waiting("the server is shutting down")
        for link in self._all():
            link.kill()
        self._zygote.stop()

    def acquire(self, client: str) -> Deferred[WorkerLink]:
        """Cancellable. `client` names whoever should share one place in the rotation."""
        if not self._running:
            raise Busy("the server is not taking commands")
        if self._queued >= self._limits.queued_commands:
            self._make_room(client)
        self._check_roots()
        waiter: Deferred[WorkerLink] = Deferred(lambda _: self._withdraw(client, waiter))
        self._waiting.setdefault(client, deque()).append(waiter)
        self._queued += 1
        self._dispatch()
        return waiter

    def end_turn(self, link: WorkerLink) -> None:
        if link in self._on_turn:
            self._on_turn.remove(link)
            self._dispatch()

    def release(self, link: WorkerLink) -> None:
        self._forget(link)
        if link.reusable:
            link.resume()
            self._idle.append(link)
        else:
            link.kill()
        self._dispatch()

    def _dispatch(self) -> None:
        while self._idle and len(self._on_turn) < self._turns and (client := self._next_client()):
            # The most recently used worker has the warmest caches.
            link, waiter = self._idle.pop(), self._waiting[client][0]
            self._withdraw(client, waiter)
            if client in self._waiting:
                self._waiting[client] = self._waiting.pop(client)
            self._busy[link] = client
            self._held[client] += 1
            self._on_turn.add(link)
            waiter.callback(link)
        if self._running and "retry" not in self._timers:
            self._grow()

    def _next_client(self) -> str | None:
        """The last quarter of the workers is kept for clients that hold few."""
        most = self._limits.workers
        crowded = len(self._busy) >= most * 3 / 4
        return next(
            (each for each in self._waiting if not crowded or self._held[each] < most / 16), None
        )

    def _grow(self) -> None:
        wanted = max(min(self._queued, self._turns - len(self._on_turn)), _SPARES - len(self._busy))
        while (
            len(ready := [*self._idle, *self._starting]) < max(wanted, 1)
            and len(ready) + len(self._busy) < self._limits.workers
        ):
            limits = self._limits
            largest = MIB + max(
                limits.tmp_size * 2 + limits.shell_state, limits.file_size, limits.held_output
            )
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
        if link.reusable:
            self._idle.insert(0, link)
        else:
            link.kill()
        self._dispatch()

    def _lost(self, link: WorkerLink) -> None:
        stillborn = link in self._starting
        self._starting.discard(link)
        if link in self._idle:
            self._idle.remove(link)
            self._metrics.worker_restarts.inc()
        self._forget(link)
        if stillborn and self._running:
            self._back_off()
        self._dispatch()

    def _back_off(self) -> None:
        self._later("retry", _RETRY_AFTER, self._dispatch)
        if not self._all():
            self._refuse_waiting("no worker could be started; the server's log has the cause")

    def _forget(self, link: WorkerLink) -> None:
        self._on_turn.discard(link)
        if (client := self._busy.pop(link, None)) is not None:
            self._held -= Counter([client])

    def _withdraw(self, client: str, waiter: Deferred[WorkerLink]) -> None:
        self._waiting[client].remove(waiter)
        self._queued -= 1
        if not self._waiting[client]:
            del self._waiting[client]

    def _make_room(self, client: str) -> None:
        """When the queue is full, the client with the most in it is the one refused."""
        refusal: LimitExceeded = self._limits.exceeded("queued_commands")
        self._metrics.limits_hit.labels(refusal.limit).inc()
        longest = max(self._waiting, key=lambda each: len(self._waiting[each]), default=client)
        if len(self._waiting.get(longest, ())) <= len(self._waiting.get(client, ())) + 1:
            raise Busy(refusal.message)
        waiter = self._waiting[longest][-1]
        self._withdraw(longest, waiter)
        waiter.errback(Busy(refusal.message))

    def _refuse_waiting(self, reason: str) -> None:
        waiting, self._waiting, self._queued = self._waiting, {}, 0
        for waiters in waiting.values():
            for waiter in waiters:
                waiter.errback(Busy(reason))

    def _check_roots(self) -> None:
        """Landlock names folders by inode and cannot be widened, so a new one needs new workers."""
        roots = [_inode(path) for path in self._readable()]
        if roots != self._roots:
            self._roots = roots
            for link in self._all():
                link.reusable = False
            while self._idle:
                self._idle.pop().kill()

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
