"""From a pattern to the chunks that might hold a match."""

from __future__ import annotations

import functools
from collections.abc import Callable

import attrs

from openlore.patterns import charsets
from openlore.patterns.literals import AllOf, Alphabet, Requirement, required
from openlore.patterns.tree import CharSet, Literal, Node, walk
from openlore.search.exact.grams import CAPITALS, FOLDED, GRAMS, NOT_ASCII_ROW, RUN_ROWS, SHAPED

EVERY_CHUNK = -1
# A few grams of a long literal select as well as all of them.
_LONGEST_USEFUL = 40


@attrs.frozen
class Query:
    """Chunks that have all of `rows` and, from each of `choices`, meet one query."""

    rows: frozenset[int] = frozenset()
    choices: tuple[tuple[Query, ...], ...] = ()

    def chunks(self, row: Callable[[int], int]) -> int:
        """One bit for each chunk, given the bits of each row."""
        found = EVERY_CHUNK
        for number in self.rows:
            found &= row(number)
        for options in self.choices:
            either = 0
            for option in options:
                either |= option.chunks(row)
            found &= either
        return found


ANYTHING = Query()


@functools.lru_cache(maxsize=64)
def query_for(root: Node) -> Query:
    """For a pattern that is matched against one line at a time."""
    nodes = list(walk(root))
    if any(isinstance(node, Literal) and not _is_text(node.text) for node in nodes):
        return ANYTHING
    sets = {node for node in nodes if isinstance(node, CharSet)}
    if any(0xDC80 <= low <= 0xDCFF for charset in sets for low, _ in charset.ranges):
        return ANYTHING
    shaped = _compile(required(root, SHAPED), SHAPED)
    if any(map(_reaches_past_ascii, sets)):
        shaped = _any_of([shaped, Query(frozenset([NOT_ASCII_ROW]))])
    return _all_of([*(_compile(required(root, each), each) for each in (FOLDED, CAPITALS)), shaped])


def _is_text(text: str) -> bool:
    """Stray bytes could match inside a character, which folding may have replaced."""
    return text.isascii() or not any("\udc80" <= char <= "\udcff" for char in text)


def _reaches_past_ascii(charset: CharSet) -> bool:
    if charset.negated or charset.properties:
        return True
    return any(high > 127 for _, high in charsets.code_points(charset))


def _compile(need: Requirement, alphabet: Alphabet) -> Query:
    if isinstance(need, bytes):
        grams = (gram for gram in GRAMS if gram.alphabet is alphabet)
        runs = frozenset(row for run, row in RUN_ROWS.items() if alphabet is SHAPED and run in need)
        return Query(runs.union(*(gram.rows(need[:_LONGEST_USEFUL]) for gram in grams)))
    parts = [_compile(item, alphabet) for item in need.items]
    return _all_of(parts) if isinstance(need, AllOf) else _any_of(parts)


def _all_of(parts: list[Query]) -> Query:
    rows = frozenset().union(*(part.rows for part in parts))
    return Query(rows, tuple(dict.fromkeys(choice for part in parts for choice in part.choices)))


def _any_of(parts: list[Query]) -> Query:
    return ANYTHING if ANYTHING in parts else Query(choices=(tuple(dict.fromkeys(parts)),))
