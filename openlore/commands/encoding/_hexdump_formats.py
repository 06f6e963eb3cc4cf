"""The format language of `hexdump -e`, such as `16/1 "%02x " "\\n"`."""

import re
import struct
from collections.abc import Iterator, Sequence

from attrs import evolve, frozen

from openlore.base.text import decode
from openlore.commands.context import Failure
from openlore.commands.encoding._dumping import CONTROL_NAMES, DOTTED, WIDEST_ROW, c_character

_UNIT = re.compile(r'\s*([0-9]{1,9})?\s*(?:/\s*([0-9]{1,9})?)?\s*"([^"]*)"\s*')
_CONVERSION = re.compile(
    r"%([-+ #0]*)([0-9]{0,4})(\.[0-9]{0,4})?(_[aA][dox]|_[cpu]|[cdiouxXeEfgGs])"
)
_ESCAPES = dict(zip("abfnrtv0", "\a\b\f\n\r\t\v\0", strict=True))
_NAMES = {**dict(enumerate(CONTROL_NAMES)), 10: "lf", 127: "del"}


@frozen
class _Piece:
    """Literal text, and then at most one conversion."""

    text: str
    kind: str = ""
    size: int = 0
    #: The flags, width and precision, as in `%08.3`.
    layout: str = "%"
    width: int = 0

    def show(self, data: bytes, address: int) -> str:
        kind = self.kind
        if kind.startswith(("_a", "_A")):
            return (self.layout + kind[2]) % address
        if kind in "diouxX":
            value = int.from_bytes(data.ljust(self.size, b"\0"), "little", signed=kind in "di")
            return ((self.layout + kind) % value).replace("0o", "0")
        if kind in "eEfgG":
            code = "<f" if self.size == 4 else "<d"
            return (self.layout + kind) % struct.unpack(code, data.ljust(self.size, b"\0"))
        if kind == "_p":
            text = data.translate(DOTTED).decode()
        elif kind == "_c":
            text = c_character(data[0])
        elif kind == "_u":
            text = _NAMES.get(data[0]) or (chr(data[0]) if data[0] < 128 else data.hex())
        else:
            text = decode(data if kind == "c" else data.partition(b"\0")[0])
        return (self.layout + "s") % text


@frozen
class Unit:
    pieces: Sequence[_Piece]
    #: None if the format gave no count.
    count: int | None

    @property
    def size(self) -> int:
        return sum(piece.size for piece in self.pieces)

    @property
    def at_end(self) -> bool:
        return any(piece.kind.startswith("_A") for piece in self.pieces)


class Formats:
    """hexdump's parsed format strings. Each is applied in turn to the same block of input."""

    def __init__(self, texts: Sequence[str]) -> None:
        formats = [list(_units(text)) for text in texts]
        self.block_size = max(map(_size, formats), default=0)
        if self.block_size > WIDEST_ROW:
            raise Failure(f"a format reads at most {WIDEST_ROW} bytes")
        self._closing = [unit for units in formats for unit in units if unit.at_end][-1:]
        self._formats = [list(_expand_repeats(units, self.block_size)) for units in formats]

    def block(self, data: bytes, address: int) -> str:
        parts = []
        for pieces in self._formats:
            offset = 0
            for piece in pieces:
                parts.append(piece.text)
                if piece.kind and offset < len(data):
                    parts.append(piece.show(data[offset : offset + piece.size], address + offset))
                elif piece.kind:
                    parts.append(" " * piece.width)
                offset += piece.size
        return "".join(parts)

    def closing(self, address: int) -> str:
        return "".join(
            piece.text + (piece.show(b"", address) if piece.kind.startswith("_A") else "")
            for unit in self._closing
            for piece in unit.pieces
        )


def _size(units: Sequence[Unit]) -> int:
    return sum(unit.size * (unit.count or 1) for unit in units)


def _expand_repeats(units: Sequence[Unit], block_size: int) -> Iterator[_Piece]:
    for unit in units:
        if unit.at_end:
            return
        count = unit.count or 1
        if unit is units[-1] and unit.count is None and unit.size:
            count += (block_size - _size(units)) // unit.size
        pieces = list(unit.pieces) * count
        # The last of several repeats loses its trailing blank.
        if count > 1 and not pieces[-1].kind and pieces[-1].text[-1:].isspace():
            pieces[-1] = evolve(pieces[-1], text=pieces[-1].text[:-1])
        yield from (piece for piece in pieces if piece.text or piece.kind)


def _units(text: str) -> Iterator[Unit]:
    position = 0
    while text[position:].strip():
        match = _UNIT.match(text, position)
        if not match or int(match[1] or 0) > WIDEST_ROW:
            raise Failure(f"bad format {{{text}}}")
        body = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), match[3])
        unit = Unit(list(_pieces(body, int(match[2] or 0))), int(match[1]) if match[1] else None)
        if match[2] and sum(bool(piece.size) for piece in unit.pieces) > 1:
            raise Failure("byte count with multiple conversion characters")
        yield unit
        position = match.end()


def _pieces(body: str, size: int) -> Iterator[_Piece]:
    position = 0
    while (start := body.find("%", position)) >= 0:
        match = _CONVERSION.match(body, start)
        if not match:
            raise Failure(f"bad conversion character {body[start : start + 2]}")
        flags, width, precision, kind = match.groups("")
        taken = _bytes_taken(kind, size, int(precision[1:] or 0))
        layout = f"%{flags}{width}{precision}"
        yield _Piece(body[position:start], kind, taken, layout, int(width or 0))
        position = match.end()
    yield _Piece(body[position:])


def _bytes_taken(kind: str, size: int, precision: int) -> int:
    if kind.startswith(("_a", "_A")):
        return 0
    if kind == "s":
        if not (size or precision):
            raise Failure("%s requires a precision or a byte count")
        return size or precision
    allowed = (4, 1, 2, 8) if kind in "diouxX" else (8, 4) if kind in "eEfgG" else (1,)
    if size and size not in allowed:
        raise Failure(f"bad byte count for conversion character {kind}")
    return size or allowed[0]
