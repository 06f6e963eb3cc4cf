"""Finds the lines of a block that match a pattern, touching as few as it can from Python."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from itertools import accumulate, compress, count, filterfalse
from operator import add, not_

from openlore.patterns import Regex, compose, engines
from openlore.patterns.engines import UNANCHORED, LinearMatcher, Span
from openlore.patterns.literals import Alphabet, required
from openlore.patterns.tree import Literal, Syntax

NEWLINE = b"\n"
# With a hit in fewer bytes than this, testing every line beats jumping from hit to hit.
_DENSE_BYTES = 150
# A few hits in a smaller block say nothing of the next one.
_SMALLEST_SAMPLE = 4096
_SHORTEST_NEEDLE = 3


class LineMatcher:
    """Every block that it is given ends with `terminator`; no line that it returns does."""

    def __init__(self, syntax: Syntax, terminator: bytes = NEWLINE) -> None:
        self.syntax = syntax
        self.terminator = terminator
        needs = required(syntax.root, Alphabet()).items
        needle = max((need for need in needs if isinstance(need, bytes)), key=len, default=b"")
        #: Whether the pattern is just its `needle`.
        self.is_plain = isinstance(syntax.root, Literal) and terminator not in needle
        is_useful = len(needle) >= _SHORTEST_NEEDLE and terminator not in needle
        #: Text that every matching line holds; empty if none is worth looking for.
        self.needle = needle if self.is_plain or is_useful else b""
        # Whether the last block was dense with hits; it chooses between ways to one answer.
        self._dense = False

    @functools.cached_property
    def regex(self) -> Regex[bytes]:
        """For one line at a time."""
        return Regex(self.syntax, bytes)

    @property
    def scans_in_linear_time(self) -> bool:
        """Whether RE2 alone decides `spans`, which then needs no deadline."""
        return not self.needle and self._scanner is not None and self._scanner[1]

    def lines(self, block: bytes, invert: bool = False) -> list[bytes]:
        if invert:
            return list(filterfalse(self._test, self.split(block)))
        if not (needle := self.needle):
            return [block[start:end] for start, end in self.spans(block)]
        if self._dense:
            lines = list(filter(self._has_needle, self.split(block)))
        else:
            lines, terminator = [], self.terminator
            at = block.find(needle)
            while at >= 0:
                end = block.find(terminator, at)
                lines.append(block[block.rfind(terminator, 0, at) + 1 : end])
                at = block.find(needle, end)
        self._dense = _SMALLEST_SAMPLE < len(block) < len(lines) * _DENSE_BYTES
        return lines if self.is_plain or not lines else self.regex.matching(lines)

    def numbered(self, block: bytes, number: int) -> list[tuple[int, bytes]]:
        """The lines that match, with their numbers, if the block's first line has `number`."""
        lines, terminator, counted = [], self.terminator, 0
        if not (needle := self.needle):
            for start, end in self.spans(block):
                number += block.count(terminator, counted, start)
                lines.append((number, block[start:end]))
                counted = start
            return lines
        at = block.find(needle)
        while at >= 0:
            start, end = block.rfind(terminator, 0, at) + 1, block.find(terminator, at)
            number += block.count(terminator, counted, start)
            lines.append((number, block[start:end]))
            at, counted = block.find(needle, end), end
        return lines if self.is_plain else [line for line in lines if self._test(line[1])]

    def count(self, block: bytes, invert: bool = False) -> int:
        if self.is_plain and self.needle:
            found = len(self._to_line_end.findall(block))
        else:
            found = len(self.lines(block))
        return block.count(self.terminator) - found if invert else found

    def any(self, block: bytes, invert: bool = False) -> bool:
        if invert:
            return not all(map(self._test, self.split(block)))
        if self.is_plain:
            return bool(block) and block.find(self.needle) >= 0
        if self.needle:
            return bool(self.lines(block))
        if self._scanner is not None:
            return bool(self._scan(block, *self._scanner, first_only=True))
        return any(map(self._test, self.split(block)))

    def indexes(self, block: bytes, invert: bool = False) -> list[int]:
        """Which lines match, counting from 0."""
        if invert:
            return list(compress(count(), map(not_, map(self._test, self.split(block)))))
        return [index for index, _ in self.numbered(block, 0)]

    def split(self, block: bytes) -> list[bytes]:
        lines = block.split(self.terminator)
        del lines[-1]
        return lines

    @functools.cached_property
    def _test(self) -> Callable[[bytes], object]:
        return self._has_needle if self.is_plain else self.regex.matches

    @functools.cached_property
    def _has_needle(self) -> Callable[[bytes], object]:
        return re.compile(re.escape(self.needle)).search

    @functools.cached_property
    def _to_line_end(self) -> re.Pattern[bytes]:
        return re.compile(b"%b[^%b]*" % (re.escape(self.needle), self.terminator))

    @functools.cached_property
    def _scanner(self) -> tuple[LinearMatcher, bool] | None:
        """RE2 for a whole block, and whether the lines that it finds need no second look."""
        loose = compose.loosened(self.syntax.root)
        if loose is None or self.terminator != NEWLINE:
            return None
        scanner = engines.build_linear(compose.across_lines(loose), capture=False)
        return (scanner, loose == self.syntax.root) if scanner else None

    def spans(self, block: bytes) -> list[Span]:
        """Of the lines that match a pattern with no needle."""
        if self._scanner is not None and not self._dense:
            spans = self._scan(block, *self._scanner)
        else:
            lines = self.split(block)
            starts = map(add, accumulate(map(len, lines), initial=0), count())
            chosen = compress(zip(starts, lines, strict=False), map(self._test, lines))
            spans = [(start, start + len(line)) for start, line in chosen]
        self._dense = _SMALLEST_SAMPLE < len(block) < len(spans) * _DENSE_BYTES
        return spans

    def _scan(
        self, block: bytes, scan: LinearMatcher, exact: bool, first_only: bool = False
    ) -> list[Span]:
        spans, position, last = [], 0, len(block) - 1
        while position <= last and (at := scan(UNANCHORED, block, position, last)[0][0]) >= 0:
            start, end = block.rfind(NEWLINE, 0, at) + 1, block.find(NEWLINE, at)
            if exact or self.regex.matches(block[start:end]):
                spans.append((start, end))
                if first_only:
                    break
            position = end + 1
        return spans
