"""Searches one file at a time, and reports on it in the way that the flags ask."""

from __future__ import annotations

import enum
import time
from collections.abc import Iterable, Iterator

from openlore.commands.searching._common import Output
from openlore.commands.searching.rg.options import Flags
from openlore.commands.searching.rg.patterns import SpanningMatcher
from openlore.commands.searching.rg.printer import Printer, Style
from openlore.commands.searching.rg.records import JsonPrinter, describe_totals
from openlore.commands.searching.rg.results import Subject, Totals, passages
from openlore.search.exact.query import ANYTHING, query_for
from openlore.search.found import FileBatch, Packed, SearchNeeds
from openlore.search.matching import LineMatcher
from openlore.search.selection import UNLIMITED, Line, Piece, Selection, in_pieces
from openlore.vfs.streams import Reader, line_blocks

_CONTEXT_KEYS = ("before-context", "after-context", "context", "passthru")


class Mode(enum.Enum):
    """What is printed for each file."""

    LINES = enum.auto()
    JSON = enum.auto()
    COUNT = enum.auto()
    COUNT_MATCHES = enum.auto()
    WITH_MATCHES = enum.auto()
    WITHOUT_MATCH = enum.auto()
    QUIET = enum.auto()


class Binary(enum.Enum):
    """What a NUL byte does."""

    NOTHING = enum.auto()
    ENDS_SEARCH = enum.auto()
    HIDES_LINES = enum.auto()


def _mode(flags: Flags) -> Mode:
    if "quiet" in flags:
        return Mode.QUIET
    if counting := flags.last("count", "count-matches"):
        each_match = counting == "count-matches" or "only-matching" in flags
        return Mode.COUNT_MATCHES if each_match and "invert-match" not in flags else Mode.COUNT
    if listing := flags.last("files-with-matches", "files-without-match"):
        return Mode.WITH_MATCHES if listing == "files-with-matches" else Mode.WITHOUT_MATCH
    return Mode.JSON if "json" in flags else Mode.LINES


def _context(flags: Flags) -> tuple[int, int]:
    """In ripgrep 13, `-C` and `--passthru` cancel an earlier `-A` or `-B`, and the reverse."""
    lengths = []
    for key in ("before-context", "after-context"):
        is_current = flags.last(key, "context", "passthru") == key
        lengths.append(flags.number(key, 0) * is_current)
    last = flags.last(*_CONTEXT_KEYS)
    both = {"context": flags.number("context", 0), "passthru": 0}.get(last or "")
    return (lengths[0], lengths[1]) if both is None else (both, both)


