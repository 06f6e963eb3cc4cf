"""How close the passages of a collection are to a query, by their embeddings."""

import numpy
from numpy.typing import NDArray

from openlore.search.ranked.collection import Collection, Pool
from openlore.search.ranked.postings import ranges
from openlore.search.ranked.vectors import Reals, Vectors, open_vectors

#: How many passages with different texts are multiplied in the search for candidates, at least.
NEAREST = 400
_MOST_NEAREST = 6000


class Meaning:
    """A query's embedding, set against those of a collection. Some files may have none yet."""

    def __init__(self, query: Reals, collection: Collection) -> None:
        self._query = query
        self._collection = collection
        self._vectors: dict[int, Vectors] = {}
        for pool in collection.pools:
            vectors = pool.embedded and open_vectors(pool.embedded[1])
            if vectors and vectors.size == len(query):
                self._vectors[id(pool)] = vectors

    def file_scores(self) -> NDArray[numpy.float64]:
        """For each file, the cosine of its best passage; zero unless that is among the nearest."""
        collection = self._collection
        pools = zip(collection.pools, collection.offsets, strict=False)
        measured = [
            (p, offset, self._distances(p)) for p, offset in pools if id(p) in self._vectors
        ]
        scores = numpy.zeros(len(collection.chosen))
        if not measured:
            return scores
        counts = sum(numpy.bincount(each, minlength=len(self._query) + 2) for *_, each in measured)
        reached = numpy.cumsum(counts)[: len(self._query) + 1]

        def nearest(count: float) -> list[NDArray[numpy.int64]]:
            limit = min(int(reached.searchsorted(count)), len(self._query))
            return [numpy.flatnonzero(distances <= limit) for *_, distances in measured]

        found = nearest(NEAREST)
        # Copies and versions of a page repeat its passages, and must not crowd out others.
        keys = [
            self._vectors[id(p)].keys[each] for (p, *_), each in zip(measured, found, strict=True)
        ]
        repeats = sum(map(len, keys)) / max(len(numpy.unique(numpy.concatenate(keys))), 1)
        if repeats > 1.5:
            found = nearest(min(NEAREST * repeats / 2, _MOST_NEAREST))
        for (pool, offset, _), passages in zip(measured, found, strict=True):
            assert pool.embedded is not None
            files = pool.embedded[0].first_passages.searchsorted(passages, "right") - 1 + offset
            cosines = self._vectors[id(pool)].cosines(passages, self._query)
            numpy.maximum.at(scores, files, cosines.round(5).astype(float))
        return scores

    def cosines(self, files: list[int]) -> list[Reals | None]:
        """For each file, the cosine of each passage. None unless it has some, all embedded."""
        found: list[Reals | None] = [None] * len(files)
        places = [self._collection.locate(file) for file in files]
        for pool in self._collection.pools:
            its = [(at, number) for at, (each, number) in enumerate(places) if each is pool]
            if not (its and pool.embedded and (vectors := self._vectors.get(id(pool)))):
                continue
            entries, firsts = (
                numpy.array([number for _, number in its]),
                pool.embedded[0].first_passages,
            )
            lengths = firsts[entries + 1] - firsts[entries]
            cosines = vectors.cosines(ranges(firsts[entries], lengths), self._query)
            for (at, _), end, length in zip(
                its, lengths.cumsum().tolist(), lengths.tolist(), strict=True
            ):
                own = cosines[end - length : end]
                found[at] = own if length and own.all() else None
        return found

    def _distances(self, pool: Pool) -> NDArray[numpy.uint16]:
        """Past the largest possible for a passage that is left out or not embedded."""
        assert pool.embedded is not None
        vectors = self._vectors[id(pool)]
        distances = vectors.distances(self._query)
        searched = (pool.depths > 0).repeat(numpy.diff(pool.embedded[0].first_passages))
        distances[~(searched & vectors.filled())] = len(self._query) + 1
        return distances
