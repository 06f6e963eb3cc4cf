"""`help`."""

from openlore.commands.builtins._builtin import builtin, fail
from openlore.commands.context import Context
from openlore.commands.declare import Command
from openlore.commands.options import Option
from openlore.shell.interpret.interpreter import Interpreter

_INTRODUCTION = """\
This is a bash shell over a tree of documents. Pipes, redirections, loops, functions, arrays and
[[ ]] all work, and /tmp is private scratch space. `help NAME` or `NAME --help` tells more.
"""
_KEYWORDS = {
    "if": "if COMMANDS; then COMMANDS; [elif COMMANDS; then COMMANDS;]... [else COMMANDS;] fi",
    "for": "for NAME [in WORD...]; do COMMANDS; done\nfor ((START; TEST; STEP)); do COMMANDS; done",
    "while": "while COMMANDS; do COMMANDS; done",
    "until": "until COMMANDS; do COMMANDS; done",
    "case": "case WORD in [PATTERN [| PATTERN]...) COMMANDS ;;]... esac",
    "select": "select NAME [in WORD...]; do COMMANDS; done",
    "function": "function NAME { COMMANDS; }\nNAME() { COMMANDS; }",
    "time": "time [-p] PIPELINE",
    "[[": "[[ EXPRESSION ]]    (see `help test`)",
    "((": "(( ARITHMETIC ))",
}


@builtin(
    "help",
    "List the commands, or explain some.",
    "[-d] [NAME]...",
    [Option("-d", "only the summary line")],
)
def help_(shell: Interpreter, context: Context) -> None:
    table = shell.shared.commands
    commands = {
        name: each for name in table.names() if isinstance(each := table.find(name), Command)
    }
    if not context.operands:
        context.write(_INTRODUCTION + _listing(commands))
    for name in context.operands:
        if name in commands and context.options.has("d"):
            context.print(f"{name} - {commands[name].summary}")
        elif name in commands:
            context.write(commands[name].help())
        elif name in _KEYWORDS:
            context.print(_KEYWORDS[name])
        else:
            fail(context, f"no help topics match `{name}'; {table.advice(name)}")


def _listing(commands: dict[str, Command]) -> str:
    width = max(map(len, commands))
    sections = {False: "\nCommands:\n", True: "\nShell builtins:\n"}
    for name, each in commands.items():
        summary = each.summary if name == each.name else f"See {each.name}."
        sections[each.builtin] += f"  {name:<{width}}  {summary}\n"
    return "".join(sections.values())