class Searcher:
    """Matches files from the index or from a stream, and passes the results to a printer."""

    def __init__(self, output: Output, flags: Flags, style: Style, matcher: LineMatcher) -> None:
        self._output = output
        self._style = style
        self._matcher = matcher
        self._mode = _mode(flags)
        self._invert = "invert-match" in flags
        self._limit = flags.number("max-count", UNLIMITED)
        self._spanning = isinstance(matcher, SpanningMatcher)
        prints = self._mode in (Mode.LINES, Mode.JSON)
        before, after = _context(flags) if prints else (0, 0)
        self._passthru = prints and flags.last(*_CONTEXT_KEYS) == "passthru"
        self._selection = Selection(
            matcher, self._invert, self._limit, before, after, True, self._passthru
        )
        gaps = bool(before or after)
        self._printer = Printer(output, style, matcher, self._selection, gaps)
        self._json = JsonPrinter(output)
        self._with_json = "json" in flags
        self._with_totals = "stats" in flags or self._with_json
        self._with_zeros = "include-zero" in flags
        self._eager = "line-buffered" in flags
        self._is_plain = self._printer.is_plain and not (
            self._passthru or self._spanning or self._limit != UNLIMITED
        )
        self._totals = Totals()
        self._started = time.monotonic()
        self.succeeded = False

    @property
    def is_finished(self) -> bool:
        return self.succeeded and self._mode is Mode.QUIET and not self._with_totals

    def wanted(self) -> SearchNeeds:
        counts_all = self._with_totals and self._mode is not Mode.JSON
        reads_all = self._invert or self._passthru or self._spanning or counts_all
        selection = self._selection
        return SearchNeeds(
            ANYTHING if reads_all else query_for(self._matcher.syntax.root),
            margin=max(selection.before, selection.after),
            misses=self._mode is Mode.WITHOUT_MATCH or self._with_zeros,
            batches=self._mode is Mode.LINES
            and self._printer.is_flat
            and not (reads_all or selection.before or selection.after or self._limit != UNLIMITED),
        )

    def batch(self, prefix: str, batch: FileBatch) -> None:
        self.succeeded |= self._printer.batch(prefix, batch)

    def packed(self, name: str, file: Packed) -> None:
        subject = Subject(name, file.size, text=file.pieces[0][0] if self._spanning else b"")
        self._search(subject, file.pieces, Binary.NOTHING)

    def stream(self, name: str, reader: Reader, binary: Binary) -> None:
        """Raises `OSError`."""
        subject = Subject(name)
        pieces = in_pieces(self._blocks(subject, reader, binary), self._matcher.terminator)
        self._search(subject, pieces, binary)

    def conclude(self, names: list[str], count: int) -> None:
        mode, style = self._mode, self._style
        if names and bool(count) != (mode is Mode.WITHOUT_MATCH):
            self.succeeded = True
            if mode in (Mode.WITH_MATCHES, Mode.WITHOUT_MATCH):
                self._output.write(style.paths(names))
        if mode in (Mode.COUNT, Mode.COUNT_MATCHES) and (count or self._with_zeros):
            line = b"%d%b" % (count, style.newline)
            colon = b"\0" if style.null else b":"
            named = style.with_names
            self._output.write(style.paths(names, colon + line) if named else line * len(names))

    def finish(self) -> None:
        seconds = time.monotonic() - self._started
        if self._with_json:
            self._json.summary(self._totals, seconds)
        elif self._with_totals:
            self._output.write(describe_totals(self._totals, seconds))

    def _blocks(self, subject: Subject, reader: Reader, binary: Binary) -> Iterator[bytes]:
        terminator = self._matcher.terminator
        whole = filter(None, [reader.read_all()]) if self._spanning else None
        for block in whole or line_blocks(
            reader.chunks(), terminator, or_nul=binary is Binary.ENDS_SEARCH
        ):
            if binary is not Binary.NOTHING and subject.nul_offset is None and 0 in block:
                subject.nul_offset = subject.size + block.index(0)
                if binary is Binary.ENDS_SEARCH:
                    return
            subject.size += len(block)
            if subject.nul_offset is not None and reader.size is None:
                block = block.replace(b"\0", terminator)
            if self._spanning:
                subject.text = block if block.endswith(terminator) else block + terminator
            yield block
            if self._eager or reader.size is None:
                self._output.flush()

    def _search(self, subject: Subject, pieces: Iterable[Piece], binary: Binary) -> None:
        mode, matcher = self._mode, self._matcher
        if self._with_totals or mode is Mode.COUNT_MATCHES:
            count = self._tally(subject, pieces)
        elif mode is Mode.LINES:
            count = self._print(subject, pieces)
        else:
            count = 0
            for block, _, _ in pieces:
                if mode is not Mode.COUNT:
                    count = matcher.any(block, self._invert)
                else:
                    count = min(count + matcher.count(block, self._invert), self._limit)
                if count >= (self._limit if mode is Mode.COUNT else 1):
                    break
        if subject.nul_offset is not None:
            if mode is Mode.LINES and count:
                self._printer.binary_notice(subject, stopped=binary is Binary.ENDS_SEARCH)
            elif binary is Binary.ENDS_SEARCH and mode is not Mode.JSON:
                return
        if count or mode is not Mode.LINES:
            self.conclude([subject.name], count)

    def _print(self, subject: Subject, pieces: Iterable[Piece]) -> bool:
        found = False
        if self._is_plain:
            for block, _, _ in pieces:
                if lines := self._matcher.lines(block, self._invert):
                    found = True
                    if subject.nul_offset is not None:
                        break
                    self._printer.plain_lines(subject.name, lines)
            return found
        for batch in filter(None, self._selection.lines(pieces)):
            found = found or any(line[3] for line in batch)
            if subject.nul_offset is None:
                self._printer.lines(subject, batch)
            elif found:
                break
        return found

    def _tally(self, subject: Subject, pieces: Iterable[Piece]) -> int:
        """As `_print`, but finding every match."""
        totals, started = Totals(searches=1), time.monotonic()
        printed = self._printer.bytes_printed + self._json.bytes_printed
        any_lines = False
        for batch in filter(None, self._selection.lines(pieces)):
            any_lines = True
            self._tally_batch(subject, batch, totals)
        totals.searches_with_match = int(totals.matched_lines > 0)
        totals.bytes_searched = subject.size
        totals.bytes_printed = self._printer.bytes_printed + self._json.bytes_printed - printed
        totals.seconds = time.monotonic() - started
        if self._mode is Mode.JSON and any_lines:
            self._json.end(subject, totals)
        if self._mode is not Mode.JSON or any_lines:
            self._totals.add(totals)
        return totals.matches if self._mode is Mode.COUNT_MATCHES else totals.matched_lines

    def _tally_batch(self, subject: Subject, batch: list[Line], totals: Totals) -> None:
        totals.matched_lines += sum(line[3] for line in batch)
        for passage in passages(batch, subject, self._matcher, self._invert):
            totals.matches += len(passage.matches) * passage.selected
            if self._mode is Mode.JSON:
                self._json.passage(subject, passage)
        if self._mode is Mode.LINES and subject.nul_offset is None:
            self._printer.lines(subject, batch)
