"""Word splitting: from the pieces that expansions make to fields."""

import re
from enum import Enum, auto
from functools import lru_cache

DEFAULT_IFS = " \t\n"


class Kind(Enum):
    """Where a piece of a word came from, which decides whether it is split or is a pattern."""

    QUOTED = auto()
    LITERAL = auto()
    """Unquoted source text: a pattern, but never split."""
    EXPANDED = auto()
    """The result of an unquoted expansion: split, and then a pattern."""
    BOUNDARY = auto()
    """Between the elements of `"$@"`. Where there is no splitting, its text joins them."""


Piece = tuple[str, Kind]


def whitespace_of(ifs: str) -> str:
    return "".join(character for character in ifs if character in " \t\n\r\v\f")


@lru_cache(maxsize=64)
def separator_pattern(ifs: str) -> re.Pattern[str]:
    """Matches one field separator; group 1 is its character that is not white space, if any."""
    white = whitespace_of(ifs)
    other = "".join(character for character in ifs if character not in white)
    space, mark = (f"[{re.escape(group)}]" if group else "(?!)" for group in (white, other))
    return re.compile(f"(?:{space})*+({mark})(?:{space})*|(?:{space})+")


def split_fields(pieces: list[Piece], ifs: str) -> list[list[Piece]]:
    fields: list[list[Piece]] = []
    field: list[Piece] = []
    # Whether white space has just ended a field, so that a mark after it ends no other.
    absorbs_mark = False
    for text, kind in pieces:
        if kind is Kind.BOUNDARY:
            if field:
                fields.append(field)
            field, absorbs_mark = [], False
        elif kind is not Kind.EXPANDED:
            field.append((text, kind))
        else:
            chunks = separator_pattern(ifs).split(text)
            for index in range(0, len(chunks), 2):
                if chunks[index]:
                    field.append((chunks[index], kind))
                if index + 1 == len(chunks):
                    break
                mark = chunks[index + 1]
                if field or (mark and not absorbs_mark):
                    fields.append(field)
                absorbs_mark = not mark and (absorbs_mark or bool(field))
                field = []
    if field:
        fields.append(field)
    return fields
