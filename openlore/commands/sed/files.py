"""The files that a script names: read by `r` and `R`, written by `w` and `W`."""

from collections.abc import Iterator
from contextlib import ExitStack

from openlore.commands.context import Context, Failure
from openlore.commands.sed.streams import Output
from openlore.vfs.errors import describe

IO_FAILURE = 4


class Files:
    """The files that a script reads and writes by name.

    Outputs are committed when `stack` unwinds. A file that cannot be read counts as empty.
    """

    def __init__(self, context: Context, stack: ExitStack, end: bytes) -> None:
        self._context = context
        self._stack = stack
        self._end = end
        self._outputs: dict[str, Output] = {}
        self._lines: dict[str, Iterator[bytes]] = {}

    def output(self, path: str) -> Output:
        if path not in self._outputs:
            try:
                writer = self._stack.enter_context(self._context.create(path))
            except OSError as error:
                raise Failure(f"couldn't open file {path}: {describe(error)}", IO_FAILURE) from None
            self._outputs[path] = Output(writer, self._end)
        return self._outputs[path]

    def flush(self) -> None:
        for output in self._outputs.values():
            output.flush()

    def content(self, path: str) -> bytes:
        self.flush()
        try:
            return self._context.read(path)
        except OSError:
            return b""

    def next_line(self, path: str) -> bytes:
        if path not in self._lines:
            try:
                reader = self._stack.enter_context(self._context.open(path))
            except OSError:
                return b""
            self._lines[path] = reader.lines(self._end)
        return next(self._lines[path], b"")

    def rewind(self) -> None:
        self._lines = {path: lines for path, lines in self._lines.items() if path == "/dev/stdin"}
