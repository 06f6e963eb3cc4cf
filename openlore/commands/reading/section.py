import difflib
import re
import unicodedata
from collections.abc import Callable, Sequence

from openlore.base.text import printable
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError
from openlore.commands.reading._common import with_plain_lines
from openlore.documents.document import Document
from openlore.documents.headings import Heading
from openlore.documents.text import text_of
from openlore.vfs.errors import describe

_MOST_NAMED = 8


@command(
    "section",
    "Print one section of a document, with its subsections.",
    "[OPTION]... PATH HEADING",
    [Option("-n, --line-numbers", "print each line as NUMBER:TEXT")],
    details="HEADING is a heading's text, its anchor (`rate-limits`) or a part of it, in any "
    "letter case. `Parent > Child` chooses among headings with the same text.",
    shows_content=True,
    error_status=2,
)
def section(context: Context) -> None:
    if len(context.operands) < 2:
        raise UsageError("missing HEADING" if context.operands else "missing PATH")
    # `ssh host section a.md "Rate limits"` arrives as separate words.
    word, wanted = context.operands[0], " ".join(context.operands[1:])
    # Opened as by `outline`: a heading that is not there shows nothing of the file.
    context.shows_content = False
    try:
        with context.open(word) as reader:
            data = with_plain_lines(reader).read_all()
            first, *others = _choose(word, data, wanted)
            reader.mark_shown()
    except OSError as error:
        raise Failure(f"{word}: {describe(error)}", 1) from None
    lines = data.split(b"\n")[first.start_line - 1 : first.end_line]
    if context.options.has("line-numbers"):
        lines = [b"%d:%b" % pair for pair in enumerate(lines, first.start_line)]
    context.write(b"\n".join(lines) + b"\n")
    if others:
        context.warn(f"showing the first match; the others are {_listed(others)}")


def _choose(word: str, data: bytes, wanted: str) -> list[Heading]:
    if (text := text_of(data)) is None:
        raise Failure(f"{word}: not a text file", 1)
    headings = Document.of(word, text).headings
    if found := _matching(headings, wanted) or _nested(headings, wanted.split(">")):
        return found
    if not headings:
        raise Failure(f"{word}: it has no headings", 1)
    by_words = {_words(heading.text): heading for heading in headings}
    near = difflib.get_close_matches(_words(wanted)[:200], by_words, 3)
    hint = f"the nearest: {_listed([by_words[key] for key in near])}" if near else "try `outline`"
    raise Failure(f"{word}: no heading matches '{wanted}'; {hint}", 1)


def _matching(headings: Sequence[Heading], wanted: str) -> list[Heading]:
    """Those that match in the strictest way that any does."""
    exact = " ".join(wanted.split())
    marks, _, unmarked = exact.partition(" ")
    words = _words(exact)
    tests: list[Callable[[Heading], bool]] = [
        lambda heading: heading.text == exact,
        lambda heading: ("#" * heading.level, heading.text) == (marks, unmarked),
        lambda heading: heading.text.casefold() == exact.casefold(),
    ]
    if words:
        tests += [
            lambda heading: _words(heading.text).replace(" ", "") == words.replace(" ", ""),
            lambda heading: f" {words} " in f" {_words(heading.text)} ",
            lambda heading: words in _words(heading.text),
        ]
    return next(filter(None, (list(filter(test, headings)) for test in tests)), [])


def _nested(headings: Sequence[Heading], names: list[str]) -> list[Heading]:
    found = _matching(headings, names[0])
    for name in names[1:]:
        inside = [
            h for h in headings if any(p.start_line < h.start_line <= p.end_line for p in found)
        ]
        found = _matching(inside, name)
    return found


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))


def _listed(headings: Sequence[Heading]) -> str:
    named = [f"'{printable(h.text)}' ({h.start_line}-{h.end_line})" for h in headings[:_MOST_NAMED]]
    return ", ".join(named) + (", …" if len(headings) > _MOST_NAMED else "")
