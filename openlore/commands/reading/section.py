"""`section`: one section of a document."""

from collections.abc import Sequence

from openlore.base.text import printable
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError
from openlore.commands.reading._common import OpenDocument, open_document
from openlore.documents.lookup import find_sections, nearest_sections
from openlore.documents.model import Document, Section
from openlore.vfs.errors import describe

_MOST_NAMED = 8


@command(
    "section",
    "Print one section of a document, with its subsections.",
    "[OPTION]... PATH HEADING\n[OPTION]... PATH#ANCHOR",
    [Option("-n, --line-numbers", "print each line as NUMBER:TEXT")],
    details="HEADING is a heading's text, a part of it in any letter case, an anchor "
    "(`rate-limits`, `page-3`) or a name that the page defines. `Parent > Child` chooses among "
    "headings with the same text. Files that the section includes are printed in place. HTML, PDF, "
    "Office files, notebooks and OpenAPI are read as Markdown.",
    shows_content=True,
    error_status=2,
)
def section(context: Context) -> None:
    operands = context.operands
    if len(operands) == 1 and "#" in operands[0]:
        operands = operands[0].rsplit("#", 1)
    if len(operands) < 2:
        raise UsageError("missing HEADING" if operands else "missing PATH")
    # `ssh host section a.md "Rate limits"` arrives as separate words.
    word, wanted = operands[0], " ".join(operands[1:])
    # A heading that is not there shows nothing of the file.
    context.shows_content = False
    try:
        opened = open_document(context, word)
    except OSError as error:
        raise Failure(f"{word}: {describe(error)}", 1) from None
    with opened.reader as reader:
        first, *others = _choose(word, opened.document, wanted)
        reader.mark_shown()
    context.write(b"".join(_lines(opened, first, context.options.has("line-numbers"))))
    if others:
        context.warn(f"showing the first match; the others are {_listed(opened.document, others)}")


def _choose(word: str, document: Document, wanted: str) -> list[Section]:
    if found := find_sections(document, wanted):
        return found
    if not document.sections:
        raise Failure(f"{word}: it has no headings", 1)
    near = nearest_sections(document, wanted)
    hint = f"the nearest: {_listed(document, near)}" if near else "try `outline`"
    raise Failure(f"{word}: no heading matches '{wanted}'; {hint}", 1)


def _lines(opened: OpenDocument, found: Section, is_numbered: bool) -> list[bytes]:
    """An included line has the number of the line that includes it."""
    document = opened.document
    span = slice(found.start_line - 1, found.end_line)
    if document.origins:
        lines = [line.encode() for line in document.lines[span]]
    else:
        lines = opened.data.split(b"\n")[span]
    if not is_numbered:
        return [line + b"\n" for line in lines]
    numbered = enumerate(lines, found.start_line)
    return [b"%d:%b\n" % (document.file_line(number), line) for number, line in numbered]


def _listed(document: Document, sections: Sequence[Section]) -> str:
    line = document.file_line
    named = [
        f"'{printable(each.title)}' ({line(each.start_line)}-{line(each.end_line)})"
        for each in sections[:_MOST_NAMED]
    ]
    return ", ".join(named) + (", …" if len(sections) > _MOST_NAMED else "")
