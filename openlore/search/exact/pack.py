"""A pack: a segment of the exact index. Its body is the text of its files.

The text of each file is cut into chunks of whole lines. Each row of the section `bitsets` has one
bit for every chunk that holds a gram of that row. A file that is not plain UTF-8 text has one
empty chunk, and a search that marks it goes to read the file. That chunk has all its bits set if
the file is binary, or could not be read.
"""

from __future__ import annotations

import bisect
import functools
import re
from collections.abc import Iterable, Iterator
from typing import Literal

from openlore.base.messages import Send
from openlore.search.coverage import Coverage
from openlore.search.exact.grams import ROWS
from openlore.search.exact.query import Query
from openlore.search.kinds import EXACT
from openlore.search.segment import LINK, OTHER_FILE, Segment
from openlore.search.selection import Piece
from openlore.vfs.tree import Tree

#: The sections that are tables, with their `array` codes. The first three end in a sentinel.
TABLES: dict[str, Literal["I", "Q"]] = {
    "first_chunks": "I",
    "chunk_starts": "Q",
    "line_starts": "I",
    "chunk_lines": "I",
    "chunk_entries": "I",
}

# `re` skips ahead quickly only to a leading literal.
_RUN = re.compile("11*")
_SHORT_RUN = re.compile("11{0,63}")


class Pack(Segment):
    """An open pack."""

    def __init__(self, file_name: str) -> None:
        super().__init__(file_name)
        tables = {name: self.section(name).cast(code) for name, code in TABLES.items()}
        self.first_chunks, self.chunk_starts = tables["first_chunks"], tables["chunk_starts"]
        self.chunk_lines, self.chunk_entries = tables["chunk_lines"], tables["chunk_entries"]
        self.line_starts = tables["line_starts"]
        self._bitsets = self.section("bitsets")

    def row(self, number: int) -> int:
        """One bit for each chunk, set if it holds a gram of this row."""
        width = len(self._bitsets) // ROWS
        return int.from_bytes(self._bitsets[number * width : (number + 1) * width], "little")

    def marks(self, query: Query) -> str:
        """For each chunk, "1" if it may hold a match. Trailing zeros are left out."""
        chunks = query.chunks(functools.lru_cache(maxsize=512)(self.row))
        return f"{chunks & ((1 << self.first_chunks[-1]) - 1):b}"[::-1]

    def marked_entries(self, marks: str, start: int, end: int) -> Iterator[int]:
        """The entries in a range that may hold a match."""
        first_chunks, entries = self.first_chunks, self.chunk_entries
        chunk, last = first_chunks[start], first_chunks[end]
        while (chunk := marks.find("1", chunk, last)) >= 0:
            entry = entries[chunk]
            yield entry
            chunk = first_chunks[entry + 1]

    def marked_others(self, marks: str, start: int, end: int) -> Iterator[int]:
        """The entries that may hold a match, but whose text is not here."""
        entry = start - 1
        while (entry := self.kinds.find(OTHER_FILE, entry + 1, end)) >= 0:
            if marks.startswith("1", self.first_chunks[entry]):
                yield entry

    def marked_runs(self, marks: str, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The ranges of marked chunks in a range of entries. One may cross the end of a file."""
        first_chunks = self.first_chunks
        runs = _SHORT_RUN.finditer(marks, first_chunks[start], first_chunks[end])
        return map(re.Match.span, runs)

    def marked_pieces(self, marks: str, entry: int, margin: int) -> list[Piece]:
        """The marked chunks of a file, with at least `margin` lines on either side."""
        data, starts, lines = self.data, self.chunk_starts, self.chunk_lines
        first, last = self.first_chunks[entry], self.first_chunks[entry + 1]
        runs = list(map(re.Match.span, _RUN.finditer(marks, first, last)))
        if margin:
            narrow, runs = runs, []
            for start, end in narrow:
                start = max(bisect.bisect(lines, lines[start] - margin, first, start) - 1, first)
                if end < last:
                    end = bisect.bisect_left(lines, lines[end] + margin, end, last)
                runs.append((runs.pop()[0] if runs and runs[-1][1] >= start else start, end))
        base = starts[first]
        return [(data[starts[a] : starts[b]], starts[a] - base, lines[a]) for a, b in runs]


def pack_coverage(
    tree: Tree, send: Send | None, links: bool = False, notable: Iterable[str] = ()
) -> Coverage[Pack]:
    """The exact index for one command. Nothing is covered while a hook watches reads.

    A directory is listed through the view if it holds a PDF or Office file, whose text form the
    view may list, one of the `notable` names, or, with `links`, a link.
    """

    def special(pack: Pack) -> Iterator[int]:
        yield from pack.header["documents"]
        yield from pack.entries_of_kind(LINK) if links else ()
        for name in notable:
            yield from pack.entries_named(name)

    return Coverage(tree, None if tree.before_read else send, EXACT, Pack, special)
