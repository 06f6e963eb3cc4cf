"""Reads out of a pack the files of one subtree that a search must look at."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import accumulate, compress, islice

from openlore.search.exact.pack import OTHER_FILE, TEXT, Pack
from openlore.search.found import Found, Misses, Packed, Sheaf, Unread, Wanted
from openlore.vfs.source import Kind, join
from openlore.vfs.tree import Node

_IS_FILE = bytes(kind in (TEXT, OTHER_FILE) for kind in range(256))
# In chunks. The first is small, so that `| head` ends a search soon.
_FIRST_SHEAF, _LARGEST_SHEAF = 32, 256


class Stretch:
    """The entries of a pack that stand for `node`, which the walk calls `name`."""

    def __init__(
        self,
        pack: Pack,
        marks: str,
        top: int,
        name: str,
        node: Node,
        in_scope: Callable[[str], bool] | None,
    ) -> None:
        self._pack = pack
        self._marks = marks
        self._top = top
        self._node = node
        self._in_scope = in_scope
        self._cut = len(pack.paths[top]) + bool(node.is_directory and pack.paths[top])
        self._prefix = name + "/" if node.is_directory and name else name

    def files(self, wanted: Wanted) -> Iterator[Found]:
        pack, marks, in_scope = self._pack, self._marks, self._in_scope
        done, end = self._top, pack.ends[self._top]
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
                yield Packed(name, pack.marked_pieces(marks, entry, wanted.margin), pack.sizes[entry])
        if wanted.misses:
            yield self._misses(done, end)

    def sheaves(self) -> Iterator[Found]:
        pack, prefix, cut = self._pack, self._prefix, self._cut
        marked = pack.marked_chunks(self._marks, self._top, pack.ends[self._top])
        size = _FIRST_SHEAF
        while chunks := list(islice(marked, size)):
            size = _LARGEST_SHEAF
            entries = list(map(pack.chunk_entries.__getitem__, chunks))
            names = {entry: prefix + pack.paths[entry][cut:] for entry in dict.fromkeys(entries)}
            if self._in_scope:
                names = {entry: name for entry, name in names.items() if self._in_scope(name)}
                taken = list(map(names.__contains__, entries))
                chunks, entries = list(compress(chunks, taken)), list(compress(entries, taken))
            chunk_names = list(map(names.__getitem__, entries))
            start = 0
            for entry in [entry for entry in names if pack.kinds[entry] != TEXT]:
                end = entries.index(entry)
                if end > start:
                    yield self._sheaf(chunks[start:end], chunk_names[start:end])
                yield self._unread(entry)
                start = end + 1
            yield self._sheaf(chunks[start:], chunk_names[start:])

    def _sheaf(self, chunks: list[int], names: list[str]) -> Sheaf:
        data, starts = self._pack.data, self._pack.chunk_starts
        texts = [data[starts[chunk] : starts[chunk + 1]] for chunk in chunks]
        first_lines = list(map(self._pack.chunk_lines.__getitem__, chunks))
        return Sheaf(
            b"".join(texts), list(accumulate(map(len, texts), initial=0)), names, first_lines
        )

    def _misses(self, start: int, end: int) -> Misses:
        pack, prefix, cut = self._pack, self._prefix, self._cut
        files = compress(pack.paths[start:end], pack.kinds[start:end].translate(_IS_FILE))
        names = [prefix + path[cut:] for path in files] if prefix or cut else list(files)
        return Misses(list(filter(self._in_scope, names)) if self._in_scope else names)

    def _unread(self, entry: int) -> Unread:
        above, inner = self._node, self._pack.paths[entry][self._cut :]
        path = f"{above.path.rstrip('/')}/{inner}"
        node = Node(above.tree, path, Kind.FILE, above.mount, join(above.inner, inner))
        return Unread(self._prefix + inner, node)
