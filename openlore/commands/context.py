"""What a running command is given to work with."""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from openlore.base.text import encode
from openlore.commands.options import Options
from openlore.shell.call import Call, Streams
from openlore.vfs.devices import descriptor_named
from openlore.vfs.errors import describe, not_found
from openlore.vfs.streams import Reader, Writer
from openlore.vfs.tree import LONGEST_PATH
from openlore.vfs.writing import Notify, PendingFile

_NOT_FOUND = describe(not_found())
_MOST_MISSING = 50


class Failure(Exception):
    """Ends the command, printing `NAME: text`. The status defaults to its `error_status`."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Context:
    """A command's arguments, streams and view. A "word" is a path as the user typed it."""

    def __init__(
        self,
        call: Call,
        options: Options,
        operands: list[str],
        error_status: int,
        shows_content: bool,
    ) -> None:
        self.name = call.argv[0]
        self.arguments = call.argv[1:]
        self.options = options
        self.operands = operands
        self.runtime = call.runtime
        self.streams = call.streams
        self.stdin = call.streams.reader(0)
        self.stdout = call.streams.writer(1)
        self.stderr = call.streams.writer(2)
        self.view = call.runtime.view
        self.host = call.runtime.host
        self.limits = self.host.limits
        self.shows_content = shows_content
        #: The exit status, if the command returns None.
        self.status = 0
        self._error_status = error_status
        self._input_failed = call.runtime.watch_input()

    @property
    def cwd(self) -> str:
        return self.runtime.cwd

    @property
    def environment(self) -> Mapping[str, str]:
        return self.runtime.environment()

    def path(self, word: str) -> str:
        if not word or word.startswith("/"):
            return word
        return f"{self.cwd.rstrip('/')}/{word}"

    def write(self, data: bytes | str) -> None:
        self.stdout.write(encode(data) if isinstance(data, str) else data)

    def print(self, line: str = "") -> None:
        self.stdout.write(encode(line + "\n"))

    def warn(self, message: str) -> None:
        """`NAME: message` on stderr."""
        if _NOT_FOUND in message:
            self._note_missing(message)
        try:
            self.stderr.write(encode(f"{self.name}: {message}\n"))
        except OSError:
            return

    def error(self, message: str, cause: OSError | None = None) -> None:
        """Warn, as `NAME: message: reason`, and go on, but end with the error status."""
        self.warn(f"{message}: {describe(cause)}" if cause else message)
        self.status = self._error_status

    def open(self, word: str) -> Reader:
        """A file, `-`, /dev/stdin or /dev/fd/N. Use it in a `with` block."""
        number = 0 if word == "-" else descriptor_named(self.path(word))
        if number is None:
            reader = self.view.open(self.path(word))
        elif word == "-" or number in self.streams.descriptors:
            reader = _BorrowedReader(self.streams.reader(number))
        else:
            raise not_found()
        if self.shows_content:
            reader.mark_shown()
        return reader

    def read(self, word: str) -> bytes:
        with self.open(word) as reader:
            return reader.read_all()

    def inputs(self, words: Iterable[str] | None = None) -> Iterator[tuple[str, Reader]]:
        """Each word (by default the operands, or else `-`), opened; errors are reported."""
        for word in (self.operands or ["-"]) if words is None else words:
            try:
                reader = self.open(word)
            except OSError as error:
                self.error(word, error)
                continue
            with reader:
                yield word, reader

    def create(self, word: str, append: bool = False, expect: str | None = None) -> Writer:
        """Use it in a `with` block: a docset's file is committed, or refused, on closing."""
        number = descriptor_named(self.path(word))
        if number is not None:
            return _BorrowedWriter(self.streams.writer(number))
        notify = self.notifier(word)
        writer = self.view.create(self.path(word), append=append, expect=expect, notify=notify)
        if isinstance(writer, PendingFile):
            writer.input_failed = self._input_failed
        return writer

    def replace(self, word: str, transform: Callable[[bytes | None], bytes]) -> None:
        """Edit in place. `transform` gets None for a missing file, and may run more than once."""
        self.view.replace(self.path(word), transform, self.notifier(word))

    def notifier(self, word: str) -> Notify:
        return lambda notice: self.warn(f"{word} {notice}")

    def run(
        self,
        argv: Sequence[str],
        *,
        stdin: Reader | None = None,
        stdout: Writer | None = None,
        cwd: str | None = None,
    ) -> int:
        """Run another command, as xargs and `find -exec` do."""
        return self.runtime.run_command(argv, self._redirected(stdin, stdout), cwd)

    def run_script(
        self, script: str, *, stdin: Reader | None = None, stdout: Writer | None = None
    ) -> int:
        return self.runtime.run_script(script, self._redirected(stdin, stdout))

    def _note_missing(self, message: str) -> None:
        """Record the operand that a "No such file" message is about."""
        named = max((word for word in self.operands if word in message), key=len, default="")
        if named and len(self.host.missing) < _MOST_MISSING:
            self.host.missing.append(posixpath.normpath(self.path(named))[:LONGEST_PATH])

    def _redirected(self, stdin: Reader | None, stdout: Writer | None) -> Streams:
        return self.streams.replacing({0: stdin or self.stdin, 1: stdout or self.stdout})


class _BorrowedReader(Reader):
    """A descriptor that the shell owns: closing hands back what was read ahead."""

    def __init__(self, owned: Reader) -> None:
        super().__init__()
        self._owned = owned
        self.outside = owned.outside
        self.is_terminal = owned.is_terminal
        self.size = owned.size
        self.identity = owned.identity
        self.on_shown = owned.mark_shown

    def _fill(self) -> bytes:
        return self._owned.read()

    def _ready(self, timeout: float) -> bool:
        return self._owned.wait(timeout)

    def seek(self, offset: int) -> bool:
        moved = self._owned.seek(offset)
        if moved:
            self._buffer, self._start = b"", 0
        return moved

    def tell(self) -> int | None:
        offset = self._owned.tell()
        return None if offset is None else offset - (len(self._buffer) - self._start)

    def close(self) -> None:
        if ahead := self._buffer[self._start :]:
            self._owned.unread(ahead)
        super().close()


class _BorrowedWriter(Writer):
    def __init__(self, owned: Writer) -> None:
        self._owned = owned

    def write(self, data: bytes) -> None:
        self._owned.write(data)
