"""The hunks of a patch, and how they are found in a file and applied to it."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from itertools import takewhile

from attrs import evolve, frozen

from openlore.commands.compare._changes import split_lines

KEEP, DELETE, INSERT = b" ", b"-", b"+"


@frozen
class Hunk:
    """One hunk: lines with their marks, and the number of old and new lines before them."""

    old_start: int
    new_start: int
    lines: tuple[tuple[bytes, bytes], ...]

    def without(self, mark: bytes) -> list[bytes]:
        return [text for each, text in self.lines if each != mark]

    def reversed(self) -> "Hunk":
        opposite = {KEEP: KEEP, DELETE: INSERT, INSERT: DELETE}
        lines = tuple((opposite[mark], text) for mark, text in self.lines)
        return Hunk(self.new_start, self.old_start, lines)

    def context(self) -> tuple[int, int]:
        """Count the context lines at the start and at the end of the hunk."""
        before, after = (
            len(list(takewhile(lambda line: line[0] == KEEP, lines)))
            for lines in (self.lines, self.lines[::-1])
        )
        return before, after


@frozen
class HunkMatch:
    """The line at which a hunk matches, and the fuzz (ignored context lines) that it needed."""

    start: int
    fuzz: int


class PatchTarget:
    """The content being patched. Apply hunks in order; `result` gives the new content.

    Nothing is written. A file keeps its byte order mark and CRLF line ends even if the patch lacks
    them.
    """

    def __init__(self, content: bytes, hunks: Sequence[Hunk], loose: bool, exact: bool) -> None:
        self._bom = BOM_UTF8 * (not exact and _omits_bom(content, hunks))
        self._add_cr = not exact and _omits_crlf(content, hunks)
        self._lines = split_lines(content.removeprefix(self._bom))
        self._loose = loose
        self._keys = self._keyed(self._lines)
        self._output: list[bytes] = []
        self._copied = 0
        self.offset = 0  # how far from its stated line the last hunk was found
        self.growth = 0  # lines added so far, less those removed

    def _keyed(self, lines: list[bytes]) -> list[bytes]:
        if not self._loose:
            return lines
        return [re.sub(rb"[ \t]+", b" ", line).rstrip(b" \n") for line in lines]

    def _adapted(self, hunk: Hunk) -> Hunk:
        if not self._add_cr:
            return hunk
        return evolve(hunk, lines=tuple((m, t.replace(b"\n", b"\r\n")) for m, t in hunk.lines))

    def find(self, hunk: Hunk, fuzz: int) -> HunkMatch | None:
        wanted = self._keyed(self._adapted(hunk).without(INSERT))
        guess, size = hunk.old_start + self.offset, len(self._lines)
        if not wanted:
            return HunkMatch(guess, 0) if guess >= self._copied else None
        before, after = hunk.context()
        # Less context on one side than on the other means that the file starts or ends there.
        head, tail = (fuzz + side - max(before, after) for side in (before, after))
        lowest = max(self._copied - before, 0)
        highest = min(size - len(wanted) + max(tail, 0), size - 1)
        if head < 0 and hunk.old_start == 0:
            highest = min(highest, 0)
        if tail < 0:
            lowest = max(lowest, size - len(wanted))
        head = max(head, 0)
        core = wanted[head : len(wanted) - max(tail, 0)]
        for start in _nearest_first(guess, lowest, highest):
            if self._keys[start + head : start + head + len(core)] == core:
                return HunkMatch(start, fuzz)
        return None

    def apply(self, hunk: Hunk, place: HunkMatch) -> None:
        at = place.start
        for mark, text in self._adapted(hunk).lines:
            if mark != KEEP:
                self._output += self._lines[self._copied : at]
                self._copied = at + (mark == DELETE)
            if mark == INSERT:
                self._output.append(text)
            else:
                at += 1
        self.offset = place.start - hunk.old_start
        self.growth += len(hunk.without(DELETE)) - len(hunk.without(INSERT))

    def result(self) -> bytes:
        lines = self._output + self._lines[self._copied :]
        ended = [line if line.endswith(b"\n") else line + b"\n" for line in lines[:-1]]
        return self._bom + b"".join(ended + lines[-1:]) if lines else b""


def _omits_bom(content: bytes, hunks: Sequence[Hunk]) -> bool:
    """Whether the file has a byte order mark that the patch leaves out.

    False if a hunk only inserts at the very start, since that is applied literally.
    """
    return content.startswith(BOM_UTF8) and not any(
        any(text.startswith(BOM_UTF8) for _, text in hunk.lines)
        or not (hunk.old_start or hunk.without(INSERT))
        for hunk in hunks
    )


def _omits_crlf(content: bytes, hunks: Sequence[Hunk]) -> bool:
    """Whether the patch quotes lines with LF from a file that has only CRLF."""
    return (
        0 < content.count(b"\n") == content.count(b"\r\n")
        and any(text.endswith(b"\n") for hunk in hunks for text in hunk.without(INSERT))
        and not any(text.endswith(b"\r\n") for hunk in hunks for _, text in hunk.lines)
    )


def _nearest_first(guess: int, lowest: int, highest: int) -> Iterator[int]:
    """The numbers from `lowest` to `highest`, nearest to `guess` first."""
    guess = min(max(guess, lowest), highest)
    for distance in range(highest - lowest + 1):
        if guess + distance <= highest:
            yield guess + distance
        if distance and guess - distance >= lowest:
            yield guess - distance
