"""Aliases and history: what an interactive user keeps between lines."""

import re

from openlore.commands.builtins._builtin import Misuse, builtin, fail, integer
from openlore.commands.context import Context
from openlore.commands.options import Option
from openlore.shell.errors import ShellError
from openlore.shell.interpret.interpreter import Interpreter
from openlore.shell.quoting import single_quoted

_ALIAS_NAME = re.compile(r"""[^\s;&|<>()\\'"`$/]+""").fullmatch


@builtin(
    "alias",
    "Define or show aliases.",
    "[-p] [NAME[=TEXT]]...",
    [Option("-p", "print all aliases")],
    details="A script must first say `shopt -s expand_aliases`.",
)
def alias(shell: Interpreter, context: Context) -> None:
    aliases = shell.state.aliases
    everything = sorted(aliases) if context.options.has("p") or not context.operands else []
    for word in everything + context.operands:
        name, equals, text = word.partition("=")
        if equals and _ALIAS_NAME(name):
            aliases[name] = text
        elif equals and name:
            fail(context, f"`{name}': invalid alias name")
        elif name in aliases:
            context.print(f"alias {name}={single_quoted(aliases[name])}")
        else:
            fail(context, f"{word}: not found")


@builtin("unalias", "Remove aliases.", "[-a] NAME...", [Option("-a", "remove them all")])
def unalias(shell: Interpreter, context: Context) -> None:
    if context.options.has("a"):
        shell.state.aliases.clear()
        return
    if not context.operands:
        raise Misuse("usage: unalias [-a] name [name ...]")
    for name in context.operands:
        if shell.state.aliases.pop(name, None) is None:
            fail(context, f"{name}: not found")


@builtin(
    "history",
    "List the lines typed in this interactive shell, or the last N.",
    "[-c] [N]",
    [Option("-c", "clear the list")],
)
def history(shell: Interpreter, context: Context) -> None:
    state = shell.state
    if context.options.has("c"):
        state.history = ()
    if len(context.operands) > 1:
        raise ShellError("too many arguments")
    count = integer(context.operands[0]) if context.operands else len(state.history)
    if count is None:
        raise ShellError(f"{context.operands[0]}: numeric argument required")
    for number, line in enumerate(state.history, 1):
        if number > len(state.history) - count:
            context.print(f"{number:5}  {line}")
