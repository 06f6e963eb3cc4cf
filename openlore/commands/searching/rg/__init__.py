"""rg, as ripgrep 13."""

from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.searching._common import Output
from openlore.commands.searching.rg.decoding import load_codecs
from openlore.commands.searching.rg.options import OPTIONS, Flags, OptionError
from openlore.commands.searching.rg.run import Run
from openlore.commands.searching.rg.types import file_types


@command(
    "rg",
    "Search directories for lines that match a regex.",
    "[OPTION]... PATTERN [PATH]...\n[OPTION]... -e PATTERN... [PATH]...\n--files [PATH]...",
    OPTIONS,
    details="""
With no PATH, search piped input, or else the current directory.
Hidden, ignored and binary files are skipped unless named.
The status is 0 if anything matched, 1 if nothing did, and 2 after an error.
""",
    error_status=2,
    warm_up=load_codecs,
)
def rg(context: Context) -> int:
    flags, output = Flags(context.options), Output(context)
    status = 0
    try:
        if "type-list" in flags:
            for name, globs in sorted(file_types(flags).items()):
                context.print(f"{name}: {', '.join(sorted(globs))}")
        else:
            status = Run(context, flags, output).run()
    except OptionError as mistake:
        output.complain(str(mistake))
        return 2
    output.flush()
    return status
