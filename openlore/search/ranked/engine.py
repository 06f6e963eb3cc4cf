"""One search, from the files collected to the hits."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice

import attrs
import numpy
from numpy.typing import NDArray

from openlore.documents.formats import TEXT_FORM_SUFFIX
from openlore.search.ranked import spelling
from openlore.search.ranked.collection import Collection, Mask
from openlore.search.ranked.excerpts import Excerpt, matching_words, section_around, snippet_at
from openlore.search.ranked.file_terms import FileTerms
from openlore.search.ranked.folding import Folding, Group
from openlore.search.ranked.meaning import Meaning
from openlore.search.ranked.page_kinds import PageKind, kind_of_path
from openlore.search.ranked.query import Query
from openlore.search.ranked.scoring import LENGTH_RANGE, Candidate, RankedFile, Ranking
from openlore.search.ranked.weights import Weights
from openlore.search.requests import QueryEmbedding

#: How many hits by words, and by meaning, are scored in full, unless more are asked for.
BY_WORDS, BY_MEANING = 40, 24
#: Where meaning adds its own, fewer are needed by words.
BY_WORDS_BESIDE_MEANING = 20
#: If no word matches and no cosine reaches this, there are no hits.
UNRELATED = 0.35
#: How many times as many files are looked at to find that many hits, at most.
_MOST_FOLDING = 32

_QUOTES = str.maketrans('"“”', "   ")

Embed = Callable[[str], QueryEmbedding | None]


@attrs.frozen(slots=False)
class Hit:
    """A file in a ranking."""

    #: In the view. For a file that has a text form, that form's.
    path: str
    #: The paths of the translations, versions and copies that it stands for.
    others: list[str]
    terms: FileTerms
    ranked: RankedFile
    weights: Weights

    @property
    def score(self) -> float:
        return round(sum(self.ranked.signals.values()), 4)

    @cached_property
    def snippet(self) -> Excerpt:
        return snippet_at(self.terms, self.ranked.row, self.ranked.row_scores)

    def section(self, size: int) -> tuple[Excerpt, range]:
        """As much of the snippet's section as fits `size` bytes, and all that section's lines."""
        return section_around(self.terms, self.ranked.row, self.snippet, size)

    def matching_words(self) -> list[str]:
        """The words of the snippet that match the query."""
        return matching_words(self.snippet.text, set(self.weights.counts))

    def explanation(self) -> dict[str, object]:
        """The signals of the score, and the words and labels behind them."""
        ranked, weights = self.ranked, self.weights
        words = weights.query.words
        spellings = {word.term: word.text for word in reversed(words)}
        counts = dict(zip(weights.columns, map(int, ranked.counts), strict=True))
        fields = dict(zip(self.terms.label_keys, self.terms.notes.labels, strict=True))
        return {
            "signals": {name: round(value, 4) + 0 for name, value in ranked.signals.items()},
            "files_searched": weights.files,
            "words": [
                {"word": spellings[term], "count": counts[term], "files": files}
                for term, files in weights.counts.items()
                if counts[term]
            ],
            "missing": [
                spellings[term]
                for term in dict.fromkeys(word.term for word in words)
                if term not in self.terms.terms
            ],
            "clause": " ".join(words[at].text for at in ranked.clause if words[at].weight == 1),
            "labels": [
                {"field": fields[each.key][0], "value": fields[each.key][1], "files": each.files}
                for each in weights.labels
                if each.key in fields
            ],
        }


class Search:
    """Ranks a collection for a query, deep enough for `limit` hits.

    With `fold`, the translations, versions and copies of a page make one hit.
    """

    def __init__(
        self, text: str, collection: Collection, embed: Embed, limit: int, fold: bool = True
    ) -> None:
        self._collection = collection
        self._limit = min(limit, collection.size)
        self._groups: list[Group] = []
        self._folding: Folding | None = None
        self._ranking: Ranking | None = None
        #: For each misspelt word, the word that was searched for in its place.
        self.corrections: dict[str, str] = {}
        #: Whether no file has a quoted phrase, so that its words were searched for singly.
        self.lacks_phrase = False
        self.query = Query(text)
        if not (self.query.words and collection.size):
            return
        eligible = self._holding_phrases()
        if self.query.unquoted and not eligible.any():
            # In a sentence, quotes often hold an example of the asker's own.
            self.query, self.lacks_phrase = Query(text.translate(_QUOTES)), True
            eligible = collection.chosen
        embedding = self._weigh(embed)
        meaning = (
            Meaning(numpy.frombuffer(embedding.vector, "f4"), collection) if embedding else None
        )
        self._groups = self._choose(eligible, meaning, fold)
        if leaders := [group.leader for group in self._groups]:
            cosines = meaning.cosines(leaders) if meaning else [None] * len(leaders)
            ranking = Ranking(list(map(self._candidate, leaders, cosines)), self._weights)
            # Some passage is always the nearest, even to nonsense.
            is_related = (ranking.best_cosine or 0) >= UNRELATED
            if self._weights.counts or (is_related and embedding and embedding.known_words):
                self._ranking = ranking

    @property
    def is_weak(self) -> bool:
        """Whether nothing is close to the query. A phrase that was found is close."""
        return self._ranking is None or (self._ranking.is_weak and not self.query.phrases)

    def hits(self) -> Iterator[Hit]:
        """The best first."""
        for ranked in islice(self._ranking or (), self._limit):
            group = self._groups[ranked.number]
            leader, others, _ = self._folding.settled(group) if self._folding else group
            path, terms = self._path(leader), self._collection.file(leader)
            yield Hit(path, list(map(self._path, others)), terms, ranked, self._weights)

    def _weigh(self, embed: Embed) -> QueryEmbedding | None:
        """Correct the query's spelling, weigh its words, and embed it."""
        collection = self._collection
        self._weights, embedding = Weights(self.query, collection), embed(self.query.text)
        known = embedding.known_words if embedding else ()
        for word in [] if self.query.phrases else spelling.doubtful_words(self._weights, known):
            if nearest := spelling.nearest_word(word, len(self.query.words), collection):
                self.corrections[word] = nearest
        if not self.corrections:
            return embedding
        self.query = Query(spelling.respelled(self.query.text, self.corrections))
        self._weights = Weights(self.query, collection)
        return embed(self.query.text)

    def _choose(self, eligible: Mask, meaning: Meaning | None, fold: bool) -> list[Group]:
        """The groups that are worth scoring in full."""
        by_words, held = self._weights.file_scores()
        folding = Folding(self._collection, eligible, held, self.query.text) if fold else None
        self._folding = folding
        rankings = [(by_words, BY_WORDS)]
        # In a long query, meaning counts for too little to lift a file that its words do not find.
        is_long = len(self.query.words) >= LENGTH_RANGE[1] and by_words.any()
        if meaning and not is_long and (by_meaning := meaning.file_scores()).any():
            rankings = [(by_words, BY_WORDS_BESIDE_MEANING), (by_meaning, BY_MEANING)]
        groups: dict[int, Group] = {}
        for scores, usual in rankings:
            wanted, leaders = max(usual, self._limit), set()
            for files in self._best_first(scores * eligible, wanted):
                found = folding.groups(files) if folding else (Group(file, []) for file in files)
                for group in found:
                    groups.setdefault(group.leader, group)
                    leaders.add(group.leader)
                    if len(leaders) == wanted:
                        break
                if len(leaders) == wanted:
                    break
        return list(groups.values())

    def _best_first(self, scores: NDArray[numpy.float64], size: int) -> Iterator[list[int]]:
        """The files that have a score, in batches that grow. Their paths break ties."""
        scores = scores.round(6)
        files = numpy.flatnonzero(scores > 0)
        most = _MOST_FOLDING * size
        while len(files) and size <= most:
            own = scores[files]
            least = numpy.partition(own, -size)[-size] if size < len(files) else 0
            batch, files = files[own >= least], files[own < least]
            pairs = zip((-scores[batch]).tolist(), batch.tolist(), strict=True)
            ranked = sorted(pairs, key=lambda pair: (pair[0], self._collection.order(pair[1])))
            yield [file for _, file in ranked]
            size *= 4

    def _holding_phrases(self) -> Mask:
        """The files that have every phrase of the query."""
        collection = self._collection
        eligible = collection.chosen
        for phrase in self.query.phrases:
            holding = (file for file in collection.holding_all(phrase).tolist() if eligible[file])
            found = [f for f in holding if collection.file(f).find_phrase(phrase) is not None]
            eligible = numpy.zeros_like(eligible)
            eligible[found] = True
        return eligible

    def _candidate(self, file: int, cosines: NDArray[numpy.float32] | None) -> Candidate:
        collection = self._collection
        node = collection.node(file)
        kind = kind_of_path(node.inner) or PageKind(collection.facts(file)["kind"])
        return Candidate(collection.file(file), node.path, kind, cosines)

    def _path(self, file: int) -> str:
        node = self._collection.node(file)
        if not (node.mount and self._collection.file(file).notes.is_converted):
            return node.path
        try:
            node.mount.source.stat(node.inner + TEXT_FORM_SUFFIX)
        except OSError:
            return node.path + TEXT_FORM_SUFFIX
        # A real file has the text form's name. `outline` and `section` take the original too.
        return node.path
