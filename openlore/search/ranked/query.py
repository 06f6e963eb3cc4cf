"""Any text as a query. There is no syntax, so nothing can be malformed."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

from openlore.search.ranked.labels import dates_in, keys_of_runs
from openlore.search.ranked.terms import STOP_TERMS, STOP_WORDS, term_of, words_of

LONGEST_QUERY = 2000
_CLAUSE_END = re.compile(r"[;?\n。]|[,.!]\s(?!\d{4})")


class Word(NamedTuple):
    text: str
    term: int
    #: Less than 1 for a part of a compound, so that the compound counts about as one word.
    weight: float


class Query:
    def __init__(self, text: str) -> None:
        text = text[:LONGEST_QUERY]
        dates = list(dates_in(text))
        ends = [match.end() for match in _CLAUSE_END.finditer(text)]
        cuts = sorted({0, len(text), *ends, *(at for _, match in dates for at in match.span())})
        stretches = [list(_words(text[start:end])) for start, end in pairwise(cuts)]
        telling = [[word for word in each if not _is_stop(word.text)] for each in stretches]
        stretches = telling if any(telling) else stretches
        words_before = dict(zip(cuts, accumulate(map(len, stretches), initial=0), strict=True))
        #: In order, with repeats. Stop words are left out, unless there is nothing else.
        self.words = list(chain.from_iterable(stretches))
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
        words.append(Word(whole, term_of(whole), 1))
        words += (Word(part, term_of(part), 1 / (len(parts) + 1)) for part in parts)
    return tuple(words)


def _is_stop(word: str) -> bool:
    """`IT` and `WHO` are names."""
    return word.lower() in STOP_WORDS and not (word[1:] and word.isupper())
