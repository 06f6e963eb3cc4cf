"""`sh` and `bash`."""

from openlore.base.text import decode
from openlore.commands.builtins._builtin import shell_of
from openlore.commands.builtins.settings import apply_options
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option
from openlore.shell.errors import ShellError
from openlore.shell.interpret.startup import initial_state
from openlore.vfs.errors import describe

#: Each with the options of `set` that it stands for.
_LONG_OPTIONS = {
    "--posix": ("-o", "posix"),
    "--verbose": ("-v",),
    **dict.fromkeys(("--login", "--noprofile", "--norc", "--noediting"), ()),
}
_NOT_FOUND, _NOT_READABLE = 127, 126


@command(
    "sh",
    "Run a script in a fresh shell, which sees only exported variables and functions.",
    "[OPTION]... -c SCRIPT [NAME [ARGUMENT]...]\n[OPTION]... [FILE [ARGUMENT]...]",
    [
        Option("-c", "the first operand is the script, the next is $0, and the rest are $1…"),
        Option("-s", "read the script from standard input; the operands are $1…"),
        Option("-e", "exit when a command fails"),
        Option("-u", "using an unset variable is an error"),
        Option("-x", "print each command before it runs"),
        Option("-n", "only check the syntax"),
        Option("-o NAME", "any option of `set`"),
        Option("-O NAME", "any option of `shopt`; +O turns it off"),
        Option("--posix", "the same as -o posix"),
        Option("--verbose", "print each line as it is read"),
        Option("-l, -i, --login, --noprofile, --norc", "no effect: there are no start-up files"),
    ],
    details="The language is this shell's own, that of bash.",
    aliases=["bash"],
    raw=True,
    error_status=2,
)
def sh(context: Context) -> int:
    state, words = initial_state(context.cwd, context.environment), context.operands
    try:
        while words and words[0] in _LONG_OPTIONS:
            apply_options(context, state, list(_LONG_OPTIONS[words.pop(0)]))
        modes = apply_options(context, state, words, extra="csliO")
    except ShellError as error:
        raise Failure(str(error)) from None
    if words[:1] in (["-"], ["--"]):
        del words[0]
    state.name = context.name
    if "c" in modes:
        if not words:
            raise Failure("-c requires an argument")
        script = words.pop(0)
        state.name = words.pop(0) if words else state.name
    elif words and "s" not in modes:
        state.name = words.pop(0)
        script = _read(context, state.name)
    else:
        script = _read(context, "-")
    state.positional = tuple(words)
    return shell_of(context).run_script(script, context.streams, state)


def _read(context: Context, word: str) -> str:
    try:
        return decode(context.read(word).replace(b"\0", b""))
    except OSError as error:
        if context.name == "bash":
            status = _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_READABLE
            raise Failure(f"{word}: {describe(error)}", status) from None
        raise Failure(f"cannot open {word}: {describe(error)}") from None
