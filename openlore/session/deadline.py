"""A command's clock, which stands still while the client keeps it waiting."""

from collections.abc import Callable
from typing import Any

from openlore.base.config.limits import Limits


class Deadline:
    """Calls `expired` with the name of the limit."""

    def __init__(self, clock: Any, limits: Limits, expired: Callable[[str], None]) -> None:
        self._clock = clock
        self._limits = limits
        self._expired = expired
        self._left = limits.command_time
        self._waiting = False
        self._timer = clock.callLater(self._left, expired, "command_time")

    def set_waiting(self, waiting: bool) -> None:
        if waiting == self._waiting or not self._timer.active():
            return
        self._waiting = waiting
        if waiting:
            self._left = max(0, self._timer.getTime() - self._clock.seconds())
        self._timer.cancel()
        delay = self._limits.client_wait if waiting else self._left
        limit = "client_wait" if waiting else "command_time"
        self._timer = self._clock.callLater(delay, self._expired, limit)

    def cancel(self) -> None:
        if self._timer.active():
            self._timer.cancel()
