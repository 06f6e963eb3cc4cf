"""`less`, `more` and `man`. There is no pager: each prints everything at once."""

from openlore.commands.builtins._builtin import shell_of
from openlore.commands.context import Context, Failure
from openlore.commands.declare import Command, command
from openlore.commands.options import Option, UsageError

_NO_ENTRY = 16
_NO_EFFECT = "Its options, and operands such as +G, only concern paging and have no effect."


@command(
    "less",
    "Print files, as cat does.",
    "[OPTION]... [FILE]...",
    [
        Option("-e, -E, -F, -K, -X, --quit-if-one-screen, --no-init", "when and how to leave"),
        Option("-f, -r, -R, -S, --force, --chop-long-lines", "how to show text"),
        Option("-m, -M, -n, -N, -s, --LINE-NUMBERS", "prompts, line numbers and empty lines"),
        Option("-i, -I, --ignore-case", "how to search"),
        Option("-p, --pattern=PATTERN", "where to start"),
    ],
    details=_NO_EFFECT,
)
def less(context: Context) -> int:
    return _cat(context)


@command(
    "more",
    "Print files, as cat does.",
    "[OPTION]... [FILE]...",
    [
        Option("-c, -d, -e, -f, -l, -p, -u", "how to draw a page"),
        Option("-n, --lines=NUM", "the lines on a page"),
        Option("-NUM", "the same"),
    ],
    details=_NO_EFFECT,
)
def more(context: Context) -> int:
    return _cat(context)


def _cat(context: Context) -> int:
    files = [
        word
        for word in context.operands
        if not word.startswith("+") or context.view.exists(context.path(word))
    ]
    return context.run(["cat", "--", *files])


@command(
    "man",
    "Print what COMMAND --help prints.",
    "[OPTION]... [SECTION] COMMAND...",
    [
        Option("-k, --apropos", "list the commands whose name or summary has one of these words"),
        Option("-f, --whatis", "print only the summary line"),
        Option("-P, --pager=PAGER", "no effect"),
    ],
)
def man(context: Context) -> int:
    words, table = context.operands, shell_of(context).shared.commands
    if not words:
        raise UsageError("what manual page do you want?")
    if context.options.has("apropos"):
        return _apropos(context)
    if len(words) > 1 and words[0].isdecimal():
        words = words[1:]
    status = 0
    for name in [" ".join(words)] if table.find(" ".join(words)) else words:
        # `man lore-history`, as with `man git-log`.
        found = table.find(name) or table.find(name.replace("-", " ", 1))
        if not isinstance(found, Command):
            context.warn(f"No manual entry for {name}; {table.advice(name)}")
            status = _NO_ENTRY
        elif context.options.has("whatis"):
            context.print(f"{name} - {found.summary}")
        elif found.name == "lore":
            context.run(["lore", "--help"])
        else:
            context.write(found.help())
    return status


def _apropos(context: Context) -> int:
    table, words = shell_of(context).shared.commands, [each.lower() for each in context.operands]
    commands = {name: table.find(name) for name in table.names()}
    lines = [
        f"{name} - {each.summary}" for name, each in commands.items() if isinstance(each, Command)
    ]
    matches = [line for line in lines if any(word in line.lower() for word in words)]
    if not matches:
        raise Failure(f"{' '.join(context.operands)}: nothing appropriate", _NO_ENTRY)
    context.print("\n".join(matches))
    return 0
