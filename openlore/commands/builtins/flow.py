"""Builtins that control a script's flow."""

from openlore.base.text import decode
from openlore.commands.builtins._builtin import Misuse, builtin, fail, integer, plain_operands
from openlore.commands.context import Context
from openlore.shell.errors import AbortLine, Exit, LoopJump, Return, ShellError
from openlore.shell.interpret.interpreter import Interpreter
from openlore.shell.state import Frame
from openlore.vfs.errors import describe
from openlore.vfs.source import Kind


@builtin("true", "Do nothing, and succeed.", aliases=[":"], literal=True)
def true(shell: Interpreter, context: Context) -> int:
    return 0


@builtin("false", "Do nothing, and fail.", literal=True)
def false(shell: Interpreter, context: Context) -> int:
    return 1


def _number(context: Context, default: int) -> int | None:
    """The only operand, or None after reporting that it is not a number."""
    words = plain_operands(context)
    value = integer(words[0]) if words else default
    if value is None:
        fail(context, f"{words[0]}: numeric argument required")
    elif len(words) > 1:
        fail(context, "too many arguments")
        raise AbortLine(whole_script=True)
    return value


def _status(context: Context, default: int) -> int:
    value = _number(context, default)
    return 2 if value is None else value & 0xFF


@builtin("exit", "Leave the shell.", "[STATUS]", aliases=["quit", "logout"], raw=True)
def exit_(shell: Interpreter, context: Context) -> None:
    raise Exit(_status(context, shell.running_traps.get("EXIT", shell.state.status)))


@builtin("return", "Leave a function or a sourced file.", "[STATUS]", raw=True)
def return_(shell: Interpreter, context: Context) -> None:
    status = _status(context, shell.state.status)
    if not shell.state.frames:
        raise Misuse("can only `return' from a function or sourced script")
    raise Return(status)


def _jump(shell: Interpreter, context: Context, *, resumes: bool) -> int:
    if not shell.loops:
        fail(context, "only meaningful in a `for', `while', or `until' loop")
        return 0
    levels = _number(context, 1)
    if levels is None:
        raise Exit(shell.state.status | 128)
    if levels < 1:
        fail(context, f"{levels}: loop count out of range")
        raise LoopJump(shell.loops, resumes=False, status=1)
    raise LoopJump(min(levels, shell.loops), resumes=resumes)


@builtin("break", "Leave a loop, or N nested loops.", "[N]", raw=True)
def break_(shell: Interpreter, context: Context) -> int:
    return _jump(shell, context, resumes=False)


@builtin("continue", "Start the next round of a loop, or of the Nth one out.", "[N]", raw=True)
def continue_(shell: Interpreter, context: Context) -> int:
    return _jump(shell, context, resumes=True)


@builtin("shift", "Drop the first N positional parameters.", "[N]", raw=True)
def shift(shell: Interpreter, context: Context) -> int:
    state = shell.state
    count = _number(context, 1)
    if count is None:
        return 1
    if 0 <= count <= len(state.positional):
        state.positional = state.positional[count:]
        return 0
    if count < 0 or "shift_verbose" in state.options:
        fail(context, f"{count}: shift count out of range")
    return 1


@builtin("let", "Evaluate arithmetic; fail if the last value is 0.", "EXPRESSION...", raw=True)
def let(shell: Interpreter, context: Context) -> int:
    values = [shell.store.evaluate(word) for word in plain_operands(context)]
    if not values:
        raise ShellError("expression expected")
    return int(not values[-1])


@builtin("eval", "Join the arguments and run them as commands.", "[ARGUMENT]...")
def eval_(shell: Interpreter, context: Context) -> int:
    with shell.nested():
        return shell.run_text(" ".join(context.operands), shell.state.line)


@builtin("source", "Run a file's commands in this shell.", "FILE [ARGUMENT]...", aliases=["."])
def source(shell: Interpreter, context: Context) -> int:
    if not context.operands:
        raise Misuse("filename argument required")
    name, *arguments = context.operands
    try:
        script = decode(context.read(_on_path(shell, name)).replace(b"\0", b""))
    except OSError as error:
        shell.complain(f"{name}: {describe(error)}")
        return 1
    state = shell.state
    outer, frames, line = state.positional, state.frames, state.line
    given = state.positional = tuple(arguments) or outer
    state.frames = (Frame("source", name, line), *frames)
    try:
        with shell.nested():
            status = shell.run_text(script)
    except Return as leaving:
        status = leaving.status
    finally:
        state.frames, state.line = frames, line
        if arguments and (state.positional is given or frames):
            state.positional = outer
    shell.run_trap("RETURN")
    return status


def _on_path(shell: Interpreter, name: str) -> str:
    if "/" in name or "sourcepath" not in shell.state.options:
        return name
    paths = (f"{folder or '.'}/{name}" for folder in (shell.variable("PATH") or "").split(":"))
    return next(
        (path for path in paths if shell.view.kind(shell.absolute(path)) is Kind.FILE), name
    )


@builtin(
    "exec",
    "Apply redirections to the shell itself, as in `exec 3< FILE`.",
    "REDIRECTION...",
    details="It runs no command.",
)
def exec_(shell: Interpreter, context: Context) -> int:
    if not context.operands:
        return 0
    fail(context, f"{context.operands[0]}: exec only redirects here; run the command without it")
    return 127


@builtin("caller", "Show the line and file from which a function was called.", "[N]")
def caller(shell: Interpreter, context: Context) -> int:
    frames = shell.state.frames
    depth = integer(context.operands[0]) if context.operands else 0
    if depth is None:
        raise Misuse(f"{context.operands[0]}: invalid number")
    if not 0 <= depth < len(frames) - bool(context.operands):
        return 1
    outer = frames[depth + 1] if depth + 1 < len(frames) else Frame("", "NULL", 0)
    name = [outer.name] if context.operands else []
    context.print(" ".join([str(frames[depth].called_from_line), *name, outer.source]))
    return 0
