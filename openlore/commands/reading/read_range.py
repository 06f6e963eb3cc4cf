"""`read-range`: some lines of a file."""

import re

from attrs import Factory, define

from openlore.base.config.limits import KIB
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError
from openlore.commands.reading._common import bare_line, print_json, with_plain_lines
from openlore.vfs.errors import describe
from openlore.vfs.streams import Reader

DEFAULT_LINES = 200
MAX_LINES = 1000
MAX_BYTES = 512 * KIB


@command(
    "read-range",
    "Print some lines of a file.",
    "[OPTION]... PATH [START [END]]",
    [
        Option("-n, --line-numbers", "print each line as NUMBER:TEXT"),
        Option("--start=LINE", "the first line (default 1)"),
        Option("--end=LINE", f"the last line (default: the {DEFAULT_LINES}th from START)"),
        Option("--json", "print one object, which also tells the file's length"),
    ],
    details=f"Lines count from 1, and END is included. One call prints at most {MAX_LINES} lines "
    f"and {MAX_BYTES // KIB} KiB.",
    shows_content=True,
    error_status=2,
)
def read_range(context: Context) -> None:
    word, start, end = _request(context)
    as_json = context.options.has("json")
    try:
        with context.open(word) as reader:
            taken = _take(with_plain_lines(reader), start, end, count_all=as_json)
    except OSError as error:
        raise Failure(f"{word}: {describe(error)}", 1) from None
    numbered = list(enumerate(taken.lines, start))
    last = start + len(numbered) - 1
    if as_json:
        answer = {
            "path": word if word == "-" else context.view.resolve(context.path(word))[0],
            "startLine": start,
            "endLine": last,
            "totalLines": taken.total,
            "truncated": taken.cut is not None,
            "lines": [{"lineNumber": n, "text": bare_line(line, n)} for n, line in numbered],
        }
        print_json(context, answer)
    else:
        prefix = (lambda n: b"%d:" % n) if context.options.has("line-numbers") else (lambda n: b"")
        context.write(
            b"".join(prefix(n) + line.removesuffix(b"\n") + b"\n" for n, line in numbered)
        )
    if taken.cut:
        context.warn(f"truncated {taken.cut}; go on from line {last + 1}")


def _request(context: Context) -> tuple[str, int, int]:
    if not context.operands:
        raise UsageError("missing PATH")
    word, *numbers = context.operands
    bounds = []
    for key in ("start", "end"):
        text = context.options.value(key)
        text = numbers.pop(0) if text is None and numbers else text
        if text is not None and not (re.fullmatch("[0-9]{1,18}", text) and int(text)):
            raise UsageError(f"{key.upper()} must be a line number, from 1: '{text}'")
        bounds.append(int(text or 0))
    if numbers:
        raise UsageError(f"extra operand '{numbers[0]}'")
    start = bounds[0] or 1
    end = bounds[1] or start + DEFAULT_LINES - 1
    if end < start:
        raise UsageError(f"END ({end}) comes before START ({start})")
    return word, start, end


@define
class _Taken:
    """The lines to print, within the caps, and how many lines were read."""

    lines: list[bytes] = Factory(list)
    total: int = 0
    size: int = 0
    #: Where a cap cut the range.
    cut: str | None = None

    def add(self, line: bytes) -> None:
        self.size += len(line)
        if len(self.lines) == MAX_LINES:
            self.cut = f"at {MAX_LINES} lines"
        elif self.size <= MAX_BYTES:
            self.lines.append(line)
        elif self.lines:
            self.cut = f"at {MAX_BYTES // KIB} KiB"
        else:
            self.lines.append(line[:MAX_BYTES].decode("utf-8", "ignore").encode())
            self.cut = f"inside a line, at {MAX_BYTES // KIB} KiB"


def _take(reader: Reader, start: int, end: int, count_all: bool) -> _Taken:
    taken = _Taken()
    for block in reader.blocks():
        before = taken.total
        taken.total += block.count(b"\n") + (not block.endswith(b"\n"))
        if taken.total >= start and before < end and not taken.cut:
            lines = block.removesuffix(b"\n").split(b"\n")
            for line in lines[max(start - before - 1, 0) : end - before]:
                if not taken.cut:
                    taken.add(line + b"\n")
        if not count_all and (taken.cut or taken.total >= end):
            break
    return taken
