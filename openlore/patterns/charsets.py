"""Character sets: the named classes, set algebra and case folding."""

from __future__ import annotations

import array
import encodings.utf_32_le
import functools
from collections.abc import Iterable

import regex

from openlore.patterns.tree import CharSet, Literal, Node

Ranges = tuple[tuple[int, int], ...]

LAST_CODE_POINT = 0x10FFFF
ANY = CharSet(negated=True)
NOT_NEWLINE = CharSet(((10, 10),), negated=True)


def merge(ranges: Iterable[tuple[int, int]]) -> Ranges:
    merged: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        else:
            merged.append((low, high))
    return tuple(merged)


def complement(ranges: Ranges) -> Ranges:
    gaps, start = [], 0
    for low, high in ranges:
        if low > start:
            gaps.append((start, low - 1))
        start = high + 1
    if start <= LAST_CODE_POINT:
        gaps.append((start, LAST_CODE_POINT))
    return tuple(gaps)


def of(characters: Iterable[str]) -> CharSet:
    return CharSet(merge((ord(char), ord(char)) for char in characters))


def between(low: str, high: str) -> CharSet:
    return CharSet(((ord(low), ord(high)),))


def negate(charset: CharSet) -> CharSet:
    return CharSet(charset.ranges, charset.properties, not charset.negated)


def union(charsets: Iterable[CharSet]) -> CharSet:
    members = list(charsets)
    if len(members) == 1:
        return members[0]
    ranges: list[tuple[int, int]] = []
    properties: set[str] = set()
    for member in members:
        ranges += code_points(member) if member.negated else member.ranges
        properties.update(() if member.negated else member.properties)
    return CharSet(merge(ranges), tuple(sorted(properties)))


def subtract(charset: CharSet, removed: CharSet) -> CharSet:
    if charset.negated:
        return negate(union([negate(charset), removed]))
    return CharSet(complement(merge(complement(code_points(charset)) + code_points(removed))))


def code_points(charset: CharSet) -> Ranges:
    """The set as plain ranges. The first use of a Unicode property takes some milliseconds."""
    ranges = merge(charset.ranges + sum(map(property_ranges, charset.properties), ()))
    return complement(ranges) if charset.negated else ranges


@functools.lru_cache(maxsize=64)
def property_ranges(name: str) -> Ranges:
    """Return the code point ranges of a Unicode property. Raises `regex.error` if unknown."""
    runs = regex.compile(rf"\p{{{name}}}+").finditer(_every_character())
    return tuple((run.start(), run.end() - 1) for run in runs)


@functools.cache
def _every_character() -> str:
    numbers = array.array("I", range(LAST_CODE_POINT + 1))
    return encodings.utf_32_le.decode(numbers.tobytes(), "surrogatepass")[0]


_ASCII = "".join(map(chr, range(128)))


@functools.lru_cache(maxsize=1024)
def ascii_mask(charset: CharSet) -> int:
    """The ASCII members of the set, one bit each."""
    mask = 0
    for low, high in charset.ranges:
        if low < 128:
            mask |= (2 << min(high, 127)) - (1 << low)
    for name in charset.properties:
        for char in regex.findall(rf"\p{{{name}}}", _ASCII):
            mask |= 1 << ord(char)
    return mask ^ ((1 << 128) - 1) if charset.negated else mask


def _spans(pairs: str, *properties: str) -> CharSet:
    """A set from the first and last character of each range, written side by side."""
    ends = zip(map(ord, pairs[::2]), map(ord, pairs[1::2]), strict=True)
    return CharSet(merge(ends), properties)


ASCII_CLASSES = {
    "alnum": _spans("09AZaz"),
    "alpha": _spans("AZaz"),
    "ascii": _spans("\0\x7f"),
    "blank": of(" \t"),
    "cntrl": _spans("\0\x1f\x7f\x7f"),
    "digit": _spans("09"),
    "graph": _spans("!~"),
    "lower": _spans("az"),
    "print": _spans(" ~"),
    "punct": _spans("!/:@[`{~"),
    "space": _spans("\t\r  "),
    "upper": _spans("AZ"),
    "word": _spans("09AZ__az"),
    "xdigit": _spans("09AFaf"),
}

