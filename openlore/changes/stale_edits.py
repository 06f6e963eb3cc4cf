"""Tells from its content whether a write was built on an older version than the current one.

Agents that share a key and a user name, and connect anew for each command, have one base between
them. Only the text can then show that a write would drop what the other has written since.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from attrs import define

from openlore.changes.merging import Region, is_binary, regions

_WORD = re.compile(rb"[\w\x80-\xff]+|[^\w\s]")
#: Beyond this many bytes, lines that both versions changed are not compared word by word.
_MOST_BY_WORD = 64 << 10


@define
class Comparison:
    """How a new text relates to the edits that led from an older version to the current one."""

    #: Those edits that it lacks.
    dropped: int = 0
    #: Those that it has, other than single replaced lines; and those, which both authors may
    #: have made, as with today's date.
    kept: int = 0
    shared: int = 0
    #: Its own edits of the older version, elsewhere.
    own: int = 0
    #: Places where it inserts other text than they did, unrelated or much alike.
    rival: int = 0
    reworded: int = 0

    @property
    def builds_on_current(self) -> bool:
        return bool(self.kept or (self.shared and not self.dropped))


def compare(older: bytes, current: bytes, new: bytes) -> Comparison:
    """Compare the edits from `older` to `current` with those from `older` to `new`.

    All counts are 0 for binary files, and if `new` was written from scratch.
    """
    found = Comparison()
    if is_binary(older, current, new) or not _keeps_half(older, new):
        return found
    versions = [[line.rstrip() for line in text.splitlines()] for text in (older, current, new)]
    # Where lines repeat, the same edit can be aligned in different places.
    missing = Counter(versions[1]) - Counter(versions[2])
    revived = Counter(versions[2]) - Counter(versions[1])
    for region in regions(*versions):
        base, theirs, mine = (_text(each) for each in (region.base, region.theirs, region.mine))
        added = set(theirs).difference(base)
        if theirs == base:
            found.own += mine != base
        elif mine == base:
            is_lost = any(missing[line] for line in added) or any(revived[line] for line in base)
            found.dropped += is_lost or sorted(theirs) == sorted(base)
        elif theirs == mine and len(base) == len(theirs) == 1:
            found.shared += 1
        elif theirs == mine or added.intersection(mine):
            found.kept += 1
        elif not base:
            _count_insertions(found, _words(theirs), _words(mine))
        else:
            _compare_words(found, region)
    return found


def _compare_words(found: Comparison, lines: Region) -> None:
    """Count the edits within lines that both versions changed, if they are plainly apart."""
    if sum(map(len, (*lines.base, *lines.theirs, *lines.mine))) > _MOST_BY_WORD:
        return
    parts = list(regions(_words(lines.base), _words(lines.theirs), _words(lines.mine)))
    both = [part for part in parts if part.base not in (part.theirs, part.mine)]
    if any(part.theirs == part.mine for part in both):
        found.kept += 1
    elif not both:
        found.dropped += sum(part.mine == part.base for part in parts)
        found.own += sum(part.theirs == part.base for part in parts)
    elif len(parts) == 1 and not both[0].base:
        _count_insertions(found, both[0].theirs, both[0].mine)


def _count_insertions(found: Comparison, theirs: Sequence[bytes], mine: Sequence[bytes]) -> None:
    common = (Counter(theirs) & Counter(mine)).total()
    if common == len(theirs):
        found.kept += 1
    elif 2 * common >= min(len(theirs), len(mine)) or len(theirs) == len(mine) == 1:
        found.reworded += 1
    else:
        found.rival += 1


def _keeps_half(older: bytes, new: bytes) -> bool:
    """Whether `new` has at least half of the lines of `older`, or of its pairs of words."""
    lines = Counter(_text(older.splitlines()))
    if 2 * (lines & Counter(new.splitlines())).total() >= lines.total():
        return bool(lines)
    pairs, new_pairs = (Counter(pairwise(each[:_MOST_BY_WORD].split())) for each in (older, new))
    return bool(pairs) and 2 * (pairs & new_pairs).total() >= pairs.total()


def _text(lines: Sequence[bytes]) -> list[bytes]:
    return [line for line in lines if line.strip()]


def _words(lines: Sequence[bytes]) -> list[bytes]:
    return _WORD.findall(b"\n".join(lines))
