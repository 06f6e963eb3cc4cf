import re
import struct
from collections.abc import Callable, Sequence
from math import lcm

from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.encoding._dumping import (
    DOTTED,
    WIDEST_ROW,
    InputRange,
    parse_offset,
    row_batches,
    write_rows,
)
from openlore.commands.encoding._od_types import OutputType, parse_types
from openlore.commands.options import Option, Options

_SHORTHANDS = {
    "-a": "a",
    "-b": "o1",
    "-c": "c",
    "-d": "u2",
    "-D": "u4",
    "-f": "f4",
    "-F, -e": "f8",
    "-i": "d4",
    "-l, -I, -L": "d8",
    "-o, -B": "o2",
    "-O": "o4",
    "-s": "d2",
    "-x, -h": "x2",
    "-X, -H": "x4",
}
_ADDRESSES = {"o": "{:07o}", "d": "{:07d}", "x": "{:06x}", "n": ""}
_OLD_OFFSET = re.compile(r"\+?(?:0[xX]([0-9a-fA-F]{1,16})|([0-7]{1,22})(b?))")
_MODERN = ("address-radix", "skip-bytes", "read-bytes", "strings", "format", "width")


@command(
    "od",
    "Dump bytes in octal and other formats.",
    "[OPTION]... [FILE]...",
    [
        Option("-A, --address-radix=RADIX", "offsets are o (octal), d, x or n (none)"),
        Option("-t, --format=TYPE", "show each row as TYPE; may be repeated"),
        Option("-j, --skip-bytes=N", "skip N bytes first"),
        Option("-N, --read-bytes=N", "dump at most N bytes"),
        Option("-w[N], --width[=N]", "N bytes in a row (default 16, or 32 if N is left out)"),
        Option("-v, --output-duplicates", "do not replace repeated rows with *"),
        Option("-S N, --strings[=N]", "show only NUL-terminated text of at least N bytes"),
        Option("--endian=ORDER", "big or little"),
        *(
            Option(flags, f"the same as -t {kind}", f"={kind}")
            for flags, kind in _SHORTHANDS.items()
        ),
    ],
    details="TYPE is a (names), c (characters), or one of d, u, o, x and f with a size in bytes,\n"
    "as in x1. A final z adds the row as text.",
)
def od(context: Context) -> None:
    options = context.options
    radix = options.value("address-radix", "o")
    if radix[:1] not in _ADDRESSES:
        raise Failure(f"invalid output address radix '{radix}'; it must be one of [doxn]")
    address = _ADDRESSES[radix[0]].format
    words, skip = _files_and_skip(context)
    limit = options.value("read-bytes")
    window = InputRange(context, words, skip, None if limit is None else parse_offset(limit, "-N"))
    if options.has("strings"):
        if any(use.key == "format" or use.key.startswith("=") for use in options):
            raise Failure("no type may be specified when dumping strings")
        _strings(context, b"".join(window), skip, address)
        return
    types = [
        found
        for use in options
        if use.key == "format" or use.key.startswith("=")
        for found in parse_types(use.value or "" if use.key == "format" else use.key[1:])
    ] or parse_types("o2")
    width = _row_width(context, types)
    show = _row_formatter(types, width, address, options)
    squeeze = not options.has("output-duplicates")
    offset = write_rows(context, row_batches(window, width), show, skip, squeeze)
    if window.opened and window.unskipped:
        raise Failure("cannot skip past end of combined input")
    if window.opened and address(offset):
        context.print(address(offset))


def _files_and_skip(context: Context) -> tuple[list[str], int]:
    """Return the files and the bytes to skip, also from the traditional `od FILE +20`."""
    words = context.operands
    if words and not context.options.has(*_MODERN):
        match = _OLD_OFFSET.fullmatch(words[-1])
        if match and (len(words) == 2 or (len(words) == 1 and words[0].startswith("+"))):
            skip = int(match[1], 16) if match[1] else int(match[2], 8) * (512 if match[3] else 1)
            return words[:-1], skip
    return words, parse_offset(context.options.value("skip-bytes", "0"), "-j")


def _row_width(context: Context, types: Sequence[OutputType]) -> int:
    uses = [use for use in context.options if use.key == "width"]
    if not uses:
        return 16
    unit = lcm(*(kind.size for kind in types))
    width = context.options.integer("width", 32) if uses[-1].values else 32
    if width > WIDEST_ROW:
        raise Failure(f"a row holds at most {WIDEST_ROW} bytes")
    if width and not width % unit:
        return width
    context.warn(f"warning: invalid width {width}; using {unit} instead")
    return unit


def _row_formatter(
    types: Sequence[OutputType], width: int, address: Callable[[int], str], options: Options
) -> Callable[[bytes, int], str]:
    order = ">" if options.choice("endian", ["big", "little"], "little") == "big" else "<"
    span = max((kind.width + 1) * (width // kind.size) for kind in types)
    layouts = [(kind, kind.size, _cells(span, width // kind.size)) for kind in types]

    def show(row: bytes, offset: int) -> str:
        lines, margin = [], address(offset)
        for kind, size, cells in layouts:
            count = -(-len(row) // size)
            values = struct.unpack(f"{order}{count}{kind.code}", row.ljust(count * size, b"\0"))
            line = "".join(cells[:count]) % tuple(map(kind.show, values))
            if kind.with_text:
                missing = span * (len(cells) - count) // len(cells)
                line += f"{' ' * missing}  >{row.translate(DOTTED).decode()}<"
            lines.append(f"{margin}{line}\n")
            margin = " " * len(margin)
        return "".join(lines)

    return show


def _cells(span: int, count: int) -> list[str]:
    """Formats that share out `span` columns, so that the rows of all types line up."""
    return [
        f"%{span * left // count - span * (left - 1) // count}s" for left in range(count, 0, -1)
    ]


def _strings(context: Context, data: bytes, start: int, address: Callable[[int], str]) -> None:
    least = parse_offset(context.options.value("strings", "3"), "-S")
    for match in re.finditer(rb"([ -~]+)(\0?)", data):
        if match[2] and len(match[1]) >= least:
            place = address(start + match.start())
            context.print(f"{place} {match[1].decode()}" if place else match[1].decode())
