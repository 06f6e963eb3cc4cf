"""What a search asks of a walk, and what it gets. Names are relative to the walked directory."""

from __future__ import annotations

import bisect
from collections.abc import Callable
from itertools import repeat
from operator import add

import attrs

from openlore.search.exact.query import ANYTHING, Query
from openlore.search.matching import LineMatcher
from openlore.search.selection import Piece
from openlore.vfs.tree import Node


@attrs.define
class Unread:
    name: str
    node: Node


@attrs.define
class Packed:
    """A file of UTF-8 text without NULs. The pieces hold every line that can match."""

    name: str
    pieces: list[Piece]
    size: int


@attrs.define
class Sheaf:
    """Chunks of many `Packed` files as one block, which spares a search the work for each file."""

    block: bytes
    # For each chunk: where it starts in the block, its file, and the number of its first line.
    starts: list[int]
    names: list[str]
    first_lines: list[int]

    def format(
        self, matcher: LineMatcher, head: Callable[[str], bytes], after_number: bytes | None
    ) -> bytes:
        """Each matching line after its file's `head` and, unless None, its number and a mark."""
        starts, lines = matcher.locate(self.block)
        chunks = list(map(bisect.bisect, repeat(self.starts[1:]), starts))
        names = list(map(self.names.__getitem__, chunks))
        heads = {name: head(name) for name in set(names)}
        width = 3 if after_number is None else 4
        parts = [b"\n"] * (width * len(lines))
        parts[::width] = map(heads.__getitem__, names)
        parts[width - 2 :: width] = lines
        if after_number is not None:
            chunk_starts = map(self.starts.__getitem__, chunks)
            earlier = map(self.block.count, repeat(b"\n"), chunk_starts, starts)
            numbers = map(add, map(self.first_lines.__getitem__, chunks), earlier)
            parts[1::width] = map((b"%d" + after_number.replace(b"%", b"%%")).__mod__, numbers)
        return b"".join(parts)


@attrs.define
class Misses:
    """Text files in which nothing can match."""

    names: list[str]


@attrs.define
class Trouble:
    """With no error, a link that leads back to `ancestor`."""

    name: str
    error: OSError | None
    ancestor: str = ""


Found = Unread | Packed | Sheaf | Misses | Trouble


@attrs.frozen
class Wanted:
    """What a search needs of the files that the index covers."""

    query: Query = ANYTHING
    #: How many lines of context the pieces must hold around each line that can match.
    margin: int = 0
    misses: bool = False
    #: Files come in sheaves, not one by one. It excludes the other two.
    sheaves: bool = False


#: For a listing: nothing can match, so every file that the index covers comes as a miss.
NAMES_ONLY = Wanted(Query(choices=((),)), misses=True)
