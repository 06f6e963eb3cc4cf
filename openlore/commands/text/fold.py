import re
from collections.abc import Iterator

from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.options import Option

_MOVES_CURSOR = re.compile(rb"[\t\b\r]")
_TAB, _BACKSPACE, _RETURN = b"\t\b\r"


@command(
    "fold",
    "Break long lines.",
    "[OPTION]... [FILE]...",
    [
        Option("-w, --width=N", "use N columns, not 80"),
        Option("-NUM", "the same as -w NUM", "width"),
        Option("-s, --spaces", "break after blanks"),
        Option("-b, --bytes", "count a tab as one column"),
    ],
)
def fold(context: Context) -> None:
    options = context.options
    width, spaces, plain = (
        options.integer("width", 80, 1),
        options.has("spaces"),
        options.has("bytes"),
    )
    for _, reader in context.inputs():
        for block in reader.blocks():
            lines = block.split(b"\n")
            context.write(
                b"\n".join(part for line in lines for part in _parts(line, width, spaces, plain))
            )


def _parts(line: bytes, width: int, spaces: bool, plain: bool) -> Iterator[bytes]:
    plain = plain or not _MOVES_CURSOR.search(line)
    start = 0
    while (stop := start + width if plain else _overflow(line, start, width)) < len(line):
        if spaces:
            stop = max(line.rfind(b" ", start, stop), line.rfind(b"\t", start, stop)) + 1 or stop
        yield line[start:stop]
        start = stop
    yield line[start:]


def _overflow(line: bytes, start: int, width: int) -> int:
    """The offset of the first byte that does not fit; the byte at `start` always does."""
    column = 0
    for offset in range(start, len(line)):
        byte = line[offset]
        if byte == _TAB:
            column += 8 - column % 8
        elif byte == _BACKSPACE:
            column = max(column - 1, 0)
        else:
            column = 0 if byte == _RETURN else column + 1
        if column > width and offset > start:
            return offset
    return len(line)
