"""Splits the input of xargs into items."""

import re
from collections.abc import Iterator

from openlore.base.text import decode
from openlore.vfs.streams import Reader

#: An item, and whether it ends a line for the purposes of -L.
Item = tuple[str, bool]

_QUOTED = r"""'[^'\n]*'|"[^"\n]*"|\\(?s:.)"""
_WORD = re.compile(rf"""[ \t\n\v\f\r]*+((?:[^ \t\n'"\\]++|{_QUOTED})*+)""")
_LINE = re.compile(rf"""[ \t\n\v\f\r]*+((?:[^\n'"\\]++|{_QUOTED})*+)""")
_QUOTING = re.compile(_QUOTED)


class UnmatchedQuote(Exception):
    def __init__(self, quote: str) -> None:
        super().__init__(
            f"unmatched {'single' if quote == chr(39) else 'double'} quote; "
            "by default quotes are special to xargs unless you use the -0 option"
        )


def delimited(reader: Reader, end: bytes) -> Iterator[Item]:
    for block in reader.blocks(end):
        for item in block.removesuffix(end).split(end):
            yield decode(item).partition("\0")[0], True


def unquoted(reader: Reader, whole_lines: bool, stop_at: str | None) -> Iterator[Item]:
    """Split at blanks (or only newlines, with `whole_lines`), removing quotes and backslashes."""
    pattern = _LINE if whole_lines else _WORD
    for text in _texts(reader):
        position = 0
        while found := pattern.match(text, position):
            position = found.end()
            following = text[position : position + 1]
            # GNU xargs overlooks a lone quote at the very end.
            if following in ("'", '"') and (found[1] or position + 1 < len(text)):
                raise UnmatchedQuote(following)
            if not found[1]:
                break
            item = _QUOTING.sub(_without_quoting, found[1])
            if item == stop_at:
                return
            yield item.partition("\0")[0], following == "\n"


def _without_quoting(found: re.Match[str]) -> str:
    return found[0][1:] if found[0][0] == "\\" else found[0][1:-1]


def _texts(reader: Reader) -> Iterator[str]:
    """Runs of whole lines that do not end in an escaped newline."""
    pending = b""
    for block in reader.blocks():
        pending += block
        if not pending.endswith(b"\\\n"):
            yield decode(pending)
            pending = b""
    yield decode(pending)
