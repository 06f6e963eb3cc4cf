from openlore.commands.compare._pairs import Differ
from openlore.commands.compare._templates import GROUP_KINDS, LINE_KINDS
from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError


@command(
    "diff",
    "Compare files line by line. Status 0 if they are the same, 1 if not, 2 on trouble.",
    "[OPTION]... FILE1 FILE2\n[OPTION]... DIRECTORY1 DIRECTORY2",
    [
        Option("--normal", "print a normal diff (the default)"),
        Option("-q, --brief", "say only whether files differ"),
        Option("-s, --report-identical-files", "say when files are the same"),
        Option("-u, --unified[=NUM]", "print a unified diff, with NUM (3) lines of context"),
        Option("-U NUM", "as --unified=NUM", key="unified"),
        Option("-c, --context[=NUM]", "print a context diff, with NUM (3) lines of context"),
        Option("-C NUM", "as --context=NUM", key="context"),
        Option("-NUM", "NUM lines of context for -u or -c"),
        Option("-e, --ed", "print an ed script"),
        Option("-n, --rcs", "print an RCS diff"),
        Option("-y, --side-by-side", "print two columns"),
        Option("-W, --width=NUM", "with -y, use NUM (130) columns"),
        Option("--left-column", "with -y, print common lines only on the left"),
        Option("--suppress-common-lines", "with -y, leave out common lines"),
        Option("-p, --show-c-function", "name the C function of each hunk"),
        Option("-F, --show-function-line=RE", "name the last line matching RE before each hunk"),
        Option(
            "-L, --label=LABEL", "show LABEL for a file's name and time; give it twice for both"
        ),
        Option("-t, --expand-tabs", "print tabs as spaces"),
        Option("-T, --initial-tab", "put a tab before each line"),
        Option("--tabsize=NUM", "tab stops are NUM (8) columns apart"),
        Option("--suppress-blank-empty", "print no space before an empty line"),
        Option("-r, --recursive", "compare subdirectories too"),
        Option("--no-dereference", "compare links, not their targets"),
        Option("-N, --new-file", "treat a missing file as empty"),
        Option("-P, --unidirectional-new-file", "treat a missing first file as empty"),
        Option("--ignore-file-name-case", "pair names whatever their case"),
        Option("--no-ignore-file-name-case", "pair only equal names"),
        Option("-x, --exclude=GLOB", "skip names that match GLOB"),
        Option("-X, --exclude-from=FILE", "skip names that match a line of FILE"),
        Option("-S, --starting-file=NAME", "start at NAME in the top directory"),
        Option("--from-file=FILE", "compare FILE with each operand"),
        Option("--to-file=FILE", "compare each operand with FILE"),
        Option("-i, --ignore-case", "ignore letter case"),
        Option("-E, --ignore-tab-expansion", "ignore tabs turned into spaces"),
        Option("-Z, --ignore-trailing-space", "ignore space at the end of a line"),
        Option("-b, --ignore-space-change", "ignore the amount of space"),
        Option("-w, --ignore-all-space", "ignore all space"),
        Option("-B, --ignore-blank-lines", "ignore changes made only of empty lines"),
        Option("-I, --ignore-matching-lines=RE", "ignore changes whose lines all match RE"),
        Option("-a, --text", "compare binary files as text"),
        Option("--strip-trailing-cr", "read CRLF as LF"),
        Option("--binary", "read bytes as they are (always so)"),
        Option("-D, --ifdef=NAME", "print one merged file with #ifdef NAME"),
        Option("--line-format=FORMAT", "print each line in FORMAT (%L, %l, %dn)"),
        *(
            Option(f"--{kind}-line-format=FORMAT", f"the same for {kind} lines")
            for kind in LINE_KINDS
        ),
        *(
            Option(
                f"--{kind}-group-format=FORMAT",
                f"print runs of {kind} lines in FORMAT (%<, %>, %=)",
            )
            for kind in GROUP_KINDS
        ),
        Option("-d, --minimal", "search longer for the fewest changes"),
        Option("--horizon-lines=NUM", "let changes slide NUM lines into the common ends"),
        Option("-H, --speed-large-files", "allow shortcuts on large files (the default)"),
        Option("--color[=WHEN]", "colour the output: never, always or auto"),
        Option("--palette=PALETTE", "the colours, as in ad=32:de=31:hd=1:ln=36"),
        Option("-v", "show the version", key="version"),
    ],
    error_status=2,
)
def diff(context: Context) -> int:
    differ = Differ(context)
    for old, new in _operand_pairs(context):
        differ.compare(old, new)
    return context.status or int(differ.differs)


def _operand_pairs(context: Context) -> list[tuple[str, str]]:
    operands = context.operands
    source, target = context.options.value("from-file"), context.options.value("to-file")
    if source is not None and target is not None:
        raise UsageError("--from-file and --to-file both specified")
    if source is not None:
        return [(source, each) for each in operands]
    if target is not None:
        return [(each, target) for each in operands]
    if len(operands) < 2:
        raise UsageError(f"missing operand after '{[context.name, *context.arguments][-1]}'")
    if len(operands) > 2:
        raise UsageError(f"extra operand '{operands[2]}'")
    return [(operands[0], operands[1])]
