"""Matches many chunks of a pack at once, with array operations in place of a step for each line."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import pairwise
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from openlore.search.exact.pack import Pack
from openlore.search.matching import LineMatcher

#: An entry, some of its lines that match, and their numbers if those were asked for.
EntryLines = tuple[int, bytes, list[int]]
_Array = NDArray[Any]

# The first window is small so that `| head` ends a search soon. Each has a fixed cost.
_FIRST_WINDOW, _LARGEST_WINDOW = 64 << 10, 768 << 10
#: With a matching line in fewer bytes than this, a mask over the text beats a slice for each line.
_DENSE_BYTES = 300
#: A second thread helps with a scan of more bytes than this, while a window has fewer hits.
_SHARED_BYTES, _FEW_HITS = 4 << 20, 100


class _Window(NamedTuple):
    """Some chunks end to end, with where each lies in that text and in the pack."""

    text: bytes
    chunks: _Array
    offsets: _Array
    starts: _Array
    ends: _Array


class MarkedChunks:
    """The marked chunks of a range of entries, less those of entries that `is_wanted` refuses."""

    def __init__(
        self, pack: Pack, marks: str, start: int, end: int, is_wanted: Callable[[int], bool] | None
    ) -> None:
        first, last = pack.first_chunks[start], pack.first_chunks[end]
        chunks = numpy.flatnonzero(numpy.frombuffer(marks[first:last].encode(), "u1") & 1) + first
        self._entries = entries = numpy.frombuffer(pack.chunk_entries, "u4")
        if is_wanted:
            distinct, places = numpy.unique(entries[chunks], return_inverse=True)
            chunks = chunks[numpy.array(list(map(is_wanted, distinct.tolist())), bool)[places]]
        self._data = pack.data
        self._chunk_lines = numpy.frombuffer(pack.chunk_lines, "u4")
        self._chunk_starts = numpy.frombuffer(pack.chunk_starts, "i8")
        self._line_starts = numpy.frombuffer(pack.line_starts, "u4")
        self._chunks = chunks
        self._starts, self._ends = self._chunk_starts[chunks], self._chunk_starts[chunks + 1]
        #: Where each would start if they lay end to end, and then where the last would end.
        self._offsets = numpy.concatenate(([0], (self._ends - self._starts).cumsum()))

    @property
    def has_long_lines(self) -> bool:
        """Whether a chunk is too large for a window, whose arrays take several times its size."""
        return bool(((self._ends - self._starts) > _LARGEST_WINDOW).any())

    def matches(self, matcher: LineMatcher, numbered: bool) -> Iterator[list[EntryLines]]:
        """In order, a window at a time. An entry may come several times in a row."""
        windows = self._windows()
        # RE2 runs outside the interpreter lock, so with few hits a second core can share the work.
        is_shared = matcher.scans_in_linear_time and self._offsets[-1] > _SHARED_BYTES
        with _helper_thread() if is_shared else nullcontext() as helper:
            is_sparse = False
            for window in windows:
                ahead = None
                if helper and is_sparse and (following := next(windows, None)):
                    ahead = helper.submit(_hits, following.text, matcher)
                hits = _hits(window.text, matcher)
                is_sparse = len(hits) < _FEW_HITS
                yield self._lines(window, hits, matcher, numbered)
                if ahead and following:
                    yield self._lines(following, ahead.result(), matcher, numbered)

    def _windows(self) -> Iterator[_Window]:
        first, size, count = 0, _FIRST_WINDOW, len(self._chunks)
        while first < count:
            last = min(int(self._offsets.searchsorted(self._offsets[first] + size)), count)
            starts, ends = self._starts[first:last], self._ends[first:last]
            offsets = self._offsets[first:last] - self._offsets[first]
            runs = _starts_of_runs(starts - offsets)
            run_ends = numpy.append(ends[runs[1:] - 1], ends[-1])
            text = b"".join(_slices(memoryview(self._data), starts[runs], run_ends))
            yield _Window(text, self._chunks[first:last], offsets, starts, ends)
            first, size = last, _LARGEST_WINDOW

    def _lines(
        self, window: _Window, hits: _Array, matcher: LineMatcher, numbered: bool
    ) -> list[EntryLines]:
        if not len(hits):
            return []
        text, chunks, offsets, starts, ends = window
        # What takes an offset in the window's text to one in the pack.
        shifts = starts - offsets

        # For each line with a hit: its index in the pack, and that of its chunk in the window.
        owners = numpy.arange(len(offsets)).repeat(_counts_between(hits, offsets))
        low, high = self._line_starts.searchsorted(numpy.array([starts[0], ends[-1]], "u4"))
        table = self._line_starts[low : high + 1]
        indexes = table.searchsorted((hits + shifts[owners]).astype("u4"), "right") - 1
        firsts = _starts_of_runs(indexes)
        indexes, owners = indexes[firsts], owners[firsts]
        line_starts, line_ends = (table[indexes + n] - shifts[owners] for n in (0, 1))
        if matcher.needle and not matcher.is_plain:
            lines = _slices(text, line_starts, line_ends - 1)
            kept = numpy.array(list(map(set(matcher.regex.matching(lines)).__contains__, lines)))
            indexes, owners = indexes[kept], owners[kept]
            line_starts, line_ends = line_starts[kept], line_ends[kept]

        chunks, numbers = chunks[owners], []
        if numbered:
            first_indexes = table.searchsorted(starts.astype("u4"))
            numbers = (self._chunk_lines[chunks] + indexes - first_indexes[owners]).tolist()
        entries = self._entries[chunks]
        cuts = numpy.append(_starts_of_runs(entries), len(entries))
        selected = _selected(text, line_starts, line_ends)
        positions = numpy.concatenate(([0], (line_ends - line_starts).cumsum()))[cuts]
        rows = entries[cuts[:-1]].tolist(), pairwise(positions.tolist()), pairwise(cuts.tolist())
        return [
            (entry, selected[start:end], numbers[first:last])
            for entry, (start, end), (first, last) in zip(*rows, strict=True)
        ]


def _hits(text: bytes, matcher: LineMatcher) -> _Array:
    """Sorted offsets, at least one in each line that matches."""
    if matcher.needle:
        return _occurrences(numpy.frombuffer(text, "u1"), matcher.needle)
    return numpy.array([start for start, _ in matcher.spans(text)], "i8")


def _helper_thread() -> ThreadPoolExecutor:
    """A thread that takes no signal, so that blocking one in the main thread still holds it off."""
    helper = ThreadPoolExecutor(1)
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        helper.submit(int)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
    return helper


def _counts_between(values: _Array, bounds: _Array) -> _Array:
    """How many of the sorted `values` lie from each of the sorted `bounds` to the next."""
    return numpy.diff(numpy.append(values.searchsorted(bounds), len(values)))


def _selected(text: bytes, starts: _Array, ends: _Array) -> bytes:
    """These ranges of `text`, end to end."""
    if len(starts) * _DENSE_BYTES < len(text):
        return b"".join(_slices(text, starts, ends))
    edges = numpy.zeros(2 * len(starts) + 1, "i8")
    edges[1::2], edges[2::2] = starts, ends
    is_inside = numpy.tile([False, True], len(starts)).repeat(numpy.diff(edges))
    return bytes(numpy.frombuffer(text, "u1", len(is_inside))[is_inside])


def _occurrences(codes: _Array, needle: bytes) -> _Array:
    """Every offset at which `needle` starts."""
    count = max(0, len(codes) - len(needle) + 1)
    # Three bytes rule out nearly all. The others are compared only where those agree.
    first, *others = dict.fromkeys((0, len(needle) - 1, len(needle) // 2))
    is_candidate = codes[:count] == needle[first]
    for at in others:
        is_candidate &= codes[at : at + count] == needle[at]
    hits: _Array = is_candidate.nonzero()[0]
    for at in range(1, len(needle)):
        if at not in others and len(hits):
            hits = hits[codes[hits + at] == needle[at]]
    return hits


def _starts_of_runs(values: _Array) -> _Array:
    """The index of each value that differs from the one before it."""
    is_new = numpy.ones(len(values), bool)
    is_new[1:] = values[1:] != values[:-1]
    return is_new.nonzero()[0]


def _slices(text: Any, starts: _Array, ends: _Array) -> list[Any]:
    return [text[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]
