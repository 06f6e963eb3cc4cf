"""Line-based differences between versions of a text: a three-way merge, and a short diff.

rapidfuzz aligns the lines. Its work is capped, so that a daemon's thread can afford any input.
"""

from collections.abc import Iterator, Sequence

from attrs import frozen

from openlore.base.text import printable, to_text

#: About how many pairs of lines an alignment may compare, 64 at a time.
_EFFORT = 400_000_000
_SHOWN_LINES, _SHOWN_WIDTH, _CONTEXT = 40, 200, 2


@frozen
class Hunk:
    """Replaces the items of a base from `start` up to `end`."""

    start: int
    end: int
    items: Sequence[bytes]


@frozen
class Region:
    """A range of a base that one side changed, or both did, and what each made of it."""

    start: int
    base: Sequence[bytes]
    theirs: Sequence[bytes]
    mine: Sequence[bytes]


class Overlap(Exception):
    """Both sides changed the same lines differently."""

    def __init__(self, line: int) -> None:
        super().__init__(f"both changed line {line}")


def is_binary(*contents: bytes) -> bool:
    """Whether any of these cannot be merged as lines of bytes, which holds for UTF-16 too."""
    return any(b"\0" in content for content in contents)


def hunks(old: Sequence[bytes], new: Sequence[bytes]) -> list[Hunk]:
    """The changes from `old` to `new`. If they are too many to align, one hunk replaces all."""
    from rapidfuzz.distance import Levenshtein

    cutoff = _EFFORT // max(len(old), len(new), 1)
    distance = Levenshtein.distance(old, new, score_cutoff=cutoff)
    if distance > cutoff:
        return [Hunk(0, len(old), new)]
    found, old_at, new_at = [], 0, 0
    for block in Levenshtein.editops(old, new, score_hint=distance).as_matching_blocks():
        if (block.a, block.b) != (old_at, new_at):
            found.append(Hunk(old_at, block.a, new[new_at : block.b]))
        old_at, new_at = block.a + block.size, block.b + block.size
    return found


def regions(
    base: Sequence[bytes], theirs: Sequence[bytes], mine: Sequence[bytes]
) -> Iterator[Region]:
    """The changed ranges of `base` in order. Changes that overlap share a region."""
    sides = enumerate((hunks(base, theirs), hunks(base, mine)))
    tagged = [(side, hunk) for side, changes in sides for hunk in changes]
    group: list[tuple[int, Hunk]] = []
    last: dict[int, Hunk] = {}
    for side, hunk in sorted(tagged, key=lambda pair: (pair[1].start, pair[1].end)):
        if group and not (1 - side in last and _collide(last[1 - side], hunk)):
            yield _region(base, group)
            group, last = [], {}
        group.append((side, hunk))
        last[side] = hunk
    if group:
        yield _region(base, group)


def merge(base: bytes, theirs: bytes, mine: bytes) -> bytes:
    """`base` with the changes of both sides. Raises `Overlap`."""
    if theirs in (base, mine) or mine == base:
        return theirs if mine == base else mine
    if is_binary(base, theirs, mine):
        raise Overlap(1)
    lines = base.splitlines(keepends=True)
    merged: list[bytes] = []
    at = 0
    for region in regions(lines, theirs.splitlines(keepends=True), mine.splitlines(keepends=True)):
        merged += lines[at : region.start]
        resolved = _resolve(region)
        # One side took the last line's newline away, and the other added lines after it.
        if resolved and merged and not merged[-1].endswith((b"\n", b"\r")):
            raise Overlap(region.start)
        merged += resolved
        at = region.start + len(region.base)
    return b"".join([*merged, *lines[at:]])


def short_diff(old: bytes, new: bytes) -> str:
    """The start of a unified diff, safe to show on a terminal. Empty for binary files."""
    if is_binary(old, new):
        return ""
    before, after = old.splitlines(), new.splitlines()
    changes, shown, shift, at = hunks(before, after), list[bytes](), 0, 0
    for index, hunk in enumerate(changes[:_SHOWN_LINES]):
        start = max(at, hunk.start - _CONTEXT)
        following = changes[index + 1].start if index + 1 < len(changes) else len(before)
        at = min(following, hunk.end + _CONTEXT)
        growth = len(hunk.items) - (hunk.end - hunk.start)
        ranges = (start + 1, at - start, start + 1 + shift, at - start + growth)
        shown.append(b"@@ -%d,%d +%d,%d @@" % ranges)
        marked = (
            (b" ", before[start : hunk.start]),
            (b"-", before[hunk.start : hunk.end]),
            (b"+", hunk.items),
            (b" ", before[hunk.end : at]),
        )
        shown += (mark + line for mark, lines in marked for line in lines[: _SHOWN_LINES + 1])
        shift += growth
    texts = (to_text(line[: 4 * _SHOWN_WIDTH]) for line in shown[:_SHOWN_LINES])
    cut = [text if len(text) <= _SHOWN_WIDTH else text[:_SHOWN_WIDTH] + "…" for text in texts]
    more = ["… and more"] if len(shown) > _SHOWN_LINES else []
    return "\n".join(printable(text, keep="\t") for text in [*cut, *more])


def _collide(earlier: Hunk, later: Hunk) -> bool:
    """Whether two sides' hunks overlap, insert at one place, or touch and add the same text."""
    if earlier.end != later.start:
        return earlier.end > later.start
    if earlier.start == later.end:
        return True
    return any(item.strip() for item in set(earlier.items).intersection(later.items))


def _region(base: Sequence[bytes], group: Sequence[tuple[int, Hunk]]) -> Region:
    start, end = group[0][1].start, max(hunk.end for _, hunk in group)
    results = []
    for wanted in (0, 1):
        items, at = list[bytes](), start
        for hunk in (hunk for side, hunk in group if side == wanted):
            items += (*base[at : hunk.start], *hunk.items)
            at = hunk.end
        results.append([*items, *base[at:end]])
    return Region(start, base[start:end], *results)


def _resolve(region: Region) -> Sequence[bytes]:
    base, theirs, mine = region.base, region.theirs, region.mine
    if theirs in (base, mine) or _includes(mine, theirs, base):
        return mine
    if mine == base or _includes(theirs, mine, base):
        return theirs
    raise Overlap(region.start + 1)


def _includes(larger: Sequence[bytes], smaller: Sequence[bytes], base: Sequence[bytes]) -> bool:
    """Whether `larger` makes the change that `smaller` makes to `base`, and goes on from it."""
    size = len(smaller)
    if size and smaller in (larger[:size], larger[-size:]):
        return not set(base).difference(smaller).intersection(larger)
    added = size - len(base)
    if added > 0 and smaller[added:] == base:
        return larger[:added] == smaller[:added]
    return added > 0 and smaller[: len(base)] == base and larger[-added:] == smaller[-added:]
