"""awk: `scanner` and `parser` make a tree, `compiler` makes closures, and `program` runs them."""

import sys

from openlore.base.text import decode
from openlore.base.version import VERSION
from openlore.commands.awk.errors import (
    FATAL_STATUS,
    FatalError,
    NextFile,
    NextRecord,
    ProgramError,
    StartupError,
)
from openlore.commands.awk.host import Host, Source
from openlore.commands.awk.inputs import ASSIGNMENT
from openlore.commands.awk.machine import Machine
from openlore.commands.awk.parser import load_grammar, parse
from openlore.commands.awk.program import Program
from openlore.commands.awk.usage import analyse_usage
from openlore.commands.awk.values import Input
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError
from openlore.vfs.errors import describe

# A call of an awk function takes about six Python frames, which live on the heap.
_EXTRA_FRAMES = 200_000
_COMMAND_LINE = "cmd. line"


@command(
    "awk",
    "Run an awk program on each record of the input.",
    "[OPTION]... 'PROGRAM' [FILE | NAME=VALUE]...\n[OPTION]... -f PROGRAM-FILE [FILE]...",
    [
        Option("-F, --field-separator=FS", "split fields at FS, a character or a regex"),
        Option("-v, --assign=NAME=VALUE", "set a variable before BEGIN"),
        Option("-f, --file=FILE", "read the program from FILE"),
        Option("-e, --source=PROGRAM", "add PROGRAM to the program"),
        Option("-i, --include=FILE", "add FILE once; `-i inplace` replaces each input file"),
        Option("-V", "show the version"),
        Option("-r, --re-interval", "allow {n,m} in regexes (the default)"),
        Option("-O, --optimize", "optimise (the default)"),
    ],
    details="""
The language is POSIX awk with these parts of gawk: gensub, match with an array, patsplit,
asort, asorti, strftime, mktime, systime, strtonum, typeof, isarray, the bit functions,
length of an array, arrays of arrays, switch, nextfile, BEGINFILE, ENDFILE, FPAT, FIELDWIDTHS,
IGNORECASE, RT, RS as a regex and PROCINFO["sorted_in"]. Pipes and system() run in this shell.
""",
    aliases=["gawk"],
    in_order=True,
    warm_up=load_grammar,
)
def awk(context: Context) -> int:
    if context.options.has("V"):
        context.print(f"{context.name} (OpenLore) {VERSION}")
        return 0
    operands = list(context.operands)
    sources = _sources(context)
    if not context.options.has("file", "source"):
        if not operands:
            raise UsageError("no program given")
        sources.append(Source(_COMMAND_LINE, operands.pop(0)))
    host = Host(context, sources)
    machine = Machine(host)
    try:
        program = _prepare(machine, operands)
    except ProgramError as error:
        host.report(error)
        return 1
    except RecursionError:
        raise Failure("the program is nested too deeply") from None
    try:
        return _execute(machine, program)
    except BaseException:
        machine.channels.abort()
        raise
    finally:
        machine.input.close()


def _sources(context: Context) -> list[Source]:
    sources = []
    for given in context.options:
        word = given.value or ""
        if given.key == "source":
            sources.append(Source(_COMMAND_LINE, word))
        elif given.key == "file" or (given.key == "include" and word != "inplace"):
            try:
                source = Source(word, decode(context.read(word)))
            except OSError as error:
                raise Failure(
                    f"fatal: cannot open source file `{word}' for reading: {describe(error)}",
                    FATAL_STATUS,
                ) from None
            if given.key == "file" or source not in sources:
                sources.append(source)
    return sources


def _prepare(machine: Machine, operands: list[str]) -> Program:
    host = machine.host
    context = host.context
    tree = parse(host.program_text, machine.warn)
    settings = [*context.options.values("assign"), *operands]
    usage = analyse_usage(
        tree, [setting.partition("=")[0] for setting in settings if "=" in setting]
    )
    arguments = [context.name, *operands]
    machine.arrays["ARGV"].update({str(i): Input(word) for i, word in enumerate(arguments)})
    machine.variables["ARGC"].value = float(len(arguments))
    machine.input.in_place = "inplace" in context.options.values("include")
    return Program(tree, usage, machine)


def _assign_options(machine: Machine) -> None:
    for given in machine.host.context.options:
        text = given.value or ""
        if given.key == "field-separator":
            machine.assign("FS", text)
        elif given.key == "assign":
            text = text.replace("inplace::suffix=", "INPLACE_SUFFIX=", 1)
            name, equals, value = text.partition("=")
            if not equals:
                raise UsageError(f"`{text}' argument to `-v' not in `var=value' form")
            if not ASSIGNMENT.fullmatch(text):
                raise StartupError(f"`{name}' is not a legal variable name")
            machine.assign(name, value)


def _execute(machine: Machine, program: Program) -> int:
    host = machine.host
    only_line = None if "\n" in host.program_text.rstrip() else 1
    line = None
    # Added and taken away, since the stages of a pipeline do not end in order.
    sys.setrecursionlimit(sys.getrecursionlimit() + _EXTRA_FRAMES)
    try:
        _assign_options(machine)
        program.run()
        machine.input.finish_editing()
    except StartupError as error:
        message = f"fatal: {error}"
    except (FatalError, ProgramError) as error:
        message, line = f"{machine.position()}fatal: {error}", error.line or only_line
    except RecursionError:
        message = f"{machine.position()}fatal: function calls are nested too deeply"
    except (NextRecord, NextFile):
        message = "fatal: `next' and `nextfile' cannot be called outside a main rule"
    else:
        machine.channels.close_all(failed=False)
        return host.context.status or machine.status
    finally:
        sys.setrecursionlimit(sys.getrecursionlimit() - _EXTRA_FRAMES)
    machine.channels.stdout.flush()
    host.print_message(message, line)
    machine.channels.close_all(failed=True)
    return FATAL_STATUS
