import re
from collections.abc import Callable, Iterator, Sequence

from attrs import frozen

from openlore.base.text import decode, encode
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, Options
from openlore.commands.text._common import ZERO_TERMINATED
from openlore.commands.text._sorted_input import ORDER_OPTIONS, OrderCheck, both_inputs, write_lines

Row = list[bytes]
Pair = tuple[Row | None, Row | None]

_BLANKS = re.compile(rb"[ \t\n]+")
_OUTPUT_FIELD = re.compile(r"0|([12])\.0*([1-9][0-9]{0,18})")


class _Input:
    """A cursor over one input file, holding its current row and join key."""

    def __init__(self, context: Context, number: int, lines: Iterator[bytes], check: OrderCheck):
        options = context.options
        self._name, self._number = context.operands[number - 1], number
        self._lines, self._check = enumerate(lines, 1), check
        self._split = _splitter(_separator(options))
        self._fold = options.has("ignore-case")
        given = {options.integer(key, 1, 1) for key in (str(number), "j") if options.has(key)}
        if len(given) > 1:
            raise Failure("incompatible join fields")
        self.field = min(given, default=1) - 1
        self.row: Row | None = None
        self.key = b""
        self.advance()

    def advance(self) -> None:
        position, line = next(self._lines, (0, b""))
        if not position:
            self.row = None
            return
        self.row = self._split(line) if line else []
        key = _cell(self.row, self.field)
        previous, self.key = self.key, key.upper() if self._fold else key
        if self.key < previous:
            message = f"{self._name}:{position}: is not sorted: {decode(line)}"
            self._check.disorder(self._number, message)

    def take_header(self) -> Row | None:
        header, self.key = self.row, b""
        self.advance()
        return header

    def take_equal(self) -> list[Row]:
        rows, key = [], self.key
        while self.row is not None and self.key == key:
            rows.append(self.row)
            self.advance()
        return rows


@frozen
class _Layout:
    join_fields: tuple[int, int]
    #: What -o lists, as (file, field) from 0; None is the join field.
    listed: Sequence[tuple[int, int] | None]
    #: With `-o auto`, the number of fields of each file.
    counts: tuple[int, int] | None
    filler: bytes
    separator: bytes

    def line(self, pair: Pair) -> bytes:
        side = 1 if pair[0] is None else 0
        rows = (pair[0] or [], pair[1] or [])
        key = _cell(rows[side], self.join_fields[side])
        if self.listed:
            cells = [_cell(rows[spec[0]], spec[1]) if spec else key for spec in self.listed]
        else:
            cells = [key]
            for file, row in enumerate(rows):
                if self.counts:
                    row = [_cell(row, index) for index in range(self.counts[file])]
                cells += row[: self.join_fields[file]] + row[self.join_fields[file] + 1 :]
        return self.separator.join([cell or self.filler for cell in cells])


@command(
    "join",
    "Join the lines of two sorted files on a common field.",
    "[OPTION]... FILE1 FILE2",
    [
        Option("-1 FIELD", "join on this field of FILE1 (default 1)"),
        Option("-2 FIELD", "join on this field of FILE2 (default 1)"),
        Option("-j FIELD", "join on this field of both"),
        Option("-t CHAR", "fields are separated by CHAR, not by blanks"),
        Option("-a FILENUM", "also print the lines of file 1 or 2 that have no partner"),
        Option("-v FILENUM", "as -a, but omit joined lines"),
        Option("-o FORMAT", "print these fields, as in 0,1.2,2.3; or auto"),
        Option("-e TEXT", "print TEXT for a missing or empty field"),
        Option("-i, --ignore-case", "ignore case when comparing"),
        Option("--header", "join the first lines without comparing them"),
        *ORDER_OPTIONS,
        ZERO_TERMINATED,
    ],
)
def join(context: Context) -> None:
    options, check = context.options, OrderCheck(context)
    for number in {*options.values("a"), *options.values("v")} - {"1", "2"}:
        raise Failure(f"invalid file number: '{number}'")
    formats = options.values("o")
    # The old form `-o 1.1 2.2 FILE1 FILE2` gives its further fields as operands.
    position = max((use.position for use in options if use.key == "o"), default=0)
    while formats and len(context.operands) > max(2, position):
        formats.append(context.operands.pop(position))
    listed = [
        _output_field(spec)
        for text in formats
        if text != "auto"
        for spec in re.split("[, \t]", text)
    ]
    with both_inputs(context) as (first, second):
        left, right = _Input(context, 1, first, check), _Input(context, 2, second, check)
        layout = _Layout(
            (left.field, right.field),
            listed,
            (len(left.row or []), len(right.row or [])) if "auto" in formats else None,
            encode(options.value("e", "")),
            _separator(options) or b" ",
        )
        write_lines(context, map(layout.line, _pairs(left, right, options, check)))
    check.finish()


def _pairs(left: _Input, right: _Input, options: Options, check: OrderCheck) -> Iterator[Pair]:
    unpaired = options.values("a") + options.values("v")
    joined = not options.has("v")
    if options.has("header") and (left.row is not None or right.row is not None):
        yield left.take_header(), right.take_header()
    while left.row is not None or right.row is not None:
        both = left.row is not None and right.row is not None
        if both and left.key == right.key:
            firsts, seconds = left.take_equal(), right.take_equal()
            if joined:
                yield from ((first, second) for first in firsts for second in seconds)
            continue
        if right.row is None or (both and left.key < right.key):
            if "1" in unpaired:
                yield left.row, None
            left.advance()
        else:
            if "2" in unpaired:
                yield None, right.row
            right.advance()
        check.seen_unpaired |= both


def _cell(row: Row, index: int) -> bytes:
    return row[index] if index < len(row) else b""


def _separator(options: Options) -> bytes | None:
    text = options.value("t")
    if text is None:
        return None
    if len(set(options.values("t"))) > 1:
        raise Failure("incompatible tabs")
    separator = b"\0" if text == "\\0" else encode(text) or b"\n"
    if len(separator) > 1:
        raise Failure(f"multi-character tab '{text}'")
    return separator


def _splitter(separator: bytes | None) -> Callable[[bytes], Row]:
    if separator is not None:
        return lambda line: line.split(separator)
    return lambda line: _BLANKS.split(text) if (text := line.lstrip(b" \t\n")) else []


def _output_field(spec: str) -> tuple[int, int] | None:
    match = _OUTPUT_FIELD.fullmatch(spec)
    if not match:
        raise Failure(f"invalid field specifier: '{spec}'")
    return (int(match[1]) - 1, int(match[2]) - 1) if match[1] else None
