"""A short cut for the commonest line: one command whose words need no expansion."""

import re

from openlore.shell.syntax import nodes
from openlore.shell.syntax.scanner import RESERVED_WORDS
from openlore.shell.syntax.source import Source

_BARE = r"[A-Za-z0-9_./,:@%+-]++"
_WORD = re.compile(rf"{_BARE}|'[^'\n]*+'")
_LINE = re.compile(rf"({_BARE})(?:[ \t]++(?:{_WORD.pattern}))*+[ \t]*+(?:\n|\Z)")


def read_plain_line(source: Source) -> nodes.Sequence | None:
    """What the grammar would make of the line here. None, with nothing read, if not plain."""
    found = _LINE.match(source.text, source.position)
    if not found or found[1] in RESERVED_WORDS or source.syntax.aliases or source.unread_documents:
        return None
    words = tuple(
        nodes.Word((nodes.Quoted(text[1:-1]) if text[0] == "'" else nodes.Literal(text),), text)
        for text in _WORD.findall(found[0])
    )
    line, source.position = source.line, found.end()
    return nodes.Sequence((nodes.Simple((), words, (), line),))
