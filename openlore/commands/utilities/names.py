"""basename and dirname, which work on the text of a path alone."""

from collections.abc import Iterable

from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError

_ZERO = Option("-z, --zero", "end each result with NUL, not newline")


@command(
    "basename",
    "Print a name without its directories, and without SUFFIX.",
    "NAME [SUFFIX]\nOPTION... NAME...",
    [
        Option("-a, --multiple", "take every operand as a NAME"),
        Option("-s, --suffix=SUFFIX", "remove SUFFIX; implies -a"),
        _ZERO,
    ],
    in_order=True,
)
def basename(context: Context) -> None:
    names, suffix = context.operands, context.options.value("suffix", "")
    if not context.options.has("multiple", "suffix") and len(names) > 1:
        if len(names) > 2:
            raise UsageError(f"extra operand ‘{names[2]}’")
        names, suffix = names[:1], names[1]
    _print_each(context, (_base(name, suffix) for name in names))


@command("dirname", "Print each name without its last part.", "[OPTION] NAME...", [_ZERO])
def dirname(context: Context) -> None:
    _print_each(context, map(_directory, context.operands))


def _base(name: str, suffix: str) -> str:
    base = name.rstrip("/").rpartition("/")[2]
    return base.removesuffix(suffix) or base or name[:1]


def _directory(name: str) -> str:
    parent = name.rstrip("/").rpartition("/")[0].rstrip("/")
    return parent or ("/" if name.startswith("/") else ".")


def _print_each(context: Context, results: Iterable[str]) -> None:
    if not context.operands:
        raise UsageError("missing operand")
    end = "\0" if context.options.has("zero") else "\n"
    context.write("".join(result + end for result in results))
