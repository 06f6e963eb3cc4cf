"""grep, egrep and fgrep, as GNU grep 3.8."""

from functools import partial

from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.searching.grep.options import OPTIONS, read_request
from openlore.commands.searching.grep.run import Run
from openlore.search import numeric


@command(
    "grep",
    "Print the lines that match a pattern.",
    "[OPTION]... PATTERNS [FILE]...",
    OPTIONS,
    details="""
With no FILE, read standard input, or with -r the current directory.
egrep is grep -E, and fgrep is grep -F.
The status is 0 if a line was selected, 1 if none was, and 2 after an error.
""",
    aliases=("egrep", "fgrep"),
    error_status=2,
    warm_up=partial(numeric.load, "exact.bulk"),
)
def grep(context: Context) -> int:
    return Run(context, read_request(context)).search()
