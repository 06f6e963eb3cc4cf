"""awk's values, and the conversions that do not depend on CONVFMT or OFMT.

A number is a float, a string is a str and an array is a dict with str keys. The classes here cover
the rest. Hot paths test `type(value) is float`, which is why nothing is ever an int.
"""

import math
import re
from typing import Any

from openlore.commands.awk.errors import FatalError

Value = Any
Array = dict[str, Value]


class Input(str):
    """Text from outside the program, which compares as a number if it looks like one."""

    __slots__ = ()


class IntegerKey(str):
    """An integer subscript as `for (k in a)` yields it.

    As in gawk 5.2, it is a number in its first comparison and a string afterwards.
    """

    compared = False


class TypedRegex(str):
    """The value of `@/.../`."""

    __slots__ = ()


class Unset:
    """An uninitialised value, which acts as both "" and 0.

    A function argument gets its own instance. If the function uses it as an array, `array` carries
    that array back to the caller.
    """

    __slots__ = ("array",)

    def __init__(self) -> None:
        self.array: Array | None = None


UNSET = Unset()

_DECIMAL = r"[ \t\n\r\f\v]*([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_NUMBER = _DECIMAL + r"|[-+](?i:inf|nan)(?=[ \t\n]*\Z))"
_leading_number = re.compile(_NUMBER).match
_whole_number = re.compile(_NUMBER + r"[ \t\n\r\f\v]*").fullmatch
_AFTER_DIGITS = ":"  # no number starts with this character or a later one
_other_base = re.compile(r"[ \t]*(?:0[xX]([0-9a-fA-F]+)|(0[0-7]+)(?![0-9.eE]))").match

# Looking a small number up is several times faster than formatting it.
INDEXES = [str(number) for number in range(1, 1025)]
SMALL_NUMBERS = {float(text): text for text in ("0", *INDEXES)}


def parse_number(text: str) -> float:
    """The number that a string starts with, or 0."""
    if text.isdigit() and text.isascii():
        return float(text)
    if not text or text >= _AFTER_DIGITS:
        return 0.0
    match = _leading_number(text)
    return float(match[1]) if match else 0.0


def parse_literal(text: str) -> float:
    """Like `parse_number`, but 0x1f is hexadecimal and 017 is octal."""
    match = _other_base(text)
    if match is None:
        return parse_number(text)
    whole = int(match[1], 16) if match[1] else int(match[2], 8)
    return float(whole) if whole.bit_length() < 1024 else math.inf


def numeric_input(text: str) -> float | None:
    """Return the number if all of `text` looks numeric, or else None."""
    if text.isdigit() and text.isascii():
        return float(text)
    if not text or text >= _AFTER_DIGITS:
        return None
    match = _whole_number(text)
    return float(match[1]) if match else None


def to_number(value: Value) -> float:
    if type(value) is float:
        return value
    if isinstance(value, str):
        return parse_number(value)
    require_scalar(value)
    return 0.0


def comparable_number(value: Value) -> float | None:
    """Return a value's number for a comparison, or None if it must be compared as a string."""
    kind = type(value)
    if kind is float:
        return value  # type: ignore[no-any-return]
    if kind is Input:
        return numeric_input(value)
    if kind is IntegerKey and not value.compared:
        value.compared = True
        return float(value)
    return 0.0 if kind is Unset else None


def input_is_true(text: str) -> bool:
    number = numeric_input(text)
    return bool(text if number is None else number)


def is_true(value: Value) -> bool:
    kind = type(value)
    if kind is Input:
        return input_is_true(value)
    return kind is not Unset and bool(require_scalar(value))


def require_scalar(value: Value) -> Value:
    if type(value) is dict:
        raise FatalError("attempt to use array in a scalar context")
    return value


def truncate(number: float) -> int:
    """Truncate to an int, clamping infinities and NaN so that the result can be an index."""
    if -1e18 < number < 1e18:
        return int(number)
    return 1 << 60 if number > 0 else -(1 << 60)


def non_finite(number: float) -> str:
    """How gawk spells infinities and NaN."""
    return ("-" if math.copysign(1, number) < 0 else "+") + ("nan" if number != number else "inf")


def indexes(count: int) -> list[str]:
    """The keys "1", "2" and so on: at least `count` of them."""
    return INDEXES if count <= len(INDEXES) else list(map(str, range(1, count + 1)))


def type_name(value: Value) -> str:
    if type(value) is Input:
        return "string" if numeric_input(value) is None else "strnum"
    names = {float: "number", dict: "array", TypedRegex: "regexp", Unset: "untyped"}
    return names.get(type(value), "string")
