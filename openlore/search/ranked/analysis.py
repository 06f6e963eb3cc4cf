"""Turns a document into its `FileTerms`."""

import re
import zlib
from array import array
from collections.abc import Iterator
from hashlib import blake2b
from itertools import accumulate, islice

import numpy

from openlore.base.words import STOP_TERMS, term_of, terms_of
from openlore.documents.cache import TextFormCache
from openlore.documents.errors import UnreadableDocument
from openlore.documents.formats import (
    MAX_CONVERTED_SIZE,
    TEXT_FORM_SUFFIX,
    has_text_form,
    is_binary_format,
    parse_text,
)
from openlore.documents.model import Document, Section
from openlore.documents.text import text_of
from openlore.search.ranked.file_terms import (
    FACTS,
    SIGNATURE_SIZE,
    FileTerms,
    Heading,
    Notes,
    Numbers,
)
from openlore.search.ranked.labels import keys_of
from openlore.search.ranked.page_kinds import kind_of_content
from openlore.search.ranked.passages import passages_of

#: A larger file is not ranked, nor is more of a text form.
LARGEST_TEXT = 16 * 1024 * 1024

_ROW = re.compile(
    r"\S(?:.{0,340}\Z|.{100,340}\n\n|.{100,340}(?:[.!?]\s|[。\n])|.{0,340}\s|.{0,340})", re.S
)
_NOT_FOR_READING = (".svg", ".map", ".min.js", ".min.css")
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".ico")
# Of data and code only the start is embedded: the rest would cost much and mean little.
_PROSE_SUFFIXES, _PASSAGES_OF_DATA = ("", "txt", "text"), 6
# A text is English if this share of its start is stop words that other languages lack.
_LEAST_STOP_WORDS = 0.04
_STOP_TERMS = STOP_TERMS - set(terms_of("a an am as be do he i in is me no on so s t to was"))


def is_ranked(name: str) -> bool:
    """False for images, and for formats that are text but are not written to be read."""
    return not name.lower().endswith(_NOT_FOR_READING + _IMAGES)


def largest_size(name: str) -> int:
    """The size of the largest file of this name that is ranked."""
    return MAX_CONVERTED_SIZE if is_binary_format(name) else LARGEST_TEXT


def too_large(name: str) -> str:
    """Why a file that is over its `largest_size` is not ranked."""
    return f"it is over {largest_size(name) >> 20} MiB"


def read_terms(name: str, content: bytes, text_forms: TextFormCache) -> FileTerms | str | None:
    """The terms of a file, or the cause if it cannot be read. None if it is binary or blank.

    `name` has no directory.
    """
    try:
        if has_text_form(name, content):
            form = text_forms.text_form(name, content).decode()
            return _analyse(name, parse_text(name + TEXT_FORM_SUFFIX, form, is_converted=True))
        text = text_of(content)
        return None if text is None else _analyse(name, parse_text(name, text))
    except UnreadableDocument as error:
        return str(error)
    except Exception as error:
        # Whatever a parser raises for one file must not end the build or the search.
        return f"it cannot be parsed ({type(error).__name__})"


def _analyse(name: str, document: Document) -> FileTerms | None:
    text = document.text[:LARGEST_TEXT]
    if not text or text.isspace():
        return None
    front_matter, stem = document.front_matter, name.removesuffix(".txt").rsplit(".", 1)[0]
    fields = [(_valid(field), _valid(value)) for field, value in front_matter.labels()]
    title = _valid(document.title or "")
    values = [value for _, value in fields]
    terms = array("I", terms_of(" ".join([stem, "" if title in values else title, *values])))
    if front_matter.length and not front_matter.is_flat:
        terms.extend(terms_of(front_matter.source))
    rows = [[len(terms), 0, front_matter.length, 0]]
    headings: dict[int, Heading] = {}
    names = []
    for start, end, heading_row, section in _rows(document, text):
        if section:
            headings[heading_row] = Heading(
                _valid(section.title), section.start_line, section.end_line
            )
            names += [(term_of(each), heading_row) for each in section.names]
        before = len(terms)
        terms.extend(terms_of(text[start:end]))
        rows.append([len(terms) - before, start, end, heading_row])
    labels = {key: (field, value) for field, value in fields for key in keys_of(value)}
    notes = Notes(title, document.is_converted, list(labels.values()), headings)
    most = None if _is_prose(name, document) else _PASSAGES_OF_DATA
    found = islice(passages_of(text, rows, notes), most)
    passages = [(first, stop, *_key(passage)) for first, stop, passage in found]
    numbers = [
        numpy.array(each, numpy.uint32) for each in (terms, rows, passages, [*labels], names)
    ]
    facts = (
        zlib.crc32(text.encode(errors="replace")),
        kind_of_content(text, headings.values()),
        sum(map(_STOP_TERMS.__contains__, terms[:600])) > _LEAST_STOP_WORDS * len(terms[:600]),
        _signature(numbers[0]),
    )
    return FileTerms.pack(numpy.array(facts, FACTS).tobytes(), numbers, notes, text)


def _rows(document: Document, text: str) -> Iterator[tuple[int, int, int, Section | None]]:
    """The start, end and heading's row of each row but the first; for a heading, its section."""
    offsets = [0, *accumulate(len(line) + 1 for line in document.lines)]
    position, count = document.front_matter.length, 1
    # The end offset and the heading's row of each section that `position` lies in.
    open_sections = [(len(text), 0)]
    for section in (*document.sections, None):
        start = min(offsets[section.start_line - 1], len(text)) if section else len(text)
        while position < start:
            end, heading_row = open_sections[-1]
            for row in _ROW.finditer(text, position, min(end, start)):
                yield *row.span(), heading_row, None
                count += 1
            position = max(position, min(end, start))
            if end <= start and len(open_sections) > 1:
                open_sections.pop()
        if section and start < len(text):
            body = min(offsets[min(section.body_line, len(offsets)) - 1], len(text))
            position = max(position, body)
            yield start, body, count, section
            open_sections.append((min(offsets[section.end_line], len(text)), count))
            count += 1


def _is_prose(name: str, document: Document) -> bool:
    suffix = name.rpartition(".")[2].lower() if "." in name else ""
    return document.format != "text" or suffix in _PROSE_SUFFIXES


def _valid(text: str) -> str:
    """Without lone surrogates, which an escape in front matter can make."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _key(text: str) -> "array[int]":
    return array("I", blake2b(text.encode(errors="replace"), digest_size=8).digest())


def _signature(terms: Numbers) -> Numbers:
    """The smallest hash of a pair of terms in each of `SIGNATURE_SIZE` ranges, or in the next."""
    pairs = numpy.sort(numpy.append(terms[:-1] * numpy.uint32(0x9E3779B1) + terms[1:], 0xFFFFFFFF))
    starts = numpy.arange(SIGNATURE_SIZE) * (2**32 // SIGNATURE_SIZE)
    smallest = pairs[pairs.searchsorted(starts) % max(len(pairs) - 1, 1)] & 0xFFFF
    return numpy.array(smallest, numpy.uint32)
