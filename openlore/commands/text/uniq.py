import re
from collections.abc import Callable, Iterator
from itertools import groupby

from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.options import Option, Options, UsageError
from openlore.commands.text._common import (
    ENDLESS,
    ZERO_TERMINATED,
    join_lines,
    line_end,
    open_or_fail,
    operands,
    split_lines,
    write_to,
)

Blocks = Iterator[list[bytes]]
LineKey = Callable[[bytes], bytes] | None


@command(
    "uniq",
    "Merge adjacent equal lines.",
    "[OPTION]... [INPUT [OUTPUT]]",
    [
        Option("-c, --count", "put the number of occurrences before each line"),
        Option("-d, --repeated", "print only repeated lines, once each"),
        Option("-D, --all-repeated[=HOW]", "print all repeated lines: none, prepend, separate"),
        Option("--group[=HOW]", "print all lines in groups: separate, prepend, append, both"),
        Option("-u, --unique", "print only lines that are not repeated"),
        Option("-i, --ignore-case", "ignore case when comparing"),
        Option("-f, --skip-fields=N", "do not compare the first N fields"),
        Option("-NUM", "the same as -f NUM", "skip-fields"),
        Option("-s, --skip-chars=N", "do not compare the first N bytes"),
        Option("-w, --check-chars=N", "compare at most N bytes"),
        ZERO_TERMINATED,
    ],
)
def uniq(context: Context) -> None:
    options, end = context.options, line_end(context)
    source, target = [*operands(context, 0, 2), "-", "-"][:2]
    if options.has("group") and options.has("count", "repeated", "all-repeated", "unique"):
        raise UsageError("--group is mutually exclusive with -c/-d/-D/-u")
    if options.has("all-repeated") and options.has("count"):
        raise UsageError("printing all duplicated lines and repeat counts is meaningless")
    if options.has("group"):
        select = _grouped
    elif options.has("all-repeated"):
        select = _all_repeated
    else:
        select = _counted if options.has("count", "repeated", "unique") else _firsts
    key = _key(options)
    with open_or_fail(context, source) as reader:
        blocks = (split_lines(block, end) for block in reader.blocks(end))
        output = (join_lines(lines, end) for lines in select(blocks, key, options) if lines)
        write_to(context, None if target == "-" else target, output)


def _key(options: Options) -> LineKey:
    if not options.has("skip-fields", "skip-chars", "check-chars", "ignore-case"):
        return None
    fields = min(options.integer("skip-fields", 0), ENDLESS)
    skip_fields = re.compile(rb"(?:[ \t\n]*[^ \t\n]*){0,%d}" % fields).match
    start = options.integer("skip-chars", 0)
    stop = start + options.integer("check-chars", ENDLESS)
    fold = options.has("ignore-case")

    def key(line: bytes) -> bytes:
        if fields and (skipped := skip_fields(line)):
            line = line[skipped.end() :]
        return line[start:stop].upper() if fold else line[start:stop]

    return key


def _firsts(blocks: Blocks, key: LineKey, options: Options) -> Blocks:
    previous = None
    for lines in blocks:
        kept = []
        for value, equal in groupby(lines, key):
            if value != previous:
                kept.append(next(equal))
                previous = value
        yield kept


def _counted(blocks: Blocks, key: LineKey, options: Options) -> Blocks:
    singles, repeats = not options.has("repeated"), not options.has("unique")
    numbered = options.has("count")

    def shown(runs: list[tuple[int, bytes]]) -> list[bytes]:
        return [
            b"%7d %b" % run if numbered else run[1]
            for run in runs
            if (singles if run[0] == 1 else repeats)
        ]

    previous = None
    runs: list[tuple[int, bytes]] = []
    for lines in blocks:
        for value, equal in groupby(lines, key):
            run = list(equal)
            if value == previous:
                runs[-1] = (runs[-1][0] + len(run), runs[-1][1])
            else:
                runs.append((len(run), run[0]))
                previous = value
        yield shown(runs[:-1])
        del runs[:-1]
    yield shown(runs)


def _runs(blocks: Blocks, key: LineKey) -> Blocks:
    return (list(run) for _, run in groupby((line for lines in blocks for line in lines), key))


def _all_repeated(blocks: Blocks, key: LineKey, options: Options) -> Blocks:
    how = options.choice("all-repeated", ["none", "prepend", "separate"], "none")
    without_last = options.has("unique")
    gap = how == "prepend"
    for run in _runs(blocks, key):
        if len(run) > 1:
            yield [b""] * gap + (run[:-1] if without_last else run)
            gap = how != "none"


def _grouped(blocks: Blocks, key: LineKey, options: Options) -> Blocks:
    how = options.choice("group", ["prepend", "append", "separate", "both"], "separate")
    started = False
    for run in _runs(blocks, key):
        yield [b""] * (started or how in ("prepend", "both")) + run
        started = True
    if started and how in ("append", "both"):
        yield [b""]
