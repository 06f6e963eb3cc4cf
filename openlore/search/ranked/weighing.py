"""What each word of a query is worth among the files searched, and the parts of the query."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import attrs
import numpy
from numpy.typing import NDArray

from openlore.search.ranked.pools import Pool, TermScores
from openlore.search.ranked.query import Query

#: A longer query keeps its rarest terms.
MOST_TERMS = 64
#: Two words that follow each other in the query, and nearly so in the text, are a further term.
PAIR_WEIGHT = 0.5
#: The words that name a label have done most of their work by that.
LABEL_WORD_WEIGHT = 0.4
_SHORTEST_CLAUSE = 3
# A long query tells files apart by its many terms, so a few tiers of each will do.
_FINE_STEPS, _COARSE_STEPS, _FEW_TERMS = (4, 1, 1, 1, 1, 1, 1), (3, 0, 3, 0, 3, 0, 0), 10
_LABEL_STEP = 8
_POINTS = 16

Reals = NDArray[numpy.float32]


@attrs.frozen
class Label:
    key: int
    files: int
    rarity: float
    mentions: list[range]

    @property
    def weight(self) -> float:
        return min(1, self.rarity / 2)


class Weights:
    """Columns stand for `terms`, and then for `pairs` of those columns."""

    def __init__(self, query: Query, pools: Sequence[Pool]) -> None:
        self.query = query
        self.files = sum(pool.size for pool in pools)
        asked = sorted({word.term for word in query.words})
        counts = map(sum, zip(*(pool.count_terms(asked) for pool in pools), strict=True))
        held = [(count, term) for term, count in zip(asked, counts, strict=True) if count]
        #: How many files hold each term.
        self.counts = {term: count for count, term in sorted(held)[:MOST_TERMS]}
        self.terms = numpy.array(sorted(self.counts), numpy.uint32)
        self.columns = {term: column for column, term in enumerate(sorted(self.counts))}
        labelled: Counter[int] = Counter()
        for pool in pools:
            labelled.update(pool.count_labels(query.label_keys))
        labels = (
            Label(key, count, math.log(self.files / count), query.mentions(key))
            for key, count in labelled.items()
        )
        self.labels = sorted(labels, key=lambda label: (label.mentions[0].start, label.key))
        self.rarities = {
            term: math.log(1 + (self.files - count + 0.5) / (count + 0.5))
            for term, count in self.counts.items()
        }
        self._lay_out()

    def bid(self) -> TermScores:
        weights: dict[int, float] = {}
        for word in self.query.words:
            if word.term in self.counts:
                weights[word.term] = max(word.weight, weights.get(word.term, 0))
        return TermScores(
            {term: math.ceil(_POINTS * w * self.rarities[term]) for term, w in weights.items()},
            _FINE_STEPS if len(weights) <= _FEW_TERMS else _COARSE_STEPS,
            {label.key: 1 + int(_POINTS * _LABEL_STEP * label.rarity) for label in self.labels},
        )

    def of(self, parts: Sequence[range]) -> Reals:
        """For each part of the query, a row with the weight of every column."""
        starts, stops = numpy.array([(part.start, part.stop) for part in parts]).T[:, :, None]
        places = numpy.arange(len(self.query.words))
        uses = ((starts <= places) & (places < stops)).astype(numpy.float32) @ self._uses
        # A word that is repeated counts for more, but not in proportion.
        terms = numpy.minimum(uses, numpy.sqrt(uses)) * self._rarities
        pairs = ((starts <= self._pair_places) & (self._pair_places + 1 < stops)) * self._pair_worth
        return numpy.hstack([terms, pairs], dtype=numpy.float32)

    def clauses(self) -> list[range]:
        """The query, cut at its punctuation and before each label."""
        length = len(self.query.words)
        named = (mention.start for label in self.labels for mention in label.mentions)
        parts = (range(*pair) for pair in pairwise(sorted({0, length, *self.query.breaks, *named})))
        return [part for part in parts if len(part) >= _SHORTEST_CLAUSE] or [range(length)]

    def stretches(self, size: int) -> list[range]:
        """Runs of `size` words that overlap by half."""
        length = len(self.query.words)
        last = max(length - size, 0)
        return [range(at, min(at + size, length)) for at in (*range(0, last, size // 2), last)]

    def _lay_out(self) -> None:
        words = self.query.words
        named = {at for label in self.labels for mention in label.mentions for at in mention}
        self._rarities = numpy.array([self.rarities[term] for term in self.columns], numpy.float32)
        self._uses = numpy.zeros((len(words), len(self.columns)), numpy.float32)
        columns = [self.columns.get(word.term) for word in words]
        for at, (word, column) in enumerate(zip(words, columns, strict=True)):
            if column is not None:
                self._uses[at, column] = word.weight * (LABEL_WORD_WEIGHT if at in named else 1)
        places: dict[tuple[int, int], int] = {}
        for at, (first, second) in enumerate(pairwise(columns)):
            if first is not None and second is not None and first != second:
                places.setdefault((first, second), at)
        self.pairs = list(places)
        self._pair_places = numpy.array(list(places.values()), int)
        worth = self._uses @ self._rarities
        self._pair_worth = PAIR_WEIGHT * numpy.minimum(worth[:-1], worth[1:])[self._pair_places]
