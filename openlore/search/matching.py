"""Finds the lines of a block that match a pattern, touching as few as it can from Python."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator
from itertools import accumulate, compress, count, filterfalse, repeat
from operator import add, not_

from openlore.patterns import Regex, compose, engines
from openlore.patterns.engines import UNANCHORED, LinearMatcher, Span
from openlore.patterns.literals import Alphabet, required
from openlore.patterns.tree import Literal, Syntax

NEWLINE = b"\n"
# With a hit in fewer bytes than this, testing every line beats jumping from hit to hit.
_DENSE_BYTES = 200
_SHORTEST_NEEDLE = 3


class LineMatcher:
    """Every block that it is given ends with `terminator`; no line that it returns does."""

    def __init__(self, syntax: Syntax, terminator: bytes = NEWLINE) -> None:
        self.syntax = syntax
        self.terminator = terminator
        needs = required(syntax.root, Alphabet()).items
        needle = max((need for need in needs if isinstance(need, bytes)), key=len, default=b"")
        self._is_plain = isinstance(syntax.root, Literal) and terminator not in needle
        is_useful = len(needle) >= _SHORTEST_NEEDLE and terminator not in needle
        self._needle = needle if self._is_plain or is_useful else b""
        # Whether the last block was dense with hits; it chooses between ways to one answer.
        self._dense = False

    @functools.cached_property
    def regex(self) -> Regex[bytes]:
        """For one line at a time."""
        return Regex(self.syntax, bytes)

    def locate(self, block: bytes) -> tuple[list[int], list[bytes]]:
        """Where each matching line starts, and the lines."""
        if self._needle:
            starts, lines = self._with_needle(block)
            if self._is_plain:
                return starts, lines
        elif self._scanner is not None and not self._dense:
            spans = list(self._scan(block, *self._scanner))
            self._dense = len(spans) * _DENSE_BYTES > len(block)
            return [start for start, _ in spans], [block[start:end] for start, end in spans]
        else:
            lines = self.split(block)
            starts = list(map(add, accumulate(map(len, lines), initial=0), count()))
        verdicts = list(map(self._test, lines))
        lines = list(compress(lines, verdicts))
        self._dense = len(lines) * _DENSE_BYTES > len(block)
        return list(compress(starts, verdicts)), lines

    def lines(self, block: bytes, invert: bool = False) -> list[bytes]:
        if invert:
            return list(filterfalse(self._test, self.split(block)))
        return self.locate(block)[1]

    def count(self, block: bytes, invert: bool = False) -> int:
        if self._is_plain and self._needle:
            found = len(self._to_line_end.findall(block))
        else:
            found = len(self.lines(block))
        return block.count(self.terminator) - found if invert else found

    def any(self, block: bytes, invert: bool = False) -> bool:
        if invert:
            return not all(map(self._test, self.split(block)))
        if self._is_plain:
            return bool(block) and block.find(self._needle) >= 0
        if self._scanner is not None and not self._needle:
            return next(self._scan(block, *self._scanner), None) is not None
        return any(
            map(self._test, self._with_needle(block)[1] if self._needle else self.split(block))
        )

    def indexes(self, block: bytes, invert: bool = False) -> list[int]:
        """Which lines match, counting from 0."""
        if invert:
            return list(compress(count(), map(not_, map(self._test, self.split(block)))))
        starts = self.locate(block)[0]
        return list(accumulate(map(block.count, repeat(self.terminator), [0, *starts], starts)))

    def split(self, block: bytes) -> list[bytes]:
        lines = block.split(self.terminator)
        del lines[-1]
        return lines

    @functools.cached_property
    def _test(self) -> Callable[[bytes], object]:
        return re.compile(re.escape(self._needle)).search if self._is_plain else self.regex.matches

    @functools.cached_property
    def _to_line_end(self) -> re.Pattern[bytes]:
        return re.compile(b"%b[^%b]*" % (re.escape(self._needle), self.terminator))

    @functools.cached_property
    def _scanner(self) -> tuple[LinearMatcher, bool] | None:
        """RE2 for a whole block, and whether the lines that it finds need no second look."""
        loose = compose.loosened(self.syntax.root)
        if loose is None or self.terminator != NEWLINE:
            return None
        scanner = engines.build_linear(compose.across_lines(loose), capture=False)
        return (scanner, loose == self.syntax.root) if scanner else None

    def _with_needle(self, block: bytes) -> tuple[list[int], list[bytes]]:
        ends = list(map(re.Match.end, self._to_line_end.finditer(block)))
        rfind, terminator = block.rfind, self.terminator
        starts = [rfind(terminator, 0, end) + 1 for end in ends]
        return starts, list(map(block.__getitem__, map(slice, starts, ends)))

    def _scan(self, block: bytes, scan: LinearMatcher, exact: bool) -> Iterator[Span]:
        position, last = 0, len(block) - 1
        while position <= last and (at := scan(UNANCHORED, block, position, last)[0][0]) >= 0:
            start, end = block.rfind(NEWLINE, 0, at) + 1, block.find(NEWLINE, at)
            if exact or self.regex.matches(block[start:end]):
                yield start, end
            position = end + 1
