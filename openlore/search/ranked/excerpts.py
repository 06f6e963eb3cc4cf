"""The lines that are shown for a hit: a snippet, or its whole section."""

import attrs

from openlore.base.words import term_of, terms_of, words_of
from openlore.search.ranked.file_terms import END, HEADING, START, FileTerms
from openlore.search.ranked.weights import Reals

#: In characters. Of a longer window, the snippet is the better row.
LONGEST_SNIPPET = 520
_LONGEST_HEADING = _SHORT_ROW = 200
#: A snippet takes in the rest of its first and last lines, if that is no longer than this.
_LINE_REST = 100


@attrs.frozen
class Excerpt:
    """Some lines of a file's text, counted from 1. Long ones may be cut, which `…` shows."""

    start_line: int
    end_line: int
    #: The heading above it, or else the file's title. It may be empty.
    heading: str
    text: str


def snippet_at(file: FileTerms, row: int, row_scores: Reals) -> Excerpt:
    """The window that starts at `row`."""
    rows = file.rows
    if row == 0 and not rows.item(0, END) and len(rows) > 1:
        # Only the name matched, and there is no front matter: show how the file begins.
        row = 1
    last = row + (
        0 < row < len(rows) - 1 and rows.item(row + 1, HEADING) == rows.item(row, HEADING)
    )
    if rows.item(last, END) - rows.item(row, START) > LONGEST_SNIPPET:
        better = int(round(row_scores.item(last), 4) > round(row_scores.item(row), 4))
        # A heading or a short line says too little by itself, so the window is cut instead.
        if better or rows.item(row, END) - rows.item(row, START) > _SHORT_ROW:
            row = last = row + better
    text, start = file.text, rows.item(row, START)
    end = start + len(text[start : min(rows.item(last, END), start + LONGEST_SNIPPET)].rstrip())
    line_start, line_end = text.rfind("\n", 0, start) + 1, _line_end(text, end)
    before = text[line_start:start] if start - line_start <= _LINE_REST else "…"
    after = text[end:line_end].rstrip() if line_end - end <= _LINE_REST else " …"
    start_line = text.count("\n", 0, start) + 1
    heading = file.notes.headings.get(rows.item(row, HEADING))
    title = heading.title if heading else file.notes.title
    end_line = start_line + text.count("\n", start, end)
    return Excerpt(start_line, end_line, title[:_LONGEST_HEADING], before + text[start:end] + after)


def section_around(file: FileTerms, row: int, snippet: Excerpt, size: int) -> tuple[Excerpt, range]:
    """The section of a row, or as much of it around the snippet as fits `size` bytes.

    Also gives the lines of the whole section.
    """
    lines = file.text.removesuffix("\n").split("\n")
    headings = file.notes.headings
    if heading := headings.get(file.rows.item(row, HEADING)):
        first, last = heading.start_line, min(heading.end_line, len(lines))
    else:
        first, last = 1, len(lines)
    while last > max(first, snippet.end_line) and not lines[last - 1].strip():
        last -= 1
    start, end = snippet.start_line, snippet.end_line

    def cost(line: int) -> int:
        return len(lines[line - 1].encode()) + 1

    room = size - sum(map(cost, range(start, end + 1)))
    if room < 0:
        return snippet, range(first, last + 1)
    # What follows a match tells more than what leads up to it, so it gets most of the room first.
    for keep in (room * 2 // 3, 0):
        while start > first and cost(start - 1) <= room - keep:
            start, room = start - 1, room - cost(start - 1)
        while end < last and cost(end + 1) <= room:
            end, room = end + 1, room - cost(end + 1)
    text = "\n".join(lines[start - 1 : end])
    return Excerpt(start, end, snippet.heading, text), range(first, last + 1)


def matching_words(text: str, terms: set[int]) -> list[str]:
    """The distinct words of `text` that have one of the terms, as they are written there."""
    pieces = [piece for piece in text.split() if not terms.isdisjoint(terms_of(piece))]
    words = (
        word for parts in words_of(" ".join(pieces)) for word in parts if term_of(word) in terms
    )
    return list(dict.fromkeys(words))


def _line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end
