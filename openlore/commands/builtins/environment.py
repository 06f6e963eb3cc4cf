"""`env` and `printenv`."""

import errno
import shlex

from openlore.commands.builtins._builtin import shell_of
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError
from openlore.vfs.errors import describe, failure

_NULL = Option("-0, --null", "end each line with NUL, not newline")


def _print_all(context: Context, lines: list[str]) -> None:
    end = "\0" if context.options.has("null") else "\n"
    context.write("".join(line + end for line in lines))


@command(
    "env",
    "Run a command with a changed environment, or print the environment.",
    "[OPTION]... [NAME=VALUE]... [COMMAND [ARGUMENT]...]",
    [
        Option("-i, --ignore-environment", "start with an empty environment"),
        Option("-u, --unset=NAME", "remove a variable"),
        Option("-C, --chdir=DIRECTORY", "run the command there"),
        Option("-S, --split-string=TEXT", "split TEXT into arguments"),
        _NULL,
    ],
    in_order=True,
    error_status=125,
)
def env(context: Context) -> int:
    options = context.options
    try:
        words = shlex.split(" ".join(options.values("split-string"))) + context.operands
    except ValueError as error:
        raise Failure(f"invalid -S string: {error}") from None
    environment = {} if options.has("ignore-environment") else dict(context.environment)
    if words[:1] == ["-"]:
        environment, words = {}, words[1:]
    for name in options.values("unset"):
        environment.pop(name, None)
    while words and "=" in words[0]:
        name, _, environment[name] = words.pop(0).partition("=")
    if words:
        cwd = _directory(context, options.value("chdir"))
        return shell_of(context).run_program(
            words, context.streams, cwd=cwd, environment=environment
        )
    if options.has("chdir"):
        raise UsageError("must specify command with --chdir (-C)")
    _print_all(context, [f"{name}={value}" for name, value in environment.items()])
    return 0


def _directory(context: Context, word: str | None) -> str | None:
    if word is None:
        return None
    try:
        node = context.view.lookup(context.path(word))
        if not node.is_directory:
            raise failure(errno.ENOTDIR)
    except OSError as error:
        raise Failure(f"cannot change directory to '{word}': {describe(error)}") from None
    return node.path


@command(
    "printenv",
    "Print environment variables.",
    "[OPTION]... [NAME]...",
    [_NULL],
    in_order=True,
    error_status=2,
)
def printenv(context: Context) -> int:
    environment, names = context.environment, context.operands
    if names:
        _print_all(context, [environment[name] for name in names if name in environment])
    else:
        _print_all(context, [f"{name}={value}" for name, value in environment.items()])
    return int(not environment.keys() >= set(names))
