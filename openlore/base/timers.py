"""Many timeouts of one length on a single timer."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any


class Timeouts:
    """Calls each action `delay` seconds after it was added, unless it is discarded first.

    For timeouts that seldom expire. A timer for each would cost far more, since the reactor keeps
    its timers in a heap.
    """

    def __init__(self, clock: Any, delay: float) -> None:
        self._clock = clock
        self._delay = delay
        self._pending: OrderedDict[Hashable, tuple[float, Callable[[], object]]] = OrderedDict()
        self._timer: Any = None

    def add(self, key: Hashable, action: Callable[[], object]) -> None:
        """`key` must not be pending."""
        self._pending[key] = self._clock.seconds() + self._delay, action
        if self._timer is None:
            self._timer = self._clock.callLater(self._delay, self._expire)

    def discard(self, key: Hashable) -> None:
        self._pending.pop(key, None)

    def clear(self) -> None:
        """Discard all, and leave no timer behind."""
        self._pending.clear()
        if self._timer and self._timer.active():
            self._timer.cancel()
            self._timer = None

    def _expire(self) -> None:
        try:
            while self._pending and self._time_left() <= 0:
                _, (_, action) = self._pending.popitem(last=False)
                action()
        finally:
            self._timer = None
            if self._pending:
                self._timer = self._clock.callLater(max(0, self._time_left()), self._expire)

    def _time_left(self) -> float:
        due, _ = next(iter(self._pending.values()))
        return due - float(self._clock.seconds())
