"""Replaces a query's misspelt words by the nearest words of the files that it searches."""

import re
from collections.abc import Collection as Words

import numpy
from rapidfuzz import process
from rapidfuzz.distance import OSA

from openlore.base.words import term_of
from openlore.search.ranked.collection import Collection
from openlore.search.ranked.shard import SPELLED_WORD
from openlore.search.ranked.weights import Weights

#: From these lengths on, a word may be off by one edit, and by two.
ONE_EDIT, TWO_EDITS = 5, 9
_MOST_CORRECTED = _FEW_WORDS = 4
_MOST_FILES_READ = 20


def doubtful_words(weights: Weights, known: Words[str]) -> list[str]:
    """The words that no file holds and that are not `known` to the model. No compound is one."""
    words = weights.query.words
    compounds = {word.whole for word in words if word.whole != word.term}
    doubtful = (
        word.text
        for word in words
        if word.term in weights.missing
        and word.whole not in compounds
        and len(word.text) >= ONE_EDIT
        and SPELLED_WORD.fullmatch(word.text)
        and word.text.lower() not in known
    )
    return list(dict.fromkeys(doubtful))[:_MOST_CORRECTED]


def nearest_word(word: str, query_length: int, collection: Collection) -> str | None:
    """The word with the fewest edits that is in the most files, if one is near enough.

    The first letter must stay or change places, since a slip seldom replaces it.
    """
    word, edits = word.lower(), 1 + (len(word) >= TWO_EDITS)
    near = {
        other: distance
        for pool in collection.pools
        for first in set(word[:2])
        for other, distance, _ in process.extract(
            word,
            pool.shard.words.starting(first),
            scorer=OSA.distance,
            score_cutoff=edits,
            limit=None,
        )
    }
    if query_length > _FEW_WORDS and edits == 1:
        # In a sentence, `older` is more likely a word that the files lack than a slip for `order`.
        near = {o: d for o, d in near.items() if len(o) != len(word) or sorted(o) == sorted(word)}
    holders = {o: collection.terms(numpy.array([term_of(o)], numpy.uint32)).files for o in near}
    for other in sorted(near, key=lambda other: (near[other], -len(holders[other]), other)):
        # A shard's words are wider than the view, and a term stands for several spellings.
        spelled = re.compile(rf"(?<![^\W\d_]){other}(?![^\W\d_])")
        texts = (collection.file(file).text for file in holders[other][:_MOST_FILES_READ].tolist())
        if any(other in (lowered := text.lower()) and spelled.search(lowered) for text in texts):
            return other
    return None


def respelled(text: str, corrections: dict[str, str]) -> str:
    """The query with its misspelt words replaced."""
    return SPELLED_WORD.sub(lambda word: corrections.get(word[0], word[0]), text)
