"""One index of one folder: its present build, what has changed since, and when to build anew."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from twisted.internet.defer import CancelledError, Deferred
from twisted.logger import Logger

from openlore.indexing import cache
from openlore.indexing.process import BuildFailed
from openlore.search.reports import IndexStatus

log = Logger()

#: A build waits until changes have paused for this long, but no longer than the second figure.
QUIET_SECONDS, LONGEST_WAIT = 0.5, 10
#: The pause after a build, as a multiple of the time that it took.
REST_FACTOR = 3
#: How often the folder is compared with the build, without inotify and with it.
POLL_SECONDS, SWEEP_SECONDS = 3, 300
#: Each poll starts a process, so an index that nobody asks for is polled only this often.
IDLE_POLL_SECONDS = 30
#: With more changes than this, a `stat` for each file is cheaper than the list.
MOST_CHANGES = 2000

#: Given the present build, makes a current one. Also tells whether changes are being heard.
Builder = Callable[[Path | None], Awaitable[tuple[Path, bool]]]


class Index:
    def __init__(self, reactor: Any, label: str, builder: Builder) -> None:
        self._reactor = reactor
        self._label = label
        self._builder = builder
        self._build: cache.Build | None = None
        self._watched = False
        # Changes since the present build began, and since the coming one did. None: too many.
        self._changes: set[str] | None = set()
        self._newer_changes: set[str] | None = set()
        self._running: Deferred[None] | None = None
        self._timer: Any = None
        self._first_change: float | None = None
        self._rested_at = 0.0
        # When the next poll is due if the index is in use.
        self._poll_at: float | None = None
        self._failures = 0
        self._stopped = False

    def start(self) -> None:
        self._schedule(0)

    def stop(self) -> None:
        self._stopped = True
        self._schedule(0)
        if self._running:
            self._running.cancel()
        self._drop_build()

    def _check_build(self) -> None:
        if self._build and not self._build.is_intact(thoroughly=False):
            log.warn("{label} is damaged, and will be rebuilt", label=self._label)
            self._drop_build(discard=True)
            self._schedule(0)

    def report(self) -> IndexStatus | None:
        """None while there is no sound build."""
        self._check_build()
        if self._build is None:
            return None
        if self._poll_at is not None:
            self._schedule(self._poll_at - self._reactor.seconds())
        watched = self._watched and self._changes is not None
        return IndexStatus(str(self._build.directory), list(self._changes or ()), watched)

    def note(self, path: str | None) -> None:
        """`path` has changed. None: anything may have."""
        self._changes = _with(self._changes, path)
        self._newer_changes = _with(self._newer_changes, path)
        now = self._reactor.seconds()
        if self._first_change is None:
            self._first_change = now
        due = min(now + QUIET_SECONDS, self._first_change + LONGEST_WAIT)
        self._schedule(max(due, self._rested_at) - now)

    def _schedule(self, delay: float) -> None:
        self._poll_at = None
        if self._timer is not None and self._timer.active():
            self._timer.cancel()
        if not self._stopped and self._running is None:
            self._timer = self._reactor.callLater(max(delay, 0), self._begin)

    def _begin(self) -> None:
        self._poll_at = None
        self._running = Deferred.fromCoroutine(self._rebuild())
        self._running.addErrback(lambda failure: log.failure("indexing failed", failure))
        self._running.addCallback(self._plan_next)

    async def _rebuild(self) -> None:
        self._newer_changes, self._first_change = set(), None
        started = self._reactor.seconds()
        self._check_build()
        try:
            directory, watched = await self._builder(self._build.directory if self._build else None)
            self._adopt(directory)
        except CancelledError:
            return
        except Exception as error:
            if isinstance(error, BuildFailed | OSError | ValueError):
                log.error("cannot build {label}: {error}", label=self._label, error=error)
            else:
                log.failure("cannot build {label}", label=self._label)
            self._failures += 1
            rest = min(2.0 ** min(self._failures, 10), SWEEP_SECONDS)
        else:
            self._changes = None if self._newer_changes is None else set(self._newer_changes)
            self._watched, self._failures = watched, 0
            rest = (self._reactor.seconds() - started) * REST_FACTOR
        self._rested_at = self._reactor.seconds() + rest

    def _plan_next(self, _: object) -> None:
        self._check_build()
        self._running = None
        rest = self._rested_at - self._reactor.seconds()
        if self._failures or self._build is None or self._changes != set():
            self._schedule(max(rest, QUIET_SECONDS))
        elif self._watched:
            self._schedule(max(rest, SWEEP_SECONDS))
        else:
            self._schedule(max(rest, IDLE_POLL_SECONDS))
            self._poll_at = self._reactor.seconds() + max(rest, POLL_SECONDS)

    def _adopt(self, directory: Path) -> None:
        if self._build and self._build.directory == directory:
            return
        build = cache.Build(directory)
        self._drop_build(discard=True)
        self._build = build

    def _drop_build(self, discard: bool = False) -> None:
        if build := self._build:
            self._build = None
            build.release()
            if discard:
                # Deleting a large file takes long enough to be felt.
                self._reactor.callInThread(cache.discard, build.directory)


def _with(changes: set[str] | None, path: str | None) -> set[str] | None:
    if changes is None or path is None or len(changes) >= MOST_CHANGES:
        return None
    changes.add(path)
    return changes
