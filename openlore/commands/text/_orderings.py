"""The orderings of `sort`. Each maps a list of texts to keys that Python sorts in that order."""

import math
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from string import ascii_letters
from typing import Any

Ordering = Callable[[list[bytes]], Sequence[Any]]

NUMBER = re.compile(rb"[ \t\n]*(-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)|)")
HUMAN_NUMBER = re.compile(NUMBER.pattern + rb"([kKMGTPEZY]?)")
FLOAT = re.compile(
    rb"\s*(?:(?P<hex>[+-]?0x(?:[0-9a-f]+\.?[0-9a-f]*|\.[0-9a-f]+)(?:p[+-]?[0-9]+)?)"
    rb"|(?P<nan>[+-]?nan)"
    rb"|(?P<decimal>[+-]?(?:inf(?:inity)?|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]{1,9})?)))",
    re.IGNORECASE,
)
MONTHS = {
    name: number
    for number, name in enumerate(b"JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split(), 1)
}

_EXACT_FLOAT_DIGITS = 15
_UNITS = {b"": 0, b"k": 1} | {bytes([unit]): rank for rank, unit in enumerate(b"KMGTPEZY", 1)}

_DIGIT_RUN = re.compile(rb"([0-9]+)")
_SUFFIX_PART = re.compile(rb"[A-Za-z~][A-Za-z0-9~]*")
# In a version `~` comes first, then the end of the text, then letters, then all the rest.
_TEXT_END = b"\1"
_LETTERS = bytes(sorted(ascii_letters.encode()))
_OTHERS = bytes(range(256)).translate(None, _LETTERS + b"~0123456789")
_VERSION_RANKS = bytes.maketrans(
    b"~" + _LETTERS + _OTHERS, bytes([0, *range(2, 2 + len(_LETTERS + _OTHERS))])
)


def _exact(numbers: list[bytes]) -> Sequence[Any]:
    if max(map(len, numbers), default=0) <= _EXACT_FLOAT_DIGITS:
        return [float(number) if number else 0.0 for number in numbers]
    return [Decimal(number.decode() or 0) for number in numbers]


def numeric(texts: list[bytes]) -> Sequence[Any]:
    return _exact([match[1] for match in map(NUMBER.match, texts) if match])


def human(texts: list[bytes]) -> Sequence[Any]:
    parts = [match.groups() for match in map(HUMAN_NUMBER.match, texts) if match]
    values = _exact([number for number, _ in parts])
    return [
        (_UNITS[unit] * ((value > 0) - (value < 0)), value)
        for value, (_, unit) in zip(values, parts, strict=True)
    ]


def general(texts: list[bytes]) -> Sequence[Any]:
    return [_general_value(text) for text in texts]


def _general_value(text: bytes) -> tuple[int, Decimal | float]:
    match = FLOAT.match(text)
    if not match:
        return 0, 0
    if match["nan"]:
        return 1, match["nan"].startswith(b"-")
    if match["decimal"]:
        return 2, Decimal(match["decimal"].decode())
    try:
        return 2, float.fromhex(match["hex"].decode())
    except OverflowError:
        return 2, -math.inf if match["hex"].startswith(b"-") else math.inf


def month(texts: list[bytes]) -> Sequence[Any]:
    return [MONTHS.get(text.lstrip(b" \t\n")[:3].upper(), 0) for text in texts]


def version(texts: list[bytes]) -> Sequence[Any]:
    return [version_key(text) for text in texts]


def version_key(name: bytes) -> bytes:
    """Return a version sort key: dot files first, and suffixes like `.tar.gz` only break ties."""
    if name in (b"", b".", b".."):
        return bytes(len(name))
    stem = len(name)
    while (dot := name.rfind(b".", 0, stem)) >= 0 and _SUFFIX_PART.fullmatch(name, dot + 1, stem):
        stem = dot
    whole = _ranked(name)
    group = b"\1" if name.startswith(b".") else b"\2"
    return group + (whole if stem == len(name) else _ranked(name[:stem])) + whole


def _ranked(text: bytes) -> bytes:
    pieces = _DIGIT_RUN.split(text)
    if pieces[-1] or not text:
        pieces += (b"", b"")
    ranked = []
    for index in range(0, len(pieces) - 1, 2):
        digits = pieces[index + 1].lstrip(b"0")
        words = pieces[index].translate(_VERSION_RANKS)
        ranked.append(words + _TEXT_END + len(digits).to_bytes(4) + digits)
    return b"".join(ranked) + _TEXT_END
