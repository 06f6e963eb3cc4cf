import re

from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.files._quoting import curly, quoted
from openlore.commands.files._times import Clock
from openlore.commands.options import Option, UsageError
from openlore.vfs.errors import describe

_STAMP = re.compile(r"([0-9]{2}|[0-9]{4})?" + "([0-9]{2})" * 4 + r"(?:\.([0-9]{2}))?")
_ACCESS = ("atime", "access", "use")
_FIRST_YEAR_OF_1900S = 69


@command(
    "touch",
    "Make empty files, or set the time of existing ones.",
    "[OPTION]... FILE...",
    [
        Option("-a", "set only the time of access, which is not kept"),
        Option("-m", "set the time of the last change (the default)"),
        Option("--time=WORD", "atime for -a, mtime for -m"),
        Option("-c, --no-create", "do not make missing files"),
        Option("-d, --date=STRING", "use this time, written as for date -d"),
        Option("-r, --reference=FILE", "use the time of FILE"),
        Option("-t STAMP", "use the time [[CC]YY]MMDDhhmm[.ss]"),
        Option("-f", "change nothing"),
    ],
    details="A time other than the present can be set only in /tmp.",
)
def touch(context: Context) -> None:
    options = context.options
    moment = _moment(context)
    if not context.operands:
        raise UsageError("missing file operand")
    which = options.choice("time", (*_ACCESS, "mtime", "modify"), "")
    modifies = options.has("m") or which.startswith("m") or not (options.has("a") or which)
    for word in context.operands:
        path = context.path(word)
        exists = context.view.exists(path)
        if word == "-" or (not modifies if exists else options.has("no-create")):
            continue
        try:
            if word.endswith("/"):
                context.view.lookup(path)
            context.view.touch(path, moment if modifies else None, context.notifier(word))
        except OSError as error:
            context.error(f"cannot touch {quoted(word)}", error)


def _moment(context: Context) -> float | None:
    """None for the present."""
    clock = Clock(context)
    date, reference, stamp = map(context.options.value, ("date", "reference", "t"))
    if stamp is not None and (date, reference) != (None, None):
        raise UsageError("cannot specify times from more than one source")
    moment = None
    if reference is not None:
        try:
            moment = context.view.stat(context.path(reference)).mtime
        except OSError as error:
            message = f"failed to get attributes of {quoted(reference)}: {describe(error)}"
            raise Failure(message) from None
    if (text := date if stamp is None else stamp) is None or (text == "now" and moment is None):
        return moment
    moment = clock.parse(text, moment) if stamp is None else _stamped(clock, stamp)
    if moment is None:
        raise Failure(f"invalid date format {curly(text)}")
    return moment


def _stamped(clock: Clock, stamp: str) -> float | None:
    if not (found := _STAMP.fullmatch(stamp)):
        return None
    year, month, day, hour, minute, second = found.groups()
    year = year or clock.format("%Y", clock.now)
    if len(year) == 2:
        year = ("19" if int(year) >= _FIRST_YEAR_OF_1900S else "20") + year
    return clock.parse(f"{year}-{month}-{day} {hour}:{minute}:{second or '00'}")
