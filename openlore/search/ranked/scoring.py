"""From matches to a ranking. A score is the sum of a few signals, each between 0 and its weight."""

from collections.abc import Iterator, Sequence

import attrs
import numpy

from openlore.base.words import terms_of
from openlore.search.ranked.closeness import closeness, closeness_by_row
from openlore.search.ranked.file_terms import FileTerms
from openlore.search.ranked.matching import match
from openlore.search.ranked.page_kinds import PageKind, asks_for_releases
from openlore.search.ranked.weights import Label, Reals, Weights

#: The weights of the words' signals for a short query and for a long one. A few words name a
#: subject, which a title or a heading tells best; many words find something in any long file.
SIGNALS = {
    "title": (0.12, 0.00),
    "heading": (0.18, 0.00),
    "name": (0.20, 0.00),
    "path": (0.06, 0.02),
    "file": (0.20, 0.02),
    "passage": (0.16, 0.16),
    "clause": (0.16, 0.20),
    "phrase": (0.10, 0.20),
    "labels": (0.08, 0.14),
    "novelty": (0.00, 0.14),
    "brevity": (0.00, 0.12),
}
#: In words. Between these lengths, the weights are in between too.
SHORT_QUERY, LONG_QUERY = 4, 16
PHRASE_WORDS, RUN_WORDS = 5, 10
#: A label's pull on a part of the query fades over this many words.
LABEL_REACH = 3
#: What is left of a label's worth each time a file that has it is picked.
LABEL_DECAY = 0.4
#: In terms: files up to the first size are equally brief, and those past the second equally long.
BRIEF, LONG = 1000, 100_000
#: What is left of the score of a page that does not explain, unless release notes are asked for.
KIND_FACTORS = {PageKind.ORDINARY: 1.0, PageKind.RELEASE_NOTES: 0.6, PageKind.NAVIGATION: 0.6}
#: The weights for a query that is not in the documents' words, where there are embeddings.
PARAPHRASE_SIGNALS = {"meaning": 0.73, "file": 0.21, "passage": 0.06}
#: `SIGNALS` take over from those as `Ranking.word_match` rises over the first range, or the number
#: of the query's words over the second, until they have this share of the score.
MATCH_RANGE, LENGTH_RANGE, LITERAL_SHARE = (0.4, 0.7), (10, 20), 0.9
#: A query is weak if its best cosine plus half of `word_match` is under the first of these. Among
#: `MANY_FILES` something is close by chance, so it must reach the second, and more if the files
#: lack some of its words.
LEAST_CLOSENESS, MANY_FILES, MISSING_WEIGHT = (0.35, 0.5), 50, 0.25
#: With no embeddings, a short query is weak if `word_match` is under this.
LEAST_MATCH = 0.25


@attrs.frozen
class Candidate:
    """A file that is scored in full."""

    terms: FileTerms
    #: In the view.
    path: str
    kind: PageKind
    #: The cosine of each of its passages with the query. None if it is not embedded.
    cosines: Reals | None


@attrs.frozen
class RankedFile:
    """A candidate's place in a ranking."""

    #: Which of the candidates it is.
    number: int
    #: They add up to its score.
    signals: dict[str, float]
    #: The row whose window answers best, and the score of each row by its words.
    row: int
    row_scores: Reals
    #: How often the file has each of `Weights.terms`.
    counts: Reals
    #: The part of the query that it answers best.
    clause: range


