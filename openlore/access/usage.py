"""Counts from the audit log: searches with no close match, missing paths, and reads."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from attrs import Factory, define

from openlore.access.audit import time_of
from openlore.base.text import timestamp

Entry = dict[str, Any]

#: Past this many entries of interest, the older ones are left out.
MAX_ENTRIES = 200_000
_OF_INTEREST = re.compile(rb'"(?:searches|missing|read)": \[')


@define
class Tally:
    """How often each key occurred, and when it last did."""

    counts: Counter[str] = Factory(Counter)
    last: dict[str, str] = Factory(dict)

    def add(self, key: str, time: str) -> None:
        self.counts[key] += 1
        self.last[key] = max(time, self.last.get(key, ""))

    def rows(self, most: int) -> list[tuple[str, int, str]]:
        """The commonest keys, each with its count and its last time."""
        return [(key, count, self.last[key]) for key, count in self.counts.most_common(most)]


@define
class Usage:
    """The counts of one period: by query, by missing path and by file read."""

    weak_searches: Tally = Factory(Tally)
    missing: Tally = Factory(Tally)
    read: Tally = Factory(Tally)
    #: Whether the period held more than `MAX_ENTRIES`.
    partial: bool = False


def count_usage(
    newest_lines: Iterable[bytes],
    since: float = 0,
    visible: Callable[[Entry], Entry | None] = lambda entry: entry,
) -> Usage:
    """Count the entries from the time `since` on. It blocks.

    `visible` cuts an entry down to what the viewer may know of it.
    """
    usage, earliest, room = Usage(), timestamp(max(0, since))[:-1], MAX_ENTRIES
    for line in newest_lines:
        time = time_of(line)
        if time and time < earliest:
            break
        if not _OF_INTEREST.search(line):
            continue
        if not room:
            usage.partial = True
            break
        room -= 1
        try:
            entry = visible(json.loads(line)) or {}
        except ValueError:
            continue
        for search in entry.get("searches", ()):
            if search["weak"]:
                usage.weak_searches.add(" ".join(search["query"].split()), time)
        for name, tally in (("missing", usage.missing), ("read", usage.read)):
            for path in entry.get(name, ()):
                tally.add(path, time)
    return usage
