"""A command's time limit, which does not run while the client keeps the command waiting."""

from collections.abc import Callable
from typing import Any

from openlore.base.config.limits import Limits


class Deadline:
    """Calls `expired` with the name of the limit, once it has been armed.

    Most commands end within moments, before a timer of their own is worth its cost.
    """

    def __init__(self, clock: Any, limits: Limits, expired: Callable[[str], None]) -> None:
        self._clock = clock
        self._limits = limits
        self._expired = expired
        self._left = limits.command_time
        self._since = clock.seconds()
        self._waiting = False
        self._timer: Any = None

    def arm(self) -> None:
        allowed = self._limits.client_wait if self._waiting else self._left
        delay = max(0, self._since + allowed - self._clock.seconds())
        limit = "client_wait" if self._waiting else "command_time"
        self._timer = self._clock.callLater(delay, self._expired, limit)

    def set_waiting(self, waiting: bool) -> None:
        if waiting == self._waiting:
            return
        now = self._clock.seconds()
        if waiting:
            self._left -= now - self._since
        self._waiting, self._since = waiting, now
        if self.cancel():
            self.arm()

    def cancel(self) -> bool:
        """Stop the timer. False if it was not running."""
        if running := bool(self._timer and self._timer.active()):
            self._timer.cancel()
        return running
