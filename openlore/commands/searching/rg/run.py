"""One run of ripgrep over its operands."""

from __future__ import annotations

import errno
from collections.abc import Iterator

from openlore.commands.context import Context
from openlore.commands.searching._common import Output, read_patterns
from openlore.commands.searching.rg import decoding
from openlore.commands.searching.rg.ignore import GlobError, last_match, parse_rule
from openlore.commands.searching.rg.options import Flags, OptionError
from openlore.commands.searching.rg.patterns import matcher_for
from openlore.commands.searching.rg.printer import Style
from openlore.commands.searching.rg.scope import FilteredScope, Filters
from openlore.commands.searching.rg.searcher import Binary, Searcher
from openlore.search.found import (
    NAMES_ONLY,
    FileBatch,
    Misses,
    Packed,
    SearchNeeds,
    Unread,
    WalkError,
)
from openlore.search.walking import Walk
from openlore.vfs.devices import descriptor_named
from openlore.vfs.errors import describe, failure
from openlore.vfs.path import VirtualPath
from openlore.vfs.streams import BufferWriter, BytesReader, EmptyReader, Reader
from openlore.vfs.text_forms import NotConverted

_NOTHING_SEARCHED = (
    "No files were searched, which means ripgrep probably applied a filter you didn't expect.\n"
    "Running with --files will show which files are left."
)
# An SSH client holds standard input open whether or not it has any to give.
_INPUT_WAIT_SECONDS = 0.1


