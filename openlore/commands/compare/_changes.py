"""Find the changes between two sequences of lines, choosing among equal answers as GNU diff does.

Four steps: set the common ends aside, leave out lines that cannot match, search for the shortest
edit script (Myers, from both ends), and slide each run of changes to a canonical place.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from enum import IntEnum, auto
from itertools import compress, count, groupby, repeat

from attrs import frozen

from openlore.commands.compare._myers import mark_changes

_INVERSE = bytes.maketrans(b"\0\1", b"\1\0")


@frozen
class Change:
    """Lines `old_start:old_end` of the old text become lines `new_start:new_end` of the new."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int
    ignorable: bool = False

    @property
    def deletes(self) -> bool:
        return self.old_end > self.old_start

    @property
    def inserts(self) -> bool:
        return self.new_end > self.new_start


def split_lines(data: bytes) -> list[bytes]:
    """Split after each newline only; the last line may lack one."""
    if b"\r" not in data:
        return data.splitlines(keepends=True)
    *whole, rest = data.split(b"\n")
    return [line + b"\n" for line in whole] + ([rest] if rest else [])


def find_changes(
    old: Sequence[bytes],
    new: Sequence[bytes],
    *,
    key: Callable[[bytes], Hashable] | None = None,
    horizon: int = 0,
    minimal: bool = False,
) -> list[Change]:
    """The changes that turn `old` into `new`, in order.

    Lines with the same `key` count as equal. `horizon` lines of the common ends take part in the
    search, so that a change can slide into them.
    """
    head, tail = _common_ends(old, new, horizon)
    numbers: dict[Hashable, int] = {}
    serial = count()

    def numbered(lines: Sequence[bytes]) -> list[int]:
        middle = lines[head : len(lines) - tail]
        keys = map(key, middle) if key else middle
        return list(map(numbers.setdefault, keys, serial))

    left, right = numbered(old), numbered(new)
    left_changed, right_changed = _search(left, right, minimal)
    _slide_runs(left, left_changed, right_changed)
    _slide_runs(right, right_changed, left_changed)
    return _pair_runs(left_changed, right_changed, head)


def _common_ends(old: Sequence[bytes], new: Sequence[bytes], horizon: int) -> tuple[int, int]:
    shorter = min(len(old), len(new))
    head = next((i for i in range(shorter) if old[i] != new[i]), shorter)
    head = max(0, head - horizon)
    room = shorter - head
    tail = next((i for i in range(room) if old[-1 - i] != new[-1 - i]), room)
    return head, max(0, tail - horizon)


def _search(left: list[int], right: list[int], minimal: bool) -> tuple[bytearray, bytearray]:
    """Flag the changed lines of each side. Each result has an extra clear flag at its end."""
    left_kept = bytearray(b"\1" * len(left)) if minimal else _lines_to_search(left, right)
    right_kept = bytearray(b"\1" * len(right)) if minimal else _lines_to_search(right, left)
    found = mark_changes(
        list(compress(left, left_kept)), list(compress(right, right_kept)), minimal
    )
    flags = left_kept.translate(_INVERSE) + b"\0", right_kept.translate(_INVERSE) + b"\0"
    for changed, kept, marks in zip(flags, (left_kept, right_kept), found, strict=True):
        for index in compress(compress(count(), kept), marks):
            changed[index] = 1
    return flags


class _Line(IntEnum):
    USEFUL = auto()
    UNMATCHED = auto()
    FREQUENT = auto()


