"""Simple commands: assignments, the search for a command, and function calls."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Self

from openlore.shell import quoting
from openlore.shell.call import Call
from openlore.shell.errors import Exit, Fatal, ReadonlyError, Return, ScriptFault, ShellError
from openlore.shell.expand.store import ArrayEntry
from openlore.shell.interpret.redirections import run_redirected
from openlore.shell.state import Frame
from openlore.shell.syntax import nodes
from openlore.shell.syntax.printer import command_text
from openlore.shell.variables import UNSET, Scope, ScopeKind, Variable
from openlore.vfs.errors import describe
from openlore.vfs.streams import PipeClosed

if TYPE_CHECKING:
    from openlore.shell.interpret.interpreter import Interpreter

PROGRAM_FOLDERS = ("/usr/bin", "/bin")
#: Builtins that are programs as well, so that xargs and env can run them.
ALSO_PROGRAMS = frozenset(["[", "echo", "false", "kill", "printf", "pwd", "test", "true"])
BROKEN_PIPE = 141

_DECLARATIONS = frozenset(["alias", "declare", "export", "local", "readonly", "typeset"])
_SPECIAL_BUILTINS = frozenset(
    [":", ".", "eval", "exec", "export", "readonly", "set", "shift", "source", "trap", "unset"]
)
_FUNCTION_TRAPS = ("ERR", "DEBUG", "RETURN")


class ArrayArgument(str):
    """`name=(…)` given to `declare` or the like: the text up to `=`, with the expanded elements."""

    entries: list[ArrayEntry]

    @classmethod
    def of(cls, target: str, entries: list[ArrayEntry]) -> Self:
        argument = cls(target)
        argument.entries = entries
        return argument


def run_simple(shell: Interpreter, node: nodes.Simple) -> int:
    shell.start_command(node.line, lambda: command_text(node))
    shell.substitution_status = None
    input_failed = shell.watch_input() if node.redirects else None
    argv = _arguments(shell, node.words)
    if not argv:
        return shell.record_status(_assign_only(shell, node))
    scope = _command_scope(shell, node.assignments, argv[0]) if node.assignments else None
    trapped = "ERR" in shell.state.traps
    shell.trace(lambda: " ".join(map(quoting.traced, argv)))
    if input_failed is None:
        status = _run_in_scope(shell, argv, scope)
    elif argv[0] in shell.state.functions or shell.shared.commands.is_builtin(argv[0]):
        status = _run_redirected(shell, node, argv, scope, input_failed)
    else:
        status = _run_in_child(shell, node, argv, scope, input_failed)
    shell.state.last_argument = str(argv[-1])
    shell.state.line = node.line
    return shell.record_status(status, trap=trapped)


def _command_scope(shell: Interpreter, assignments: Sequence[nodes.Assignment], name: str) -> Scope:
    scope = Scope(ScopeKind.COMMAND)
    with shell.state.variables.entered(scope):
        for assignment in assignments:
            _assign_for_command(shell, assignment, scope)
    if "posix" in shell.state.options and name in _SPECIAL_BUILTINS:
        while scope:
            shell.state.variables.put(*scope.popitem())
    return scope


def _run_in_scope(shell: Interpreter, argv: list[str], scope: Scope | None) -> int:
    if scope is None:
        return dispatch(shell, argv)
    with shell.state.variables.entered(scope):
        return dispatch(shell, argv)


def _run_redirected(
    shell: Interpreter,
    node: nodes.Simple,
    argv: list[str],
    scope: Scope | None,
    input_failed: Callable[[], bool],
) -> int:
    keep = argv in (["exec"], ["exec", "--"], ["command", "exec"])
    shell.redirected_calls += 1
    try:
        status = run_redirected(
            shell,
            node.redirects,
            lambda: _run_in_scope(shell, argv, scope),
            keep=keep,
            input_failed=input_failed,
        )
    finally:
        shell.redirected_calls -= 1
    return 1 if status is None else status


def _run_in_child(
    shell: Interpreter,
    node: nodes.Simple,
    argv: list[str],
    scope: Scope | None,
    input_failed: Callable[[], bool],
) -> int:
    """Run a program in a child, as bash does, so that a bad redirection fails only the child."""
    child = shell.fork()

    def run() -> int:
        try:
            return _run_redirected(child, node, argv, scope, input_failed)
        except (ShellError, ScriptFault, Fatal) as error:
            child.complain(str(error))
            return shell.fatal_status if isinstance(error, Fatal) else 1

    return child.run_as_subshell(run)


def _arguments(shell: Interpreter, words: Sequence[nodes.Word]) -> list[str]:
    expander = shell.expander
    if not words or words[0].text not in _DECLARATIONS:
        return expander.fields(words)
    argv: list[str] = []
    for word in words:
        assignment = word.assignment
        if assignment and isinstance(assignment.value, nodes.ArrayLiteral):
            associative = any(each.startswith("-") and "A" in each for each in argv)
            associative |= "A" in shell.store.variable(assignment.name).attributes
            entries = expander.entries(assignment.value, associative=associative)
            argv.append(ArrayArgument.of(assignment.target, entries))
        elif assignment and not (word.has_braces and expander.multiplies(word)):
            argv.append(expander.text(word))
        else:
            argv += expander.fields([word])
    return argv


def _assign_only(shell: Interpreter, node: nodes.Simple) -> int:
    for assignment in node.assignments:
        _assign(shell, assignment)
    shell.state.last_argument = ""
    if node.redirects and run_redirected(shell, node.redirects, int) is None:
        return 1
    return shell.substitution_status or 0


def _assign(shell: Interpreter, node: nodes.Assignment) -> None:
    store, value = shell.store, node.value
    if isinstance(value, nodes.ArrayLiteral):
        if node.subscript:
            raise ShellError(f"{node.target.rstrip('+=')}: cannot assign list to array member")
        shell.trace(lambda: node.target + value.text)
        associative = "A" in store.variable(node.name).attributes
        entries = shell.expander.entries(value, associative=associative)
        store.assign_array(node.name, entries, append=node.append)
        return
    text = shell.expander.text(value)
    shell.trace(lambda: node.target + (text and quoting.traced(text)))
    subscript = node.subscript.text if node.subscript else None
    store.assign(store.locate(node.name, subscript), text, append=node.append)


def _assign_for_command(shell: Interpreter, node: nodes.Assignment, scope: Scope) -> None:
    if node.subscript:
        shell.complain(f"`{node.target.rstrip('+=')}': not a valid identifier")
        return
    value = node.value
    text = value.text if isinstance(value, nodes.ArrayLiteral) else shell.expander.text(value)
    name = shell.store.resolve(node.name)[0] or node.name
    previous = shell.state.lookup(name) or UNSET
    if "r" in previous.attributes:
        shell.complain(str(ReadonlyError(name)))
        return
    shell.trace(lambda: node.target + (text and quoting.traced(text)))
    scope[name] = Variable((previous.scalar or "") + text if node.append else text, "x")


def dispatch(shell: Interpreter, argv: Sequence[str], *, functions: bool = True) -> int:
    """Run a function, a builtin or a program."""
    name = argv[0]
    if functions and name in shell.state.functions:
        return _call_function(shell, argv)
    commands = shell.shared.commands
    if commands.is_builtin(name) and (builtin := commands.find(name)):
        return builtin(Call(argv, shell.descriptors.streams, shell))
    return run_program(shell, argv)


def program_path(shell: Interpreter, word: str) -> str | None:
    """Where the program that `word` names would be on a real system, if we have it."""
    folder, name = posixpath.split(word)
    commands = shell.shared.commands
    if folder not in ("", *PROGRAM_FOLDERS) or commands.find(name) is None:
        return None
    if commands.is_builtin(name) and name not in ALSO_PROGRAMS:
        return None
    return f"{folder or PROGRAM_FOLDERS[0]}/{name}"


def run_program(shell: Interpreter, argv: Sequence[str]) -> int:
    name = posixpath.basename(argv[0])
    program = program_path(shell, argv[0]) and shell.shared.commands.find(name)
    if not program:
        return _not_found(shell, argv)
    try:
        with shell.nested():
            return program(Call([name, *argv[1:]], shell.descriptors.streams, shell))
    except PipeClosed:
        return BROKEN_PIPE


def _not_found(shell: Interpreter, argv: Sequence[str]) -> int:
    name = argv[0]
    if "/" in name:
        try:
            is_directory = shell.view.lookup(shell.absolute(name)).is_directory
        except OSError as error:
            shell.complain(f"{name}: {describe(error)}")
            return 127
        advice = (
            "Permission denied (files cannot be run; use `bash' or `source' for a shell script)"
        )
        shell.complain(f"{name}: {'Is a directory' if is_directory else advice}")
        return 126
    if "command_not_found_handle" in shell.state.functions:
        child = shell.fork()
        return child.run_as_subshell(
            lambda: _call_function(child, ["command_not_found_handle", *argv])
        )
    shell.host.tally["unknown", name[:64], ""] += 1
    shell.complain(f"{name}: command not found")
    if hint := shell.shared.commands.advice(name):
        shell.descriptors.report(hint + "\n")
    return 127


def _call_function(shell: Interpreter, argv: Sequence[str]) -> int:
    state = shell.state
    function = state.functions[argv[0]]
    most = state.scalar("FUNCNEST") or ""
    if most.isdecimal() and 0 < int(most[:9]) <= len(shell.local_options) - 1:
        raise ShellError(f"{argv[0]}: maximum function nesting level exceeded ({most})")
    saved = state.positional, state.frames, shell.loops
    hidden_traps = _hide_traps(shell) if state.traps else {}
    scope = Scope(ScopeKind.FUNCTION)
    state.positional = tuple(map(str, argv[1:]))
    state.frames = (Frame(argv[0], function.source, state.line), *state.frames)
    shell.loops = 0
    shell.local_options.append(None)
    getopts_offset = state.getopts_offset
    try:
        with shell.nested(), state.variables.entered(scope):
            try:
                status = shell.execute(function.body)
            except Return as leaving:
                status = leaving.status
            except Exit as leaving:
                # The EXIT trap still sees this function's locals.
                if not leaving.unwinds and (shell.is_subshell or not state.interactive):
                    leaving.status = shell.run_exit_trap(leaving.status)
                raise
            shell.run_trap("RETURN")
            return status
    finally:
        state.positional, state.frames, shell.loops = saved
        state.options = shell.local_options.pop() or state.options
        if "OPTIND" in scope:
            state.getopts_offset = getopts_offset
        if hidden_traps:
            state.traps = hidden_traps | state.traps


def _hide_traps(shell: Interpreter) -> dict[str, str]:
    traps, inherited = shell.state.traps, shell.traps_for_children()
    return {n: traps.pop(n) for n in _FUNCTION_TRAPS if n in traps and n not in inherited}
