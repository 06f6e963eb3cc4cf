from collections.abc import Iterator
from itertools import accumulate

from openlore.base.text import printable
from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError
from openlore.commands.reading._common import print_json, with_plain_lines
from openlore.documents.document import Document
from openlore.documents.text import text_of
from openlore.vfs.source import Kind, below


@command(
    "outline",
    "List the headings of documents, with the lines and the size of each section.",
    "[OPTION]... PATH...",
    [
        Option("-d, --depth=N", "only headings of level N or above"),
        Option("--json", "one object a line: path, level, heading, start_line, end_line, bytes"),
    ],
    details="Reads Markdown, reStructuredText and AsciiDoc. A section includes its subsections, "
    "and a directory stands for the files below it. Read one with `section` or `read-range`.",
)
def outline(context: Context) -> None:
    if not context.operands:
        raise UsageError("missing PATH")
    depth = context.options.integer("depth", 1000, minimum=1)
    for word, is_named in _files(context):
        try:
            with context.open(word) as reader:
                data = with_plain_lines(reader).read_all()
        except OSError as error:
            context.error(word, error)
            continue
        if (text := text_of(data)) is not None:
            _print(context, word, data, Document.of(word, text), depth)
        elif is_named:
            context.error(f"{word}: not a text file")


def _files(context: Context) -> Iterator[tuple[str, bool]]:
    for word in context.operands:
        if word == "-" or not context.view.is_directory(context.path(word)):
            yield word, True
            continue
        top = context.view.lookup(context.path(word))
        for node in top.walk():
            if node.kind is Kind.FILE:
                yield f"{word.rstrip('/')}/{below(node.path, top.path)}", False


def _print(context: Context, word: str, data: bytes, document: Document, depth: int) -> None:
    offsets = [0, *accumulate(len(line) + 1 for line in data.split(b"\n"))]
    sections = [
        (each, min(offsets[each.end_line], len(data)) - offsets[each.start_line - 1])
        for each in document.headings
        if each.level <= depth
    ]
    if context.options.has("json"):
        for each, size in sections:
            lines = {"start_line": each.start_line, "end_line": each.end_line}
            found = {"path": word, "level": each.level, "heading": each.text}
            print_json(context, {**found, **lines, "bytes": size})
        return
    count = len(document.lines)
    remark = "" if document.headings else ", no headings"
    context.print(
        f"{printable(word)}: {count} line{'s' * (count != 1)}, {_size(len(data))}{remark}"
    )
    width = 2 * len(str(count)) + 1
    for each, size in sections:
        span = f"{each.start_line}-{each.end_line}"
        context.print(
            f"  {span:<{width}} {_size(size):>8}  {'#' * each.level} {printable(each.text)}"
        )


def _size(count: int) -> str:
    if count < 1000:
        return f"{count} B"
    return f"{count / 1e3:.1f} KB" if count < 999_950 else f"{count / 1e6:.1f} MB"
