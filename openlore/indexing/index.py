"""One index of one folder: its present build, what has changed since, and when to build anew."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, NamedTuple

from twisted.internet.defer import CancelledError, Deferred
from twisted.logger import Logger

from openlore.indexing import cache
from openlore.indexing.process import ProcessFailed
from openlore.search.requests import IndexStatus

log = Logger()

#: A build waits until changes have paused for this long, but no longer than the second figure.
QUIET_SECONDS, LONGEST_WAIT = 0.5, 10
#: The least pause after a build, as a multiple of the time that it took.
REST_FACTOR = 3
#: While a few changes keep coming, the pause doubles from one build to the next, up to this.
LONGEST_REST = 30
#: With more changes than this, reading them for each search costs more than a build.
FEW_CHANGES = 100
#: How often the folder is compared with the build, without inotify and with it.
POLL_SECONDS, SWEEP_SECONDS = 3, 300
#: Each poll starts a process, so an index that nobody asks for is polled only this often.
IDLE_POLL_SECONDS = 30
#: With more changes than this, a `stat` for each file is cheaper than the list.
MOST_CHANGES = 2000
#: How long the first of a series of partial builds may read, and how long any may.
FIRST_SLICE, LONGEST_SLICE = 2, 16


class BuildOrder(NamedTuple):
    """What a builder is told."""

    #: The present build.
    held: Path | None
    #: All that has changed since, or None if that is not known.
    changed: list[str] | None
    #: How long it should read before it leaves the remaining files to the next build.
    seconds: float


class BuildResult(NamedTuple):
    """What a builder has made."""

    directory: Path
    #: Whether changes have been heard since before it began.
    is_watched: bool
    #: False if it left files to the next build.
    is_complete: bool = True


class Index:
    """`on_build` is called after each run of the builder that succeeds."""

    def __init__(
        self,
        reactor: Any,
        label: str,
        builder: Callable[[BuildOrder], Awaitable[BuildResult]],
        on_build: Callable[[], None] = lambda: None,
    ) -> None:
        self._reactor = reactor
        self._label = label
        self._builder = builder
        self._on_build = on_build
        self._build: cache.Build | None = None
        self._watched = False
        # Changes since the present build began, and since the coming one did. None: too many.
        self._changes: set[str] | None = set()
        self._newer_changes: set[str] | None = set()
        self._running: Deferred[None] | None = None
        self._timer: Any = None
        self._first_change: float | None = None
        # No build begins before the first time, and none for a few changes before the second.
        self._rested_at = self._idle_at = 0.0
        self._idle_seconds = 0.0
        self._sweep_at = 0.0
        # When the next poll is due if the index is in use.
        self._poll_at: float | None = None
        self._partial_builds = self._failures = 0
        self._stopped = False
        #: Why the last build failed, if it did. It names no host path.
        self.problem: str | None = None

    @property
    def directory(self) -> Path | None:
        """The present build."""
        return self._build.directory if self._build else None

    @property
    def is_complete(self) -> bool:
        """Whether there is a sound build, which left no files to the next."""
        self._check_build()
        return self._build is not None and not self._partial_builds

    @property
    def has_changes(self) -> bool:
        """Whether something is known to have changed since the present build."""
        return self._changes != set()

    def start(self) -> None:
        self._schedule(0)

    def stop(self) -> None:
        self._stopped = True
        self._schedule(0)
        if self._running:
            self._running.cancel()
        self._drop_build()

    def status(self) -> IndexStatus:
        self._check_build()
        if self._build is None:
            return IndexStatus(None)
        if self._poll_at is not None:
            self._schedule(self._poll_at - self._reactor.seconds())
        watched = self._watched and self._changes is not None
        return IndexStatus(str(self._build.directory), list(self._changes or ()), watched)

    def note(self, path: str | None) -> None:
        """`path` has changed. None, or the root: anything may have."""
        self._changes = _with(self._changes, path)
        self._newer_changes = _with(self._newer_changes, path)
        now = self._reactor.seconds()
        if self._first_change is None:
            self._first_change = now
        due = min(now + QUIET_SECONDS, self._first_change + LONGEST_WAIT)
        self._schedule(0 if self._is_urgent() else max(due, self._earliest()) - now)

    def _is_urgent(self) -> bool:
        """Whether files are waiting for their first build, and nothing is in its way."""
        return not self._failures and (self._build is None or self._partial_builds > 0)

    def _earliest(self) -> float:
        are_few = self._changes is not None and len(self._changes) <= FEW_CHANGES
        return max(self._rested_at, self._idle_at if are_few else 0)

    def _check_build(self) -> None:
        if self._build and not self._build.is_intact(thoroughly=False):
            log.info("{label} is damaged or deleted, and will be rebuilt", label=self._label)
            self._drop_build(discard=True)
            self._schedule(0)

    def _schedule(self, delay: float) -> None:
        self._poll_at = None
        is_wanted = not self._stopped and self._running is None
        if self._timer is not None and self._timer.active():
            self._timer.reset(max(delay, 0)) if is_wanted else self._timer.cancel()
        elif is_wanted:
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
        is_known = self._build and self._watched and started < self._sweep_at
        changed = sorted(self._changes) if is_known and self._changes is not None else None
        seconds = min(FIRST_SLICE * 2 ** min(self._partial_builds, 10), LONGEST_SLICE)
        try:
            result = await self._builder(BuildOrder(self.directory, changed, seconds))
            self._adopt(result.directory)
        except CancelledError:
            return
        except Exception as error:
            self._fail(error)
            return
        self._changes = None if self._newer_changes is None else set(self._newer_changes)
        self._watched, self._failures, self.problem = result.is_watched, 0, None
        self._partial_builds = 0 if result.is_complete else self._partial_builds + 1
        now = self._reactor.seconds()
        if changed is None:
            self._sweep_at = now + SWEEP_SECONDS
        rest = (now - started) * REST_FACTOR
        self._rested_at = now + (min(rest, LONGEST_REST) if self._watched else rest)
        is_busy = bool(changed) and started < self._idle_at + LONGEST_WAIT
        self._idle_seconds = min(2 * self._idle_seconds or 1, LONGEST_REST) if is_busy else 0
        self._idle_at = now + self._idle_seconds
        self._on_build()

    def _fail(self, error: Exception) -> None:
        if isinstance(error, ProcessFailed | OSError):
            log.error("cannot build {label}: {error}", label=self._label, error=error)
        else:
            log.failure("cannot build {label}", label=self._label)
        failure = error if isinstance(error, ProcessFailed) else None
        self.problem = (failure or ProcessFailed(getattr(error, "strerror", None))).problem
        self._failures += 1
        self._rested_at = self._reactor.seconds() + min(2 ** min(self._failures, 10), SWEEP_SECONDS)

    def _plan_next(self, _: object) -> None:
        self._check_build()
        self._running = None
        now = self._reactor.seconds()
        rest = self._earliest() - now
        if self._is_urgent():
            self._schedule(0)
        elif self._failures or self.has_changes:
            self._schedule(max(rest, QUIET_SECONDS))
        elif self._watched:
            self._schedule(max(rest, self._sweep_at - now))
        else:
            self._schedule(max(rest, IDLE_POLL_SECONDS))
            self._poll_at = now + max(rest, POLL_SECONDS)

    def _adopt(self, directory: Path) -> None:
        if directory != self.directory:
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
    if changes is None or not path or len(changes) >= MOST_CHANGES:
        return None
    changes.add(path)
    return changes
