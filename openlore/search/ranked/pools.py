"""The files of one search, in pools that can count terms and put forward candidates.

A pool is a part of a shard, or the files that no index speaks for. Both kinds give a file the same
whole number of points, so results do not depend on what has been indexed.
"""

import posixpath
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, Protocol, cast

import attrs
import numpy
from tantivy import FieldType, Occur, Query

from openlore.search.ranked.index import LABEL_FIELD, NUMBER_FIELD, SCHEMA, TIER_FIELDS, Mask, Shard
from openlore.search.ranked.profile import FileTerms
from openlore.vfs.source import Kind, below
from openlore.vfs.tree import Mount, Tree, VirtualPath

_MOST_RANGES = 4


@attrs.frozen
class TermScores:
    """The points that a file gets for each tier that a term reaches in it, and for each label."""

    terms: Mapping[int, int]
    #: A term's points are multiplied by these, tier by tier.
    steps: Sequence[int]
    labels: Mapping[int, int]


class Candidate(NamedTuple):
    points: int
    #: Breaks ties: the path inside its folder.
    order: str
    pool: "Pool"
    number: int


class Pool(Protocol):
    size: int

    def count_terms(self, terms: Sequence[int]) -> list[int]:
        """How many of its files hold each."""

    def count_labels(self, keys: frozenset[int]) -> dict[int, int]:
        """The same, for those that any file has."""

    def best(self, bid: TermScores, limit: int) -> list[Candidate]:
        """At least the `limit` files with the most points, of those that have any."""

    def node(self, number: int) -> VirtualPath:
        """A candidate, in the view."""

    def profile(self, number: int) -> FileTerms: ...


class IndexedPool:
    """Each of `places` is a subtree of the folder, its mount, and the files chosen through it."""

    def __init__(self, tree: Tree, shard: Shard, places: Sequence[tuple[str, Mount, Mask]]) -> None:
        self._tree = tree
        self._shard = shard
        self._places = places
        mask = numpy.logical_or.reduce([mask for _, _, mask in places]) & shard.has_profile
        self.size = int(mask.sum())
        self._filter = None if self.size == shard.searcher.num_docs else _filter_for(mask, shard)

    def count_terms(self, terms: Sequence[int]) -> list[int]:
        return [self._count(TIER_FIELDS[0], term) for term in terms]

    def count_labels(self, keys: frozenset[int]) -> dict[int, int]:
        known = self._shard.label_keys & keys
        return {key: count for key in known if (count := self._count(LABEL_FIELD, key))}

    def best(self, bid: TermScores, limit: int) -> list[Candidate]:
        offers = [(LABEL_FIELD, key, points) for key, points in bid.labels.items()]
        for field, step in zip(TIER_FIELDS, bid.steps, strict=True):
            offers += [(field, term, points * step) for term, points in bid.terms.items() if step]
        # Constant scores, because tantivy's own BM25 draws on every file of the index.
        query = Query.boolean_query(
            [
                (Occur.Should, Query.const_score_query(_holds(field, key), points))
                for field, key, points in offers
            ]
        )
        searcher = self._shard.searcher
        hits = searcher.search(self._narrowed(query), limit, count=False).hits
        numbers = searcher.fast_field_values(NUMBER_FIELD, [address for _, address in hits])
        return [
            Candidate(round(points), self._shard.paths[number], self, number)
            for number, (points, _) in zip(cast(list[int], numbers), hits, strict=True)
        ]

    def node(self, number: int) -> VirtualPath:
        subtree, mount, _ = next(place for place in self._places if place[2][number])
        inner = below(self._shard.paths[number], subtree) or ""
        path = posixpath.join(mount.at, inner) if inner else mount.at
        return VirtualPath(self._tree, path, Kind.FILE, mount, inner)

    def profile(self, number: int) -> FileTerms:
        return self._shard.profile(number)

    def _count(self, field: str, key: int) -> int:
        searcher = self._shard.searcher
        count = searcher.doc_freq(field, str(key))
        if count and self._filter:
            count = searcher.search(self._narrowed(_holds(field, key)), 1).count  # type: ignore[attr-defined]
        return count

    def _narrowed(self, query: Query) -> Query:
        return Query.boolean_query([(Occur.Must, query), self._filter]) if self._filter else query


@lru_cache(maxsize=4096)
def _holds(field: str, key: int) -> Query:
    return Query.term_query(SCHEMA, field, str(key), "basic")


def _filter_for(mask: Mask, shard: Shard) -> tuple[Occur, Query]:
    edges = numpy.flatnonzero(numpy.diff(mask, prepend=False, append=False)).tolist()
    left_out = shard.has_profile & ~mask
    if left_out.sum() <= _MOST_RANGES or len(edges) > 2 * _MOST_RANGES:
        occur, named = (
            (Occur.Must, mask) if mask.sum() < left_out.sum() else (Occur.MustNot, left_out)
        )
        query = Query.term_set_query(SCHEMA, NUMBER_FIELD, numpy.flatnonzero(named).tolist())
    else:
        ranges = [
            Query.range_query(SCHEMA, NUMBER_FIELD, FieldType.Unsigned, start, end - 1)
            for start, end in zip(edges[::2], edges[1::2], strict=True)
        ]
        occur, query = Occur.Must, Query.boolean_query([(Occur.Should, each) for each in ranges])
    return occur, Query.const_score_query(query, 0)


class UnindexedFiles:
    """Files that were read for this search: each with its `Candidate.order`, node and profile."""

    def __init__(self, files: Sequence[tuple[str, VirtualPath, FileTerms]]) -> None:
        self._files = files
        self.size = len(files)
        self._tiers: dict[int, numpy.ndarray[tuple[int], numpy.dtype[numpy.uint8]]] = {}

    def count_terms(self, terms: Sequence[int]) -> list[int]:
        wanted = numpy.array(terms, numpy.uint32)
        tiers = numpy.zeros((self.size, len(terms)), numpy.uint8)
        for row, (_, _, profile) in zip(tiers, self._files, strict=True):
            held, reached = profile.vocabulary
            if len(held):
                at = held.searchsorted(wanted)
                row[:] = reached.take(at, mode="clip") * (held.take(at, mode="clip") == wanted)
        self._tiers = dict(zip(terms, tiers.T, strict=True))
        return [int(count) for count in numpy.count_nonzero(tiers, axis=0)]

    def count_labels(self, keys: frozenset[int]) -> dict[int, int]:
        counts: dict[int, int] = {}
        for _, _, profile in self._files:
            for key in keys.intersection(profile.label_keys):
                counts[key] = counts.get(key, 0) + 1
        return counts

    def best(self, bid: TermScores, limit: int) -> list[Candidate]:
        """`count_terms` must have been asked about the bid's terms."""
        factors = numpy.cumsum([0, *bid.steps])
        totals = numpy.zeros(self.size, int)
        for term, points in bid.terms.items():
            totals += points * factors[self._tiers[term]]
        for number, (_, _, profile) in enumerate(self._files):
            totals[number] += sum(bid.labels.get(key, 0) for key in profile.label_keys)
        return [
            Candidate(points, self._files[number][0], self, number)
            for number, points in enumerate(totals.tolist())
            if points
        ]

    def node(self, number: int) -> VirtualPath:
        return self._files[number][1]

    def profile(self, number: int) -> FileTerms:
        return self._files[number][2]
