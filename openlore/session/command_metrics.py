"""From a worker's count of commands to metrics whose labels stay few."""

import re
from collections.abc import Iterable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from openlore.base.metrics import Metrics
from openlore.commands.advice import WELL_KNOWN

_MOST_SERIES = 1000
_SHORT_OPTION = re.compile(r"-[A-Za-z0-9]")

_series: WeakKeyDictionary[Metrics, set[tuple[str, str, str]]] = WeakKeyDictionary()


def count_commands(metrics: Metrics, tally: Iterable[Sequence[Any]]) -> None:
    """Names of commands that ran are our own. What a client typed is only ever classified."""
    known = _series.setdefault(metrics, set())
    for event, name, detail, times in tally:
        if event == "unknown":
            metrics.unknown_commands.labels(name if name in WELL_KNOWN else "other").inc(times)
            continue
        if event == "option" and not _SHORT_OPTION.fullmatch(detail):
            detail = "long" if detail.startswith("--") else "other"
        if len(known) < _MOST_SERIES:
            known.add((event, name, detail))
        elif (event, name, detail) not in known:
            name = detail = "other"
        counter = metrics.commands if event == "ran" else metrics.unsupported_options
        counter.labels(name, detail).inc(times)
