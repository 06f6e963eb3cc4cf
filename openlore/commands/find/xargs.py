import re
from collections.abc import Iterator

from attrs import frozen

from openlore.base.text import encode
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.files._quoting import quoted, quoted_if_needed
from openlore.commands.find._command_limits import BROKEN_PIPE, COMMAND_SIZE, argument_size
from openlore.commands.find._items import Item, UnmatchedQuote, delimited, unquoted
from openlore.commands.options import Option, Options
from openlore.shell.syntax.escapes import Escapes, unescape
from openlore.vfs.errors import describe
from openlore.vfs.streams import EmptyReader, Reader

_ESCAPE = re.compile(rb"\\([abfnrtv\\]|x[0-9a-fA-F]{1,2}|[0-3]?[0-7]{1,2})")
_GROUPINGS = {"max-args": "--max-args", "max-lines": "-L", "replace": "--replace/-I/-i"}


@frozen
class _Grouping:
    """How many items go to one command. At most one field is set."""

    items: int = 0
    lines: int = 0
    placeholder: str | None = None


@command(
    "xargs",
    "Run a command (echo by default) with arguments read from standard input.",
    "[OPTION]... [COMMAND [ARGUMENT]...]",
    [
        Option("-0, --null", "items end with NUL; quotes and backslashes are plain"),
        Option("-a, --arg-file=FILE", "read the items from FILE"),
        Option("-d, --delimiter=CHAR", "items end with CHAR; quotes and backslashes are plain"),
        Option("-E END", "stop reading at the item END", key="eof"),
        Option("-e[END], --eof[=END]", "the same as -E"),
        Option("-I TEXT", "run once for each line, which replaces TEXT", key="replace"),
        Option("-i[TEXT], --replace[=TEXT]", "the same as -I; TEXT is {} by default"),
        Option("-L NUM", "at most NUM lines for each command", key="max-lines"),
        Option("-l[NUM], --max-lines[=NUM]", "the same as -L; NUM is 1 by default"),
        Option("-n, --max-args=NUM", "at most NUM items for each command"),
        Option("-P, --max-procs=NUM", "allow NUM commands at once (they still run in turn)"),
        Option("-r, --no-run-if-empty", "run nothing if there are no items"),
        Option("-s, --max-chars=NUM", "at most NUM bytes in each command line"),
        Option("-t, --verbose", "print each command on stderr first"),
        Option("-x, --exit", "fail if the items asked for with -n do not fit in -s"),
    ],
    details="The status is 123 if any command failed, 124 if one gave 255, 127 if it is missing.",
    in_order=True,
)
def xargs(context: Context) -> None:
    options = context.options
    options.integer("max-procs", 1)
    grouping = _grouping(context)
    if options.value("eof") and options.has("null", "delimiter"):
        context.warn("warning: the -E option has no effect if -0 or -d is used.")
    source = options.value("arg-file", "-")
    try:
        reader = context.open(source)
    except OSError as error:
        raise Failure(f"Cannot open input file {quoted(source)}: {describe(error)}") from None
    with reader:
        for argv in _commands(context, grouping, _items(options, reader, grouping)):
            if options.has("verbose"):
                context.stderr.write(encode(" ".join(map(quoted_if_needed, argv)) + "\n"))
            status = context.run(argv, stdin=EmptyReader() if source == "-" else None)
            if status == 255:
                raise Failure(f"{argv[0]}: exited with status 255; aborting", 124)
            if status == BROKEN_PIPE:
                raise Failure(f"{argv[0]}: terminated by signal 13", 125)
            if status in (126, 127):
                context.status = status
                return
            if status:
                context.status = 123


def _grouping(context: Context) -> _Grouping:
    options = context.options
    chosen = None
    for given in options:
        if given.key not in _GROUPINGS:
            continue
        if (chosen, given.key, given.value) == ("replace", "max-args", "1"):
            continue
        if chosen not in (None, given.key):
            context.warn(
                f"warning: options {_GROUPINGS[chosen]} and {_GROUPINGS[given.key]} are mutually "
                f"exclusive, ignoring previous {_GROUPINGS[chosen]} value"
            )
        chosen = given.key
    items, lines = options.integer("max-args", 0, 1), options.integer("max-lines", 1, 1)
    if chosen == "replace":
        if not (placeholder := options.value("replace", "{}")):
            raise Failure("the text to replace (-I) is empty")
        return _Grouping(placeholder=placeholder)
    return _Grouping(lines=lines) if chosen == "max-lines" else _Grouping(items=items)


def _items(options: Options, reader: Reader, grouping: _Grouping) -> Iterator[Item]:
    separated_by = options.last_of("null", "delimiter")
    if separated_by is None:
        return unquoted(reader, grouping.placeholder is not None, options.value("eof") or None)
    text = "\0" if separated_by == "null" else options.value("delimiter", "")
    end = encode(text)
    if _ESCAPE.fullmatch(end):
        end = unescape(end, Escapes.PRINTF_FORMAT)[0]
    if len(end) != 1:
        raise Failure(
            f"Invalid input delimiter specification {text}: the delimiter must be either a "
            "single character or an escape sequence starting with \\."
        )
    return delimited(reader, end)


def _commands(context: Context, grouping: _Grouping, items: Iterator[Item]) -> Iterator[list[str]]:
    options = context.options
    start = context.operands or ["echo"]
    room = options.integer("max-chars", COMMAND_SIZE, 1) - sum(map(argument_size, start))
    if room < 0:
        raise Failure("cannot fit single argument within argument list size limit")
    try:
        if grouping.placeholder is not None:
            for item, _ in items:
                if argument_size(item) > room:
                    raise Failure("argument line too long")
                yield [start[0], *(word.replace(grouping.placeholder, item) for word in start[1:])]
            return
        must_run = not options.has("no-run-if-empty")
        for batch in _batches(items, grouping, room, options.has("exit")):
            must_run = False
            yield [*start, *batch]
        if must_run:
            yield start
    except UnmatchedQuote as error:
        raise Failure(str(error)) from None


def _batches(
    items: Iterator[Item], grouping: _Grouping, room: int, exact: bool
) -> Iterator[list[str]]:
    batch: list[str] = []
    used = lines = 0
    try:
        for item, ends_line in items:
            size = argument_size(item)
            if used + size > room:
                if batch and (grouping.lines or (exact and grouping.items)):
                    raise Failure("argument list too long")
                if batch:
                    yield batch
                if size > room:
                    raise Failure("argument line too long")
                batch, used = [], 0
            batch.append(item)
            used, lines = used + size, lines + ends_line
            if len(batch) == grouping.items or 0 < grouping.lines == lines:
                yield batch
                batch, used, lines = [], 0, 0
    except UnmatchedQuote:
        if batch and not (exact or grouping.lines):
            yield batch
        raise
    if batch:
        yield batch
