"""The files of one search, numbered through all the shards that they come from.

Files that were just read are put in a shard too, so results do not depend on what is indexed.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import attrs
import numpy
from numpy.typing import NDArray

from openlore.search.ranked.file_terms import FileTerms, Numbers
from openlore.search.ranked.postings import Integers, Postings, Values
from openlore.search.ranked.shard import RankedSegment, Shard
from openlore.vfs.path import VirtualPath

Mask = NDArray[numpy.bool_]


@attrs.frozen
class Pool:
    """The files of one shard that a search covers."""

    shard: Shard
    #: Zero for a file that is left out. For another, the depth in its folder of the first directory
    #: that the caller can see: the names of those above must not be searched.
    depths: Values
    #: A file of the shard, in the view.
    node: Callable[[int], VirtualPath]
    #: The segment, and the file of its embeddings. None for files that were just read.
    embedded: tuple[RankedSegment, Path] | None = None


class Hits(NamedTuple):
    """For each time that a file has one of some keys: which key, the file, and the value."""

    keys: Integers
    files: Integers
    values: Values


class Collection:
    """Every method that counts or lists files sees only the `chosen` ones."""

    def __init__(self, pools: Sequence[Pool]) -> None:
        self.pools = pools
        #: The number of each pool's first file.
        self.offsets = [0, *accumulate(len(pool.depths) for pool in pools)]
        self.chosen: Mask = numpy.concatenate([pool.depths for pool in pools]) > 0
        self.size = int(numpy.count_nonzero(self.chosen))
        self.digests: Numbers = numpy.concatenate([pool.shard.facts["digest"] for pool in pools])
        self.families: Numbers = numpy.concatenate([pool.shard.families for pool in pools])
        self._files: dict[int, FileTerms] = {}
        self._nodes: dict[int, VirtualPath] = {}

    def terms(self, wanted: Numbers) -> Hits:
        return self._lookup(wanted, lambda shard: shard.terms)

    def labels(self, wanted: Numbers) -> Hits:
        return self._lookup(wanted, lambda shard: shard.labels)

    def folders(self, wanted: Numbers) -> Hits:
        return self._lookup(wanted, lambda shard: shard.folders, by_depth=True)

    def holding_all(self, terms: Numbers) -> Integers:
        """The files that have every one of these terms."""
        distinct = numpy.unique(terms)
        return numpy.flatnonzero(numpy.bincount(self.terms(distinct).files) == len(distinct))

    def locate(self, file: int) -> tuple[Pool, int]:
        """The pool of a file, and its number there."""
        at = bisect_right(self.offsets, file) - 1
        return self.pools[at], file - self.offsets[at]

    def file(self, file: int) -> FileTerms:
        if file not in self._files:
            pool, number = self.locate(file)
            self._files[file] = pool.shard.file(number)
        return self._files[file]

    def node(self, file: int) -> VirtualPath:
        if file not in self._nodes:
            pool, number = self.locate(file)
            self._nodes[file] = pool.node(number)
        return self._nodes[file]

    def order(self, file: int) -> str:
        """What breaks a tie: a file's path in its folder."""
        pool, number = self.locate(file)
        return pool.shard.paths[number]

    def facts(self, file: int) -> numpy.void:
        """A file's record of `FACTS`."""
        pool, number = self.locate(file)
        record: numpy.void = pool.shard.facts[number]
        return record

    def _lookup(
        self, wanted: Numbers, postings: Callable[[Shard], Postings], by_depth: bool = False
    ) -> Hits:
        found = []
        for pool, offset in zip(self.pools, self.offsets, strict=False):
            keys, files, values = postings(pool.shard).lookup(wanted)
            depths = pool.depths[files]
            seen = (depths > 0) & (values >= depths) if by_depth else depths > 0
            if not seen.all():
                keys, files, values = keys[seen], files[seen], values[seen]
            found.append((keys, files.astype(int) + offset, values))
        return Hits(
            *(found[0] if len(found) == 1 else map(numpy.concatenate, zip(*found, strict=True)))
        )