class Ranking:
    """The candidates of one query, scored by words and, where they are embedded, by meaning."""

    def __init__(self, candidates: Sequence[Candidate], weights: Weights) -> None:
        self._candidates = candidates
        self._weights = weights
        files = [candidate.terms for candidate in candidates]
        whole, self._clauses = [range(len(weights.query.words))], weights.clauses()
        self._phrases = weights.runs(PHRASE_WORDS)
        self._runs = weights.runs(RUN_WORDS)
        window_parts = weights.of(whole + self._clauses + self._runs)
        self._found = match(files, weights, weights.of(whole + self._phrases), window_parts)
        self._first_rows = numpy.cumsum([0, *(len(file.rows) for file in files)]).tolist()
        self._labels = _Labels(files, weights.labels)
        cosines = [candidate.cosines for candidate in candidates]
        # A long query asks about details, which may be anywhere in a file on any subject.
        on_subject = 1 - _position(len(weights.query.words), LENGTH_RANGE)
        self._closeness = closeness(files, cosines, _scaled(self._found.by_window), on_subject)
        #: The cosine of the closest passage, or None if no candidate is embedded.
        self.best_cosine = self._closeness.best_cosine if self._closeness else None
        #: The best window's score, as a share of the most that the query's words could earn.
        self.word_match = float(self._found.windows[:, 0].max()) / max(
            float(window_parts[0].sum()) + weights.missing_worth, 1e-9
        )
        self._worth = self._signal_weights()

    @property
    def is_weak(self) -> bool:
        """Whether nothing is close to the query, by its words or its meaning."""
        weights = self._weights
        if self.best_cosine is None:
            # No passage holds much of a long query.
            return self.word_match < LEAST_MATCH * min(
                1, LENGTH_RANGE[0] / len(weights.query.words)
            )
        missing = weights.missing_worth / (weights.missing_worth + sum(weights.worth.values()) or 1)
        few, many = LEAST_CLOSENESS
        least = few + (many + MISSING_WEIGHT * missing - few) * min(weights.files / MANY_FILES, 1)
        return self.best_cosine + self.word_match / 2 < least

    def __iter__(self) -> Iterator[RankedFile]:
        """Best first. What the earlier files cover counts for less in the later ones."""
        found, labels, worth = self._found, self._labels, self._worth
        signals, by_clause, by_run = self._word_signals()
        if self._closeness:
            # A file that is not embedded is taken to be about as close in meaning as in words.
            guess = signals["file"] * signals["passage"]
            signals["meaning"] = numpy.where(
                self._closeness.is_known, self._closeness.scores, guess
            )
        fixed = numpy.sum([worth[name] * values for name, values in signals.items()], axis=0)
        factors = self._kind_factors()
        # What each file adds to those picked. A query of one run has nothing to share out.
        news = by_run * (len(self._runs) > 1)
        wanted = labels.weights.copy()
        signals["labels"] = named = labels.worth(wanted[None])[:, 0]
        for _ in self._candidates:
            signals["novelty"] = news.max(axis=1)
            scores = (
                fixed + worth["labels"] * signals["labels"] + worth["novelty"] * signals["novelty"]
            )
            # Rounded, so that equal files keep their order whatever the noise in the arithmetic.
            number = int((scores * factors).round(5).argmax())
            parts = {name: weight * signals[name].item(number) for name, weight in worth.items()}
            parts["kind"] = sum(parts.values()) * (factors.item(number) - 1)
            rows = slice(*self._first_rows[number : number + 2])
            clause = self._clauses[by_clause[number].argmax()]
            row = self._best_row(self._candidates[number], found.by_window[rows])
            yield RankedFile(number, parts, row, found.by_row[rows], found.counts[number], clause)
            fixed[number] = -numpy.inf
            news = numpy.maximum(news - news[number], 0)
            if named[number]:
                wanted[labels.held[number]] *= LABEL_DECAY
                signals["labels"] = labels.worth(wanted[None])[:, 0]

    def _signal_weights(self) -> dict[str, float]:
        length = len(self._weights.query.words)
        blend = _position(length, (SHORT_QUERY, LONG_QUERY))
        worth = {name: short + blend * (long - short) for name, (short, long) in SIGNALS.items()}
        if self._closeness is None:
            return worth
        literal = max(_position(self.word_match, MATCH_RANGE), _position(length, LENGTH_RANGE))
        share = LITERAL_SHARE * literal
        return {
            name: share * worth.get(name, 0) + (1 - share) * PARAPHRASE_SIGNALS.get(name, 0)
            for name in ("meaning", *worth)
        }

    def _word_signals(self) -> tuple[dict[str, Reals], Reals, Reals]:
        """The signals that do not depend on other hits, and each clause's and run's score."""
        found, labels, phrases, clauses = self._found, self._labels, self._phrases, self._clauses
        file = _scaled(found.files)
        labelled = numpy.minimum(labels.worth(labels.weights[None]), 1)
        near = 1 + labels.near(phrases + clauses + self._runs)
        by_parts = _scaled(found.windows[:, 1:] * near[:, len(phrases) :])
        by_clause, by_run = by_parts[:, : len(clauses)], by_parts[:, len(clauses) :]
        # A few words can match anywhere, so they count as far as the file is on the subject.
        by_phrase = _scaled(
            found.rows[:, 1:] * (near[:, : len(phrases)] + labelled) * file[:, None]
        )
        sizes = numpy.clip([len(each.terms.terms) for each in self._candidates], BRIEF, LONG)
        signals = {
            "passage": _scaled(found.rows[:, 0]),
            "title": found.titles,
            "heading": found.headings,
            "name": self._names(),
            "path": self._paths(),
            "file": file,
            "clause": by_clause.max(axis=1),
            "phrase": by_phrase.max(axis=1),
            "brevity": numpy.log(LONG / sizes) / numpy.log(LONG / BRIEF),
        }
        return signals, by_clause, by_run

    def _names(self) -> Reals:
        """For each file, the largest share of the query that is a name which the file defines."""
        shares = self._weights.word_shares
        names = (each.terms.names[:, 0].tolist() for each in self._candidates)
        best = (max(map(shares.__getitem__, shares.keys() & each), default=0) for each in names)
        return numpy.fromiter(best, numpy.float32) ** 2

    def _paths(self) -> Reals:
        """For each file, the share of the query that is in the names of its directories."""
        worth = self._weights.worth
        directories = [each.path.rpartition("/")[0] for each in self._candidates]
        held = {d: sum(worth.get(term, 0) for term in set(terms_of(d))) for d in set(directories)}
        total = max(sum(worth.values()), 1e-9)
        return numpy.array([held[directory] / total for directory in directories], numpy.float32)

    def _kind_factors(self) -> Reals:
        factors = dict(KIND_FACTORS)
        if asks_for_releases(self._weights.query.text):
            factors[PageKind.RELEASE_NOTES] = 1
        return numpy.array([factors[each.kind] for each in self._candidates], numpy.float32)

    def _best_row(self, candidate: Candidate, by_window: Reals) -> int:
        file, weights = candidate.terms, self._weights
        for phrase in weights.query.phrases:
            if row := file.find_phrase(phrase):
                return row
        by_meaning = self._worth.get("meaning", 0)
        scores = (1 - by_meaning) * _scaled(by_window)
        for term, row in file.names.tolist():
            if term in weights.word_shares:
                scores[row] += (1 - by_meaning) * weights.word_shares[term] ** 2
        if candidate.cosines is not None:
            scores += by_meaning * closeness_by_row(file, candidate.cosines)
        return int(scores.round(4).argmax())


