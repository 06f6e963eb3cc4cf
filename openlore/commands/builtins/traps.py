"""`trap`."""

from openlore.commands.builtins._builtin import Misuse, builtin, fail
from openlore.commands.builtins._signals import SIGNALS, signal_name, signal_table
from openlore.commands.context import Context
from openlore.commands.options import Option
from openlore.shell.interpret.interpreter import Interpreter
from openlore.shell.quoting import single_quoted

_EVENTS = ["DEBUG", "ERR", "RETURN"]


@builtin(
    "trap",
    "Run a command on EXIT, ERR, RETURN or DEBUG, or on a signal sent with `kill`.",
    "COMMAND EVENT...\n- EVENT...\n-p [EVENT]...",
    [Option("-p", "print the traps"), Option("-l", "list the signals")],
)
def trap(shell: Interpreter, context: Context) -> None:
    words = context.operands
    if context.options.has("l"):
        context.print(signal_table())
    elif context.options.has("p") or not words:
        traps = shell.inherited_traps | shell.state.traps
        for name in _events(context, words) if words else SIGNALS + _EVENTS:
            if name in traps:
                shown = f"SIG{name}" if name in SIGNALS[1:] else name
                context.print(f"trap -- {single_quoted(traps[name])} {shown}")
    else:
        _set(shell, context, words)


def _set(shell: Interpreter, context: Context, words: list[str]) -> None:
    action, *events = words
    if _event(action) and (action.isdigit() or not events):
        action, events = "-", words
    if not events:
        raise Misuse("usage: trap [-lp] [[arg] signal_spec ...]")
    shell.inherited_traps = {}
    for name in _events(context, events):
        if action == "-":
            shell.state.traps.pop(name, None)
        else:
            shell.state.traps[name] = action


def _event(word: str) -> str | None:
    return word.upper() if word.upper() in _EVENTS else signal_name(word)


def _events(context: Context, words: list[str]) -> list[str]:
    for word in words:
        if not _event(word):
            fail(context, f"{word}: invalid signal specification")
    return [name for name in map(_event, words) if name]
