"""Results on their way to standard output, in the layout that the options ask for."""

import re

from openlore.commands.context import Context
from openlore.commands.jq import libjq
from openlore.commands.jq.libjq import Library, Value
from openlore.commands.jq.program import RunError
from openlore.commands.options import UsageError

_BUFFER_SIZE = 32 * 1024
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
        self._room = 0 if options.has("unbuffered") else _BUFFER_SIZE
        self._file = libjq.MemoryFile(jq)
        #: The kind of the last result, which decides the status under -e.
        self.last_kind: int | None = None

    def close(self) -> None:
        self._file.close()

    def emit(self, value: Value, kind: int) -> None:
        c, stream, text = self._jq.c, self._file.stream, self._end
        if not (self._raw and kind == libjq.STRING):
            if self._sequence:
                c.fwrite(b"\x1e", 1, 1, stream)
            c.jv_dumpf(value, stream, self.flags)
        elif self.flags & libjq.PRINT_ASCII:
            c.jv_dumpf(value, stream, libjq.PRINT_ASCII)
        else:
            text = self._jq.text(value) + self._end
            if self._end == b"\0" and text.count(0) > 1:
                raise RunError(_NUL_IN_STRING, True)
        c.fwrite(text, 1, len(text), stream)
        self.last_kind = kind
        if c.ftell(stream) > self._room:
            self.flush()

    def flush(self) -> None:
        if data := self._file.take():
            self._context.stdout.write(data)

    def report(self, message: bytes) -> None:
        """Write to standard error, after the results that came before."""
        self.flush()
        self._context.stderr.write(message)
