"""Declares a command that works on the shell itself, and reports errors as bash does."""

import re
from collections.abc import Callable, Sequence

from openlore.commands.context import Context
from openlore.commands.declare import Command, command
from openlore.commands.options import Option
from openlore.shell.errors import ReadonlyError, ShellError
from openlore.shell.interpret.interpreter import Interpreter
from openlore.vfs.errors import describe

Body = Callable[[Interpreter, Context], int | None]

_INTEGER = re.compile(r"[ \t\n\r\v\f]*([-+]?)0*([0-9]{1,19})[ \t]*")


class Misuse(ShellError):
    """The builtin was called wrongly: status 2."""


def builtin(
    name: str,
    summary: str,
    usage: str = "",
    options: Sequence[Option] = (),
    *,
    details: str = "",
    aliases: Sequence[str] = (),
    raw: bool = False,
    literal: bool = False,
) -> Callable[[Body], Command]:
    """As `command`, but the body also gets the shell, and may raise `ShellError` to fail."""

    def declare(body: Body) -> Command:
        def run(context: Context) -> int | None:
            shell = shell_of(context)
            try:
                return body(shell, context)
            except ShellError as error:
                fail(context, error)
                return 2 if isinstance(error, Misuse) else 1
            except OSError as error:
                fail(context, describe(error))
                return 1

        return command(
            name,
            summary,
            usage,
            options,
            details=details,
            aliases=aliases,
            raw=raw,
            literal=literal,
            in_order=True,
            builtin=True,
            error_status=2,
        )(run)

    return declare


def shell_of(context: Context) -> Interpreter:
    assert isinstance(context.runtime, Interpreter)
    return context.runtime


def fail(context: Context, problem: str | ShellError) -> None:
    """Report a problem and go on, but end with status 1."""
    prefix = "" if isinstance(problem, ReadonlyError) else f"{context.name}: "
    shell_of(context).complain(f"{prefix}{problem}")
    context.status = 1


def plain_operands(context: Context) -> list[str]:
    """The arguments of a raw builtin that has no options, but still skips `--`."""
    return context.operands[1:] if context.operands[:1] == ["--"] else context.operands


def integer(text: str) -> int | None:
    """A decimal number that fits 64 bits, or None."""
    found = _INTEGER.fullmatch(text)
    value = int(found[1] + found[2]) if found else None
    return value if value is not None and -(1 << 63) <= value < 1 << 63 else None


def count_option(context: Context, key: str, default: int, meaning: str) -> int:
    """The value of an option that must be a number of zero or more."""
    text = context.options.value(key)
    value = default if text is None else integer(text)
    if value is None or (text is not None and value < 0):
        raise ShellError(f"{text}: invalid {meaning}")
    return value


def not_an_identifier(word: str) -> ShellError:
    return ShellError(f"`{word}': not a valid identifier")
