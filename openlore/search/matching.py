"""Finds the lines of a block that match a pattern, touching as few as it can from Python."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator
from itertools import accumulate, compress, count, filterfalse, repeat
from operator import add, itemgetter

from openlore.patterns import Regex, compose, engines
from openlore.patterns.engines import UNANCHORED, LinearMatcher, Span
from openlore.patterns.literals import Alphabet, required
from openlore.patterns.tree import Literal, Syntax

NEWLINE = b"\n"
# With a hit in fewer bytes than this, testing every line beats jumping from hit to hit.
_DENSE_BYTES = 200
_SHORTEST_NEEDLE = 3
_LAST = itemgetter(2)


class LineMatcher:
    """Every block that it is given ends with `terminator`; no line that it returns does."""

    def __init__(self, syntax: Syntax, terminator: bytes = NEWLINE) -> None:
        self.syntax = syntax
        self.terminator = terminator
        needs = required(syntax.root, Alphabet()).items
        needle = max((need for need in needs if isinstance(need, bytes)), key=len, default=b"")
        self._is_plain = isinstance(syntax.root, Literal) and terminator not in needle
        self._needle = needle if self._is_plain or len(needle) >= _SHORTEST_NEEDLE else b""
        self._dense = False

    @functools.cached_property
    def regex(self) -> Regex[bytes]:
        """For one line at a time."""
        return Regex(self.syntax, bytes)

    def spans(self, block: bytes) -> Iterator[Span]:
        """Where each matching line starts and ends."""
        if self._needle:
            return self._spans_by_needle(block)
        if self._scanner is not None:
            return self._spans_by_scanner(block, *self._scanner)
        return self._spans_by_line(block)

    def lines(self, block: bytes, invert: bool = False) -> list[bytes]:
        if invert:
            return list(filterfalse(self._test, self.split(block)))
        if not self._dense:
            found = [block[start:end] for start, end in self.spans(block)]
        elif self._is_plain and self._needle:
            parts = self._to_line_end.split(block)
            heads = map(_LAST, map(bytes.rpartition, parts[::2], repeat(self.terminator)))
            found = list(map(add, heads, parts[1::2]))
        else:
            found = list(filter(self._test, self.split(block)))
        self._dense = len(found) * _DENSE_BYTES > len(block)
        return found

    def count(self, block: bytes, invert: bool = False) -> int:
        if self._dense and self._is_plain and self._needle:
            found = len(self._to_line_end.findall(block))
            self._dense = found * _DENSE_BYTES > len(block)
        else:
            found = len(self.lines(block))
        return block.count(self.terminator) - found if invert else found

    def any(self, block: bytes, invert: bool = False) -> bool:
        if invert:
            return not all(map(self._test, self.split(block)))
        return next(self.spans(block), None) is not None

    def indexes(self, block: bytes, invert: bool = False) -> list[int]:
        """Which lines match, counting from 0."""
        if invert or self._dense:
            verdicts = map(self._test, self.split(block))
            found = list(compress(count(), (not v for v in verdicts) if invert else verdicts))
        else:
            starts = [0, *(start for start, _ in self.spans(block))]
            found = list(accumulate(map(block.count, repeat(self.terminator), starts, starts[1:])))
        self._dense = len(found) * _DENSE_BYTES > len(block)
        return found

    def split(self, block: bytes) -> list[bytes]:
        lines = block.split(self.terminator)
        del lines[-1]
        return lines

    @functools.cached_property
    def _test(self) -> Callable[[bytes], object]:
        return re.compile(re.escape(self._needle)).search if self._is_plain else self.regex.matches

    @functools.cached_property
    def _to_line_end(self) -> re.Pattern[bytes]:
        return re.compile(b"(%b[^%b]*)" % (re.escape(self._needle), self.terminator))

    @functools.cached_property
    def _scanner(self) -> tuple[LinearMatcher, bool] | None:
        """RE2 for a whole block, and whether the lines that it finds need no second look."""
        loose = compose.loosened(self.syntax.root)
        if loose is None or self.terminator != NEWLINE:
            return None
        scanner = engines.build_linear(compose.across_lines(loose), capture=False)
        return (scanner, loose == self.syntax.root) if scanner else None

    def _spans_by_needle(self, block: bytes) -> Iterator[Span]:
        needle, terminator, find, rfind = self._needle, self.terminator, block.find, block.rfind
        matches = None if self._is_plain else self.regex.matches
        at = find(needle)
        while at >= 0:
            start, end = rfind(terminator, 0, at) + 1, find(terminator, at)
            if matches is None or matches(block[start:end]):
                yield start, end
            at = find(needle, end + 1)

    def _spans_by_scanner(self, block: bytes, scan: LinearMatcher, exact: bool) -> Iterator[Span]:
        position, last = 0, len(block) - 1
        while position <= last and (at := scan(UNANCHORED, block, position, last)[0][0]) >= 0:
            start, end = block.rfind(NEWLINE, 0, at) + 1, block.find(NEWLINE, at)
            if exact or self.regex.matches(block[start:end]):
                yield start, end
            position = end + 1

    def _spans_by_line(self, block: bytes) -> Iterator[Span]:
        start = 0
        for line in self.split(block):
            end = start + len(line)
            if self._test(line):
                yield start, end
            start = end + 1
