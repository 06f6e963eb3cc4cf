"""What a search asks of a walk, and what it gets. Names are relative to the walked directory."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import attrs

from openlore.search.exact.query import ANYTHING, Query
from openlore.search.matching import LineMatcher
from openlore.search.selection import Piece
from openlore.vfs.path import VirtualPath

# Excerpts that are matched one by one are formatted together, up to these sizes.
_GROUP, _LONG_EXCERPT = 32, 32 << 10


@attrs.define
class Unread:
    """A file that must be read through the view."""

    name: str
    node: VirtualPath


@attrs.define
class Packed:
    """A file of UTF-8 text without NULs. The pieces hold every line that can match."""

    name: str
    pieces: list[Piece]
    size: int


#: A file's name, some whole lines of it, and the number of the first.
Excerpt = tuple[str, bytes, int]
#: A file's name, some of its lines that match, and their numbers if those were asked for.
FileLines = tuple[str, bytes, Sequence[int]]


@attrs.define
class FileBatch:
    """Many `Packed` files at once, which spares a search most of the work for each."""

    #: In order, and holding every line that can match. They can be gone through once.
    excerpts: Iterator[Excerpt]
    #: All the files, with or without an excerpt, if misses are wanted.
    names: list[str]
    #: Matches all the excerpts, and numbers the lines if told to. It gives None where going
    #: through them one by one is better.
    match_in_bulk: Callable[[LineMatcher, bool], Iterator[list[FileLines]] | None]

    def format(
        self, matcher: LineMatcher, head: Callable[[str], bytes], after_number: bytes | None
    ) -> Iterator[bytes]:
        """Each matching line after its file's `head` and, unless None, its number and a mark."""
        numbered = after_number is not None
        number_field = b"%d" + (after_number or b"").replace(b"%", b"%%")
        for group in filter(None, self._matches(matcher, numbered)):
            parts, all_numbers = list[bytes](), list[int]()
            for name, text, numbers in group:
                start = head(name)
                if numbered:
                    start = start.replace(b"%", b"%%") + number_field
                    text = text.replace(b"%", b"%%")
                    all_numbers += numbers
                parts += (start, text[:-1].replace(b"\n", b"\n" + start), b"\n")
            yield b"".join(parts) % tuple(all_numbers) if numbered else b"".join(parts)

    def matching_names(self, matcher: LineMatcher) -> Iterator[str]:
        last = None
        for name, text, _ in self.excerpts:
            if name is not last and matcher.any(text):
                yield (last := name)

    def counts(self, matcher: LineMatcher) -> dict[str, int]:
        """How many lines match, for each of `names` and each file with a match."""
        counts = dict.fromkeys(self.names, 0)
        for name, text, _ in chain.from_iterable(self._matches(matcher, False)):
            counts[name] = counts.get(name, 0) + text.count(b"\n")
        return counts

    def _matches(self, matcher: LineMatcher, numbered: bool) -> Iterator[list[FileLines]]:
        return self.match_in_bulk(matcher, numbered) or self._match_each(matcher, numbered)

    def _match_each(self, matcher: LineMatcher, numbered: bool) -> Iterator[list[FileLines]]:
        group: list[FileLines] = []
        for name, text, number in self.excerpts:
            if not numbered:
                if lines := matcher.lines(text):
                    group.append((name, b"\n".join([*lines, b""]), ()))
            elif pairs := matcher.numbered(text, number):
                numbers, found = zip(*pairs, strict=True)
                group.append((name, b"\n".join([*found, b""]), numbers))
            if len(group) >= _GROUP or len(text) > _LONG_EXCERPT:
                yield group
                group = []
        yield group


@attrs.define
class Misses:
    """Text files in which nothing can match."""

    names: list[str]


@attrs.define
class WalkError:
    """A directory that cannot be listed; with no `error`, a link back to `ancestor`."""

    name: str
    error: OSError | None
    ancestor: str = ""


Found = Unread | Packed | FileBatch | Misses | WalkError


@attrs.frozen
class SearchNeeds:
    """What a search needs of the files that the index covers."""

    query: Query = ANYTHING
    #: How many lines of context the pieces must hold around each line that can match.
    margin: int = 0
    misses: bool = False
    #: Files come in a `FileBatch`, not one by one. It excludes a margin.
    batches: bool = False


#: For a listing: nothing can match, so every file that the index covers comes as a miss.
NAMES_ONLY = SearchNeeds(Query(choices=((),)), misses=True)
