import re
from contextlib import ExitStack
from itertools import cycle, zip_longest

from openlore.base.text import encode
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option
from openlore.commands.text._common import (
    ZERO_TERMINATED,
    bare_lines,
    batched_lines,
    line_end,
    split_lines,
)
from openlore.vfs.errors import describe
from openlore.vfs.streams import EmptyReader, Reader

_DELIMITER = re.compile(rb"\\?.", re.DOTALL)
_ESCAPES = {b"\\0": b""} | {
    b"\\%c" % letter: bytes([byte]) for letter, byte in zip(b"bfnrtv", b"\b\f\n\r\t\v", strict=True)
}


@command(
    "paste",
    "Put the lines of the files side by side.",
    "[OPTION]... [FILE]...",
    [
        Option("-d, --delimiters=LIST", "use the characters of LIST in turn, not tabs"),
        Option("-s, --serial", "join the lines of each file into one"),
        ZERO_TERMINATED,
    ],
)
def paste(context: Context) -> None:
    text = context.options.value("delimiters", "\t")
    written = _DELIMITER.findall(encode(text))
    if b"\\" in written:
        raise Failure(f"delimiter list ends with an unescaped backslash: {text}")
    delimiters = [_ESCAPES.get(each, each[-1:]) for each in written] or [b""]
    (_serial if context.options.has("serial") else _parallel)(
        context, delimiters, line_end(context)
    )


def _serial(context: Context, delimiters: list[bytes], end: bytes) -> None:
    for _, reader in context.inputs():
        turns, started = cycle(delimiters), False
        for block in reader.blocks(end):
            lines = split_lines(block, end)
            first = b"" if started else lines.pop(0)
            context.write(first + b"".join([next(turns) + line for line in lines]))
            started = True
        context.write(end)


def _opened(context: Context, word: str) -> Reader:
    """Open an operand. A directory is reported as an error and read as an empty column."""
    try:
        return context.open(word)
    except IsADirectoryError as error:
        context.error(word, error)
        return EmptyReader()
    except OSError as error:
        raise Failure(f"{word}: {describe(error)}") from None


def _parallel(context: Context, delimiters: list[bytes], end: bytes) -> None:
    with ExitStack() as stack:
        # Each `-` takes the next line of the one standard input.
        stdin = bare_lines(context.stdin, end)
        columns = [
            stdin if word == "-" else bare_lines(stack.enter_context(_opened(context, word)), end)
            for word in context.operands or ["-"]
        ]
        gaps = [delimiters[index % len(delimiters)] for index in range(len(columns) - 1)]
        layout = b"%b" + b"".join(gap.replace(b"%", b"%%") + b"%b" for gap in gaps)
        rows = zip_longest(*columns, fillvalue=b"")
        for piece in batched_lines((layout % row for row in rows), end):
            context.write(piece)
