"""Any text as a query. Double quotes mark a phrase; there is no other syntax, and no error."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy

from openlore.base.words import STOP_TERMS, STOP_WORDS, term_of, terms_of, words_of
from openlore.search.ranked.labels import dates_in, keys_of_runs
from openlore.search.requests import LONGEST_QUERY

#: With more words than this outside its quotes, a query cites its phrases but does not demand them.
MOST_BESIDE_PHRASE = 10
_PHRASE = re.compile(r'(?<!\w)["“]([^"“”]+)["”](?!\w)')
_CLAUSE_END = re.compile(r"[;?\n。]|[,.!]\s(?!\d{4})")


class Word(NamedTuple):
    """A word of a query, or a part of one."""

    text: str
    term: int
    #: Less than 1 for a part of a compound, so that the compound counts about as one word.
    weight: float
    #: The term of the compound, or else its own.
    whole: int


class Query:
    """The words, phrases and possible labels of a query."""

    def __init__(self, text: str) -> None:
        self.text = text = text[:LONGEST_QUERY]
        quoted = (list(terms_of(phrase)) for phrase in _PHRASE.findall(text))
        #: How many words stand outside its quotes.
        self.unquoted = len(_PHRASE.sub(" ", text).split())
        is_demand = self.unquoted <= MOST_BESIDE_PHRASE
        #: The terms of each phrase that a file must have.
        self.phrases = [numpy.array(terms, numpy.uint32) for terms in quoted if terms and is_demand]
        dates = list(dates_in(text))
        ends = [match.end() for match in _CLAUSE_END.finditer(text)]
        cuts = sorted({0, len(text), *ends, *(at for _, match in dates for at in match.span())})
        pieces = [list(_words(text[start:end])) for start, end in pairwise(cuts)]
        significant = [[word for word in each if not _is_stop(word.text)] for each in pieces]
        pieces = significant if any(significant) else pieces
        words_before = dict(zip(cuts, accumulate(map(len, pieces), initial=0), strict=True))
        #: In order, with repeats. Stop words are left out, unless there is nothing else.
        self.words = list(chain.from_iterable(pieces))
        #: The number of the first word after each mark that ends a clause.
        self.breaks = [words_before[end] for end in ends]
        self._dates = [(key, range(*map(words_before.__getitem__, m.span()))) for key, m in dates]
        self._named = [at for at, word in enumerate(self.words) if word.term not in STOP_TERMS]
        self._runs = keys_of_runs([self.words[at].term for at in self._named])
        #: The key of everything in it that could be a label.
        self.label_keys = frozenset(chain(*self._runs, (key for key, _ in dates)))

    def mentions(self, key: int) -> list[range]:
        """The words that spell one of `label_keys`, each time that they do."""
        return [words for each, words in self._dates if each == key] + [
            range(self._named[first], self._named[first + extra] + 1)
            for extra, keys in enumerate(self._runs)
            if key in keys
            for first, each in enumerate(keys)
            if each == key
        ]


def _words(text: str) -> Iterator[Word]:
    return chain.from_iterable(map(_words_in_piece, text.split()))


@lru_cache(maxsize=4096)
def _words_in_piece(piece: str) -> tuple[Word, ...]:
    words = []
    for whole, *parts in words_of(piece):
        term = term_of(whole)
        words.append(Word(whole, term, 1, term))
        words += (Word(part, term_of(part), 1 / (len(parts) + 1), term) for part in parts)
    return tuple(words)


def _is_stop(word: str) -> bool:
    """`IT` and `WHO` are names."""
    return word.lower() in STOP_WORDS and not (word[1:] and word.isupper())
