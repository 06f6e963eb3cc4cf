"""What each word of a query is worth among the files searched, and the parts of the query."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import attrs
import numpy
from numpy.typing import NDArray

from openlore.search.ranked.collection import Collection, Hits
from openlore.search.ranked.query import Query, Word

#: A longer query keeps its rarest terms.
MOST_TERMS = 64
#: Two words that follow each other in the query, and nearly so in the text, are a further term.
PAIR_WEIGHT = 0.5
#: The words that name a label have done most of their work by that.
LABEL_WORD_WEIGHT = 0.4
_SHORTEST_CLAUSE = 3
# In choosing candidates: what a term earns for being in a file at all, what it earns for being in
# the name of a directory above, and what a label earns. A term that a file is all about earns 1.
_PRESENCE, _FOLDER, _LABEL = 0.25, 0.3, 0.8

Reals = NDArray[numpy.float32]


@attrs.frozen
class Label:
    """A value of front matter that the query names, and how many files have it."""

    key: int
    files: int
    rarity: float
    mentions: list[range]

    @property
    def weight(self) -> float:
        return min(1, self.rarity / 2)


class Weights:
    """Columns stand for `terms`, and then for `pairs` of those columns."""

    def __init__(self, query: Query, collection: Collection) -> None:
        self.query = query
        self.files = collection.size
        self._collection = collection
        asked = numpy.unique(numpy.array([word.term for word in query.words], numpy.uint32))
        self._asked: list[int] = asked.tolist()
        self._in_text, self._in_folders = collection.terms(asked), collection.folders(asked)
        counts = numpy.maximum(
            *(
                numpy.bincount(h.keys, minlength=len(asked))
                for h in (self._in_text, self._in_folders)
            )
        )
        held = sorted(each for each in zip(counts.tolist(), self._asked, strict=True) if each[0])
        #: The terms that no file holds.
        self.missing = set(self._asked).difference(term for _, term in held)
        #: How many files hold each term.
        self.counts: dict[int, int] = {term: count for count, term in held[:MOST_TERMS]}
        self.terms = numpy.array(sorted(self.counts), numpy.uint32)
        self.columns = {term: column for column, term in enumerate(sorted(self.counts))}
        self._label_keys = sorted(query.label_keys)
        self._labelled = collection.labels(numpy.array(self._label_keys, numpy.uint32))
        labelled = numpy.bincount(self._labelled.keys)
        labels = (
            Label(key, count, math.log(self.files / count), query.mentions(key))
            for at in labelled.nonzero()[0].tolist()
            for key, count in [(self._label_keys[at], labelled.item(at))]
        )
        self.labels = sorted(labels, key=lambda label: (label.mentions[0].start, label.key))
        self.rarities = {term: self._rarity(count) for term, count in self.counts.items()}
        self._lay_out()

    @cached_property
    def worth(self) -> dict[int, float]:
        """Of each term that some file holds: its rarity, times its weight in the query."""
        worth: dict[int, float] = {}
        for word in self.query.words:
            if word.term in self.counts:
                own = self._weight(word) * self.rarities[word.term]
                worth[word.term] = max(own, worth.get(word.term, 0))
        return worth

    @cached_property
    def word_shares(self) -> dict[int, float]:
        """By the term of each whole word: the share of the query that it and its parts are."""
        shares: dict[int, float] = {}
        for term, whole in {word.term: word.whole for word in self.query.words}.items():
            shares[whole] = shares.get(whole, 0) + self.worth.get(term, 0)
        total = sum(shares.values()) + self.missing_worth
        return {term: worth / total for term, worth in shares.items() if worth}

    @cached_property
    def missing_worth(self) -> float:
        """What the words that no file holds would be worth if one file did."""
        words = self.query.words
        compounds = {word.whole for word in words if word.whole != word.term}
        missing = {w.term: self._weight(w) for w in words if w.term in self.missing - compounds}
        return sum(missing.values()) * self._rarity(1)

    def file_scores(self) -> tuple[NDArray[numpy.float64], NDArray[numpy.float64]]:
        """For each file of the collection: a rough score, and the worth of the terms it holds."""
        worth = numpy.array([self.worth.get(term, 0) for term in self._asked], float)
        rarities = {label.key: label.rarity for label in self.labels}
        text, folders, labels = self._in_text, self._in_folders, self._labelled

        def total(hits: Hits, earnings: NDArray[numpy.float64]) -> NDArray[numpy.float64]:
            return numpy.bincount(hits.files, earnings, len(self._collection.chosen)).astype(float)

        each = worth[text.keys]
        held = total(text, each)
        scores = _PRESENCE * held + (1 - _PRESENCE) / 255 * total(text, each * text.values)
        scores += _FOLDER * total(folders, worth[folders.keys])
        if rarities:
            earnings = numpy.array([rarities.get(key, 0) for key in self._label_keys])
            scores += _LABEL * total(labels, earnings[labels.keys])
        return scores, held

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

    def runs(self, size: int) -> list[range]:
        """Runs of `size` words that overlap by half."""
        length = len(self.query.words)
        last = max(length - size, 0)
        return [range(at, min(at + size, length)) for at in (*range(0, last, size // 2), last)]

    def _rarity(self, count: int) -> float:
        return math.log(1 + (self.files - count + 0.5) / (count + 0.5))

    def _weight(self, word: Word) -> float:
        """If no file has a compound, its parts stand in for it."""
        return min(1, 2 * word.weight) if word.whole in self.missing else word.weight

    def _lay_out(self) -> None:
        words = self.query.words
        named = {at for label in self.labels for mention in label.mentions for at in mention}
        self._rarities = numpy.array([self.rarities[term] for term in self.columns], numpy.float32)
        self._uses = numpy.zeros((len(words), len(self.columns)), numpy.float32)
        columns = [self.columns.get(word.term) for word in words]
        for at, (word, column) in enumerate(zip(words, columns, strict=True)):
            if column is not None:
                self._uses[at, column] = self._weight(word) * (
                    LABEL_WORD_WEIGHT if at in named else 1
                )
        places: dict[tuple[int, int], int] = {}
        for at, (first, second) in enumerate(pairwise(columns)):
            if first is not None and second is not None and first != second:
                places.setdefault((first, second), at)
        self.pairs = list(places)
        self._pair_places = numpy.array(list(places.values()), int)
        worth = self._uses @ self._rarities
        self._pair_worth = PAIR_WEIGHT * numpy.minimum(worth[:-1], worth[1:])[self._pair_places]
