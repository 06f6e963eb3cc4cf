"""Turns blocks of text into the lines to show: the selected ones and their context."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Protocol

import attrs

#: Whole, terminated lines; the offset in their file; and the number of the first.
Piece = tuple[bytes, int, int]
#: Number, offset, text without its terminator, and whether it is selected or only context.
Line = tuple[int, int, bytes, bool]

UNLIMITED = sys.maxsize


class Matcher(Protocol):
    terminator: bytes

    def indexes(self, block: bytes, invert: bool = False) -> list[int]: ...


def in_pieces(blocks: Iterable[bytes], terminator: bytes) -> Iterator[Piece]:
    offset, number = 0, 1
    for block in blocks:
        yield (block if block.endswith(terminator) else block + terminator), offset, number
        offset += len(block)
        number += block.count(terminator)


@attrs.frozen
class Selection:
    """Where pieces leave a gap, they must still hold the context of every line that matches."""

    matcher: Matcher
    invert: bool = False
    limit: int = UNLIMITED
    before: int = 0
    after: int = 0
    #: Whether a line that matches in the context after the limit still shows as selected.
    marks_late_matches: bool = False
    #: Whether every line is shown, even in a file with no match.
    everything: bool = False

    def lines(self, pieces: Iterable[Piece]) -> Iterator[list[Line]]:
        """A batch for each piece. No piece is read once the limit and its context are reached."""
        terminator = self.matcher.terminator
        left, after_left = self.limit, UNLIMITED if self.everything else 0
        held: list[Line] = []
        for block, offset, number in pieces:
            matching = self.matcher.indexes(block, self.invert)
            chosen = matching[:left]
            left -= len(chosen)
            batch: list[Line] = []
            if chosen or after_left or self.before:
                texts = block.split(terminator)
                size = len(texts) - 1
                shown, after_left = self._with_context(chosen, after_left, size)
                selected = set(matching if self.marks_late_matches else chosen)
                lengths = list(accumulate(map(len, texts), initial=offset))
                if chosen and chosen[0] < self.before:
                    batch = held[chosen[0] - self.before :]
                batch += [(number + i, lengths[i] + i, texts[i], i in selected) for i in shown]
                if self.before:
                    rest = range(max(shown[-1] + 1 if shown else 0, size - self.before), size)
                    tail = [(number + i, lengths[i] + i, texts[i], False) for i in rest]
                    held = tail if shown else (held + tail)[-self.before :]
            yield batch
            if not left and not after_left:
                return

    def _with_context(self, chosen: list[int], after_left: int, size: int) -> tuple[list[int], int]:
        """The indexes to show, and how many lines of context are due in the next piece."""
        if self.everything:
            return list(range(size)), after_left
        if not (self.before or self.after):
            return chosen, 0
        shown = list(range(min(after_left, size)))
        reach = after_left
        for index in chosen:
            start, reach = max(index - self.before, reach), index + self.after + 1
            shown += range(start, min(reach, size))
        return shown, max(reach - size, 0)
