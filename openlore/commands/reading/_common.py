"""What the reading commands share."""

import codecs
import errno
import json
import re
from collections.abc import Iterator, Sequence

import attrs

from openlore.base.text import encoding_of
from openlore.commands.context import Context
from openlore.documents.errors import NotText
from openlore.documents.formats import parse_text
from openlore.documents.model import Document
from openlore.documents.text import text_of
from openlore.vfs.devices import descriptor_named
from openlore.vfs.documents import with_includes
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind
from openlore.vfs.streams import BytesReader, Reader

_SURROGATE = re.compile("[\ud800-\udfff]")
_to_json = json.JSONEncoder(ensure_ascii=False).encode


def print_json(context: Context, value: object) -> None:
    """Prints one line of valid UTF-8, whatever bytes the strings stand for."""
    text = _to_json(value)
    context.print(text if text.isascii() else _SURROGATE.sub("\ufffd", text))


def with_plain_lines(reader: Reader) -> Reader:
    """The file as UTF-8 with the lines that `outline` and `search` count, however it was saved."""
    start = reader.read()
    reader.unread(start)
    whole_lines = start[: start.rfind(b"\n") + 1] or start
    is_large = (reader.size or 0) > 16 * 1024 * 1024 or reader.size is None
    if is_large and _is_plain(whole_lines):
        return reader
    return BytesReader(plain_lines(reader.read_all()))


def plain_lines(data: bytes) -> bytes:
    """As `with_plain_lines`. UTF-8 and binary files stay as they are."""
    text = None if _is_plain(data) else text_of(data)
    return data if text is None else text.encode()


def _is_plain(data: bytes) -> bool:
    return (b"\n" in data or b"\r" not in data) and encoding_of(data) in ("utf-8", None)


def bare_line(line: bytes, number: int) -> str:
    """The line as text, without its ending or the file's byte order mark."""
    line = line.removeprefix(codecs.BOM_UTF8) if number == 1 else line
    return line.removesuffix(b"\n").removesuffix(b"\r").decode("utf-8", "replace")


def files_named(context: Context, words: Sequence[str]) -> Iterator[VirtualPath]:
    """Each file at or below `words`, without the text forms of a directory. Errors are reported."""
    for word in words:
        try:
            top = context.view.lookup(context.path(word))
        except OSError as error:
            context.error(word, error)
            continue
        for file in top.walk():
            if file.kind is Kind.FILE and (file is top or not file.original):
                yield file


class BinaryFile(OSError):
    """The file has neither text nor a text form."""


@attrs.frozen
class OpenDocument:
    """A document that a command was given."""

    #: The path, as the caller would type it, whose lines these are: for a PDF, its text form's.
    word: str
    #: That file, as `plain_lines` gives it.
    data: bytes
    #: With its includes expanded.
    document: Document
    #: Closed by the caller, after `mark_shown` if content is shown.
    reader: Reader


def open_document(context: Context, word: str) -> OpenDocument:
    """Opens a file, or its text form if it has one. Raises `OSError`."""
    path, form = word, None
    if word != "-" and descriptor_named(context.path(word)) is None:
        file = context.view.lookup(context.path(word))
        path, form = file.path, file if file.original else context.view.text_form(file)
        if form and form is not file:
            path, word = form.path, _name_of_form(context, word, form)
    reader = form.open() if form else context.open(word)
    try:
        data = reader.read_all()
        if (text := text_of(data)) is None:
            raise BinaryFile(errno.EINVAL, str(NotText()))
        document = with_includes(parse_text(path, text, bool(form)), context.view)
    except BaseException:
        reader.close()
        raise
    return OpenDocument(word, plain_lines(data), document, reader)


def _name_of_form(context: Context, word: str, form: VirtualPath) -> str:
    """`word.md`, unless a real file has that name."""
    try:
        return f"{word}.md" if context.view.lookup(context.path(f"{word}.md")).original else word
    except OSError:
        return word
