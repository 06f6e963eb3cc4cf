"""Labels: the short values of a file's front matter, which a query may name."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy

from openlore.base.words import STOP_TERMS, terms_of

LONGEST_LABEL = 16
_MULTIPLIER = 0x9E3779B1
_TAGLINE = re.compile(r" [-|–—] ")
_NOT_A_NAME = re.compile(r"[\d.\s]*|true|false|null|none|yes", re.I)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = re.compile(r"\d{4}")
_DATES = [
    re.compile(r"\b(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)(?!\d)"),
    re.compile(rf"\b{_MONTH} {_DAY},? (?P<year>\d{{4}})\b", re.I | re.A),
    re.compile(rf"\b{_DAY} (?:of )?{_MONTH},? (?P<year>\d{{4}})\b", re.I | re.A),
]


def key_of(terms: Iterable[int]) -> int:
    key = 0
    for term in terms:
        key = (key * _MULTIPLIER + term) & 0xFFFFFFFF
    return key


def keys_of_runs(terms: Sequence[int]) -> list[list[int]]:
    """`key_of` each run of terms: those of one term first, then those of two, and so on."""
    runs: list[list[int]] = []
    keys = following = numpy.array(terms, numpy.uint32)
    while len(keys) and len(runs) < LONGEST_LABEL:
        runs.append(keys.tolist())
        keys = keys[:-1] * numpy.uint32(_MULTIPLIER) + following[len(runs) :]
    return runs


def dates_in(text: str) -> Iterator[tuple[int, re.Match[str]]]:
    """The key of each date, which is the same however the date is spelled."""
    patterns = _DATES if _YEAR.search(text) else ()
    for match in (match for pattern in patterns for match in pattern.finditer(text)):
        month = match["month"].lower()
        number = int(month) if month.isdigit() else _MONTHS.index(month) + 1
        yield key_of((int(match["year"]), number, int(match["day"]))), match


def keys_of(value: str) -> Sequence[int]:
    """A value goes by all its words, by those before a tagline, or by the date that it is."""
    if _NOT_A_NAME.fullmatch(value):
        return []
    if dates := [key for key, match in dates_in(value) if match.start() == 0]:
        return dates
    names = dict.fromkeys((value, _TAGLINE.split(value)[0]))
    spellings = ([term for term in terms_of(name) if term not in STOP_TERMS] for name in names)
    return [key_of(terms) for terms in spellings if 0 < len(terms) <= LONGEST_LABEL]
