"""What the reading commands share."""

import codecs
import json
import re
from collections.abc import Iterator, Sequence

from openlore.commands.context import Context
from openlore.documents.text import WIDE_MARKS, text_of
from openlore.vfs.source import Kind
from openlore.vfs.streams import BytesReader, Reader
from openlore.vfs.tree import VirtualPath

_SURROGATE = re.compile("[\ud800-\udfff]")
_to_json = json.JSONEncoder(ensure_ascii=False).encode


def print_json(context: Context, value: object) -> None:
    """One line of valid UTF-8, whatever bytes the strings stand for."""
    text = _to_json(value)
    context.print(text if text.isascii() else _SURROGATE.sub("\ufffd", text))


def with_plain_lines(reader: Reader) -> Reader:
    """UTF-16, and lines that end in a lone CR, become what `outline` and `search` count."""
    start = reader.read()
    reader.unread(start)
    if not start.startswith(WIDE_MARKS) and (b"\n" in start or b"\r" not in start):
        return reader
    data = reader.read_all()
    is_plain = b"\n" in data and not data.startswith(WIDE_MARKS)
    text = None if is_plain else text_of(data)
    return BytesReader(data if text is None else text.encode())


def bare_line(line: bytes, number: int) -> str:
    """Without its ending, or the file's BOM."""
    line = line.removeprefix(codecs.BOM_UTF8) if number == 1 else line
    return line.removesuffix(b"\n").removesuffix(b"\r").decode("utf-8", "replace")


def files_named(context: Context, words: Sequence[str]) -> Iterator[VirtualPath]:
    """Each file at or below `words`. Errors are reported."""
    for word in words:
        try:
            top = context.view.lookup(context.path(word))
        except OSError as error:
            context.error(word, error)
            continue
        yield from (node for node in top.walk() if node.kind is Kind.FILE)
