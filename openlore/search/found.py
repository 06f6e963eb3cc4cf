"""What a search asks of a walk, and what it gets. Names are relative to the walked directory."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import attrs

from openlore.search.exact.query import ANYTHING, Query
from openlore.search.matching import LineMatcher
from openlore.search.selection import Piece
from openlore.vfs.path import VirtualPath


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


@attrs.define
class FileBatch:
    """Many `Packed` files at once, which spares a search most of the work for each."""

    #: In order, and holding every line that can match. They can be gone through once.
    excerpts: Iterator[Excerpt]
    #: All the files, with or without an excerpt, if misses are wanted.
    names: list[str]

    def format(
        self, matcher: LineMatcher, head: Callable[[str], bytes], after_number: bytes | None
    ) -> Iterator[bytes]:
        """Each matching line after its file's `head` and, unless None, its number and a mark."""
        last, start = None, b""
        if after_number is None:
            for name, text, _ in self.excerpts:
                if lines := matcher.lines(text):
                    if name is not last:
                        last, start = name, head(name)
                    yield start + (b"\n" + start).join(lines) + b"\n"
            return
        rest = b"%d" + after_number.replace(b"%", b"%%") + b"%b\n"
        for name, text, number in self.excerpts:
            if numbered := matcher.numbered(text, number):
                if name is not last:
                    last, start = name, head(name).replace(b"%", b"%%") + rest
                yield b"".join(map(start.__mod__, numbered))

    def matching_names(self, matcher: LineMatcher) -> Iterator[str]:
        last = None
        for name, text, _ in self.excerpts:
            if name is not last and matcher.any(text):
                yield (last := name)

    def counts(self, matcher: LineMatcher) -> dict[str, int]:
        """How many lines match, for each of `names` and each file with an excerpt."""
        counts = dict.fromkeys(self.names, 0)
        for name, text, _ in self.excerpts:
            counts[name] = counts.get(name, 0) + matcher.count(text)
        return counts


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
