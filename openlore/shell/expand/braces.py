"""Brace expansion. As in bash it works on a word's source, so `{$a,b}c` refers to `$ac`."""

import re
from collections.abc import Iterator
from itertools import pairwise

from openlore.shell.syntax import ParseError, Syntax
from openlore.shell.syntax.nodes import Literal, Word
from openlore.shell.syntax.parser import mask_quoting, parse_word

_NUMBERS = re.compile(r"([-+]?[0-9]{1,40})\.\.([-+]?[0-9]{1,40})(?:\.\.([-+]?[0-9]{1,18}))?")
_LETTERS = re.compile(r"([A-Za-z])\.\.([A-Za-z])(?:\.\.([-+]?[0-9]{1,18}))?")
_SIGNIFICANT = re.compile(r"[{},]|\.\.(?!\})")
_NEEDS_PARSING = re.compile(r"""[\\'"$`~<>]""")
_MOST_ITEMS = 1 << 31


def expand_braces(word: Word, syntax: Syntax) -> Iterator[Word]:
    texts = _expand(word.text, mask_quoting(word.text, syntax))
    if texts == [word.text]:
        yield word
        return
    for text in texts:
        try:
            yield parse_word(text, syntax) if _NEEDS_PARSING.search(text) else _plain(text)
        except ParseError:
            yield _plain(text)


def _plain(text: str) -> Word:
    return Word((Literal(text),) if text else (), text)


def _expand(text: str, mask: str) -> list[str]:
    """`mask` is `text` with everything quoted or inside an expansion blanked out."""
    results, done = [""], 0
    start = mask.find("{")
    while start >= 0:
        cuts = [] if start == done and mask.startswith("{}", start) else _cuts(mask, start)
        if cuts:
            before = text[done:start]
            middles = _alternatives(text, mask, cuts)
            results = [result + before + middle for result in results for middle in middles]
            done = cuts[-1] + 1
        start = mask.find("{", max(start + 1, done))
    return [result + text[done:] for result in results]


def _cuts(mask: str, start: int) -> list[int]:
    """Where the opening brace, its own commas and its closing brace are; [] if it opens nothing."""
    cuts, depth, expands = [start], 0, False
    for found in _SIGNIFICANT.finditer(mask, start + 1):
        mark = found.group()
        if mark == "{":
            depth += 1
        elif depth:
            depth -= mark == "}"
        elif mark != "}":
            expands = True
            cuts += [found.start()] * (mark == ",")
        elif expands:
            return [*cuts, found.start()]
    return []


def _alternatives(text: str, mask: str, cuts: list[int]) -> list[str]:
    if "," not in mask[cuts[0] : cuts[-1]]:
        return _sequence(text[cuts[0] + 1 : cuts[1]]) or [text[cuts[0] : cuts[1] + 1]]
    return [
        result
        for left, right in pairwise(cuts)
        for result in _expand(text[left + 1 : right], mask[left + 1 : right])
    ]


def _sequence(text: str) -> list[str]:
    if found := _LETTERS.fullmatch(text):
        return [chr(c).replace("\\", "''") for c in _range(ord(found[1]), ord(found[2]), found[3])]
    if found := _NUMBERS.fullmatch(text):
        ends = found[1], found[2]
        padded = any(re.match(r"-?0[0-9]", end) for end in ends)
        width = max(map(len, ends)) if padded else 0
        return [str(number).zfill(width) for number in _range(int(ends[0]), int(ends[1]), found[3])]
    return []


def _range(first: int, last: int, step: str | None) -> range:
    stride = abs(int(step or 1)) or 1
    if max(abs(first), abs(last)) >= 1 << 63 or abs(last - first) // stride >= _MOST_ITEMS:
        return range(0)
    return range(first, last + 1, stride) if first <= last else range(first, last - 1, -stride)
