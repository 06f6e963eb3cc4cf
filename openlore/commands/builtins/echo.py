"""`echo`."""

import re

from openlore.base.text import encode
from openlore.commands.builtins._builtin import builtin
from openlore.commands.context import Context
from openlore.commands.options import Option
from openlore.shell.interpret.interpreter import Interpreter
from openlore.shell.syntax.escapes import Escapes, unescape

_FLAGS = re.compile(r"-[neE]+").fullmatch


@builtin(
    "echo",
    "Print the arguments, separated by spaces.",
    "[-neE] [ARGUMENT]...",
    [
        Option("-n", "print no newline at the end"),
        Option("-e", r"interpret escapes such as \n, \t, \x41 and \c"),
        Option("-E", "do not interpret escapes (the default)"),
    ],
    literal=True,
)
def echo(shell: Interpreter, context: Context) -> None:
    words, flags = context.operands, "e" if "xpg_echo" in shell.state.options else ""
    while words and _FLAGS(words[0]):
        flags += words.pop(0)
    data, stopped = encode(" ".join(words)), False
    if flags.rfind("e") > flags.rfind("E"):
        data, stopped = unescape(data, Escapes.ECHO)
    context.stdout.write(data if stopped or "n" in flags else data + b"\n")
