import re
from collections.abc import Callable

from openlore.base.text import encode
from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.options import Option, Options, UsageError
from openlore.commands.text._common import (
    ENDLESS,
    ZERO_TERMINATED,
    join_lines,
    line_end,
    split_lines,
)

Cutter = Callable[[list[bytes]], list[bytes]]

_RANGE = re.compile(r"([0-9]{0,19})(-?)([0-9]{0,19})")


@command(
    "cut",
    "Print chosen parts of each line.",
    "OPTION... [FILE]...",
    [
        Option("-b, --bytes=LIST", "select these bytes"),
        Option("-c, --characters=LIST", "the same as -b, as in GNU cut"),
        Option("-f, --fields=LIST", "select these fields"),
        Option("-d, --delimiter=CHAR", "fields are separated by CHAR, not by a tab"),
        Option("-s, --only-delimited", "omit lines that have no delimiter"),
        Option("--complement", "select all that LIST does not"),
        Option("--output-delimiter=TEXT", "join the parts with TEXT"),
        Option("-n", "ignored"),
        ZERO_TERMINATED,
    ],
    details="LIST is ranges joined by commas: N, N-M, N- or -M, counted from 1.",
)
def cut(context: Context) -> None:
    options, end = context.options, line_end(context)
    lists = [text for key in ("bytes", "characters", "fields") for text in options.values(key)]
    if not lists:
        raise UsageError("you must specify a list of bytes, characters, or fields")
    if len(lists) > 1:
        raise UsageError("only one list may be specified")
    slices = _slices(lists[0], options.has("complement"))
    cutter = (_field_cutter if options.has("fields") else _byte_cutter)(options, slices)
    # When the delimiter is the line end, the lines of a file are the fields of one record.
    whole = options.has("fields") and _byte_or_nul(options, "delimiter", b"\t") == end
    for _, reader in context.inputs():
        if not whole:
            for block in reader.blocks(end):
                context.write(join_lines(cutter(split_lines(block, end)), end))
        elif data := reader.read_all():
            record = data.removesuffix(end)
            if record != data and end not in record and not (slices and slices[0].start == 0):
                record = b""
            context.write(join_lines(cutter([record]), end))


def _slices(text: str, complement: bool) -> list[slice]:
    merged: list[tuple[int, int]] = []
    for start, stop in sorted(map(_bounds, re.split(r"[, \t]", text))):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(stop, merged[-1][1]))
        else:
            merged.append((start, stop))
    if complement:
        edges = [0, *(edge for bounds in merged for edge in bounds), ENDLESS]
        merged = list(zip(edges[::2], edges[1::2], strict=True))
    return [slice(start, stop) for start, stop in merged if start < stop]


def _bounds(text: str) -> tuple[int, int]:
    match = _RANGE.fullmatch(text)
    if not match or (match[3] and not match[2]):
        raise UsageError(f"invalid field or position '{text}'")
    if text == "-":
        raise UsageError("invalid range with no endpoint: -")
    first = int(match[1] or 1)
    if not text or not first:
        raise UsageError("fields and positions are numbered from 1")
    last = int(match[3] or max(first, ENDLESS)) if match[2] else first
    if last < first:
        raise UsageError("invalid decreasing range")
    return min(first - 1, ENDLESS), min(last, ENDLESS)


def _byte_or_nul(options: Options, key: str, default: bytes) -> bytes:
    value = options.value(key)
    return default if value is None else encode(value) or b"\0"


def _byte_cutter(options: Options, slices: list[slice]) -> Cutter:
    if options.has("delimiter", "only-delimited"):
        raise UsageError("-d and -s make sense only when operating on fields")
    if len(slices) == 1:
        only = slices[0]
        return lambda lines: [line[only] for line in lines]
    join = _byte_or_nul(options, "output-delimiter", b"").join
    return lambda lines: [
        join([line[part] for part in slices if part.start < len(line)]) for line in lines
    ]


def _field_cutter(options: Options, slices: list[slice]) -> Cutter:
    delimiter = _byte_or_nul(options, "delimiter", b"\t")
    if len(delimiter) != 1:
        raise UsageError("the delimiter must be a single character")
    join = _byte_or_nul(options, "output-delimiter", delimiter).join
    keep_plain = not options.has("only-delimited")
    needed = slices[-1].stop if slices else 1
    only = slices[0] if len(slices) == 1 else None

    def cut_fields(lines: list[bytes]) -> list[bytes]:
        kept = []
        for line in lines:
            fields = line.split(delimiter, needed)
            if len(fields) == 1:
                if keep_plain:
                    kept.append(line)
            elif only:
                kept.append(join(fields[only]))
            else:
                kept.append(join([field for part in slices for field in fields[part]]))
        return kept

    return cut_fields
