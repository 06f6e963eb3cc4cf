"""Moves work that blocks or takes long off the reactor, without doing it once for each caller."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from twisted.internet.defer import Deferred

_Result = TypeVar("_Result")

# Not the reactor's pool, whose threads may all be waiting for what is done here.
_threads = ThreadPoolExecutor(8, "background")


class Background:
    """Runs functions in threads, one at a time for each key. With no reactor, it calls them."""

    def __init__(self, reactor: Any = None) -> None:
        self._reactor = reactor
        #: For each key that is running: the calls that have come since it began.
        self._waiting: dict[Hashable, list[tuple[Callable[[], Any], Deferred[Any]]]] = {}

    async def run(self, key: Hashable, work: Callable[[], _Result]) -> _Result:
        """The result of work that began after this call.

        Calls that arrive while their key is running share the next run, so any one's `work` must
        do for them all.
        """
        if self._reactor is None:
            return work()
        result: Deferred[_Result] = Deferred()
        is_idle = key not in self._waiting
        self._waiting.setdefault(key, []).append((work, result))
        if is_idle:
            self._start(key)
        return await result

    def _start(self, key: Hashable) -> None:
        calls, self._waiting[key] = self._waiting[key], []
        results = [result for _, result in calls]
        _threads.submit(calls[-1][0]).add_done_callback(
            lambda done: self._reactor.callFromThread(self._finish, key, results, done)
        )

    def _finish(self, key: Hashable, results: list[Deferred[Any]], done: Future[Any]) -> None:
        if self._waiting[key]:
            self._start(key)
        else:
            del self._waiting[key]
        error = done.exception()
        for result in results:
            # Each in a step of its own, since hundreds may have waited.
            settle, value = (result.errback, error) if error else (result.callback, done.result())
            self._reactor.callLater(0, settle, value)
