"""printf, and the conversion of numbers to text."""

import math
import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from attrs import evolve, frozen

from openlore.base.text import decode
from openlore.commands.awk.errors import FatalError
from openlore.commands.awk.values import (
    SMALL_NUMBERS,
    Value,
    comparable_number,
    non_finite,
    require_scalar,
    to_number,
    truncate,
)

_SPECIFIER = re.compile(
    r"%(?:([1-9][0-9]{0,8})\$)?([-+ #0']*)(\*|[0-9]{1,18})?([-+ #]*)"
    r"(?:\.(\*|-?[0-9]{0,18}))?[hlLjzt]*([diouxXeEfFgGaAcs%])"
)
_WIDEST = 1 << 28


@frozen
class Conversion:
    """One `%` specifier. A width or precision of "*" is taken from the arguments."""

    position: int | None
    flags: str
    width: str
    precision: str | None
    letter: str
    end: int

    def python(self, letter: str | None = None) -> str:
        """Return this specifier in the syntax of Python's `%` operator."""
        precision = "" if self.precision is None else "." + self.precision
        return f"%{self.flags}{self.width}{precision}{letter or self.letter}"

    def pad(self, text: str) -> str:
        width = int(self.width or 0)
        return text.ljust(width) if "-" in self.flags else text.rjust(width)


@lru_cache(maxsize=256)
def parse_format(template: str) -> tuple[str | Conversion, ...]:
    """Split a format into literal text and conversions; an unknown specifier is literal."""
    pieces: list[str | Conversion] = []
    start = 0
    for match in _SPECIFIER.finditer(template):
        position, flags, width, late_flags, precision, letter = match.groups()
        pieces.append(template[start : match.start()])
        start = match.end()
        if letter == "%":
            pieces.append("%")
            continue
        if precision and precision.startswith("-"):
            precision = None
        flags = flags.replace("'", "") + late_flags
        number = int(position) if position else None
        pieces.append(Conversion(number, flags, width or "", precision, letter, start))
    return (*pieces, template[start:])


def sprintf(template: str, values: Sequence[Value], to_text: Callable[[Value], str]) -> str:
    output = []
    used = 0
    positional = False

    def take(piece: Conversion, position: int | None = None) -> Value:
        nonlocal used, positional
        if position:
            positional = True
        else:
            position = used = used + 1
        if positional and used:
            raise FatalError("must use `count$' on all formats or none")
        if position > len(values):
            raise FatalError(
                "not enough arguments to satisfy format string\n"
                f"\t`{template}'\n\t{' ' * piece.end}^ ran out for this one"
            )
        return values[position - 1]

    for piece in parse_format(template):
        if isinstance(piece, str):
            output.append(piece)
            continue
        if piece.width == "*":
            width = truncate(to_number(take(piece)))
            piece = evolve(piece, width=str(abs(width)), flags=piece.flags + "-" * (width < 0))
        if piece.precision == "*":
            precision = truncate(to_number(take(piece)))
            piece = evolve(piece, precision=None if precision < 0 else str(precision))
        output.append(_convert(piece, take(piece, piece.position), to_text))
    return "".join(output)


def python_format(template: str) -> tuple[str, str] | None:
    """Translate a printf format to Python's `%` syntax, and list its conversion letters.

    Returns None unless the translation gives the same output for all finite numbers.
    """
    parts = []
    letters = ""
    for piece in parse_format(template):
        if isinstance(piece, str):
            parts.append(piece.replace("%", "%%"))
            continue
        exact = piece.letter in "sfeg" or (piece.letter in "di" and piece.precision is None)
        sizes = piece.width + (piece.precision or "")
        if not exact or piece.position or "*" in sizes or len(sizes) > 6:
            return None
        parts.append(piece.python())
        letters += piece.letter
    return "".join(parts), letters


def _convert(piece: Conversion, value: Value, to_text: Callable[[Value], str]) -> str:
    if int(piece.width or 0) > _WIDEST or int(piece.precision or 0) > _WIDEST:
        raise FatalError("printf: the width or precision is too large")
    letter = piece.letter
    if letter == "s":
        return piece.python() % to_text(value)
    if letter == "c":
        code = comparable_number(value)
        return piece.pad((to_text(value)[:1] or "\0") if code is None else _character(code))
    number = to_number(value)
    if not math.isfinite(number):
        return non_finite(number).upper() if letter.isupper() else non_finite(number)
    if letter in "diouxX":
        return _integer(piece, number)
    if letter in "aA":
        text = re.sub(r"\.?0*p", "p", number.hex())
        return piece.pad(text.upper() if letter == "A" else text)
    return piece.python() % number


def _character(number: float) -> str:
    code = truncate(number)
    if 0 <= code < 0xD800 or 0xE000 <= code <= 0x10FFFF:
        return chr(code)
    return decode(bytes([code & 0xFF]))


def _integer(piece: Conversion, number: float) -> str:
    whole = int(number)
    letter, flags = piece.letter, piece.flags
    if letter in "di":
        prefix = "-" if whole < 0 else "+" if "+" in flags else " " if " " in flags else ""
        digits = str(abs(whole))
    elif -(1 << 63) <= whole < 1 << 64:
        digits = format(whole % (1 << 64), "d" if letter == "u" else letter)
        prefix = {"o": "0", "u": ""}.get(letter, "0" + letter) if "#" in flags and number else ""
    else:
        return piece.python("g") % number
    if piece.precision is not None:
        precision = int(piece.precision or 0)
        # gawk asks whether an unsigned value is zero before it drops the fraction.
        if not (precision or (whole if letter in "di" else number or "#" in flags)):
            return piece.pad("")
        digits = digits.rjust(precision, "0")
    elif "0" in flags and "-" not in flags:
        digits = digits.rjust(int(piece.width or 0) - len(prefix), "0")
    return piece.pad(prefix + digits)


class NumberFormat:
    """Converts scalars to text, using CONVFMT or OFMT for numbers that are not integers."""

    __slots__ = ("template",)

    def __init__(self) -> None:
        self.template = "%.6g"

    def number(self, number: float) -> str:
        if number.is_integer():
            return SMALL_NUMBERS.get(number) or str(int(number))
        if not math.isfinite(number):
            return non_finite(number)
        if self.template == "%.6g":
            return f"{number:.6g}"
        return sprintf(self.template, [number], NumberFormat().text)

    def text(self, value: Value) -> str:
        if type(value) is float:
            return SMALL_NUMBERS.get(value) or self.number(value)
        if isinstance(value, str):
            return value
        require_scalar(value)
        return ""
