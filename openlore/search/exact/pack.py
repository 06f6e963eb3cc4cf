"""The pack: one read-only file with a folder's listing, its text and the bitsets over that text.

    text | bitsets | tables | paths | header (JSON) | length of the header | MAGIC

Entries are in the order of a walk, so a directory's contents are one range of them. The text of
each file is cut into chunks of whole lines. The bitsets come in segments of `SEGMENT` chunks; in
each, a row has one bit for every chunk that holds a gram of that row. A file that is not plain
UTF-8 text has one empty chunk, and a search that marks it goes to read the file. That chunk has
all its bits set if the file is binary, or could not be read.

Workers share the pages of a pack. It is never changed, only replaced under a new name.
"""

from __future__ import annotations

import bisect
import functools
import json
import mmap
import os
import re
import struct
from collections.abc import Iterator
from typing import Any, Literal

from openlore.base.text import decode
from openlore.search.exact.grams import ROWS
from openlore.search.exact.query import Query
from openlore.search.selection import Piece

FILE_NAME = "pack"
MAGIC = b"OpenLore pack 1\n"
TRAILER = struct.Struct(f"<Q{len(MAGIC)}s")
SEGMENT = 4096

# What an entry is.
DIRECTORY, TEXT, OTHER_FILE, LINK = b"dtfl"
# A directory that could not be listed.
CLOSED = ord("c")

#: The tables, and the `array` code of each. Those on chunks and `first_chunks` end in a sentinel.
TABLES: dict[str, Literal["B", "I", "Q", "q"]] = {
    "kinds": "B",
    "ends": "I",
    "sizes": "Q",
    "stamps": "q",
    "first_chunks": "I",
    "chunk_starts": "Q",
    "chunk_lines": "I",
    "chunk_entries": "I",
}

# `re` skips ahead quickly only to a leading literal.
_RUN = re.compile("11*")
_SHORT_RUN = re.compile("11{0,63}")


class BrokenPack(Exception):
    pass


def stamp_of(status: os.stat_result) -> int:
    """Differs whenever the file does; unlike the time of modification, it cannot be set back."""
    return hash((status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino))


class Pack:
    """Raises `BrokenPack` or `OSError`. Paths are relative to the folder; its own is empty."""

    def __init__(self, file_name: str) -> None:
        with open(file_name, "rb") as file:
            try:
                self.data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                length, magic = TRAILER.unpack(self.data[-TRAILER.size :])
                if magic != MAGIC:
                    raise BrokenPack("not a pack of this version")
                self.header_start = len(self.data) - TRAILER.size - length
                self.header: dict[str, Any] = json.loads(
                    self.data[self.header_start : -TRAILER.size]
                )
                self._load_tables()
            except (ValueError, KeyError, TypeError, struct.error) as error:
                raise BrokenPack(str(error)) from error
        self._named: dict[str, list[str]] = {}

    def _load_tables(self) -> None:
        sections, whole = self.header["sections"], memoryview(self.data)
        tables = {name: whole[slice(*sections[name])].cast(code) for name, code in TABLES.items()}
        self.kinds = bytes(tables["kinds"])
        self.ends = tables["ends"]
        self.sizes = tables["sizes"]
        self.stamps = tables["stamps"]
        self.first_chunks = tables["first_chunks"]
        self.chunk_starts = tables["chunk_starts"]
        self.chunk_lines = tables["chunk_lines"]
        self.chunk_entries = tables["chunk_entries"]
        self.paths = decode(self.data[slice(*sections["paths"])]).split("\0")
        start, end = sections["bitsets"]
        self._segments = range(start, end, ROWS * SEGMENT // 8)

    @functools.cached_property
    def names(self) -> list[str]:
        return [path.rpartition("/")[2] for path in self.paths]

    @functools.cached_property
    def _entries(self) -> dict[str, int]:
        return dict(zip(self.paths, range(len(self.paths)), strict=True))

    def entry(self, path: str) -> int | None:
        return self._entries.get(path) if path else 0

    def paths_of_kind(self, kind: int) -> list[str]:
        return [self.paths[found.start()] for found in re.finditer(b"%c" % kind, self.kinds)]

    def paths_named(self, name: str) -> list[str]:
        if name not in self._named:
            self._named[name] = [
                p for p, n in zip(self.paths, self.names, strict=True) if n == name
            ]
        return self._named[name]

    def row(self, number: int) -> int:
        width = SEGMENT // 8
        start, end = number * width, (number + 1) * width
        parts = [self.data[base + start : base + end] for base in self._segments]
        return int.from_bytes(b"".join(parts), "little")

    def marks(self, query: Query) -> str:
        """For each chunk, "1" if it may hold a match. Trailing zeros are left out."""
        chunks = query.chunks(functools.lru_cache(maxsize=512)(self.row))
        return f"{chunks & ((1 << self.first_chunks[-1]) - 1):b}"[::-1]

    def marked_entries(self, marks: str, start: int, end: int) -> Iterator[int]:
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
        """Ranges of chunks, which take no notice of where files end."""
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
