from collections.abc import Callable

from openlore.base.text import encode
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError
from openlore.commands.text._common import ENDLESS, basic_regex, join_lines, split_lines

_FORMATS = {"ln": b"%-*d", "rn": b"%*d", "rz": b"%0*d"}
_NUMBER_LIMIT = 2**63


@command(
    "nl",
    "Number the lines of the files.",
    "[OPTION]... [FILE]...",
    [
        Option("-b, --body-numbering=STYLE", "which lines get a number (default t)"),
        Option("-h, --header-numbering=STYLE", "the same for headers (default n)"),
        Option("-f, --footer-numbering=STYLE", "the same for footers (default n)"),
        Option("-d, --section-delimiter=CC", "what marks a section (default \\:)"),
        Option("-i, --line-increment=N", "count in steps of N"),
        Option("-l, --join-blank-lines=N", "count N empty lines as one"),
        Option("-n, --number-format=FORMAT", "ln (left), rn (right) or rz (leading zeros)"),
        Option("-p, --no-renumber", "do not start again at each section"),
        Option("-s, --number-separator=TEXT", "put TEXT after the number, not a tab"),
        Option("-v, --starting-line-number=N", "start at N"),
        Option("-w, --number-width=N", "use N columns for the number (default 6)"),
    ],
    details="STYLE is a (all lines), t (those not empty), n (none) or pREGEX (those that match).",
    shows_content=True,
)
def nl(context: Context) -> None:
    options = context.options
    number = first = options.integer("starting-line-number", 1, -_NUMBER_LIMIT)
    step = options.integer("line-increment", 1, -_NUMBER_LIMIT)
    width = options.integer("number-width", 6, 1)
    if width > ENDLESS:
        raise Failure(f"invalid line number field width: '{width}'")
    layout = _FORMATS.get(options.value("number-format", "rn"))
    if layout is None:
        raise UsageError(f"invalid line numbering format: '{options.value('number-format')}'")
    separator = encode(options.value("number-separator", "\t"))
    layout, margin = layout + b"%b%b", b" " * (width + len(separator))
    blanks = options.integer("join-blank-lines", 1, 1)
    header, body, footer = (
        _style(options.value(f"{section}-numbering", default), blanks)
        for section, default in (("header", "n"), ("body", "t"), ("footer", "n"))
    )
    mark = encode(options.value("section-delimiter", "\\:"))
    mark = mark + b":" if len(mark) == 1 else mark
    sections = {mark * 3: header, mark * 2: body, mark: footer} if mark else {}
    counts = body
    for _, reader in context.inputs():
        for block in reader.blocks():
            output = []
            for line in split_lines(block):
                if line in sections:
                    counts = sections[line]
                    number = number if options.has("no-renumber") else first
                    output.append(b"")
                elif counts(line):
                    output.append(layout % (width, number, separator, line))
                    number += step
                else:
                    output.append(margin + line)
            context.write(join_lines(output))


def _style(style: str, blanks_for_one: int) -> Callable[[bytes], bool]:
    blanks = 0

    def every_line(line: bytes) -> bool:
        nonlocal blanks
        blanks = 0 if line else (blanks + 1) % blanks_for_one
        return not blanks

    if style.startswith("p"):
        return basic_regex(style[1:]).matches
    if style.startswith("n"):
        return lambda line: False
    if not style.startswith(("a", "t")):
        raise UsageError(f"invalid numbering style: '{style}'")
    return every_line if style.startswith("a") else bool
