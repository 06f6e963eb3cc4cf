from collections.abc import Iterator

from openlore.base.text import encode
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option
from openlore.commands.text._common import ZERO_TERMINATED
from openlore.commands.text._sorted_input import ORDER_OPTIONS, OrderCheck, both_inputs, write_lines


@command(
    "comm",
    "Compare two sorted files: lines only in the first, only in the second, and in both.",
    "[OPTION]... FILE1 FILE2",
    [
        Option("-1", "omit lines that are only in FILE1"),
        Option("-2", "omit lines that are only in FILE2"),
        Option("-3", "omit lines that are in both"),
        *ORDER_OPTIONS,
        Option("--output-delimiter=TEXT", "separate columns with TEXT, not a tab"),
        Option("--total", "end with the count of each column"),
        ZERO_TERMINATED,
    ],
)
def comm(context: Context) -> None:
    if len(set(context.options.values("output-delimiter"))) > 1:
        raise Failure("multiple output delimiters specified")
    check = OrderCheck(context)
    with both_inputs(context) as (left, right):
        pairs = _columns(_checked(left, 1, check), _checked(right, 2, check), check)
        write_lines(context, _shown(context, pairs))
    check.finish()


def _checked(lines: Iterator[bytes], file: int, check: OrderCheck) -> Iterator[bytes]:
    message = f"file {file} is not in sorted order"
    previous, descending = b"", False
    for line in lines:
        if descending := line < previous:
            check.disorder(file, message)
        yield line
        previous = line
    # The last line may itself have been the first without a partner.
    if descending:
        check.disorder(file, message)


def _columns(
    lefts: Iterator[bytes], rights: Iterator[bytes], check: OrderCheck
) -> Iterator[tuple[int, bytes]]:
    left, right = next(lefts, None), next(rights, None)
    while True:
        if left is not None and left == right:
            yield 2, left
            left, right = next(lefts, None), next(rights, None)
            continue
        check.seen_unpaired = True
        if left is not None and (right is None or left < right):
            yield 0, left
            left = next(lefts, None)
        elif right is not None:
            yield 1, right
            right = next(rights, None)
        else:
            return


def _shown(context: Context, pairs: Iterator[tuple[int, bytes]]) -> Iterator[bytes]:
    delimiter = encode(context.options.value("output-delimiter", "\t")) or b"\0"
    visible = [not context.options.has(key) for key in "123"]
    margins = [delimiter * sum(visible[:column]) for column in range(3)]
    totals = [0, 0, 0]
    for column, line in pairs:
        totals[column] += 1
        if visible[column]:
            yield margins[column] + line
    if context.options.has("total"):
        yield delimiter.join([*(b"%d" % total for total in totals), b"total"])
