"""Writes the pack that `openlore.search.exact.pack` describes."""

from __future__ import annotations

import array
import codecs

import numpy

from openlore.base.text import is_utf8
from openlore.documents.formats import is_binary_format
from openlore.search.exact import grams
from openlore.search.exact.pack import TABLES
from openlore.search.folder_scan import FolderEntry, read_file
from openlore.search.segment import DIRECTORY, LINK, OTHER_FILE, TEXT, UNREADABLE, SegmentWriter
from openlore.search.updating import BuildJob, Stored
from openlore.vfs.source import Kind

CHUNK_SIZE = 1024
_LARGEST_FILE = 32 << 20
# Small enough that the arrays of a batch stay in the processor's cache.
_BATCH = 128
_BATCH_BYTES = 1 << 20
# The grams of a longer text would set nearly every bit of one chunk.
_LARGEST_IN_ONE_CHUNK = 64 << 10
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def _is_plain_text(content: bytes) -> bool:
    """Anything else makes grep or rg do more than match lines."""
    return 0 not in content and not content.startswith(codecs.BOM_UTF8) and is_utf8(content)


def _is_searched_as_stored(content: bytes) -> bool:
    """Whether the file's grams can rule it out: it is not binary, and rg does not convert it."""
    return 0 not in content and (not content.startswith(_BYTE_ORDER_MARKS) or is_utf8(content))


class _Bitsets:
    """Takes chunks in order, and sets the bits of their grams."""

    def __init__(self) -> None:
        self._batches: list[_Bytes] = []
        self._chunks: list[bytes] = []

    def add(self, chunk: bytes) -> None:
        """An empty chunk gets every bit."""
        self._chunks.append(chunk)
        if len(self._chunks) == _BATCH:
            self._add_batch()

    def finish(self) -> bytes:
        """All the rows, one after another."""
        self._add_batch()
        return numpy.hstack(self._batches).tobytes()

    def _add_batch(self) -> None:
        chunks, self._chunks = self._chunks, []
        present = numpy.zeros((grams.ROWS, _BATCH), bool)
        for alphabet in (grams.FOLDED, grams.SHAPED, grams.CAPITALS):
            texts = list(map(alphabet.respell, chunks))
            owners = numpy.repeat(
                numpy.arange(len(texts), dtype=numpy.uint8), list(map(len, texts))
            )
            data = numpy.frombuffer(b"".join(texts), numpy.uint8)
            for run, row in grams.RUN_ROWS.items() if alphabet is grams.SHAPED else ():
                present[row, : len(texts)] = [run in text for text in texts]
            for gram in (gram for gram in grams.GRAMS if gram.alphabet is alphabet):
                for start in range(0, len(data) - gram.length + 1, _BATCH_BYTES):
                    rows = _rows(gram, data[start : start + _BATCH_BYTES + gram.length - 1])
                    present.ravel()[rows * _BATCH + owners[start : start + len(rows)]] = True
        for number, chunk in enumerate(chunks):
            if not chunk:
                present[:, number] = True
            elif not chunk.isascii():
                present[grams.NOT_ASCII_ROW, number] = True
        self._batches.append(numpy.packbits(present, axis=1, bitorder="little"))


_Bytes = numpy.ndarray[tuple[int, ...], numpy.dtype[numpy.uint8]]
_Rows = numpy.ndarray[tuple[int, ...], numpy.dtype[numpy.uint32]]


def _rows(gram: grams.Gram, data: _Bytes) -> _Rows:
    """`Gram.rows`, for every position at once."""
    count = len(data) - gram.length + 1
    codes = numpy.full(count, gram.seed, numpy.uint32)
    for shift in range(gram.length):
        codes += data[shift : shift + count]
        codes *= numpy.uint32(grams.MULTIPLIER)
    codes >>= 32 - grams.ROW_BITS
    return codes


class PackBuilder:
    """The `SegmentBuilder` of the exact index."""

    def __init__(self, writer: SegmentWriter, job: BuildJob) -> None:
        self._writer = writer
        self._source = job.source
        self._bitsets = _Bitsets()
        self._tables = {name: array.array(code) for name, code in TABLES.items()}
        self._tables["line_starts"].append(0)
        self._position = 0

    def add(self, entry: FolderEntry, stored: Stored | None) -> None:
        self._tables["first_chunks"].append(len(self._tables["chunk_starts"]))
        content = read_file(self._source, entry, _LARGEST_FILE) if entry.kind is Kind.FILE else None
        if entry.kind is Kind.DIRECTORY:
            kind = DIRECTORY if entry.readable else UNREADABLE
        elif entry.kind is Kind.LINK:
            kind = LINK
        elif content is None or not _is_plain_text(content):
            kind = OTHER_FILE
            indexed = content if content and len(content) <= _LARGEST_IN_ONE_CHUNK else b""
            self._add_chunk(indexed if _is_searched_as_stored(indexed) else b"", 1)
        else:
            kind = TEXT
            self._add_text(content + b"\n" if content[-1:] not in b"\n" else content)
        size = entry.size if content is None else len(content)
        self._writer.add_entry(entry.path, kind, size, entry.stamp)

    def finish(self) -> None:
        writer, tables = self._writer, self._tables
        tables["first_chunks"].append(len(tables["chunk_starts"]))
        tables["chunk_starts"].append(self._position)
        writer.add_section("bitsets", self._bitsets.finish())
        for name, table in tables.items():
            writer.add_section(name, table.tobytes())
        writer.finish(
            documents=[n for n, path in enumerate(writer.paths) if is_binary_format(path)]
        )

    def _add_text(self, text: bytes) -> None:
        newlines = numpy.flatnonzero(numpy.frombuffer(text, numpy.uint8) == ord("\n"))
        self._tables["line_starts"].frombytes(
            (newlines + self._position + 1).astype("u4").tobytes()
        )
        start, line = 0, 1
        while start < len(text):
            end = text.find(b"\n", start + CHUNK_SIZE) + 1 or len(text)
            chunk = text[start:end]
            self._add_chunk(chunk, line)
            self._position += len(chunk)
            start, line = end, line + chunk.count(b"\n")
        self._writer.file.write(text)

    def _add_chunk(self, chunk: bytes, line: int) -> None:
        tables = self._tables
        tables["chunk_starts"].append(self._position)
        tables["chunk_lines"].append(line)
        tables["chunk_entries"].append(len(self._writer.paths))
        self._bitsets.add(chunk)
