"""The per-address limits that every protocol applies before it does any work."""

from collections import Counter
from collections.abc import Callable

from openlore.access.traffic.addresses import Proxies, is_local, network_of
from openlore.access.traffic.throttle import Throttle
from openlore.base.config.settings import Settings
from openlore.base.errors import Busy
from openlore.base.metrics import Metrics


class Traffic:
    """The server's trusted proxies, and its rate limits on commands and requests."""

    def __init__(self, settings: Settings, metrics: Metrics, now: Callable[[], float]) -> None:
        self.limits = settings.limits
        self.proxies = Proxies(settings.proxy.trusted)
        self.forwarded_header = settings.proxy.header
        self._metrics = metrics
        self._now = now
        self._commands = self.throttle("command_rate")
        self._requests = self.throttle("request_rate")

    def throttle(self, limit: str) -> Throttle:
        """Create a rate limiter for the per-minute limit named `limit`."""
        return Throttle(limit, self.limits, self._metrics, self._now)

    def hit(self, limit: str) -> str:
        """Record in the metrics that `limit` was reached, and return its message."""
        self._metrics.limits_hit.labels(limit).inc()
        return self.limits.message(limit)

    def admit_command(self, address: str) -> None:
        """Count a command against the address's rate limit. Raises `Busy` if over it."""
        if network := self.limit_key(address):
            self._commands.spend(network)

    def admit_request(self, address: str) -> None:
        """Count a request against the address's rate limit. Raises `Busy` if over it."""
        if network := self.limit_key(address):
            self._requests.spend(network)

    def limit_key(self, address: str) -> str | None:
        """Return the key under which `address` is limited, or None if it is exempt.

        Loopback is exempt, and so is a trusted proxy, which carries many clients' connections.
        """
        return None if is_local(address) or self.proxies.trusts(address) else network_of(address)


class Connections:
    """Counts one port's open connections and applies the connection limits."""

    def __init__(self, traffic: Traffic) -> None:
        self._traffic = traffic
        self._rate = traffic.throttle("connection_rate")
        self._open = 0
        self._open_from: Counter[str] = Counter()

    def admit(self, address: str) -> None:
        """Count a new connection, or raise `Busy`. Call `release` when an admitted one closes."""
        traffic = self._traffic
        if self._open >= traffic.limits.connections:
            raise Busy(traffic.hit("connections"))
        if network := traffic.limit_key(address):
            if self._open_from[network] >= traffic.limits.connections_per_address:
                raise Busy(traffic.hit("connections_per_address"), too_often=True)
            self._rate.spend(network)
            self._open_from[network] += 1
        self._open += 1

    def release(self, address: str) -> None:
        self._open -= 1
        if network := self._traffic.limit_key(address):
            self._open_from[network] -= 1
            if not self._open_from[network]:
                del self._open_from[network]
