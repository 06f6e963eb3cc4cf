"""Which short sequences are indexed, and in which row. Building and querying must agree on it."""

from __future__ import annotations

import string
from itertools import product

import attrs

from openlore.patterns import charsets
from openlore.patterns.literals import Alphabet
from openlore.patterns.tree import CharSet

ROW_BITS = 12
#: This row and those after it are not hashed into. It marks the chunks that are not pure ASCII.
NOT_ASCII_ROW = 1 << ROW_BITS
#: For long runs of one `shape`, which no gram tells from short ones: the row of each.
RUN_ROWS = {
    kind * length: NOT_ASCII_ROW + 1 + number
    for number, (kind, length) in enumerate(product((b"a", b"A", b"0"), (8, 12, 16)))
}
ROWS = max(RUN_ROWS.values()) + 1
MULTIPLIER = 0x9E3779B1

#: Case-insensitive matching pairs these letters with ASCII ones.
LOOKALIKES = {"ſ".encode(): b"s", "\u212a".encode(): b"k", "ı".encode(): b"i"}

_SHAPES = bytes.maketrans(
    (string.ascii_lowercase + string.ascii_uppercase + string.digits + "\t\v\f\r").encode(),
    b"a" * 26 + b"A" * 26 + b"0" * 10 + b" " * 4,
)
_CAPITALS = bytes(code if bytes([code]).isupper() else ord(".") for code in range(256))


def fold(text: bytes) -> bytes:
    if not text.isascii():
        for letter, plain in LOOKALIKES.items():
            text = text.replace(letter, plain)
    return text.lower()


def shape(text: bytes) -> bytes:
    """`Rfc-2616` becomes `Aaa-0000`, which lets patterns with no literal use the index."""
    return text.translate(_SHAPES)


def capitals(text: bytes) -> bytes:
    """`RCU-free` becomes `RCU.....`, which tells an acronym from the same letters in a word."""
    return text.translate(_CAPITALS)


def _ascii_members(charset: CharSet) -> list[bytes] | None:
    mask = charsets.ascii_mask(charset)
    return [bytes([code]) for code in range(128) if mask >> code & 1]


FOLDED = Alphabet(fold)
#: Says nothing of text that is not ASCII.
SHAPED = Alphabet(shape, _ascii_members)
#: Of literal text only.
CAPITALS = Alphabet(capitals, lambda charset: None)


@attrs.frozen
class Gram:
    alphabet: Alphabet
    length: int
    seed: int

    def rows(self, text: bytes) -> set[int]:
        """The rows of all the grams of `text`, which is already respelled."""
        found = set()
        for start in range(len(text) - self.length + 1):
            code = self.seed
            for byte in text[start : start + self.length]:
                code = (code + byte) * MULTIPLIER & 0xFFFFFFFF
            found.add(code >> (32 - ROW_BITS))
        return found


GRAMS = (
    Gram(FOLDED, 3, 0),
    Gram(SHAPED, 3, 1 << 20),
    Gram(SHAPED, 5, 1 << 21),
    Gram(CAPITALS, 3, 1 << 22),
)
