"""`expand` and `unexpand`."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence

from attrs import frozen

from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, Options

_STOP = re.compile(r"([/+]?)([0-9]{1,9})")
_PIECE = re.compile(rb"[\t\b]|[^\t\b]+")
_RUN = re.compile(rb"[ \t]+|\x08|[^ \t\b]+")
_TABS = Option("-t, --tabs=LIST", "tab stops every N columns, or at the columns listed")
_DETAILS = "The last of LIST may be /N (then every multiple of N) or +N (then every N columns)."


@frozen
class _Stops:
    listed: Sequence[int]
    #: After those listed, stops come every `step` columns from `origin`; none if 0.
    step: int
    origin: int = 0

    def after(self, column: int) -> int | None:
        index = bisect_right(self.listed, column)
        if index < len(self.listed):
            return self.listed[index]
        return column + self.step - (column - self.origin) % self.step if self.step else None


def _stops(options: Options) -> _Stops:
    listed: list[int] = []
    steps: dict[str, int] = {}
    for given in (use.value or "" for use in options if use.key in ("tabs", "NUM")):
        mark = ""
        for text in given.replace(",", " ").split():
            match = _STOP.fullmatch(text)
            if not match:
                raise Failure(f"tab size contains invalid character(s): '{text}'")
            mark, size = match[1] or mark, int(match[2])
            if steps.get(mark):
                raise Failure(f"'{mark}' specifier only allowed with the last value")
            if mark:
                steps[mark] = size
            elif not size:
                raise Failure("tab size cannot be 0")
            elif listed and size <= listed[-1]:
                raise Failure("tab sizes must be ascending")
            else:
                listed.append(size)
    if steps.get("/") and steps.get("+"):
        raise Failure("'/' specifier is mutually exclusive with '+'")
    if step := steps.get("/") or steps.get("+"):
        return _Stops(listed, step, listed[-1] if listed and steps.get("+") else 0)
    return _Stops(listed, 0) if len(listed) > 1 else _Stops((), listed[0] if listed else 8)


def _convert(context: Context, convert: Callable[[bytes], bytes], only_leading: bool) -> None:
    def leading(line: bytes) -> bytes:
        rest = line.lstrip(b" \t")
        return convert(line[: len(line) - len(rest)]) + rest

    each = leading if only_leading else convert
    # A last line without a newline goes on in the next file.
    partial = b""
    for _, reader in context.inputs():
        for block in reader.blocks():
            *lines, partial = (partial + block).split(b"\n")
            context.write(b"".join([each(line) + b"\n" for line in lines]))
    context.write(each(partial))


@command(
    "expand",
    "Turn tabs into spaces.",
    "[OPTION]... [FILE]...",
    [
        _TABS,
        Option("-NUM", "the same as -t NUM"),
        Option("-i, --initial", "convert only the tabs that start a line"),
    ],
    details=_DETAILS,
)
def expand(context: Context) -> None:
    stops = _stops(context.options)
    _convert(context, lambda line: _expanded(line, stops), context.options.has("initial"))


def _expanded(line: bytes, stops: _Stops) -> bytes:
    if b"\t" not in line:
        return line
    if not stops.listed and b"\b" not in line and b"\r" not in line:
        return line.expandtabs(stops.step)
    pieces, column = [], 0
    for piece in _PIECE.findall(line):
        if piece == b"\t":
            piece = b" " * ((stops.after(column) or column + 1) - column)
        column = max(column - 1, 0) if piece == b"\b" else column + len(piece)
        pieces.append(piece)
    return b"".join(pieces)


@command(
    "unexpand",
    "Turn spaces into tabs.",
    "[OPTION]... [FILE]...",
    [
        Option("-a, --all", "convert all blanks, not only those that start a line"),
        Option("--first-only", "convert only those that start a line, even with -t"),
        _TABS,
        Option("-NUM", "as -t NUM, but it does not imply -a"),
    ],
    details=_DETAILS + "\n-t implies -a.",
)
def unexpand(context: Context) -> None:
    options = context.options
    stops = _stops(options)
    only_leading = options.has("first-only") or not options.has("all", "tabs")
    _convert(context, lambda line: _unexpanded(line, stops), only_leading)


def _unexpanded(line: bytes, stops: _Stops) -> bytes:
    pieces, column = [], 0
    for match in _RUN.finditer(line):
        run = match[0]
        if run[0] not in b" \t":
            column = max(column - 1, 0) if run == b"\b" else column + len(run)
            pieces.append(run)
            continue
        tabs, pending = 0, 0
        for offset, byte in enumerate(run):
            stop = stops.after(column)
            if stop is None:
                passed = run[:1] if offset == 1 and match.start() and tabs else b"\t" * tabs
                return b"".join([*pieces, passed, b" " * pending, line[match.start() + offset :]])
            column = column + 1 if byte == ord(" ") else stop
            tabs, pending = (tabs + 1, 0) if column == stop else (tabs, pending + 1)
        # A lone space between words stays one, even where it reaches a stop.
        pieces.append(run if run == b" " and match.start() else b"\t" * tabs + b" " * pending)
    return b"".join(pieces)
