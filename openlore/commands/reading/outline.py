"""`outline`: the sections of documents."""

from collections.abc import Iterator
from itertools import accumulate

from openlore.base.text import printable
from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError
from openlore.commands.reading._common import BinaryFile, OpenDocument, open_document, print_json
from openlore.documents.formats import load_common_formats
from openlore.vfs.source import Kind, below


@command(
    "outline",
    "List the headings of documents, with the lines and the size of each section.",
    "[OPTION]... PATH...",
    [
        Option("-d, --depth=N", "only headings of level N or above"),
        Option("--json", "one object a line: path, level, heading, anchor, lines and bytes"),
    ],
    details="Reads Markdown, reStructuredText and AsciiDoc; for HTML, PDF, Office files, notebooks "
    "and OpenAPI it gives the lines of their text form, FILE.md. A section includes its "
    "subsections, and a directory stands for the files below it. Read one with `section` or "
    "`read-range`.",
    warm_up=load_common_formats,
)
def outline(context: Context) -> None:
    if not context.operands:
        raise UsageError("missing PATH")
    depth = context.options.integer("depth", 1000, minimum=1)
    for word, is_named in _files(context):
        try:
            opened = open_document(context, word)
        except OSError as error:
            if is_named or not isinstance(error, BinaryFile):
                context.error(word, error)
            continue
        opened.reader.close()
        _print(context, opened, depth)


def _files(context: Context) -> Iterator[tuple[str, bool]]:
    """Each file, and whether the caller named it."""
    for word in context.operands:
        if word == "-" or not context.view.is_directory(context.path(word)):
            yield word, True
            continue
        top = context.view.lookup(context.path(word))
        for file in top.walk():
            if file.kind is Kind.FILE and not file.original:
                yield f"{word.rstrip('/')}/{below(file.path, top.path)}", False


def _print(context: Context, opened: OpenDocument, depth: int) -> None:
    word, data, document = opened.word, opened.data, opened.document
    offsets = [0, *accumulate(len(line) + 1 for line in data.split(b"\n"))]
    count = data.count(b"\n") + (data[-1:] not in (b"", b"\n"))
    as_json = context.options.has("json")
    if not as_json:
        remark = "" if document.sections else ", no headings"
        lines = f"{count} line{'s' * (count != 1)}"
        context.print(f"{printable(word)}: {lines}, {_size(len(data))}{remark}")
    width = 2 * len(str(count)) + 1
    for section in (each for each in document.sections if each.level <= depth):
        start, end = document.file_line(section.start_line), document.file_line(section.end_line)
        size = min(offsets[end], len(data)) - offsets[start - 1]
        if as_json:
            found = {"path": word, "level": section.level, "heading": section.title}
            place = {"start_line": start, "end_line": end, "bytes": size}
            print_json(context, {**found, **place, "anchor": section.anchor})
        else:
            title = f"{'#' * section.level} {printable(section.title)}"
            context.print(f"  {f'{start}-{end}':<{width}} {_size(size):>8}  {title}")


def _size(count: int) -> str:
    if count < 1000:
        return f"{count} B"
    return f"{count / 1e3:.1f} KB" if count < 999_950 else f"{count / 1e6:.1f} MB"
