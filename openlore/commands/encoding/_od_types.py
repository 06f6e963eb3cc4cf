"""The output types of `od -t`."""

import math
import re
import struct
from array import array
from collections.abc import Callable
from typing import Any

from attrs import frozen

from openlore.commands.context import Failure
from openlore.commands.encoding._dumping import CONTROL_NAMES, c_character

_TYPE = re.compile(r"(?:([ac])|([doux])([CSIL]|[0-9]*)|(f)([FDL]|[0-9]*))(z?)")
_SIZES = {"C": "1", "S": "2", "I": "4", "L": "8", "": "4"}
_FLOAT_SIZES = {"F": "4", "D": "8", "L": "16", "": "8"}
_CODES = {"1": "B", "2": "H", "4": "I", "8": "Q"}
_NAMES = [*CONTROL_NAMES, "sp", *map(chr, range(33, 127)), "del"] * 2
_CHARACTERS = [c_character(byte) for byte in range(256)]


@frozen
class OutputType:
    #: How `struct` reads one value.
    code: str
    #: The longest text of a value.
    width: int
    show: Callable[[Any], str]
    with_text: bool

    @property
    def size(self) -> int:
        return struct.calcsize("<" + self.code)


def parse_types(text: str) -> list[OutputType]:
    types, position = [], 0
    while position < len(text):
        match = _TYPE.match(text, position)
        found = match and _output_type(match)
        if not match or not found:
            raise Failure(f"invalid or unsupported type string '{text}'")
        types.append(found)
        position = match.end()
    return types


def _output_type(match: re.Match[str]) -> OutputType | None:
    with_text = bool(match[6])
    if match[1]:
        return OutputType(
            "B", 3, (_NAMES if match[1] == "a" else _CHARACTERS).__getitem__, with_text
        )
    if match[4]:
        size = _FLOAT_SIZES.get(match[5], match[5])
        if size == "4":
            return OutputType("f", 15, lambda value: _shortest(value, "f", 6, 2.0**-126), with_text)
        if size == "8":
            return OutputType(
                "d", 24, lambda value: _shortest(value, "d", 15, 2.0**-1022), with_text
            )
        return None
    kind, size = match[2], _SIZES.get(match[3], match[3])
    if size not in _CODES:
        return None
    code, values = _CODES[size], 256 ** int(size)
    if kind == "d":
        return OutputType(code.lower(), len(str(-values // 2)), str, with_text)
    if kind == "u":
        return OutputType(code, len(str(values - 1)), str, with_text)
    width = len(format(values - 1, kind))
    return OutputType(code, width, f"%0{width}{kind}".__mod__, with_text)


def _shortest(value: float, code: str, digits: int, least_normal: float) -> str:
    """Format a float with the fewest digits that read back as the same value."""
    if math.isnan(value):
        return "-nan" if math.copysign(1, value) < 0 else "nan"
    for precision in range(1 if abs(value) < least_normal else digits, 17):
        text = f"{value:.{precision}g}"
        if array(code, [float(text)])[0] == value:
            return text
    return f"{value:.17g}"
