"""The current directory and the directory stack."""

import errno
import posixpath
import re

from openlore.commands.builtins._builtin import Misuse, builtin
from openlore.commands.context import Context
from openlore.commands.options import Option
from openlore.shell.errors import ShellError
from openlore.shell.interpret.interpreter import Interpreter
from openlore.vfs.errors import describe, failure

_LINK_OPTIONS = [
    Option("-L", "keep symbolic links in the path (the default)"),
    Option("-P", "resolve symbolic links"),
]
_STAY = Option("-n", "change the stack only, not the current directory")
_POSITION = re.compile(r"[-+][0-9]{1,9}").fullmatch


def _is_physical(shell: Interpreter, context: Context) -> bool:
    chosen = context.options.last_of("L", "P")
    return chosen == "P" if chosen else "physical" in shell.state.options


@builtin("pwd", "Print the current directory.", "[-LP]", _LINK_OPTIONS)
def pwd(shell: Interpreter, context: Context) -> None:
    context.print(shell.view.lookup(shell.cwd).path if _is_physical(shell, context) else shell.cwd)


@builtin(
    "cd",
    "Change the current directory: to $HOME by default, or back with `-`.",
    "[-LP] [DIRECTORY]",
    [*_LINK_OPTIONS, Option("-e", "no effect: the new directory is always known")],
)
def cd(shell: Interpreter, context: Context) -> None:
    if len(context.operands) > 1:
        raise ShellError("too many arguments")
    word = context.operands[0] if context.operands else _required(shell, "HOME")
    target = _required(shell, "OLDPWD") if word == "-" else _on_cdpath(shell, word)
    _enter(shell, target, physical=_is_physical(shell, context))
    if target != word:
        context.print(target if word == "-" else shell.cwd)


def _required(shell: Interpreter, name: str) -> str:
    value = shell.variable(name)
    if value is None:
        raise ShellError(f"{name} not set")
    return value


def _on_cdpath(shell: Interpreter, word: str) -> str:
    if word.partition("/")[0] not in ("", ".", ".."):
        for folder in (shell.variable("CDPATH") or "").split(":"):
            if shell.view.is_directory(shell.absolute(posixpath.join(folder, word))):
                return posixpath.join(folder, word)
    return word


def _enter(shell: Interpreter, word: str, *, physical: bool = False) -> None:
    path, view = shell.absolute(word or "."), shell.view
    logical = posixpath.normpath(path)
    try:
        if physical or not _is_logically_sound(shell, path):
            node = view.lookup(path)
            if not node.is_directory:
                raise failure(errno.ENOTDIR)
            logical = node.path
    except OSError as error:
        raise ShellError(f"{word}: {describe(error)}") from None
    previous, shell.state.cwd = shell.variable("PWD") or shell.cwd, logical
    shell.store.assign_to("OLDPWD", previous)
    shell.store.assign_to("PWD", logical)


def _is_logically_sound(shell: Interpreter, path: str) -> bool:
    """Whether the path is a directory when each `..` just undoes the directory named before it."""
    ends = [found.start() + 1 for found in re.finditer(r"/\.\.(?=/|$)", path)]
    return all(shell.view.is_directory(posixpath.normpath(path[:end])) for end in (*ends, None))


def _stack(shell: Interpreter) -> list[str]:
    return [shell.cwd, *shell.state.directory_stack]


def _index(word: str, stack: list[str]) -> int:
    index = int(word) if word[0] == "+" else len(stack) - 1 + int(word)
    if not 0 <= index < len(stack):
        problem = "index out of range" if len(stack) > 1 else "empty"
        raise ShellError(f"{word}: directory stack {problem}")
    return index


def _shortened(shell: Interpreter, path: str) -> str:
    home = shell.variable("HOME")
    return "~" + path[len(home) :] if home and f"{path}/".startswith(f"{home}/") else path


def _split_arguments(context: Context, letters: str) -> tuple[str, list[str]]:
    """The option letters and the operands. `-1` is an operand, so the usual parser will not do."""
    flags, operands = "", []
    for word in context.operands:
        if word == "-" or _POSITION(word) or not word.startswith("-"):
            operands.append(word)
        elif len(word) == 2 and word[1] in letters + "-":
            flags += word[1]
        else:
            raise Misuse(f"{word}: invalid number")
    return flags, operands


def _adopt(shell: Interpreter, context: Context, stack: list[str], *, enter: bool) -> None:
    if enter:
        _enter(shell, stack[0])
    shell.state.directory_stack = tuple(stack[1:])
    context.print(" ".join(_shortened(shell, path) for path in _stack(shell)))


@builtin(
    "pushd",
    "Enter a directory and remember the current one; or swap or rotate the stack.",
    "[-n] [DIRECTORY | +N | -N]",
    [_STAY],
    raw=True,
)
def pushd(shell: Interpreter, context: Context) -> None:
    flags, operands = _split_arguments(context, "n")
    stack = _stack(shell)
    if len(operands) > 1:
        raise ShellError("too many arguments")
    if not operands:
        if len(stack) < 2:
            raise ShellError("no other directory")
        stack[:2] = stack[1], stack[0]
    elif _POSITION(operands[0]):
        index = _index(operands[0], stack)
        stack = stack[index:] + stack[:index]
    else:
        target = _required(shell, "OLDPWD") if operands[0] == "-" else operands[0]
        stack.insert(int("n" in flags), target)
    _adopt(shell, context, stack, enter="n" not in flags)


@builtin("popd", "Return to the last remembered directory.", "[-n] [+N | -N]", [_STAY], raw=True)
def popd(shell: Interpreter, context: Context) -> None:
    flags, operands = _split_arguments(context, "n")
    stack = _stack(shell)
    if operands and not _POSITION(operands[0]):
        raise Misuse(f"{operands[0]}: invalid argument")
    if len(stack) < 2:
        raise ShellError("directory stack empty")
    index = (_index(operands[0], stack) if operands else 0) or int("n" in flags)
    del stack[index]
    _adopt(shell, context, stack, enter=index == 0)


@builtin(
    "dirs",
    "Show the directory stack.",
    "[-clpv] [+N | -N]",
    [
        Option("-c", "clear the stack"),
        Option("-l", "do not shorten the home directory to ~"),
        Option("-p", "one entry to a line"),
        Option("-v", "one entry to a line, numbered"),
    ],
    raw=True,
)
def dirs(shell: Interpreter, context: Context) -> None:
    flags, operands = _split_arguments(context, "clpv")
    if operands and not _POSITION(operands[0]):
        raise Misuse(f"{operands[0]}: invalid option")
    if "c" in flags:
        shell.state.directory_stack = ()
        return
    stack = [path if "l" in flags else _shortened(shell, path) for path in _stack(shell)]
    if "v" in flags:
        stack = [f"{index:2}  {path}" for index, path in enumerate(stack)]
    if operands:
        stack = [stack[_index(operands[0], stack)]]
    context.print(("\n" if "p" in flags or "v" in flags else " ").join(stack))
