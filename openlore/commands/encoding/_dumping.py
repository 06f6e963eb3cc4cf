"""Input ranges, row splitting and character names shared by od, hexdump and xxd."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator

from openlore.commands.context import Context, Failure
from openlore.commands.text._common import parse_size

#: Translates every byte that is not printable ASCII to a dot.
DOTTED = bytes(byte if 32 <= byte < 127 else ord(".") for byte in range(256))
CONTROL_NAMES = [
    "nul",
    "soh",
    "stx",
    "etx",
    "eot",
    "enq",
    "ack",
    "bel",
    "bs",
    "ht",
    "nl",
    "vt",
    "ff",
    "cr",
    "so",
    "si",
    "dle",
    "dc1",
    "dc2",
    "dc3",
    "dc4",
    "nak",
    "syn",
    "etb",
    "can",
    "em",
    "sub",
    "esc",
    "fs",
    "gs",
    "rs",
    "us",
]
WIDEST_ROW = 65536

_ESCAPES = dict(zip(b"\0\a\b\f\n\r\t\v", "0abfnrtv", strict=True))
_NUMBER = re.compile(
    r"\+?(?:0[xX]([0-9a-fA-F]{1,16})|(0[0-7]{0,22})|([1-9][0-9]{0,19}))([a-zA-Z]*)"
)


def c_character(byte: int) -> str:
    if byte in _ESCAPES:
        return "\\" + _ESCAPES[byte]
    return chr(byte) if 32 <= byte < 127 else f"{byte:03o}"


def parse_offset(text: str, what: str) -> int:
    """Parse a number in C notation (0x10, 020, 16), with an optional unit."""
    match = _NUMBER.fullmatch(text)
    if not match:
        raise Failure(f"invalid {what}: '{text}'")
    number = int(match[1], 16) if match[1] else int(match[2], 8) if match[2] else int(match[3])
    return parse_size(f"{number}{match[4]}", what)


class InputRange:
    """Reads the inputs as one stream, skipping `skip` bytes and yielding at most `length`."""

    def __init__(self, context: Context, words: list[str], skip: int, length: int | None) -> None:
        self._context, self._words = context, words or ["-"]
        self._left = sys.maxsize if length is None else length
        #: What remains to be skipped; more than 0 at the end if the input was too short.
        self.unskipped = skip
        self.opened = False

    def __iter__(self) -> Iterator[bytes]:
        for word in self._words:
            try:
                reader = self._context.open(word)
            except OSError as error:
                self._context.error(word, error)
                self.opened |= isinstance(error, IsADirectoryError)
                continue
            self.opened = True
            with reader:
                while self.unskipped and (skipped := reader.read(self.unskipped)):
                    self.unskipped -= len(skipped)
                while self._left and (chunk := reader.read(self._left)):
                    self._left -= len(chunk)
                    yield chunk


def row_batches(chunks: Iterable[bytes], width: int) -> Iterator[list[bytes]]:
    """Split chunks into rows of `width` bytes, a list per chunk. Only the last row is shorter."""
    held = b""
    for chunk in chunks:
        held += chunk
        whole = len(held) - len(held) % width
        yield [held[start : start + width] for start in range(0, whole, width)]
        held = held[whole:]
    if held:
        yield [held]


def write_rows(
    context: Context,
    batches: Iterable[list[bytes]],
    show: Callable[[bytes, int], str],
    offset: int,
    squeeze: bool,
) -> int:
    """Show each row at its offset, or `*` for a run of repeats. Gives the offset of the end."""
    previous, starred = b"", False
    for rows in batches:
        output = []
        for row in rows:
            repeated = squeeze and row == previous
            if not repeated:
                output.append(show(row, offset))
            elif not starred:
                output.append("*\n")
            offset, previous, starred = offset + len(row), row, repeated
        context.write("".join(output))
    return offset
