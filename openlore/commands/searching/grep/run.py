"""One run of grep over its operands."""

from __future__ import annotations

import errno
from collections.abc import Iterable, Iterator

from openlore.base.text import is_utf8
from openlore.commands.context import Context
from openlore.commands.searching._common import Output
from openlore.commands.searching.grep.options import Mode, Request
from openlore.commands.searching.grep.printer import Printer
from openlore.search.exact.query import ANYTHING, query_for
from openlore.search.found import FileBatch, Misses, Packed, SearchNeeds, Unread
from openlore.search.selection import UNLIMITED, Piece, Selection, in_pieces
from openlore.search.walking import Walk
from openlore.vfs.devices import descriptor_named
from openlore.vfs.errors import describe, failure
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind
from openlore.vfs.streams import Reader, line_blocks
from openlore.vfs.text_forms import NotConverted


class _Finished(Exception):
    """`-q` has its answer."""


class Run:
    """Searches the operands, and gives the exit status."""

    def __init__(self, context: Context, request: Request) -> None:
        self._context = context
        self._request = request
        self._matcher = request.matcher
        self._output = Output(context)
        self._printer = printer = Printer(self._output, request, context.options)
        self._selection = Selection(
            request.matcher, request.invert, request.limit, request.before, request.after
        )
        self._is_plain = printer.is_simple and not (printer.has_context or printer.shows_positions)
        self._takes_batches = not (request.invert or request.limit != UNLIMITED) and (
            printer.is_simple and not printer.has_context
            if request.mode is Mode.LINES
            else request.mode in (Mode.COUNT, Mode.WITH_MATCHES)
        )
        self._names_option = context.options.last_of("with-filename", "no-filename")
        self._eager = context.options.has("line-buffered")
        self._selected_any = False
        self._failed = False
        # Of the file that is being read:
        self._is_binary = False
        self._selected_end: int | None = None

    def search(self) -> int:
        request = self._request
        if request.selects_nothing and request.mode is not Mode.WITHOUT_MATCH:
            return 1
        try:
            if not request.words and request.directories == "recurse":
                self._directory("", self._context.view.lookup(self._context.cwd))
            else:
                for word in request.words or ["-"]:
                    self._operand(word)
        except _Finished:
            return 0
        self._output.flush()
        return 2 if self._failed else 0 if self._selected_any else 1

    def _show_names(self, by_default: bool) -> None:
        option = self._names_option
        self._printer.with_names = option == "with-filename" if option else by_default

    def _operand(self, word: str) -> None:
        context, request = self._context, self._request
        self._show_names(len(request.words) > 1)
        if word == "-":
            self._standard_input()
            return
        path = context.path(word)
        try:
            node = None if descriptor_named(path) is not None else context.view.lookup(path)
            kind = node.kind if node else Kind.PIPE
            if not request.scope.takes_operand(word, kind is Kind.DIRECTORY):
                return
            if kind in (Kind.DEVICE, Kind.PIPE) and context.options.value("devices") == "skip":
                return
            reader = None if kind is Kind.DIRECTORY else node.open() if node else context.open(word)
        except OSError as error:
            self._report(word, error)
            return
        if reader is not None:
            self._file(word, reader)
        elif node and request.directories == "recurse":
            self._directory(word.rstrip("/") + "/", node)
        elif request.directories == "read":
            self._report(word, failure(errno.EISDIR))
            self._conclude([word], 0)

    def _standard_input(self) -> None:
        context = self._context
        start = context.stdin.tell()
        self._file(context.options.value("label", "(standard input)"), context.open("-"))
        # After -m, the next command reads on from the last selected line.
        if start is not None and self._selected_end is not None:
            context.stdin.seek(start + self._selected_end)

    def _directory(self, prefix: str, top: VirtualPath) -> None:
        request, context = self._request, self._context
        self._show_names(True)
        wanted = SearchNeeds(
            ANYTHING if request.invert else query_for(self._matcher.syntax.root),
            margin=max(request.before, request.after),
            misses=request.mode in (Mode.COUNT, Mode.WITHOUT_MATCH),
            batches=self._takes_batches,
        )
        send = context.host.request if self._matcher.terminator == b"\n" else None
        walk = Walk(request.scope, wanted, send, context.options.has("dereference-recursive"))
        for found in walk.below(top):
            if isinstance(found, Packed):
                self._search(prefix + found.name, found.pieces, found.size, is_text=True)
            elif isinstance(found, FileBatch):
                self._batch(prefix, found)
            elif isinstance(found, Misses):
                self._conclude([prefix + name for name in found.names], 0)
            elif isinstance(found, Unread):
                self._node(prefix + found.name, found.node)
            elif found.error:
                self._report((prefix + found.name).rstrip("/") or ".", found.error)
            elif not context.options.has("no-messages"):
                self._say(f"{prefix}{found.name}: warning: recursive directory loop")
        if not context.options.has("no-messages"):
            self._output.note_passed_over(prefix, walk.passed_over)

    def _batch(self, prefix: str, batch: FileBatch) -> None:
        if self._request.mode is Mode.LINES:
            self._selected_any |= self._printer.batch(prefix, batch)
        elif self._request.mode is Mode.COUNT:
            counts = batch.counts(self._matcher)
            self._selected_any |= any(counts.values())
            self._printer.count_table(prefix, counts)
        else:
            for name in batch.matching_names(self._matcher):
                self._conclude([prefix + name], 1)

    def _node(self, name: str, node: VirtualPath) -> None:
        try:
            reader = node.open()
        except NotConverted as error:
            # The file is there and readable, so for a script this is no failure of grep.
            if not self._context.options.has("no-messages"):
                self._say(f"{name}: {describe(error)}")
        except OSError as error:
            self._report(name, error)
        else:
            self._file(name, reader)

    def _file(self, name: str, reader: Reader) -> None:
        self._selected_end = None
        with reader:
            pieces = in_pieces(self._blocks(name, reader), self._matcher.terminator)
            is_text = self._request.binary_files == "text"
            self._search(name, pieces, reader.size, is_text)
        self._is_binary = False

    def _blocks(self, name: str, reader: Reader) -> Iterator[bytes]:
        terminator, binary_files = self._matcher.terminator, self._request.binary_files
        is_text = terminator == b"\0" or binary_files == "text"
        blocks = line_blocks(reader.chunks(), terminator, or_nul=not is_text)
        while True:
            if self._eager or reader.size is None:
                self._output.flush()
            try:
                block = next(blocks, None)
            except OSError as error:
                self._report(name, error)
                return
            if block is None:
                return
            if not is_text and 0 in block:
                self._is_binary = True
                if binary_files == "without-match":
                    return
                block = block.replace(b"\0", terminator)
            yield block

    def _search(self, name: str, pieces: Iterable[Piece], size: int | None, is_text: bool) -> None:
        request, matcher = self._request, self._matcher
        count = 0
        if not request.limit:
            pass
        elif request.mode is Mode.LINES:
            count = self._print(name, pieces, size, is_text)
        elif request.mode is Mode.COUNT:
            for block, _, _ in pieces:
                count = min(count + matcher.count(block, request.invert), request.limit)
                if count == request.limit:
                    break
        else:
            for block, _, _ in pieces:
                if count := matcher.any(block, request.invert):
                    break
        if self._is_binary and request.binary_files == "without-match":
            count = 0
        if count or request.mode is not Mode.LINES:
            self._conclude([name], count)

    def _print(self, name: str, pieces: Iterable[Piece], size: int | None, is_text: bool) -> bool:
        """Whether any line was selected."""
        request, printer = self._request, self._printer
        selected = False
        if self._is_plain and request.limit == UNLIMITED:
            withheld = False
            for block, _, _ in pieces:
                if not (lines := self._matcher.lines(block, request.invert)):
                    continue
                selected = True
                if self._is_binary:
                    withheld = True
                    break
                if not (is_text or is_utf8(block) or all(map(is_utf8, lines))):
                    lines, withheld = list(filter(is_utf8, lines)), True
                if lines:
                    printer.plain_lines(name, lines)
        else:
            selected, withheld = self._print_in_detail(name, pieces, size, is_text)
        if withheld and request.binary_files == "binary":
            self._say(f"{name}: binary file matches")
        return selected

    def _print_in_detail(
        self, name: str, pieces: Iterable[Piece], size: int | None, is_text: bool
    ) -> tuple[bool, bool]:
        printer, limit = self._printer, self._request.limit
        printer.begin(name, size)
        count = 0
        for batch in filter(None, self._selection.lines(pieces)):
            selected = [line for line in batch if line[3]]
            count += len(selected)
            if not self._is_binary:
                printer.lines(batch, check_encoding=not is_text)
            elif selected:
                return True, True
            if selected and count == limit:
                self._selected_end = selected[-1][1] + len(selected[-1][2]) + 1
        return count > 0, printer.withheld

    def _conclude(self, names: list[str], count: int) -> None:
        mode = self._request.mode
        if count:
            self._selected_any = True
            if mode is Mode.QUIET:
                raise _Finished
        if mode is Mode.COUNT:
            self._printer.counts(names, count)
        elif mode is (Mode.WITH_MATCHES if count else Mode.WITHOUT_MATCH):
            self._printer.names(names)

    def _report(self, name: str, error: OSError) -> None:
        self._failed = True
        options, words = self._context.options, self._request.words
        if options.has("no-messages"):
            return
        self._say(f"{name}: {describe(error)}")
        if error.errno == errno.ENOENT and words[:1] == [name]:
            self._output.suggest_quoting(name)

    def _say(self, message: str) -> None:
        self._output.complain(f"grep: {message}")
