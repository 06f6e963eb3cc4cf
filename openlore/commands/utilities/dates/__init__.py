"""The date command. Other commands use `parsing`, `formatting` and `zones` too."""

import time
from collections.abc import Iterator
from datetime import UTC, tzinfo

from openlore.base.text import decode
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError
from openlore.commands.utilities.dates.formatting import format_nanoseconds
from openlore.commands.utilities.dates.parsing import BILLION, InvalidDate, parse_date
from openlore.commands.utilities.dates.zones import load_zones, zone_named
from openlore.vfs.errors import describe

_DEFAULT = "%a %b %e %H:%M:%S %Z %Y"
_EMAIL = "%a, %d %b %Y %H:%M:%S %z"
_STANDARDS = {
    "iso-8601": {
        "date": "%F",
        "hours": "%FT%H%:z",
        "minutes": "%FT%R%:z",
        "seconds": "%FT%T%:z",
        "ns": "%FT%T,%N%:z",
    },
    "rfc-3339": {"date": "%F", "seconds": "%F %T%:z", "ns": "%F %T.%N%:z"},
}


@command(
    "date",
    "Print a date and time, by default the present.",
    "[OPTION]... [+FORMAT]",
    [
        Option("-d, --date=STRING", "the time that STRING describes, such as '2 days ago' or @0"),
        Option("-f, --file=FILE", "like --date, for each line of FILE"),
        Option("-r, --reference=FILE", "the time when FILE was last changed"),
        Option("-I[UNIT], --iso-8601[=UNIT]", "ISO 8601, to date, hours, minutes, seconds or ns"),
        Option("--rfc-3339=UNIT", "RFC 3339, to date, seconds or ns"),
        Option("-R, --rfc-email, --rfc-2822, --rfc-822", "as in the header of an e-mail"),
        Option("-u, --utc, --universal", "use UTC, whatever TZ says"),
    ],
    details="FORMAT takes the directives of GNU date, such as %F, %T, %s, %-d, %N and %:z.",
    warm_up=load_zones,
)
def date(context: Context) -> None:
    zone = UTC if context.options.has("utc") else zone_named(context.environment.get("TZ"))
    template = _template(context)
    for nanoseconds in _moments(context, zone):
        try:
            text = format_nanoseconds(template, nanoseconds, zone)
        except (OverflowError, ValueError):
            context.error(f"time ‘{nanoseconds // BILLION}’ is out of range")
        else:
            context.print(text)


def _template(context: Context) -> str:
    options, operands = context.options, context.operands
    if len(operands) > 1:
        raise UsageError(f"extra operand ‘{operands[1]}’")
    if operands and not operands[0].startswith("+"):
        raise Failure(f"invalid date ‘{operands[0]}’")
    templates = [operand[1:] for operand in operands] + [_EMAIL] * options.has("rfc-email")
    for key, units in _STANDARDS.items():
        if options.has(key):
            templates.append(units[options.choice(key, list(units), "date")])
    if len(templates) > 1:
        raise Failure("multiple output formats specified")
    return templates[0] if templates else _DEFAULT


def _moments(context: Context, zone: tzinfo) -> Iterator[int]:
    text, file, reference = map(context.options.value, ("date", "file", "reference"))
    if [text, file, reference].count(None) < 2:
        raise UsageError("the options to specify dates for printing are mutually exclusive")
    texts = [] if text is None else [text]
    try:
        if reference is not None:
            yield round(context.view.stat(context.path(reference)).mtime * 1e6) * 1000
        elif file is not None:
            texts = [decode(line) for line in context.read(file).splitlines()]
        elif text is None:
            yield time.time_ns()
    except OSError as error:
        raise Failure(f"{reference or file}: {describe(error)}") from None
    for each in texts:
        try:
            yield parse_date(each, zone)
        except InvalidDate:
            context.error(f"invalid date ‘{each}’")
