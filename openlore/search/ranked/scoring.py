"""From matches to a ranking. A score is the sum of a few signals, each between 0 and its weight."""

from collections.abc import Iterator, Sequence

import attrs
import numpy

from openlore.search.ranked.matching import match
from openlore.search.ranked.profile import FileTerms
from openlore.search.ranked.weighing import Label, Reals, Weights

#: The weights for a short query and for a long one. A few words name a subject, which a title
#: or a heading tells best; many words find something in any long file.
SIGNALS = {
    "title": (0.12, 0.00),
    "heading": (0.18, 0.00),
    "file": (0.20, 0.04),
    "passage": (0.16, 0.16),
    "clause": (0.16, 0.20),
    "phrase": (0.10, 0.20),
    "labels": (0.08, 0.10),
    "novelty": (0.00, 0.12),
    "brevity": (0.00, 0.18),
}
#: In words. Between these lengths, the weights are in between too.
SHORT_QUERY, LONG_QUERY = 4, 16
PHRASE_WORDS, STRETCH_WORDS = 5, 10
#: A label's pull on a part of the query fades over this many words.
LABEL_REACH = 3
#: What is left of a label's worth each time a file that has it is picked.
LABEL_DECAY = 0.4
#: In terms: files up to the first size are equally brief, and those past the second equally long.
BRIEF, LONG = 1000, 100_000


@attrs.frozen
class RankedFile:
    #: Which of the profiles it is.
    number: int
    signals: dict[str, float]
    #: As `Matches.shown`.
    rows: list[int]
    #: How often the file has each of `Weights.terms`.
    counts: Reals
    #: The part of the query that it answers best.
    clause: range


def rank(profiles: Sequence[FileTerms], weights: Weights) -> Iterator[RankedFile]:
    """Best first. What the earlier picks cover counts for less in the later ones."""
    whole, clauses = [range(len(weights.query.words))], weights.clauses()
    phrases, stretches = weights.stretches(PHRASE_WORDS), weights.stretches(STRETCH_WORDS)
    found = match(
        profiles, weights, weights.of(whole + phrases), weights.of(whole + clauses + stretches)
    )
    labels = _Labels(profiles, weights.labels)
    blend = min(max((len(whole[0]) - SHORT_QUERY) / (LONG_QUERY - SHORT_QUERY), 0), 1)
    worth = {name: short + blend * (long - short) for name, (short, long) in SIGNALS.items()}
    file = _scaled(found.files)
    named = labels.worth(labels.weights[None])[:, 0]
    labelled = numpy.minimum(named, 1)[:, None]
    near = 1 + labels.near(phrases + clauses + stretches)
    by_parts = _scaled(found.passages[:, 1:] * near[:, len(phrases) :])
    by_clause, by_stretch = by_parts[:, : len(clauses)], by_parts[:, len(clauses) :]
    # A few words can match anywhere, so they count as far as the file is on the subject.
    by_phrase = _scaled(found.rows[:, 1:] * (near[:, : len(phrases)] + labelled) * file[:, None])
    sizes = numpy.clip([len(profile.terms) for profile in profiles], BRIEF, LONG)
    signals = {
        "passage": _scaled(found.rows[:, 0]),
        "title": found.titles,
        "heading": found.headings,
        "file": file,
        "clause": by_clause.max(axis=1),
        "phrase": by_phrase.max(axis=1),
        "brevity": numpy.log(LONG / sizes) / numpy.log(LONG / BRIEF),
    }
    fixed = numpy.sum([worth[name] * values for name, values in signals.items()], axis=0)
    # What each file adds to those picked. A query of one stretch has nothing to share out.
    news = by_stretch * (len(stretches) > 1)
    wanted = labels.weights.copy()
    signals["labels"] = named
    for _ in profiles:
        signals["novelty"] = news.max(axis=1)
        scores = fixed + worth["labels"] * signals["labels"] + worth["novelty"] * signals["novelty"]
        # Rounded, so that equal files keep their order whatever the noise in the arithmetic.
        number = int(scores.round(5).argmax())
        yield RankedFile(
            number,
            {name: weight * signals[name].item(number) for name, weight in worth.items()},
            found.shown[number].tolist(),
            found.counts[number],
            clauses[by_clause[number].argmax()],
        )
        fixed[number] = -numpy.inf
        news = numpy.maximum(news - news[number], 0)
        if named[number]:
            wanted[labels.held[number]] *= LABEL_DECAY
            signals["labels"] = labels.worth(wanted[None])[:, 0]


def _scaled(scores: Reals) -> Reals:
    """As shares of the best file's."""
    scaled: Reals = scores / numpy.maximum(scores.max(axis=0), 1e-9)
    return scaled


class _Labels:
    """Which files have which of the labels that the query names."""

    def __init__(self, profiles: Sequence[FileTerms], labels: Sequence[Label]) -> None:
        self._labels = labels
        self.weights: Reals = numpy.array([label.weight for label in labels], numpy.float32)
        keys = [[label.key in profile.label_keys for label in labels] for profile in profiles]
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
