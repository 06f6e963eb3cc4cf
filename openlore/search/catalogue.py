"""One build of an index: a directory of segments, and a catalogue of their current entries.

A segment never changes. When a file does, its new entry goes into a new segment, and the next
catalogue leaves the old entry out. Nothing names an absolute path, so a build can be moved.
"""

from __future__ import annotations

import heapq
import json
import os
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Generic, TypeVar

from openlore.search.segment import Segment, walk_key

FILE_NAME = "catalogue.json"

S = TypeVar("S", bound=Segment)
#: The first entry, and the one after the last.
Range = tuple[int, int]
#: A segment, with a range of its entries.
Span = tuple[S, int, int]


class Catalogue(Generic[S]):
    """The current entries of a folder, each of which is in exactly one segment."""

    def __init__(
        self, current: Mapping[S, Sequence[Range]], excluded: Sequence[str], pending: Sequence[str]
    ) -> None:
        #: The ranges of each segment's current entries, in order.
        self.current = current
        #: The paths that the builder was told to leave out.
        self.excluded = excluded
        #: The files that the builder has seen but not yet read, in the order of a walk.
        self.pending = pending
        self._everything: list[Span[S]] | None = None

    @classmethod
    def open(cls, directory: str, open_segment: Callable[[str], S]) -> Catalogue[S] | None:
        """None if the build has gone or is damaged."""
        try:
            with open(os.path.join(directory, FILE_NAME), "rb") as file:
                found = json.load(file)
            current = {
                open_segment(os.path.join(directory, name)): [(a, b) for a, b in ranges]
                for name, ranges in found["segments"].items()
            }
            return cls(current, found["excluded"], found["pending"])
        except (OSError, ValueError, LookupError, TypeError):
            return None

    def spans(self, path: str) -> list[Span[S]]:
        """The current entries at and below `path`, in the order of a walk."""
        if path:
            return self._spans(path)
        if self._everything is None:
            self._everything = self._spans("")
        return self._everything

    def pending_below(self, directory: str) -> Sequence[str]:
        if not directory:
            return self.pending
        key = walk_key(directory)
        start, end = (bisect_left(self.pending, key + mark, key=walk_key) for mark in (b"", b"\1"))
        return self.pending[start:end]

    def paths(self, choose: Callable[[S], Iterable[int]]) -> list[str]:
        """The paths of those entries that `choose` gives for each segment and that are current."""
        return [
            segment.paths[entry]
            for segment, ranges in self.current.items()
            for entry in choose(segment)
            if _overlap(ranges, entry, entry + 1)
        ]

    def _spans(self, path: str) -> list[Span[S]]:
        found = [
            (segment, start, end)
            for segment, ranges in self.current.items()
            for start, end in _overlap(ranges, *segment.subtree(path))
        ]
        return _in_walk_order(found) if len(found) > 1 else found


def write_catalogue(
    directory: str,
    current: Mapping[str, Sequence[Range]],
    excluded: Sequence[str],
    pending: Sequence[str],
) -> None:
    """`current` has the ranges of each segment by its file's name."""
    with open(os.path.join(directory, FILE_NAME), "w") as file:
        file.write(json.dumps({"segments": current, "excluded": excluded, "pending": pending}))


def _overlap(ranges: Sequence[Range], start: int, end: int) -> list[Range]:
    if start == end:
        return []
    first = bisect_right(ranges, start, key=itemgetter(1))
    last = bisect_left(ranges, end, first, key=itemgetter(0))
    return [(max(low, start), min(high, end)) for low, high in ranges[first:last]]


def _in_walk_order(spans: list[Span[S]]) -> list[Span[S]]:
    """Cut spans where another's entries fall between theirs, and sort the parts."""
    heap = [(walk_key(segment.paths[start]), segment, start, end) for segment, start, end in spans]
    heapq.heapify(heap)
    ordered = []
    while heap:
        _, segment, start, end = heapq.heappop(heap)
        cut = end
        if heap and walk_key(segment.paths[end - 1]) > heap[0][0]:
            cut = bisect_left(segment.paths, heap[0][0], start, end, key=walk_key)
            heapq.heappush(heap, (walk_key(segment.paths[cut]), segment, cut, end))
        ordered.append((segment, start, cut))
    return ordered
