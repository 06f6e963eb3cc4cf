"""Command substitution and process substitution."""

from __future__ import annotations

from itertools import chain, count
from typing import TYPE_CHECKING

from openlore.base.text import decode
from openlore.shell.interpret.pipes import Capture, PipeReader, PipeWriter
from openlore.shell.interpret.redirections import run_redirected
from openlore.shell.syntax import ParseError, nodes, parse
from openlore.vfs.errors import describe

if TYPE_CHECKING:
    from openlore.shell.interpret.interpreter import Interpreter

_REMEMBERED_TASKS = 64


def capture(shell: Interpreter, commands: nodes.Sequence | str) -> str:
    child = _subshell(shell)
    if not shell.state.options & {"inherit_errexit", "posix"}:
        child.state.switch("errexit", False)
    output = Capture(shell.scheduler)
    child.descriptors.put(1, child.descriptors.adopt(output))
    status = child.run_as_subshell(lambda: _run(child, commands))
    shell.state.status = shell.substitution_status = status
    data = output.result()
    if status:
        shell.scheduler.note_input_failure()
    if b"\0" in data:
        shell.complain("warning: command substitution: ignored null byte in input")
        data = data.replace(b"\0", b"")
    return decode(data.rstrip(b"\n"))


def _subshell(shell: Interpreter) -> Interpreter:
    child = shell.fork()
    child.state.subshell_depth += 1
    child.substitution_depth += 1
    return child


def _run(child: Interpreter, commands: nodes.Sequence | str) -> int:
    if isinstance(commands, str):
        if commands.lstrip().startswith("<"):
            return _run_backquoted_read(child, commands)
        return child.run_text(commands, child.state.line)
    match commands.commands:
        case [nodes.Simple((), (), [nodes.Redirect("<", None | 0)] as redirects)]:
            status = run_redirected(child, redirects, lambda: _copy_input(child))
            return 1 if status is None else status
    return child.execute(commands)


def _run_backquoted_read(child: Interpreter, text: str) -> int:
    try:
        commands = parse(text, child.syntax)
    except ParseError:
        return child.run_text(text, child.state.line)
    return _run(child, commands)


def _copy_input(child: Interpreter) -> int:
    """`$(<file)` stands for the file's content."""
    streams = child.descriptors.streams
    streams.reader(0).mark_shown()
    try:
        streams.writer(1).write(streams.reader(0).read_all())
    except OSError as error:
        child.complain(describe(error))
        return 1
    return 0


def substitute_process(shell: Interpreter, node: nodes.ProcessSubstitution) -> str:
    table = shell.descriptors
    child = _subshell(shell)
    reader = table.adopt(PipeReader(shell.scheduler))
    writer = table.adopt(PipeWriter(reader))
    child.descriptors.put(0 if node.writable else 1, reader if node.writable else writer)
    number = next(n for n in chain(range(63, 9, -1), count(64)) if table.get(n) is None)
    table.put(number, writer if node.writable else reader)
    shell.substituted_descriptors.append(number)
    task = child.start(lambda: _run(child, node.body))
    shell.waited_tasks = [*shell.waited_tasks[-_REMEMBERED_TASKS:], task]
    shell.state.last_job = task.number
    shell.scheduler.yield_turn()
    return f"/dev/fd/{number}"


def close_substitutions(shell: Interpreter, keep: int) -> None:
    """Close the descriptors of all but the first `keep` process substitutions."""
    while len(shell.substituted_descriptors) > keep:
        shell.descriptors.put(shell.substituted_descriptors.pop(), None)