def _position(value: float, between: tuple[float, float]) -> float:
    """From 0 at the first bound or below, to 1 at the second or above."""
    return min(max((value - between[0]) / (between[1] - between[0]), 0), 1)


def _scaled(scores: Reals) -> Reals:
    """As shares of the best file's."""
    scaled: Reals = scores / numpy.maximum(scores.max(axis=0), 1e-9)
    return scaled


class _Labels:
    """Which files have which of the labels that the query names."""

    def __init__(self, files: Sequence[FileTerms], labels: Sequence[Label]) -> None:
        self._labels = labels
        self.weights: Reals = numpy.array([label.weight for label in labels], numpy.float32)
        keys = [[label.key in file.label_keys for label in labels] for file in files]
        self.held = numpy.array(keys, bool)
        # Labels named at one place, such as a name with and without its tagline, count once.
        starts = [label.mentions[0].start for label in labels]
        self._groups = [at for at, start in enumerate(starts) if start not in starts[:at]]

    def worth(self, weights: Reals) -> Reals:
        """For each file, and each row of weights for the labels."""
        if not self._labels:
            return numpy.zeros((len(self.held), len(weights)), numpy.float32)
        each = numpy.maximum.reduceat(self.held[:, None] * weights, self._groups, axis=2)
        total: Reals = each.sum(axis=2)
        return total

    def near(self, parts: Sequence[range]) -> Reals:
        """For each file and part, the worth of the labels that are named in or near the part."""
        starts, stops = numpy.array([(part.start, part.stop) for part in parts]).T
        gaps = numpy.full((len(parts), len(self._labels)), numpy.inf, numpy.float32)
        for gap, label in zip(gaps.T, self._labels, strict=True):
            for mention in label.mentions:
                # A source is more often named before what it says than after.
                apart = numpy.maximum(starts - mention.stop + 1, 2 * (mention.start - stops + 1))
                numpy.minimum(gap, apart.clip(0), out=gap)
        return self.worth(self.weights * numpy.exp(-gaps / LABEL_REACH))
