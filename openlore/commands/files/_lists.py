"""Reads a list of names from a file, as for `--files0-from`."""

from openlore.base.text import decode
from openlore.commands.context import Context, Failure
from openlore.commands.files._quoting import quoted
from openlore.vfs.errors import describe


def names_in(context: Context, word: str, end: bytes) -> list[str]:
    try:
        with context.open(word) as reader:
            return [decode(line.removesuffix(end)) for line in reader.lines(end)]
    except OSError as error:
        raise Failure(f"cannot open {quoted(word)} for reading: {describe(error)}") from None
