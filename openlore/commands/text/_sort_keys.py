"""The keys of `sort`: which part of a line counts, and how it compares."""

import re
from collections.abc import Sequence
from hashlib import md5
from typing import Any

from attrs import evolve, frozen

from openlore.commands.context import Failure
from openlore.commands.text import _orderings
from openlore.commands.text._common import ENDLESS

_POSITION = r"\+?([0-9]{1,30})(?:\.([0-9]{1,30}))?([bdfgiMhnRrV]*)"
_KEY = re.compile(rf"{_POSITION}(?:,{_POSITION})?")
_ORDERINGS: dict[str, _orderings.Ordering] = {
    "n": _orderings.numeric,
    "g": _orderings.general,
    "h": _orderings.human,
    "M": _orderings.month,
    "V": _orderings.version,
}
_NOT_DICTIONARY = bytes(b for b in range(256) if not (bytes([b]).isalnum() or b in b" \t\n"))
_NOT_PRINTABLE = bytes(range(32)) + bytes(range(127, 256))


@frozen
class Position:
    """A key's start or end, counted from 1. In an end position, character 0 is the field's end."""

    field: int
    character: int
    skip_blanks: bool = False


@frozen
class Key:
    """One sort key, as -k gives it."""

    start: Position = Position(1, 1)
    end: Position | None = None
    #: The option letters, such as `n` and `r`.
    letters: frozenset[str] = frozenset()

    @property
    def reverse(self) -> bool:
        return "r" in self.letters

    def inheriting(self, letters: frozenset[str]) -> "Key":
        """Return this key with the global option letters, unless it has letters of its own."""
        if self.letters:
            return self
        blanks = "b" in letters
        end = self.end and evolve(self.end, skip_blanks=blanks)
        return Key(evolve(self.start, skip_blanks=blanks), end, letters)

    def check(self) -> None:
        kinds = len(self.letters & set("nghM")) + bool(self.letters & set("VRdi"))
        if kinds > 1:
            clashing = "".join(sorted(self.letters - set("br")))
            raise Failure(f"options '-{clashing}' are incompatible")

    def spans(self, separator: bytes | None) -> re.Pattern[bytes]:
        """Compile a regex that locates the key in any line.

        Group 2 ends where the key starts, and group 1 ends where the key ends.
        """
        start = _position_pattern(self.start, self.start.character - 1, separator)
        if self.end is None:
            end = b".*"
        elif self.end.character:
            end = _position_pattern(self.end, self.end.character, separator)
        else:
            end = _position_pattern(evolve(self.end, skip_blanks=False), 0, separator) + _field(
                separator
            )
        return re.compile(b"(?=(%b))(%b)" % (end, start), re.DOTALL)

    def values(self, lines: list[bytes], separator: bytes | None, salt: bytes) -> Sequence[Any]:
        texts = self._texts(lines, separator)
        if self.letters & set("di"):
            ignored = _NOT_DICTIONARY if "d" in self.letters else _NOT_PRINTABLE
            texts = [text.translate(None, ignored) for text in texts]
        if "f" in self.letters:
            texts = list(map(bytes.upper, texts))
        if "R" in self.letters:
            return [md5(salt + text + b"\0", usedforsecurity=False).digest() for text in texts]
        for letter in self.letters & _ORDERINGS.keys():
            return _ORDERINGS[letter](texts)
        return texts

    def _texts(self, lines: list[bytes], separator: bytes | None) -> list[bytes]:
        if self.start == Position(1, 1) and self.end is None:
            return lines
        matches = map(self.spans(separator).match, lines)
        return [match.string[match.end() : match.end(1)] for match in matches if match]


def parse_key(text: str) -> Key:
    match = _KEY.fullmatch(text)
    if not match:
        raise Failure(f"invalid field specification '{text}'")
    field, character, letters, end_field, end_character, end_letters = match.groups("")
    start = Position(int(field), int(character or 1), "b" in letters)
    end = None
    if end_field:
        end = Position(int(end_field), int(end_character or 0), "b" in end_letters)
    if not start.field or (end and not end.field):
        raise Failure(f"field number is zero: invalid field specification '{text}'")
    if not start.character:
        raise Failure(f"character offset is zero: invalid field specification '{text}'")
    return Key(start, end, frozenset(letters + end_letters))


def _field(separator: bytes | None) -> bytes:
    return rb"[ \t\n]*[^ \t\n]*" if separator is None else b"[^%b]*" % re.escape(separator)


def _position_pattern(position: Position, characters: int, separator: bytes | None) -> bytes:
    pattern = b""
    if position.field > 1:
        step = _field(separator) + (b"" if separator is None else re.escape(separator) + b"?")
        before = min(position.field - 1, ENDLESS)
        # Written out, a few repeats match much faster than a counted group.
        pattern = step * before if before < 16 else b"(?:%b){0,%d}" % (step, before)
    if position.skip_blanks:
        pattern += rb"[ \t\n]*"
    return pattern + (b".{0,%d}" % min(characters, ENDLESS) if characters else b"")
