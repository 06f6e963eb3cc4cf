"""Reads out of a pack the files of one subtree that a search must look at."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import compress

from openlore.search import numeric
from openlore.search.catalogue import Span
from openlore.search.coverage import file_below, path_in_folder
from openlore.search.exact.pack import Pack
from openlore.search.found import (
    Excerpt,
    FileBatch,
    FileLines,
    Found,
    Misses,
    Packed,
    SearchNeeds,
    Unread,
)
from openlore.search.matching import LineMatcher
from openlore.search.segment import OTHER_FILE, TEXT
from openlore.vfs.path import VirtualPath

#: From this many marked chunks on, array operations repay what it costs to set them up.
_BULK_CHUNKS = 200
_IS_FILE = bytes(kind in (TEXT, OTHER_FILE) for kind in range(256))


class SubtreeReader:
    """A span of the entries that stand for `node`, which the walk calls `name`."""

    def __init__(
        self,
        span: Span[Pack],
        marks: str,
        name: str,
        node: VirtualPath,
        in_scope: Callable[[str], bool] | None,
    ) -> None:
        self._pack, self._start, self._end = span
        self._marks = marks
        self._node = node
        self._in_scope = in_scope
        path = path_in_folder(node)
        self._cut = len(path) + bool(node.is_directory and path)
        self._prefix = name + "/" if node.is_directory and name else name

    def files(self, wanted: SearchNeeds) -> Iterator[Found]:
        """One at a time."""
        pack, marks, in_scope = self._pack, self._marks, self._in_scope
        done, end = self._start, self._end
        for entry in pack.marked_entries(marks, done, end):
            if wanted.misses and entry > done:
                yield self._misses(done, entry)
            done = entry + 1
            name = self._prefix + pack.paths[entry][self._cut :]
            if in_scope and not in_scope(name):
                continue
            if pack.kinds[entry] != TEXT:
                yield self._unread(entry)
            else:
                yield Packed(
                    name, pack.marked_pieces(marks, entry, wanted.margin), pack.sizes[entry]
                )
        if wanted.misses:
            yield self._misses(done, end)

    def batches(self, wanted: SearchNeeds) -> Iterator[Found]:
        """One for each range of entries between the files that must be read."""
        pack, in_scope = self._pack, self._in_scope
        done, end = self._start, self._end
        for entry in [*pack.marked_others(self._marks, done, end), end]:
            names = self._misses(done, entry).names if wanted.misses else []
            yield FileBatch(self._excerpts(done, entry), names, partial(self._in_bulk, done, entry))
            done = entry + 1
            if entry < end:
                unread = self._unread(entry)
                if not in_scope or in_scope(unread.name):
                    yield unread

    def _excerpts(self, start: int, end: int) -> Iterator[Excerpt]:
        pack, prefix, cut, in_scope = self._pack, self._prefix, self._cut, self._in_scope
        data, starts, lines = pack.data, pack.chunk_starts, pack.chunk_lines
        name, taken, file_end = "", True, 0
        for chunk, run_end in pack.marked_runs(self._marks, start, end):
            while chunk < run_end:
                if chunk >= file_end:
                    entry = pack.chunk_entries[chunk]
                    name, file_end = prefix + pack.paths[entry][cut:], pack.first_chunks[entry + 1]
                    taken = not in_scope or in_scope(name)
                stop = run_end if run_end < file_end else file_end
                if taken:
                    yield name, data[starts[chunk] : starts[stop]], lines[chunk]
                chunk = stop

    def _in_bulk(
        self, start: int, end: int, matcher: LineMatcher, numbered: bool
    ) -> Iterator[list[FileLines]] | None:
        pack, prefix, cut, in_scope = self._pack, self._prefix, self._cut, self._in_scope
        if self._marks.count("1", pack.first_chunks[start], pack.first_chunks[end]) < _BULK_CHUNKS:
            return None
        numeric.load("exact.bulk")
        from openlore.search.exact.bulk import MarkedChunks

        paths = pack.paths
        is_wanted = (lambda entry: in_scope(prefix + paths[entry][cut:])) if in_scope else None
        chunks = MarkedChunks(pack, self._marks, start, end, is_wanted)
        if chunks.has_long_lines:
            return None
        return (
            [(prefix + paths[entry][cut:], text, numbers) for entry, text, numbers in window]
            for window in chunks.matches(matcher, numbered)
        )

    def _misses(self, start: int, end: int) -> Misses:
        pack, prefix, cut = self._pack, self._prefix, self._cut
        files = compress(pack.paths[start:end], pack.kinds[start:end].translate(_IS_FILE))
        names = [prefix + path[cut:] for path in files] if prefix or cut else list(files)
        return Misses(list(filter(self._in_scope, names)) if self._in_scope else names)

    def _unread(self, entry: int) -> Unread:
        path = self._pack.paths[entry]
        return Unread(self._prefix + path[self._cut :], file_below(self._node, path))