def _approximate_sqrt(number: int) -> int:
    """The largest power of two whose square is at most `number`, and at least 1."""
    return 1 << (max(number.bit_length() - 1, 0) // 2)


def _lines_to_search(lines: list[int], other: list[int]) -> bytearray:
    """Flag the lines to include in the search.

    Lines with no match in `other` are left out, as are frequent lines surrounded by such lines.
    """
    many = 5 * _approximate_sqrt(len(lines) // 64)
    useful, unmatched, frequent = _Line.USEFUL, _Line.UNMATCHED, _Line.FREQUENT
    kind_of = {line: frequent if n > many else useful for line, n in Counter(other).items()}
    kinds = [*map(kind_of.get, lines, repeat(unmatched)), useful]
    marks, kept, end = bytes(kinds), bytearray(b"\1" * len(lines)), 0
    while (lost := marks.find(unmatched, end)) >= 0:
        start, end = marks.rfind(useful, 0, lost) + 1, marks.index(useful, lost)
        kept[start:end] = bytes(end - start)
        for index in _frequent_to_keep(range(start, end), kinds):
            kept[index] = 1
    return kept


def _frequent_to_keep(run: range, kinds: list[_Line]) -> list[int]:
    """From a run of frequent and unmatched lines, pick the frequent ones to search."""
    frequent = [i for i in run if kinds[i] is _Line.FREQUENT]
    if len(frequent) in (0, len(run)):
        return frequent
    unmatched = [i for i in run if kinds[i] is _Line.UNMATCHED]
    core = range(unmatched[0], unmatched[-1] + 1)
    if (len(core) - len(unmatched)) * 4 > len(core):
        return frequent
    kept = {i for i in frequent if i not in core}
    longest_dropped = _approximate_sqrt(len(core) // 4)
    for kind, group in groupby(core, kinds.__getitem__):
        stretch = list(group)
        if kind is _Line.FREQUENT and len(stretch) > longest_dropped:
            kept.update(stretch)
    for direction in (core, core[::-1]):
        streak = 0
        for distance, index in enumerate(direction):
            if kinds[index] is _Line.FREQUENT:
                kept.add(index)
                streak = 0
            elif distance >= 8 or (streak := streak + 1) == 3:
                break
    return sorted(kept)


def _slide_runs(lines: list[int], changed: bytearray, other: bytearray) -> None:
    """Shift runs of changed lines to their canonical positions.

    Runs merge where possible. Each then moves down, or lines up with a run in the other text. Index
    -1 reads the clear flag past the end, so both ends stop a scan.
    """
    end = opposite = 0
    while (start := changed.find(1, end)) >= 0:
        # Pass as many unchanged lines in the other text as in this one.
        remaining = start - end
        while remaining:
            opposite += remaining
            remaining = other.count(1, opposite - remaining, opposite)
        run = _Run(lines, changed, other, start, opposite)
        run.slide()
        end, opposite = run.end, run.opposite


class _Run:
    """Changed lines `start:end`; `opposite` is the line of the other text that matches `end`."""

    def __init__(
        self, lines: list[int], changed: bytearray, other: bytearray, start: int, opposite: int
    ) -> None:
        self.lines, self.changed, self.other = lines, changed, other
        self.start = start
        self.end = changed.index(0, start)
        self.opposite = other.index(0, opposite)

    def slide(self) -> None:
        lines, size = self.lines, len(self.lines)
        length, aligned = 0, size
        while length != self.end - self.start:
            length = self.end - self.start
            while self.start and lines[self.start - 1] == lines[self.end - 1]:
                self._up()
                while self.changed[self.start - 1]:
                    self.start -= 1
            aligned = self.end if self.other[self.opposite - 1] else size
            while self.end < size and lines[self.start] == lines[self.end]:
                self._down()
                if self.other[self.opposite - 1]:
                    aligned = self.end
        while aligned < self.end:
            self._up()

    def _up(self) -> None:
        self.start -= 1
        self.end -= 1
        self.changed[self.start], self.changed[self.end] = 1, 0
        self.opposite = self.other.rindex(0, 0, self.opposite)

    def _down(self) -> None:
        self.changed[self.start], self.changed[self.end] = 0, 1
        self.start += 1
        self.end = self.changed.index(0, self.end)
        self.opposite = self.other.index(0, self.opposite + 1)


def _pair_runs(left: bytearray, right: bytearray, offset: int) -> list[Change]:
    changes = []
    i = j = 0
    while i < len(left):
        if left[i] or right[j]:
            i_end, j_end = left.index(0, i), right.index(0, j)
            changes.append(Change(i + offset, i_end + offset, j + offset, j_end + offset))
            i, j = i_end, j_end
        i += 1
        j += 1
    return changes
