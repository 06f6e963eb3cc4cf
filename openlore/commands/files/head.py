import re

from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.files._head_tail import (
    SHARED_OPTIONS,
    UNITS,
    Amount,
    FileHeaders,
    inputs_with_headers,
)
from openlore.commands.options import Option, OptionParser, UsageError
from openlore.vfs.streams import CHUNK, Reader

_OPTIONS = (
    Option("-c, --bytes=NUM", "the first NUM bytes; with -NUM, all but the last NUM"),
    Option("-n, --lines=NUM", "the first NUM lines; with -NUM, all but the last NUM"),
    Option("-NUM", "as the first argument, the same as -n NUM"),
    *SHARED_OPTIONS,
)
_PARSER = OptionParser(_OPTIONS)
_OLD_FORM = re.compile(r"-([0-9]+)([bkm]?)([cl]?)([qvz]*)")
# GNU head takes this much from a pipe at a time, and what it does not print is lost.
_PIPE_READ_SIZE = 8192


@command(
    "head",
    "Print the first 10 lines of each file.",
    "[OPTION]... [FILE]...",
    _OPTIONS,
    details=UNITS,
    raw=True,
    shows_content=True,
)
def head(context: Context) -> None:
    context.options, context.operands = _PARSER.parse(
        _rewrite_obsolete_form(list(context.arguments))
    )
    if number := context.options.value("NUM"):
        raise UsageError(f"invalid trailing option -- {number[0]} (use -n {number})")
    amount = Amount.given(context.options)
    for _, reader in inputs_with_headers(
        context, FileHeaders(context), amount.count > 0 or amount.sign == "-"
    ):
        if amount.sign == "-":
            amount.hold_last(reader.chunks(), context.write)
        else:
            _copy_start(context, reader, amount)


def _rewrite_obsolete_form(arguments: list[str]) -> list[str]:
    old = _OLD_FORM.fullmatch(arguments[0]) if arguments else None
    if not old:
        return arguments
    number, factor, unit, flags = old.groups()
    counts_bytes = unit == "c" or (factor and not unit)
    return [f"-{flags}{'c' if counts_bytes else 'n'}{number}{factor}", *arguments[1:]]


def _copy_start(context: Context, reader: Reader, amount: Amount) -> None:
    is_file = reader.size is not None
    read_size = CHUNK if is_file else _PIPE_READ_SIZE
    left = amount.count
    while left and (data := reader.read(read_size if amount.end else min(left, CHUNK))):
        found = amount.within(data)
        if found >= left:
            cut = amount.after_first(data, left)
            if is_file:
                reader.unread(data[cut:])
            data, found = data[:cut], left
        context.write(data)
        left -= found
