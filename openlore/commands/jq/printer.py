"""Results on their way to standard output, in the layout that the options ask for."""

import re
from typing import Any

from openlore.commands.context import Context
from openlore.commands.jq import libjq
from openlore.commands.jq.libjq import Library, Value
from openlore.commands.jq.program import RunError
from openlore.commands.options import UsageError

_BUFFER_SIZE = 32 * 1024
# Asking libjq how much it has printed would cost as much as printing a number or a string.
_ASSUMED_SIZE = 512
_NUL_IN_STRING = b"Cannot dump a string containing NUL with --raw-output0 option"


def print_flags(context: Context) -> int:
    options = context.options
    indent = options.value("indent", "2")
    if not re.fullmatch(r"-1|[0-7]", indent):
        raise UsageError("--indent takes a number between -1 and 7")
    layout = options.last_of("compact-output", "tab", "indent")
    if layout == "compact-output":
        flags = 0
    elif layout == "tab" or indent == "-1":
        flags = libjq.PRINT_PRETTY | libjq.PRINT_TAB
    else:
        flags = libjq.PRINT_PRETTY | int(indent) << libjq.PRINT_INDENT_SHIFT
    by_default = context.stdout.is_terminal and not context.environment.get("NO_COLOR")
    if (by_default or options.has("color-output")) and not options.has("monochrome-output"):
        flags |= libjq.PRINT_COLOR
    flags |= libjq.PRINT_ASCII * options.has("ascii-output")
    return flags | libjq.PRINT_SORTED * options.has("sort-keys")


class Printer:
    """Buffers results, and writes them and messages in their order."""

    def __init__(self, context: Context, jq: Library) -> None:
        options = context.options
        self._context = context
        self._jq = jq
        self.flags = print_flags(context)
        self._raw = options.has("raw-output", "raw-output0", "join-output")
        self._sequence = options.has("seq")
        self._end = (
            b"\0" if options.has("raw-output0") else b"\n" * (not options.has("join-output"))
        )
        self._kind_as_text = (
            libjq.STRING if self._raw and not self.flags & libjq.PRINT_ASCII else None
        )
        self._room = self._buffer_size = 0 if options.has("unbuffered") else _BUFFER_SIZE
        #: Output not yet written: `_pieces`, and then, if `_dumped`, what is in `_file`.
        self._pieces: list[bytes] = []
        self._dumped = False
        self._file = libjq.MemoryFile(jq)
        #: The kind of the last result, which decides the status under -e.
        self.last_kind: int | None = None

    def close(self) -> None:
        self._file.close()

    def print_results(self, state: Any) -> Value:
        """Print what a started program gives, and return the invalid value that ends it.

        It is one loop with few foreign calls, since results can be many and tiny.
        """
        c, stream, end, pieces = self._jq.c, self._file.stream, self._end, self._pieces
        next_result, free, unpack = c.jq_next, c.jv_free, libjq.ffi.unpack
        while kind := (value := next_result(state)).kind & libjq.KIND_MASK:
            if kind == self._kind_as_text:
                string = value.payload
                text: Any = unpack(string.data, string.twice_length >> 1)
                free(value)
                if end == b"\0" and 0 in text:
                    raise RunError(_NUL_IN_STRING, True)
                if self._dumped:
                    self._take_dumped()
                pieces.append(text + end)
                self._room -= len(text) + 1
            else:
                is_raw = self._raw and kind == libjq.STRING
                if self._sequence and not is_raw:
                    c.fwrite(b"\x1e", 1, 1, stream)
                c.jv_dumpf(value, stream, libjq.PRINT_ASCII if is_raw else self.flags)
                if end:
                    c.fputc(end[0], stream)
                self._dumped = True
                is_large = kind >= libjq.ARRAY and c.ftell(stream) > self._room
                self._room = -1 if is_large else self._room - _ASSUMED_SIZE
            self.last_kind = kind
            if self._room < 0:
                self.flush()
        return value

    def flush(self) -> None:
        if self._dumped:
            self._take_dumped()
        data, self._room = b"".join(self._pieces), self._buffer_size
        self._pieces.clear()
        if data:
            self._context.stdout.write(data)

    def _take_dumped(self) -> None:
        self._pieces.append(self._file.take())
        self._dumped = False

    def report(self, message: bytes) -> None:
        """Write to standard error, after the results that came before."""
        self.flush()
        self._context.stderr.write(message)
