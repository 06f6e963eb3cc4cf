import math
import re

from attrs import evolve

from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.files._head_tail import (
    SHARED_OPTIONS,
    UNITS,
    Amount,
    FileHeaders,
    inputs_with_headers,
)
from openlore.commands.files._quoting import curly, quoted, quoted_if_needed
from openlore.commands.options import Option, OptionParser
from openlore.vfs.devices import descriptor_named
from openlore.vfs.errors import describe
from openlore.vfs.streams import CHUNK, Reader

_OPTIONS = (
    Option("-c, --bytes=NUM", "the last NUM bytes; with +NUM, from byte NUM on"),
    Option("-n, --lines=NUM", "the last NUM lines; with +NUM, from line NUM on"),
    Option("-NUM", "before at most one file, the same as -n NUM"),
    Option("-f, --follow[=HOW]", "go on printing what is appended, until the time limit"),
    Option("-F", "the same as --follow --retry"),
    Option("--retry", "with -f, wait for a missing file"),
    Option("-s, --sleep-interval=SECONDS", "with -f, the time between looks (default 1)"),
    *SHARED_OPTIONS,
)
_PARSER = OptionParser(_OPTIONS)
_OLD_FORM = re.compile(r"(?!-c?\Z)([+-])([0-9]*)([bcl]?)(f?)")
_SHORTEST_INTERVAL = 0.01


@command(
    "tail",
    "Print the last 10 lines of each file.",
    "[OPTION]... [FILE]...",
    _OPTIONS,
    details=UNITS,
    raw=True,
    shows_content=True,
)
def tail(context: Context) -> None:
    options, context.operands = _PARSER.parse(_rewrite_obsolete_form(list(context.arguments)))
    context.options = options
    if number := options.value("NUM"):
        raise Failure(f"option used in invalid context -- {number[0]} (use -n {number})")
    amount = Amount.given(options)
    if any(text.startswith("+") for text in options.values("lines") + options.values("bytes")):
        amount = evolve(amount, sign="+")
    options.choice("follow", ("name", "descriptor"), "name")
    interval = _seconds(options.value("sleep-interval", "1"))
    follows = options.has("follow", "F")
    if not (amount.count or amount.sign == "+" or follows):
        return
    headers = FileHeaders(context)
    offsets = dict.fromkeys(context.operands if options.has("retry", "F") else (), 0)
    for word, reader in inputs_with_headers(context, headers):
        if amount.sign == "+":
            _copy_from(context, reader, amount)
        else:
            _copy_end(context, reader, amount)
        # Following reopens a file by its name, which a descriptor does not have.
        if word == "-" or descriptor_named(word) is not None or (offset := reader.tell()) is None:
            offsets.pop(word, None)
        else:
            offsets[word] = offset
    while follows and offsets:
        context.runtime.sleep(interval)
        for word in list(offsets):
            _print_appended(context, headers, word, offsets)


def _rewrite_obsolete_form(arguments: list[str]) -> list[str]:
    rest = arguments[1:]
    files = rest[1:] if rest[:1] == ["--"] else rest
    old = _OLD_FORM.fullmatch(arguments[0]) if arguments else None
    if not old or len(files) > 1 or (files is rest and rest and re.match("-.", rest[0])):
        return arguments
    sign, number, unit, follow = old.groups()
    flag = "c" if unit in ("b", "c") else "n"
    return [f"-{follow}{flag}{sign}{number or 10}{'b' if unit == 'b' else ''}", *rest]


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise Failure(f"invalid number of seconds: {curly(text)}")
    return max(seconds, _SHORTEST_INTERVAL)


def _copy_from(context: Context, reader: Reader, amount: Amount) -> None:
    skip = max(amount.count - 1, 0)
    if amount.end is None and reader.size is not None and (start := reader.tell()) is not None:
        reader.seek(min(start + skip, reader.size))
        skip = 0
    for data in reader.chunks():
        if skip:
            found = amount.within(data)
            data = data[amount.after_first(data, skip) :] if found >= skip else b""
            skip = max(skip - found, 0)
        if data:
            context.write(data)


def _copy_end(context: Context, reader: Reader, amount: Amount) -> None:
    start, size = reader.tell(), reader.size
    if start is None or size is None:
        context.write(amount.hold_last(reader.chunks(), lambda skipped: None))
        return
    reader.seek(max(start, _offset_of_end(reader, size, amount)))
    for data in reader.chunks():
        context.write(data)


def _offset_of_end(reader: Reader, size: int, amount: Amount) -> int:
    """Where the wanted end of a file starts, found by reading backwards."""
    if amount.end is None or not amount.count:
        return size - amount.count
    # The last byte starts no line, whatever it is.
    stop, left = size - 1, amount.count
    while stop > 0:
        position = max(stop - CHUNK, 0)
        reader.seek(position)
        data = reader.read(stop - position)
        if (found := data.count(amount.end)) >= left:
            return position + len(data.rsplit(amount.end, left)[0]) + 1
        stop, left = position, left - found
    return 0


def _print_appended(
    context: Context, headers: FileHeaders, word: str, offsets: dict[str, int]
) -> None:
    try:
        reader = context.open(word)
    except OSError as error:
        offsets[word] = 0
        if not context.options.has("retry", "F"):
            del offsets[word]
            context.error(f"{quoted(word)} has become inaccessible: {describe(error)}")
        return
    with reader:
        if (reader.size or 0) < offsets[word]:
            context.warn(f"{quoted_if_needed(word)}: file truncated")
            offsets[word] = 0
        reader.seek(offsets[word])
        for data in reader.chunks():
            if headers.last != word:
                headers.show(word)
            context.write(data)
            offsets[word] += len(data)
