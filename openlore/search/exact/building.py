"""Writes the pack that `openlore.search.exact.pack` describes."""

from __future__ import annotations

import array
import codecs
import json
import shutil
import tempfile
from collections.abc import Sequence
from typing import IO

import numpy

from openlore.base.text import encode
from openlore.search.build_jobs import Entry, Job, read_file
from openlore.search.exact import grams, pack
from openlore.vfs.source import Kind

CHUNK_SIZE = 1024
_LARGEST_FILE = 32 << 20
# Small enough that the arrays of a batch stay in the processor's cache.
_BATCH = 128
_BATCH_BYTES = 1 << 20
# The grams of a longer text would set nearly every bit of one chunk.
_LARGEST_SIEVED = 64 << 10
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def build(job: Job) -> None:
    with (
        (job.target / pack.FILE_NAME).open("wb") as file,
        tempfile.TemporaryFile(dir=job.target) as spool,
    ):
        writer = _Writer(file, _Bitsets(spool))
        for entry in job.entries:
            is_file = entry.kind is Kind.FILE
            writer.add(entry, read_file(job.source, entry, _LARGEST_FILE) if is_file else None)
        writer.finish(job.entries, job.source.excluded)


def _is_utf8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True


def _is_plain_text(content: bytes) -> bool:
    """Anything else makes grep or rg do more than match lines."""
    return 0 not in content and not content.startswith(codecs.BOM_UTF8) and _is_utf8(content)


def _is_searched_as_stored(content: bytes) -> bool:
    """Whether the file's grams can rule it out: it is not binary, and rg does not convert it."""
    return 0 not in content and (not content.startswith(_BYTE_ORDER_MARKS) or _is_utf8(content))


class _Bitsets:
    """Takes chunks in order, and spools whole segments, so memory does not grow with the text."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._segment = numpy.zeros((grams.ROWS, pack.SEGMENT // 8), numpy.uint8)
        self._filled = 0
        self._chunks: list[bytes] = []

    def add(self, chunk: bytes) -> None:
        """An empty chunk gets every bit."""
        self._chunks.append(chunk)
        if len(self._chunks) == _BATCH:
            self._add_batch()
            if self._filled == pack.SEGMENT:
                self._write_segment()

    def copy_to(self, file: IO[bytes]) -> None:
        self._add_batch()
        self._write_segment()
        self._spool.seek(0)
        shutil.copyfileobj(self._spool, file)

    def _write_segment(self) -> None:
        self._spool.write(self._segment.tobytes())
        self._segment[:] = 0
        self._filled = 0

    def _add_batch(self) -> None:
        chunks, self._chunks = self._chunks, []
        present = numpy.zeros((grams.ROWS, _BATCH), bool)
        for alphabet in (grams.FOLDED, grams.SHAPED, grams.CAPITALS):
            texts = list(map(alphabet.respell, chunks))
            owners = numpy.repeat(
                numpy.arange(len(texts), dtype=numpy.uint8), list(map(len, texts))
            )
            data = numpy.frombuffer(b"".join(texts), numpy.uint8)
            for gram in (gram for gram in grams.GRAMS if gram.alphabet is alphabet):
                for start in range(0, len(data) - gram.length + 1, _BATCH_BYTES):
                    rows = _rows(gram, data[start : start + _BATCH_BYTES + gram.length - 1])
                    present.ravel()[rows * _BATCH + owners[start : start + len(rows)]] = True
        for number, chunk in enumerate(chunks):
            if not chunk:
                present[:, number] = True
            elif not chunk.isascii():
                present[grams.NOT_ASCII_ROW, number] = True
        columns = slice(self._filled // 8, (self._filled + _BATCH) // 8)
        self._segment[:, columns] = numpy.packbits(present, axis=1, bitorder="little")
        self._filled += _BATCH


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


class _Writer:
    def __init__(self, file: IO[bytes], bitsets: _Bitsets) -> None:
        self._file = file
        self._bitsets = bitsets
        self._tables = {name: array.array(code) for name, code in pack.TABLES.items()}
        self._position = 0

    def add(self, entry: Entry, content: bytes | None) -> None:
        tables = self._tables
        tables["first_chunks"].append(len(tables["chunk_starts"]))
        if entry.kind is Kind.DIRECTORY:
            kind = pack.DIRECTORY if entry.readable else pack.CLOSED
        elif entry.kind is Kind.LINK:
            kind = pack.LINK
        elif content is None or not _is_plain_text(content):
            kind = pack.OTHER_FILE
            sieved = content if content and len(content) <= _LARGEST_SIEVED else b""
            self._add_chunk(sieved if _is_searched_as_stored(sieved) else b"", 1)
        else:
            kind = pack.TEXT
            self._add_text(content + b"\n" if content[-1:] not in b"\n" else content)
        tables["kinds"].append(kind)
        tables["sizes"].append(entry.size if content is None else len(content))
        tables["stamps"].append(entry.stamp)

    def _add_text(self, text: bytes) -> None:
        start, line = 0, 1
        while start < len(text):
            end = text.find(b"\n", start + CHUNK_SIZE) + 1 or len(text)
            chunk = text[start:end]
            self._add_chunk(chunk, line)
            self._position += len(chunk)
            start, line = end, line + chunk.count(b"\n")
        self._file.write(text)

    def _add_chunk(self, chunk: bytes, line: int) -> None:
        tables = self._tables
        tables["chunk_starts"].append(self._position)
        tables["chunk_lines"].append(line)
        tables["chunk_entries"].append(len(tables["kinds"]))
        self._bitsets.add(chunk)

    def finish(self, entries: Sequence[Entry], excluded: Sequence[str]) -> None:
        file, tables = self._file, self._tables
        tables["first_chunks"].append(len(tables["chunk_starts"]))
        tables["chunk_starts"].append(self._position)
        tables["ends"].extend(_subtree_ends(entries))
        self._bitsets.copy_to(file)
        sections = {"bitsets": (self._position, file.tell())}
        contents = {name: table.tobytes() for name, table in tables.items()}
        contents["paths"] = encode("\0".join(entry.path for entry in entries))
        for name, content in contents.items():
            file.write(bytes(-file.tell() % 8))
            sections[name] = (file.tell(), file.tell() + len(content))
            file.write(content)
        header = json.dumps({"sections": sections, "excluded": list(excluded)}).encode()
        file.write(header + pack.TRAILER.pack(len(header), pack.MAGIC))


def _subtree_ends(entries: Sequence[Entry]) -> list[int]:
    """For each entry, the first one after it that is not below it."""
    ends = [len(entries)] * len(entries)
    unfinished: list[int] = []
    for index, entry in enumerate(entries):
        depth = entry.path.count("/") + bool(entry.path)
        while len(unfinished) > depth:
            ends[unfinished.pop()] = index
        unfinished.append(index)
    return ends
