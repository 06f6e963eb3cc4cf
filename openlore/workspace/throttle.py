"""Limits how often something may be tried. Each node counts for itself."""

import ipaddress
import math
from collections import OrderedDict
from collections.abc import Callable

from twisted.web.server import Request

from openlore.web.responses import HttpError, header

_MOST_KEYS = 50_000


class Throttle:
    """Allows `per_minute` at once, and then as many a minute, spread evenly."""

    def __init__(self, per_minute: int, now: Callable[[], float], message: str) -> None:
        self._cost = 60 / per_minute
        self._now = now
        self._message = message
        #: When each key's allowance will be whole again.
        self._whole_at: OrderedDict[str, float] = OrderedDict()

    def spend(self, key: str) -> None:
        """Count an attempt, or raise 429."""
        now = self._now()
        whole_at = max(now, self._whole_at.get(key, now)) + self._cost
        if (wait := whole_at - now - 60) > 1e-3:
            seconds = str(math.ceil(wait))
            message = f"{self._message}; try again in {seconds} s"
            raise HttpError(429, message, {"Retry-After": seconds})
        self._whole_at[key] = whole_at
        self._whole_at.move_to_end(key)
        if len(self._whole_at) > _MOST_KEYS:
            self._whole_at.popitem(last=False)

    def refund(self, key: str) -> None:
        """For an attempt that proved good. Paying first binds attempts that overlap, too."""
        if key in self._whole_at:
            self._whole_at[key] -= self._cost


def client_of(request: Request, behind_proxy: bool) -> str:
    """The address to count against; for IPv6 its /64, which one client holds whole."""
    address = _parsed(getattr(request.getClientAddress(), "host", ""))
    if behind_proxy and address and address.is_private:
        # Only the last entry is our proxy's word; the client wrote the others.
        forwarded = (header(request, "x-forwarded-for") or "").rpartition(",")[2]
        address = _parsed(forwarded.strip()) or address
    if isinstance(address, ipaddress.IPv6Address):
        return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
    return str(address)


def _parsed(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None
