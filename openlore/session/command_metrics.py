"""Counts sessions and commands in the Prometheus metrics, with a bounded set of labels."""

import re
from collections.abc import Iterable
from functools import cache

from openlore.base.metrics import Metrics
from openlore.commands.advice import WELL_KNOWN
from openlore.session.worker.messages import UsageCount

_MOST_SERIES = 1000
_SHORT_OPTION = re.compile(r"-[A-Za-z0-9]")


class SessionMetrics:
    """Keeps each labelled series, since looking one up costs more than counting in it."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._known: set[tuple[str, str, str]] = set()
        self._series = cache(lambda metric, *labels: metric.labels(*labels))

    def session_opened(self, protocol: str) -> None:
        self._series(self._metrics.sessions, protocol).inc()
        self._series(self._metrics.sessions_opened, protocol).inc()

    def session_closed(self, protocol: str) -> None:
        self._series(self._metrics.sessions, protocol).dec()

    def transferred(self, stream: str, size: int) -> None:
        self._series(self._metrics.bytes, stream).inc(size)

    def line_ran(self, protocol: str, seconds: float, usage: Iterable[UsageCount]) -> None:
        """Record a finished command line in the metrics.

        Only declared commands' names become labels. What a client typed is only classified.
        """
        metrics = self._metrics
        self._series(metrics.duration, protocol).observe(seconds)
        for event, name, detail, times in usage:
            if event == "unknown":
                label = name if name in WELL_KNOWN else "other"
                self._series(metrics.unknown_commands, label).inc(times)
                continue
            if event == "option" and not _SHORT_OPTION.fullmatch(detail):
                detail = "long" if detail.startswith("--") else "other"
            if len(self._known) < _MOST_SERIES:
                self._known.add((event, name, detail))
            elif (event, name, detail) not in self._known:
                name = detail = "other"
            counter = metrics.commands if event == "ran" else metrics.unsupported_options
            self._series(counter, name, detail).inc(times)