class Run:
    """Lists or searches the operands, and gives the exit status."""

    def __init__(self, context: Context, flags: Flags, output: Output) -> None:
        self._context = context
        self._flags = flags
        self._output = output
        self._words = list(context.operands)
        self._listing = "files" in flags
        self._patterns = [] if self._listing else self._read_patterns()
        self._filters = Filters(context, flags, output.complain)
        encoded = flags.last("encoding", "no-encoding") == "encoding"
        self._codec = decoding.codec_for(flags.text("encoding") or "") if encoded else "auto"
        preprocessed = flags.last("pre", "no-pre", "search-zip") == "pre"
        self._preprocessor = flags.text("pre") if preprocessed else None
        try:
            self._pre_globs = [r for g in flags.texts("pre-glob") if (r := parse_rule(g, False))]
        except GlobError as error:
            raise OptionError(str(error)) from None
        self._implicit = not self._words
        if self._implicit:
            self._words = ["-" if self._reads_input() else ""]
        many = len(self._words) > 1 or self._directory(self._words[0]) is not None
        self._style = Style(context, flags, self._words == ["-"], many)
        self._failed = False

    def run(self) -> int:
        succeeded = self._list() if self._listing else self._search()
        if succeeded and ("quiet" in self._flags or not self._failed):
            return 0
        return 2 if self._failed else 1

    def _read_patterns(self) -> list[str]:
        flags = self._flags
        if not flags.last("regexp", "file"):
            if not self._words:
                raise OptionError(
                    "error: no pattern given; usage: rg [OPTION]... PATTERN [PATH]..."
                )
            return [self._words.pop(0)]
        patterns = flags.texts("regexp")
        for word in flags.texts("file"):
            try:
                patterns += [line.removesuffix("\r") for line in read_patterns(self._context, word)]
            except OSError as error:
                raise OptionError(_describe(word, error)) from None
        return patterns

    def _reads_input(self) -> bool:
        stdin = self._context.stdin
        if self._listing or "-" in self._flags.texts("file"):
            return False
        if stdin.is_terminal or isinstance(stdin, EmptyReader):
            return False
        if not stdin.outside:
            return 0 in self._context.streams.descriptors
        start = stdin.read() if stdin.wait(_INPUT_WAIT_SECONDS) else b""
        stdin.unread(start)
        return bool(start)

    def _directory(self, word: str) -> VirtualPath | None:
        if word == "-" or not (word or self._implicit):
            return None
        try:
            node = self._context.view.lookup(self._context.path(word or "."))
        except OSError:
            return None
        return node if node.is_directory else None

    def _walk(
        self, word: str, top: VirtualPath, wanted: SearchNeeds
    ) -> Iterator[Unread | Packed | FileBatch | Misses]:
        """Errors are reported here. Names lack the operand's `_prefix`."""
        flags, prefix = self._flags, _prefix(word)
        if not self._filters.depth:
            return
        as_stored = self._codec in ("auto", "none") and not self._preprocessor
        as_stored = as_stored and "null-data" not in flags and "search-zip" not in flags
        indexed = as_stored and not self._filters.needs_every_listing
        send = self._context.host.request if indexed else None
        scope = FilteredScope(self._filters, prefix, top)
        walk = Walk(scope, wanted, send, "follow" in flags)
        for found in walk.below(top):
            if not isinstance(found, WalkError):
                yield found
            elif found.error:
                self._report(_describe((prefix + found.name).rstrip("/"), found.error))
            else:
                self._report(
                    f"File system loop found: {prefix}{found.name} points to an ancestor "
                    + (prefix + found.ancestor).rstrip("/")
                )
        if not self._listing and "no-messages" not in flags:
            self._output.note_passed_over(prefix, walk.passed_over)

    def _names(self, word: str) -> Iterator[list[str]]:
        if top := self._directory(word):
            prefix = _prefix(word)
            for found in self._walk(word, top, NAMES_ONLY):
                names = found.names if isinstance(found, Misses | FileBatch) else [found.name]
                yield [prefix + name for name in names] if prefix else names
            return
        try:
            self._context.open(word).close()
        except OSError as error:
            self._report(_describe(word, error))
        else:
            yield ["<stdin>" if word == "-" else word]

    def _list(self) -> bool:
        found = False
        for word in self._words:
            for names in filter(None, self._names(word)):
                found = True
                if "quiet" in self._flags:
                    return True
                self._output.write(self._style.paths(names))
        return found

    def _search(self) -> bool:
        flags = self._flags
        if not self._patterns or flags.number("max-count", 1) == 0:
            return False
        searcher = Searcher(self._output, flags, self._style, matcher_for(self._patterns, flags))
        for word in self._words:
            if top := self._directory(word):
                self._search_directory(searcher, word, top)
            else:
                self._search_file(searcher, word, None)
            if searcher.is_finished:
                return True
        if self._words == [""] and not searcher.succeeded and not any(self._names("")):
            self._report(_NOTHING_SEARCHED)
        searcher.finish()
        return searcher.succeeded

    def _search_directory(self, searcher: Searcher, word: str, top: VirtualPath) -> None:
        prefix = _prefix(word)
        for found in self._walk(word, top, searcher.wanted()):
            if isinstance(found, Packed):
                searcher.packed(prefix + found.name, found)
            elif isinstance(found, FileBatch):
                searcher.batch(prefix, found)
            elif isinstance(found, Misses):
                searcher.conclude([prefix + name for name in found.names], 0)
            else:
                self._search_file(searcher, prefix + found.name, found.node)
            if searcher.is_finished:
                return

    def _search_file(self, searcher: Searcher, word: str, walked: VirtualPath | None) -> None:
        flags = self._flags
        if "text" in flags or "null-data" in flags:
            binary = Binary.NOTHING
        elif walked is None or "binary" in flags or flags.unrestricted >= 3:
            binary = Binary.HIDES_LINES
        else:
            binary = Binary.ENDS_SEARCH
        try:
            with walked.open() if walked else self._context.open(word) as reader:
                content = decoding.decoded(self._content(word, reader), self._codec)
                searcher.stream("<stdin>" if word == "-" else word, content, binary)
        except NotConverted as error:
            # In a walk the file is there and readable, so for a script this is no failure.
            self._failed |= walked is None
            if "no-messages" not in flags:
                self._output.complain(f"{word}: {describe(error)}")
        except OSError as error:
            self._report(_describe(word, error))
            is_first = walked is None and word == self._words[0] and "no-messages" not in flags
            if is_first and error.errno == errno.ENOENT:
                self._output.suggest_quoting(word)

    def _content(self, word: str, reader: Reader) -> Reader:
        if word == "-" or descriptor_named(word) is not None:
            return reader
        if not self._preprocessor:
            return decoding.unpacked(reader, word) if "search-zip" in self._flags else reader
        rule = last_match(self._pre_globs, word.removeprefix("./"), False)
        if rule.negated if rule else any(not other.negated for other in self._pre_globs):
            return reader
        captured = BufferWriter()
        if status := self._context.run([self._preprocessor, word], stdin=reader, stdout=captured):
            raise failure(errno.EIO, f"preprocessor '{self._preprocessor}' ended with {status}")
        return BytesReader(captured.value())

    def _report(self, message: str) -> None:
        self._failed = True
        if "no-messages" not in self._flags:
            self._output.complain(message)


def _prefix(word: str) -> str:
    return word if not word or word.endswith("/") else word + "/"


def _describe(name: str, error: OSError) -> str:
    return f"{name}: {describe(error)} (os error {error.errno})"
