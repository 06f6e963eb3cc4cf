"""Work that a service repeats at an interval."""

from collections.abc import Callable
from typing import Any

from twisted.application.service import Service
from twisted.internet.defer import maybeDeferred
from twisted.internet.task import LoopingCall
from twisted.logger import Logger

log = Logger()


class Periodic(Service):
    """Calls `work`, a plain or `async` function, every `interval` seconds while it is running.

    Calls never overlap. One that fails is logged, and the next is made as usual. With `now`, the
    first call is made at the start. Stopping does not wait for a call that is under way.
    """

    def __init__(
        self, clock: Any, interval: float, work: Callable[[], object], *, now: bool = False
    ) -> None:
        self._interval = interval
        self._work = work
        self._now = now
        self._loop = LoopingCall(lambda: maybeDeferred(work).addErrback(self._log_failure))
        self._loop.clock = clock

    def startService(self) -> None:
        super().startService()
        self._loop.start(self._interval, now=self._now)

    def stopService(self) -> None:
        super().stopService()
        if self._loop.running:
            self._loop.stop()

    def _log_failure(self, failure: Any) -> None:
        name = getattr(self._work, "__qualname__", "periodic work")
        log.failure("{name} failed, and will be tried again", failure, name=name)
