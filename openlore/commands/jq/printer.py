"""Results on their way to standard output, in the layout that the options ask for."""

import re

from openlore.commands.context import Context
from openlore.commands.jq import libjq
from openlore.commands.jq.libjq import Library, Value
from openlore.commands.jq.program import RunError
from openlore.commands.options import UsageError

_BUFFER_SIZE = 32 * 1024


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
        self._start = b"\x1e" * options.has("seq")
        self._end = (
            b"\0" if options.has("raw-output0") else b"\n" * (not options.has("join-output"))
        )
        self._room = 0 if options.has("unbuffered") else _BUFFER_SIZE
        self._buffer = bytearray()
        #: The kind of the last result, which decides the status under -e.
        self.last_kind: int | None = None

    def emit(self, value: Value, kind: int) -> None:
        if not (self._raw and kind == libjq.STRING):
            text = self._start + self._jq.dump(value, self.flags)
        elif self.flags & libjq.PRINT_ASCII:
            text = self._jq.dump(value, libjq.PRINT_ASCII)
        else:
            text = self._jq.text(value)
            if self._end == b"\0" and b"\0" in text:
                raise RunError(
                    b"Cannot dump a string containing NUL with --raw-output0 option", True
                )
        self.last_kind = kind
        self._buffer += text
        self._buffer += self._end
        if len(self._buffer) > self._room:
            self.flush()

    def flush(self) -> None:
        if self._buffer:
            data, self._buffer = bytes(self._buffer), bytearray()
            self._context.stdout.write(data)

    def report(self, message: bytes) -> None:
        """Write to standard error, after the results that came before."""
        self.flush()
        self._context.stderr.write(message)
