"""A per-key rate limiter. Counts are not shared between cluster nodes."""

from collections import OrderedDict
from collections.abc import Callable

from openlore.base.config.limits import Limits
from openlore.base.errors import Busy
from openlore.base.metrics import Metrics

MAX_KEYS = 50_000
_MINUTE = 60


class Throttle:
    """A token bucket per key. The limit `name` is both the burst size and the rate per minute."""

    def __init__(
        self, name: str, limits: Limits, metrics: Metrics, now: Callable[[], float]
    ) -> None:
        self._name = name
        self._cost: float = _MINUTE / getattr(limits, name)
        self._message = limits.message(name)
        self._metrics = metrics
        self._now = now
        #: When each key's allowance will be whole again; the least recently seen key first.
        self._full_at: OrderedDict[str, float] = OrderedDict()

    def __len__(self) -> int:
        return len(self._full_at)

    def spend(self, key: str) -> None:
        """Take one token for `key`, or raise `Busy`.

        A refused attempt takes none, so retrying never lengthens the wait.
        """
        now = self._now()
        self._evict(now)
        # The bound matters when the clock is set back.
        full_at = min(max(now, self._full_at.pop(key, now)), now + _MINUTE)
        wait = full_at + self._cost - now - _MINUTE
        if wait > self._cost / 1000:
            self._full_at[key] = full_at
            self._metrics.limits_hit.labels(self._name).inc()
            raise Busy(self._message, wait, too_often=True)
        self._full_at[key] = full_at + self._cost

    def refund(self, key: str) -> None:
        """Give back the token of an attempt that succeeded.

        Spending first and refunding later means that concurrent attempts are limited too.
        """
        if key in self._full_at:
            self._full_at[key] -= self._cost

    def _evict(self, now: float) -> None:
        known = self._full_at
        while known and (len(known) >= MAX_KEYS or next(iter(known.values())) <= now):
            known.popitem(last=False)
