"""Reads the two inputs of `comm` or `join`, and checks that they are sorted."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from openlore.commands.context import Context, Failure
from openlore.commands.options import Option
from openlore.commands.text._common import bare_lines, join_lines, line_end, open_or_fail, operands

ORDER_OPTIONS = [
    Option("--check-order", "fail on unsorted input, even if all lines pair up"),
    Option("--nocheck-order", "do not check that the input is sorted"),
]
_BATCH = 1024


class OrderCheck:
    """Reports unsorted input: by default, only once an unpaired line has been seen."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._mode = context.options.last_of("check-order", "nocheck-order")
        self._reported: set[int] = set()
        self.seen_unpaired = False

    def disorder(self, file: int, message: str) -> None:
        if self._mode == "check-order":
            raise Failure(message)
        if self._mode is None and self.seen_unpaired and file not in self._reported:
            self._reported.add(file)
            self._context.warn(message)

    def finish(self) -> None:
        if self._reported:
            raise Failure("input is not in sorted order")


@contextmanager
def both_inputs(context: Context) -> Iterator[tuple[Iterator[bytes], Iterator[bytes]]]:
    first, second = operands(context, 2, 2)
    if first == second == "-":
        raise Failure("both files cannot be standard input")
    end = line_end(context)
    with open_or_fail(context, first) as left, open_or_fail(context, second) as right:
        yield bare_lines(left, end), bare_lines(right, end)


def write_lines(context: Context, lines: Iterable[bytes]) -> None:
    """Write lines in batches. Lines produced before a `Failure` are still written."""
    end = line_end(context)
    batch: list[bytes] = []
    try:
        for line in lines:
            batch.append(line)
            if len(batch) == _BATCH:
                context.write(join_lines(batch, end))
                batch.clear()
    except Failure:
        context.write(join_lines(batch, end))
        raise
    context.write(join_lines(batch, end))
