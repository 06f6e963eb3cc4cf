"""A profile is all that ranking knows of one file, as bytes that an index can keep.

The file is cut into rows. The first holds its name, title and front matter; each other is a
heading, or a few sentences below one.
"""

import json
import re
import struct
from array import array
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate

import numpy
from numpy.typing import NDArray

from openlore.documents.document import Document
from openlore.documents.text import text_of
from openlore.search.ranked.labels import keys_of
from openlore.search.ranked.terms import terms_of

#: A larger file is not ranked.
LARGEST_FILE = 16 * 1024 * 1024
#: A term reaches a tier by how much of the file it makes up. Every term has the first.
TIERS = (0.0, 0.45, 0.6, 0.72, 0.82, 0.89, 0.94)
_TIER_HEAD_WEIGHT = 8
_TIER_LENGTH = 1500

# The columns of `FileTerms.rows`: how many terms, where in the text, and the row of its heading.
SIZE, START, END, HEADING = range(4)

_COUNTS = struct.Struct("=4I")
_ROW = re.compile(
    r"\S(?:.{0,340}\Z|.{100,340}\n\n|.{100,340}(?:[.!?]\s|[。\n])|.{0,340}\s|.{0,340})", re.S
)
_NOT_TEXT = (".pdf", ".svg", ".map", ".min.js", ".min.css")

Numbers = NDArray[numpy.uint32]


class FileTerms:
    def __init__(self, data: bytes | memoryview) -> None:
        self.data = data
        terms, rows, labels, notes = _COUNTS.unpack_from(data)
        self._notes = len(data) - notes
        numbers = numpy.frombuffer(data, numpy.uint32, terms + 4 * rows + labels, _COUNTS.size)
        self.terms: Numbers = numbers[:terms]
        self.rows: Numbers = numbers[terms : terms + 4 * rows].reshape(rows, 4)
        self.label_keys: list[int] = numbers[terms + 4 * rows :].tolist()

    def holds(self, term: int) -> bool:
        return term in self.terms

    @cached_property
    def notes(self) -> tuple[str, list[list[str]], dict[str, str]]:
        """The title, the field and value of each label, and the text of each heading by row."""
        title, labels, headings = json.loads(str(self.data[self._notes :], "ascii"))
        return title, labels, headings

    @cached_property
    def vocabulary(self) -> tuple[Numbers, NDArray[numpy.uint8]]:
        """Its distinct terms in order, and how many tiers each reaches."""
        terms, counts = numpy.unique(self.terms, return_counts=True)
        counts[terms.searchsorted(self.terms[: self.rows[0, SIZE]])] += _TIER_HEAD_WEIGHT
        shares = counts / (counts + 0.6 + 0.6 * len(self.terms) / _TIER_LENGTH)
        return terms, numpy.searchsorted(TIERS, shares).astype(numpy.uint8)


def is_ranked(name: str) -> bool:
    """These formats can pass for text, but are not written to be read as such."""
    return not name.lower().endswith(_NOT_TEXT)


def profile_of(name: str, content: bytes) -> FileTerms | None:
    """None for a file that is binary or blank. `name` has no directory."""
    text = text_of(content)
    if not text or text.isspace():
        return None
    document = Document.of(name, text)
    fields = document.front_matter.labels()
    titles = [value for field, value in fields if field.lower() == "title"]
    title = next(iter(titles or [heading.text for heading in document.headings]), "")
    head = [name.removesuffix(".txt").rsplit(".", 1)[0], "" if titles else title]
    terms = array("I", terms_of(" ".join([*head, *(value for _, value in fields)])))
    if document.front_matter.length and not document.front_matter.is_flat:
        terms.extend(terms_of(document.front_matter.source))
    rows = array("I", (len(terms), 0, document.front_matter.length, 0))
    headings, heading_row = {}, 0
    for start, end, heading in _rows(document, text):
        if heading is not None:
            heading_row = len(rows) // 4
            headings[heading_row] = heading
        before = len(terms)
        terms.extend(terms_of(text[start:end]))
        rows.extend((len(terms) - before, start, end, heading_row))
    labels = {key: (field, value) for field, value in fields for key in keys_of(value)}
    notes = json.dumps([title, list(labels.values()), headings]).encode()
    notes += b" " * (-len(notes) % 4)
    counts = _COUNTS.pack(len(terms), len(rows) // 4, len(labels), len(notes))
    return FileTerms(b"".join((counts, terms, rows, array("I", labels), notes)))


def _rows(document: Document, text: str) -> Iterator[tuple[int, int, str | None]]:
    """Where each starts and ends in the text, and for a heading, its own text."""
    lines = document.lines
    lengths = [0, *accumulate(map(len, lines))]
    position = document.front_matter.length
    for heading in document.headings:
        first = last = heading.start_line - 1
        start = lengths[first] + first
        yield from ((*row.span(), None) for row in _ROW.finditer(text, position, start))
        # An overline is part of the heading.
        last += last + 1 < heading.end_line and not lines[last].strip(lines[last][:1] + " ")
        position = lengths[last + 1] + last
        yield start, position, heading.text
    yield from ((*row.span(), None) for row in _ROW.finditer(text, position))
