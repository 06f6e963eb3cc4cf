"""Backslash escapes, in the four slightly different dialects that bash has."""

import re
from enum import Enum

from openlore.base.text import decode, encode

_COMMON = rb"x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8}|[abeEfnrtv\\]"
_NAMED = dict(zip(b"abeEfnrtv\\'\"?", b"\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


class Escapes(Enum):
    """The pattern for the escapes of each dialect."""

    DOLLAR_QUOTE = re.compile(
        rb"\\(x\{[0-9a-fA-F]*\}?|%s|[0-7]{1,3}|['\"?]|c\\\\|c.)" % _COMMON, re.DOTALL
    )
    PRINTF_FORMAT = re.compile(rb"\\(%s|[0-7]{1,3}|['\"?])" % _COMMON)
    PRINTF_ARGUMENT = re.compile(rb"\\(%s|0[0-7]{0,3}|[1-7][0-7]{0,2}|c)" % _COMMON)
    ECHO = re.compile(rb"\\(%s|0[0-7]{0,3}|c)" % _COMMON)


def unescape(data: bytes, dialect: Escapes) -> tuple[bytes, bool]:
    r"""Return the bytes meant, and whether `\c` asked for the output to stop there."""
    pieces = dialect.value.split(data)
    for index in range(1, len(pieces), 2):
        if pieces[index] == b"c":
            return b"".join(pieces[:index]), True
        pieces[index] = _meaning(pieces[index])
    return b"".join(pieces), False


def dollar_quoted(text: str) -> str:
    """The value of `$'text'`, which ends at a NUL as all of bash's strings do."""
    data, _ = unescape(encode(text), Escapes.DOLLAR_QUOTE)
    return decode(data.partition(b"\0")[0])


def _meaning(escape: bytes) -> bytes:
    kind, rest = escape[:1], escape[1:]
    if kind.isdigit():
        return bytes([int(escape, 8) & 0xFF])
    if kind == b"x":
        return bytes([int(rest.strip(b"{}") or b"0", 16) & 0xFF])
    if kind in b"uU":
        return _utf8(int(rest, 16))
    if kind == b"c":
        return b"\x7f" if rest == b"?" else bytes([rest[0] & 0x1F])
    return bytes([_NAMED[escape[0]]])


def _utf8(code: int) -> bytes:
    """Encode a code point.

    UTF-8 as first defined, with up to six bytes: bash encodes any 31-bit number.
    """
    if code < 0x80:
        return bytes([code])
    for followers in range(1, 6):
        if code < 1 << (5 * followers + 6):
            lead = (0xFF80 >> followers) & 0xFF | code >> (6 * followers)
            return bytes([lead, *(0x80 | code >> (6 * n) & 0x3F for n in range(followers)[::-1])])
    return b""
