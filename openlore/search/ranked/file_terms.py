"""All that ranking knows of one file, as bytes that an index can keep.

The text is cut into rows. The first stands for the file's name, title and front matter; each other
is a heading, or a few sentences below one. A passage is the run of rows that gets one embedding.
"""

import struct
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy
from numpy.typing import NDArray

Numbers = NDArray[numpy.uint32]

#: The columns of `FileTerms.rows`: the number of terms, the offsets in the text, and the row of
#: the heading above, which is 0 if there is none.
SIZE, START, END, HEADING = range(4)

SIGNATURE_SIZE = 32
#: What is known of a file without reading its terms.
FACTS = numpy.dtype(
    [
        # The hash of its text.
        ("digest", "u4"),
        # A `PageKind`.
        ("kind", "u2"),
        ("is_english", "u2"),
        # A MinHash of its pairs of terms: files agree in as many places as they share pairs.
        ("signature", "u2", SIGNATURE_SIZE),
    ]
)

# How many terms, rows, passages, labels and names there are, and the bytes of the notes and
# of the text.
_COUNTS = struct.Struct("=7I")
# A term in the first row, or a name that the file defines, counts as this many more occurrences.
_HEAD_WEIGHT = 8
_USUAL_LENGTH = 1500


class Heading(NamedTuple):
    """A section's title, and its lines from 1 with those of its subsections."""

    title: str
    start_line: int
    end_line: int


class Notes(NamedTuple):
    """The parts of a file that are shown but not scored."""

    title: str
    #: Whether the text is that of the file's text form.
    is_converted: bool
    #: The field and the value of each of `FileTerms.label_keys`.
    labels: list[tuple[str, str]]
    #: By row.
    headings: dict[int, Heading]


class FileTerms:
    """A view of the bytes that `pack` makes. Nothing is copied."""

    def __init__(self, data: bytes | memoryview) -> None:
        self.data = data
        terms, rows, passages, labels, names, notes, text = _COUNTS.unpack_from(data)
        self._labels_at = terms + 4 * rows + 4 * passages
        count = self._labels_at + labels + 2 * names
        numbers = numpy.frombuffer(data, numpy.uint32, count, _COUNTS.size + FACTS.itemsize)
        self._numbers, self._names_at = numbers, self._labels_at + labels
        notes_at = _COUNTS.size + FACTS.itemsize + 4 * count
        self._notes = slice(notes_at, notes_at + notes)
        self._text = slice(notes_at + notes, notes_at + notes + text)
        self.terms: Numbers = numbers[:terms]
        self.rows: Numbers = numbers[terms : terms + 4 * rows].reshape(rows, 4)
        #: For each: its first row, the row after its last, and two halves of its text's hash.
        self.passages: Numbers = numbers[terms + 4 * rows : self._labels_at].reshape(passages, 4)

    @staticmethod
    def pack(facts: bytes, numbers: list[Numbers], notes: Notes, text: str) -> "FileTerms":
        """`numbers` are the terms, rows, passages, label keys and names."""
        tail = msgspec.msgpack.encode(notes), text.encode(errors="replace")
        counts = _COUNTS.pack(*map(len, numbers), *map(len, tail))
        # The numbers of the next file in a segment must be aligned.
        padding = bytes(-sum(map(len, tail)) % 4)
        return FileTerms(b"".join((counts, facts, *(n.tobytes() for n in numbers), *tail, padding)))

    @property
    def facts(self) -> bytes:
        """One record of `FACTS`."""
        return bytes(self.data[_COUNTS.size : _COUNTS.size + FACTS.itemsize])

    @property
    def passage_keys(self) -> NDArray[numpy.uint64]:
        """The hash of each passage's text, by which its embedding is cached."""
        return self.passages[:, 2:].copy().view(numpy.uint64).ravel()

    @cached_property
    def label_keys(self) -> list[int]:
        keys: list[int] = self._numbers[self._labels_at : self._names_at].tolist()
        return keys

    @property
    def names(self) -> Numbers:
        """For each name that the file defines: its term, and the row of its heading."""
        return self._numbers[self._names_at :].reshape(-1, 2)

    @cached_property
    def notes(self) -> Notes:
        return msgspec.msgpack.decode(self.data[self._notes], type=Notes)

    @property
    def text(self) -> str:
        """Decoded anew at each use."""
        return str(self.data[self._text], "utf-8")

    @cached_property
    def vocabulary(self) -> tuple[Numbers, NDArray[numpy.uint8]]:
        """The distinct terms, and for each how far the file is about it, from 1 to 255."""
        heads = numpy.unique(numpy.append(self.terms[: self.rows[0, SIZE]], self.names[:, 0]))
        terms, counts = numpy.unique(numpy.append(self.terms, heads), return_counts=True)
        counts[terms.searchsorted(heads)] += _HEAD_WEIGHT - 1
        shares = counts / (counts + 0.6 + 0.6 * len(self.terms) / _USUAL_LENGTH)
        return terms, numpy.ceil(255 * shares).astype(numpy.uint8)

    def find_phrase(self, phrase: Numbers) -> int | None:
        """The first row in which these terms stand one after another. The first row comes last."""
        haystack, needle = self.terms.tobytes(), phrase.tobytes()
        for start in (4 * self.rows.item(0, SIZE), 0):
            at = haystack.find(needle, start)
            while at > 0 and at % 4:
                at = haystack.find(needle, at + 1)
            if at >= 0:
                return int(self.rows[:, SIZE].cumsum().searchsorted(at // 4, "right"))
        return None
