"""Which rows of a file make a passage, and the text that the model is given for it."""

import re
from collections.abc import Iterator, Sequence

from openlore.search.ranked.file_terms import END, HEADING, START, Notes

#: In characters. It is about what the model reads of a text.
LONGEST_PASSAGE = 900

_MARKUP = re.compile(
    # The target of a Markdown link, and a bare address.
    r"\]\([^)\s]*\)|https?://\S+"
    # The marks of a footnote and of a line break in a table.
    r"|</?(?:su[pb]|br ?/?)>"
    # A role or a directive of reStructuredText, and the target of a reference.
    r"|:[a-z:]{1,20}:(?=`)|\.\. [a-z:-]{1,30}::|\.\. _[^\n]{0,80}:|<[\w./#-]{1,80}>(?=`)"
    # Rules, underlines and the borders of tables.
    r"|[-=~^+#_][-=~^+#_]{2,}"
)
_MARKS = str.maketrans("", "", "`*[]|~\\")
_NUMBERING = re.compile(r"^(?:Chapter |Appendix )?(?:\d+|[A-Z])\.(?:\d+\.?)*\s")

Rows = Sequence[Sequence[int]]


def passages_of(text: str, rows: Rows, notes: Notes) -> Iterator[tuple[int, int, str]]:
    """The first row of each passage, the row after its last, and its text, unless that is blank."""
    for first, stop in _passage_rows(rows):
        if passage := passage_text(text, rows, notes, first, stop):
            yield first, stop, passage


def _passage_rows(rows: Rows) -> Iterator[tuple[int, int]]:
    first = 1
    while first < len(rows):
        # A heading is part of each passage's text anyway.
        first += rows[first][HEADING] == first
        if first == len(rows) or rows[first][HEADING] == first:
            continue
        stop, limit = first + 1, rows[first][START] + LONGEST_PASSAGE
        while stop < len(rows) and rows[stop][HEADING] == rows[first][HEADING]:
            if rows[stop][END] > limit:
                break
            stop += 1
        yield first, stop
        first = stop


def passage_text(text: str, rows: Rows, notes: Notes, first: int, stop: int) -> str:
    """The file's title, the heading above the passage, and the passage without its markup.

    It is empty if the passage is all markup.
    """
    heading = notes.headings.get(rows[first][HEADING])
    given = filter(None, (notes.title, heading and heading.title))
    titles = dict.fromkeys(_NUMBERING.sub("", title[:100]) for title in given)
    body = _MARKUP.sub("", text[rows[first][START] : rows[stop - 1][END]]).translate(_MARKS)
    words = f"{' > '.join(titles)}: {body}".removeprefix(":").split()
    return " ".join(words) if body.strip() else ""
