"""What a backslash means in a regex, a replacement, and the text of `a`, `i`, `c` and `y`."""

import re
from collections.abc import Iterator

from openlore.commands.sed.script import Case, Piece

_ESCAPE = re.compile(
    rb"\\(?:x[0-9A-Fa-f]{1,2}|d[0-9]{1,3}|o[0-7]{1,3}|c\\\\|c[^\\]|.|\Z)", re.DOTALL
)
_ESCAPE_OR_MATCH = re.compile(b"(" + _ESCAPE.pattern + b"|&)", re.DOTALL)
_CONTROLS = {b"a": b"\a", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v"}
_BASES = {b"x": 16, b"d": 10, b"o": 8}
_CASES = {case.value: case for case in Case}


def _named_byte(escape: bytes) -> bytes | None:
    """The byte that an escape such as \\t or \\x41 stands for, if it is of that kind."""
    letter, rest = escape[1:2], escape[2:]
    if letter in _BASES:
        return bytes([int(rest, _BASES[letter]) & 0xFF]) if rest else letter
    if letter == b"c" and rest:
        return bytes([rest.upper()[0] ^ 0x40])
    return _CONTROLS.get(letter)


def unescape_regex(source: bytes) -> bytes:
    """Turn named bytes into themselves, inside brackets too, and leave the regex's own escapes."""
    return _ESCAPE.sub(lambda found: _named_byte(found[0]) or found[0], source)


def unescape_text(source: bytes) -> bytes:
    return _ESCAPE.sub(lambda found: _named_byte(found[0]) or found[0][1:], source)


def unescape_translation(source: bytes) -> bytes:
    """Resolve the escapes in an operand of `y`.

    In `y`, a backslash before an ordinary character is a character itself.
    """
    return _ESCAPE.sub(
        lambda found: b"\\" if found[0] == b"\\\\" else _named_byte(found[0]) or found[0], source
    )


def parse_replacement(source: bytes) -> tuple[Piece, ...]:
    pieces: list[Piece] = []
    for piece in _pieces(source):
        if isinstance(piece, bytes) and pieces and isinstance(pieces[-1], bytes):
            pieces[-1] += piece
        elif piece != b"":
            pieces.append(piece)
    return tuple(pieces)


def _pieces(source: bytes) -> Iterator[Piece]:
    for index, part in enumerate(_ESCAPE_OR_MATCH.split(source)):
        if index % 2 == 0:
            yield part
        elif part == b"&":
            yield 0
        elif part[1:].isdigit():
            yield int(part[1:])
        else:
            yield _CASES.get(part[1:]) or _named_byte(part) or part[1:] or part
