"""Chooses where a paragraph breaks, by least cost. The weights give GNU fmt's layout."""

import string
from collections.abc import Sequence
from math import inf

from attrs import frozen

_LINE = 70**2
_AFTER_SENTENCE = -(50**2)
_AFTER_ABBREVIATION = 600**2
_AT_PUNCTUATION = -(40**2)
_WIDOW = 200**2
_ORPHAN = 150**2
_OFF_GOAL = 100
_RAGGED = 50

_PUNCTUATION = string.punctuation.encode()


@frozen
class Word:
    text: bytes
    #: The columns between this word and the next.
    space: int
    ends_sentence: bool


def has_full_stop(text: bytes) -> bool:
    return text.rstrip(b")]'\"").endswith((b".", b"?", b"!"))


def fill(
    words: Sequence[Word], first_indent: int, indent: int, goal: int, width: int
) -> list[Sequence[Word]]:
    """Break a paragraph into lines, finding the cheapest layout of each tail from the end back."""
    count = len(words)
    costs, breaks, lengths = [0.0] * (count + 1), [count] * count, [0] * count
    for start in reversed(range(count)):
        best = inf
        length = (indent if start else first_indent) + len(words[start].text)
        for stop in range(start + 1, count + 1):
            cost = costs[stop]
            if stop < count:
                cost += _OFF_GOAL * (goal - length) ** 2
                if breaks[stop] < count:
                    cost += _RAGGED * (length - lengths[stop]) ** 2
            if cost < best:
                best, breaks[start], lengths[start] = cost, stop, length
            if stop < count:
                length += words[stop - 1].space + len(words[stop].text)
                if length >= width:
                    break
        costs[start] = best + _cost_of_starting_at(words, start)
    lines, start = [], 0
    while start < count:
        lines.append(words[start : breaks[start]])
        start = breaks[start]
    return lines


def _cost_of_starting_at(words: Sequence[Word], index: int) -> int:
    cost, word = _LINE, words[index]
    if index:
        previous = words[index - 1]
        if has_full_stop(previous.text):
            cost += _AFTER_SENTENCE if previous.ends_sentence else _AFTER_ABBREVIATION
        elif previous.text[-1] in _PUNCTUATION:
            cost += _AT_PUNCTUATION
        elif index > 1 and words[index - 2].ends_sentence:
            cost += _WIDOW // (len(previous.text) + 2)
    if word.text[0] in b"(['`\"":
        cost += _AT_PUNCTUATION
    elif word.ends_sentence or index == len(words) - 1:
        cost += _ORPHAN // (len(word.text) + 2)
    return cost
