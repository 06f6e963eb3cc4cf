"""Ways to cut text into fields: by FS, FPAT or FIELDWIDTHS."""

import re
from collections.abc import Callable
from operator import methodcaller

from openlore.commands.awk.errors import FatalError
from openlore.commands.awk.regexes import Pattern, separators

Splitter = Callable[[str], list[str]]

_words = re.compile(r"[^ \t\n]+").findall
_BLANKS = re.compile(r"[ \t\n]+")
_WIDTH = re.compile(r"(?:\+?([0-9]{1,9}):)?(\+?[0-9]{1,9}|\*)")
# What str.split takes for a blank and awk does not.
_ASCII_SPACES = "\r\v\f\x1c\x1d\x1e\x1f"
_WIDE_SPACES = "\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)


def split_on_blanks(text: str) -> list[str]:
    return text.split() if text.isprintable() else _words(text)


def has_only_plain_blanks(text: str) -> bool:
    """Whether str.split may stand in for `split_on_blanks` throughout this text."""
    odd = _ASCII_SPACES if text.isascii() else _ASCII_SPACES + _WIDE_SPACES
    return not any(map(text.__contains__, odd))


def separator_splitter(separator: str, paragraphs: bool = False) -> Splitter:
    """Return the splitter for an FS that is not a regex. Do not call it on empty text."""
    if separator == " ":
        return split_on_blanks
    if not separator:
        return list
    if paragraphs:
        return lambda text: text.replace("\n", separator).split(separator)
    return methodcaller("split", separator)


def split_with_separators(text: str, separator: str | Pattern) -> tuple[list[str], dict[int, str]]:
    """Split `text` into fields, and map each field's number to the separator after it.

    Leading blanks count as the separator after field 0.
    """
    if not isinstance(separator, str):
        spans = separators(separator, text)
    elif separator == " ":
        blanks = _BLANKS.findall(text)
        return _words(text), dict(enumerate(blanks, 0 if _BLANKS.match(text) else 1))
    elif separator:
        fields = text.split(separator)
        return fields, dict.fromkeys(range(1, len(fields)), separator)
    else:
        return list(text), dict.fromkeys(range(1, len(text)), "")
    starts = [0, *(end for _, end in spans)]
    ends = [*(start for start, _ in spans), len(text)]
    fields = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    return fields, dict(enumerate((text[start:end] for start, end in spans), 1))


def split_by_content(text: str, pattern: Pattern) -> tuple[list[str], dict[int, str]]:
    """The fields that match a pattern, as for FPAT, and the text around them."""
    fields: list[str] = []
    between = {}
    position = 0
    for match in pattern.finditer(text):
        start, end = match.span()
        between[len(fields)] = text[position:start]
        fields.append(text[start:end])
        position = end
    between[len(fields)] = text[position:]
    return fields, between


def width_splitter(widths: str) -> Splitter:
    columns = []
    position = 0
    words = widths.split()
    for number, word in enumerate(words, 1):
        match = _WIDTH.fullmatch(word)
        if match is None or (match[2] == "*" and number < len(words)):
            raise FatalError(f"invalid FIELDWIDTHS value, for field {number}, near `{word}'")
        start = position + int(match[1] or 0)
        end = None if match[2] == "*" else start + int(match[2])
        columns.append((position, slice(start, end)))
        position = end or start
    return lambda text: [text[column] for reached, column in columns if reached < len(text)]
