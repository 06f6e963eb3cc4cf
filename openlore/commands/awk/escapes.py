"""Backslash escapes in string constants and in assignments on the command line."""

import re
from collections.abc import Callable

from openlore.base.text import decode, encode

_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|(.))", re.DOTALL)
_NAMED = {
    b"a": b"\a",
    b"b": b"\b",
    b"f": b"\f",
    b"n": b"\n",
    b"r": b"\r",
    b"t": b"\t",
    b"v": b"\v",
    b"\\": b"\\",
    b'"': b'"',
    b"\n": b"",
}


def unescape(text: str, warn: Callable[[str], None]) -> str:
    """Replace the escapes. Numeric ones give bytes, so several may add up to one character."""

    def replace(match: re.Match[bytes]) -> bytes:
        octal, hexadecimal, other = match.groups()
        if other is None:
            return bytes([(int(octal, 8) if octal else int(hexadecimal, 16)) & 0xFF])
        if other not in _NAMED:
            warn(f"escape sequence `\\{decode(other)}' treated as plain `{decode(other)}'")
        return _NAMED.get(other, other)

    return decode(_ESCAPE.sub(replace, encode(text))) if "\\" in text else text