_WIDE_BLANKS = "\u1680\u1680\u2000\u2006\u2008\u200a\u205f\u205f\u3000\u3000"
_LETTERS = ("L", "Mc", "Nl")

# The classes of glibc's C.UTF-8 locale, to the precision of Unicode's general categories.
LOCALE_CLASSES = {
    "alnum": _spans("", *_LETTERS, "Nd"),
    "alpha": _spans("", *_LETTERS),
    "blank": _spans("\t\t  " + _WIDE_BLANKS),
    "cntrl": _spans("\0\x1f\x7f\x9f\u2028\u2029"),
    "digit": ASCII_CLASSES["digit"],
    "graph": negate(_spans("\0 \x7f\x9f\u2028\u2029" + _WIDE_BLANKS)),
    "lower": _spans("ªªºº", "Ll"),
    "print": negate(_spans("\0\x1f\x7f\x9f\u2028\u2029")),
    "punct": _spans("\xa0\xa0\u2007\u2007\u202f\u202f", "Cf", "Co", "Me", "Mn", "No", "P", "S"),
    "space": _spans("\t\r  \u2028\u2029" + _WIDE_BLANKS),
    "upper": _spans("", "Lt", "Lu"),
    "xdigit": ASCII_CLASSES["xdigit"],
}
LOCALE_WORD = _spans("__", *_LETTERS, "Nd")

UNICODE_WORD = _spans("\u200c\u200d", "L", "M", "Nd", "Nl", "Pc")
UNICODE_DIGIT = _spans("", "Nd")
UNICODE_SPACE = _spans(
    "\t\r  \x85\x85\xa0\xa0\u1680\u1680\u2000\u200a\u2028\u2029\u202f\u202f\u205f\u205f\u3000\u3000"
)

# Lower-case letters that their own upper case does not lead back to, such as final sigma.
_SECOND_LOWER = "µıſǅǈǋǲ\u0345ςϐϑϕϖϰϱϵẛ\u1fbe"
# Signs that only Unicode's case folding, not the C library, pairs with a letter.
_SIGNS = {"k": "\u212a", "å": "\u212b", "ω": "\u2126", "ß": "ẞ", "θ": "ϴ"}


def _simple(converted: str, original: str) -> str:
    return converted if len(converted) == 1 else original


@functools.lru_cache(maxsize=4096)
def other_cases(char: str, unicode: bool) -> frozenset[str]:
    """`char` in every case, by Unicode's simple folding or else by the C library's rule."""
    upper = _simple(char.upper(), char)
    lower = _simple(upper.lower(), upper)
    found = {char, upper, *(other for other in _SECOND_LOWER if other.upper() == upper)}
    if not unicode:
        return frozenset(found | {lower} if lower.upper() == upper else found)
    if char == "ı":
        return frozenset(char)
    found |= {lower, _simple(lower.upper(), lower), *_SIGNS.get(lower, "")}
    return frozenset(found - {"ı"})


@functools.lru_cache(maxsize=4096)
def fold_character(char: str, unicode: bool) -> Node:
    cases = other_cases(char, unicode)
    return of(cases) if len(cases) > 1 else Literal(char)


@functools.lru_cache(maxsize=256)
def fold(charset: CharSet, unicode: bool) -> CharSet:
    """The set with the other cases of its members. A negated set excludes them too."""
    ranges = charset.ranges
    if sum(high - low for low, high in ranges) > 2000:
        ranges = subtract(CharSet(ranges), CharSet(complement(property_ranges("Cased")))).ranges
    members = (chr(code) for low, high in ranges for code in range(low, high + 1))
    added = of(other for char in members for other in other_cases(char, unicode))
    properties = set(charset.properties)
    if properties & {"Lu", "Ll"}:
        properties |= {"Lu", "Ll", "Lt"}
    return CharSet(merge(charset.ranges + added.ranges), tuple(sorted(properties)), charset.negated)
