"""Limits how often something may be done. Each node counts for itself."""

from collections import OrderedDict
from collections.abc import Callable

from openlore.base.config.limits import Limits
from openlore.base.errors import Busy
from openlore.base.metrics import Metrics

MOST_KEYS = 50_000
_MINUTE = 60


class Throttle:
    """Allows as many at once as the limit `name` says, and then as many a minute, evenly."""

    def __init__(
        self, name: str, limits: Limits, metrics: Metrics, now: Callable[[], float]
    ) -> None:
        self._name = name
        self._cost: float = _MINUTE / getattr(limits, name)
        self._message = limits.message(name)
        self._metrics = metrics
        self._now = now
        #: When each key's allowance will be whole again; the least recently seen key first.
        self._whole_at: OrderedDict[str, float] = OrderedDict()

    def __len__(self) -> int:
        return len(self._whole_at)

    def spend(self, key: str) -> None:
        """Count one, or raise `Busy`. A refusal costs nothing, so retrying never prolongs it."""
        now = self._now()
        self._forget(now)
        # The bound matters when the clock is set back.
        whole_at = min(max(now, self._whole_at.pop(key, now)), now + _MINUTE)
        wait = whole_at + self._cost - now - _MINUTE
        if wait > self._cost / 1000:
            self._whole_at[key] = whole_at
            self._metrics.limits_hit.labels(self._name).inc()
            raise Busy(self._message, wait, too_often=True)
        self._whole_at[key] = whole_at + self._cost

    def refund(self, key: str) -> None:
        """For an attempt that proved good. Paying first binds attempts that overlap, too."""
        if key in self._whole_at:
            self._whole_at[key] -= self._cost

    def _forget(self, now: float) -> None:
        known = self._whole_at
        while known and (len(known) >= MOST_KEYS or next(iter(known.values())) <= now):
            known.popitem(last=False)
