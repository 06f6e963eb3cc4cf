"""Lists, pipelines and compound commands."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from openlore.base.text import decode
from openlore.shell.errors import LoopJump, ShellError
from openlore.shell.interpret import conditions
from openlore.shell.interpret.jobs import run_background, run_pipeline
from openlore.shell.interpret.redirections import run_redirected
from openlore.shell.interpret.simple import run_simple
from openlore.shell.state import Function
from openlore.shell.syntax import nodes
from openlore.shell.syntax.printer import command_text
from openlore.shell.variables import UNSET, Variable, is_name

if TYPE_CHECKING:
    from openlore.shell.interpret.interpreter import Interpreter


def _sequence(shell: Interpreter, node: nodes.Sequence) -> int:
    status = 0
    for command in node.commands:
        if "noexec" in shell.state.options and not shell.state.interactive:
            break
        status = shell.execute(command)
    return status


def _and_or(shell: Interpreter, node: nodes.AndOr) -> int:
    status = shell.test(node.first)
    for index, (operator, command) in enumerate(node.rest, 1):
        if (status == 0) == (operator == "&&"):
            status = shell.execute(command) if index == len(node.rest) else shell.test(command)
    return status


def _group(shell: Interpreter, node: nodes.Group) -> int:
    return shell.execute(node.body)


def _subshell(shell: Interpreter, node: nodes.Subshell) -> int:
    child = shell.fork()
    child.state.subshell_depth += 1
    child.loops = 0
    status = child.run_as_subshell(lambda: child.execute(node.body))
    shell.state.line = child.state.line
    return shell.record_status(status)


def _redirected(shell: Interpreter, node: nodes.Redirected) -> int:
    status = run_redirected(shell, node.redirects, lambda: shell.execute(node.command))
    return shell.record_status(1) if status is None else status


def _if(shell: Interpreter, node: nodes.If) -> int:
    for condition, body in node.branches:
        if shell.test(condition) == 0:
            return shell.execute(body)
    return shell.execute(node.otherwise) if node.otherwise else 0


def _loop(shell: Interpreter, goes_on: Callable[[], bool], body: nodes.Sequence) -> int:
    status = 0
    shell.loops += 1
    try:
        while True:
            shell.scheduler.step()
            try:
                if not goes_on():
                    return status
                status = shell.execute(body)
            except LoopJump as jump:
                status = shell.state.status = jump.status
                jump.levels -= 1
                if jump.levels:
                    raise
                if not jump.resumes:
                    return status
    finally:
        shell.loops -= 1


def _while(shell: Interpreter, node: nodes.While) -> int:
    return _loop(shell, lambda: (shell.test(node.condition) == 0) != node.until, node.body)


def _for(shell: Interpreter, node: nodes.For) -> int:
    state = shell.state
    state.line = node.line
    if not is_name(node.name):
        shell.complain(f"`{node.name}': not a valid identifier")
        return 1
    words = state.positional if node.words is None else shell.expander.fields(node.words)
    values = iter(words) if node.keyword == "for" else _choices(shell, list(words))
    failed = False

    def heading() -> str:
        written = '"$@"' if node.words is None else " ".join(word.text for word in node.words)
        return f"{node.keyword} {node.name} in {written}"

    def advance() -> bool:
        nonlocal failed
        value = next(values, None)
        if value is None:
            failed = node.keyword == "select" and bool(words)
            return False
        shell.start_command(node.line, heading)
        shell.trace(heading)
        failed = not _set_loop_variable(shell, node.name, value)
        return not failed

    status = _loop(shell, advance, node.body)
    return 1 if failed else status


def _set_loop_variable(shell: Interpreter, name: str, value: str) -> bool:
    variable = shell.state.variables.find(name) or UNSET
    if "n" in variable.attributes:
        shell.state.variables.put(name, Variable(value, variable.attributes))
        return True
    try:
        shell.store.assign((name, None), value)
    except ShellError as error:
        shell.complain(str(error))
        return False
    return True


def _choices(shell: Interpreter, words: list[str]) -> Iterator[str]:
    """What the user picks from the menu of `select`, until the input ends."""
    menu = "".join(f"{number}) {word}\n" for number, word in enumerate(words, 1))
    numbered = {str(number): word for number, word in enumerate(words, 1)}
    reply = ""
    while words:
        prompt = shell.state.scalar("PS3")
        shell.descriptors.report(("" if reply else menu) + ("#? " if prompt is None else prompt))
        streams = shell.descriptors.streams
        try:
            line = streams.reader(0).read_line()
            if not line.endswith(b"\n"):
                streams.writer(1).write(b"\n")
                return
        except OSError:
            return
        reply = decode(line[:-1])
        shell.store.assign_to("REPLY", reply)
        if reply:
            yield numbered.get(reply.strip(), "")


def _evaluate(shell: Interpreter, expression: nodes.Word, line: int) -> int | None:
    """The value of `(( ))`, or None after reporting an error."""
    shell.start_command(line, lambda: f"(({expression.text}))")
    text = shell.expander.text(expression)
    shell.trace(lambda: f"(( {text} ))")
    try:
        return shell.store.evaluate(text)
    except ShellError as error:
        shell.complain(f"((: {error}")
        return None


def _arithmetic(shell: Interpreter, node: nodes.ArithmeticCommand) -> int:
    return shell.record_status(int(not _evaluate(shell, node.expression, node.line)))


def _arithmetic_for(shell: Interpreter, node: nodes.ArithmeticFor) -> int:
    change = node.start
    value: int | None = 0

    def evaluate(expression: nodes.Word) -> int | None:
        return _evaluate(shell, expression, node.line) if expression.text.strip() else 1

    def advance() -> bool:
        nonlocal change, value
        value = None if evaluate(change) is None else evaluate(node.condition)
        change = node.step
        return bool(value)

    status = _loop(shell, advance, node.body)
    return 1 if value is None else status


def _case(shell: Interpreter, node: nodes.Case) -> int:
    expander = shell.expander
    shell.start_command(node.line, lambda: f"case {node.subject.text} in ")
    shell.trace(lambda: f"case {node.subject.text} in")
    subject = expander.text(node.subject)
    status, falls_through = 0, False
    for clause in node.clauses:
        globs = (expander.glob(expander.pieces(pattern)) for pattern in clause.patterns)
        if falls_through or any(glob.matches(subject) for glob in globs):
            status = shell.execute(clause.body)
            if clause.terminator == ";;":
                break
            falls_through = clause.terminator == ";&"
    return status


def _conditional(shell: Interpreter, node: nodes.Conditional) -> int:
    shell.start_command(node.line, lambda: command_text(node))
    return shell.record_status(conditions.evaluate(shell, node.test))


def _define_function(shell: Interpreter, node: nodes.FunctionDefinition) -> int:
    name = node.name.text
    if re.search(r"""[$`'"\\]""", name):
        shell.complain(f"`{name}': not a valid identifier")
        return shell.record_status(1)
    if name in shell.state.readonly_functions:
        shell.complain(f"{name}: readonly function")
        return shell.record_status(1)
    frames = shell.state.frames
    shell.state.functions[name] = Function(node.body, *(frame.source for frame in frames[:1]))
    return 0


RUNNERS: dict[type, Callable[[Interpreter, Any], int]] = {
    nodes.Simple: run_simple,
    nodes.Sequence: _sequence,
    nodes.Pipeline: run_pipeline,
    nodes.AndOr: _and_or,
    nodes.Background: run_background,
    nodes.Group: _group,
    nodes.Subshell: _subshell,
    nodes.Redirected: _redirected,
    nodes.If: _if,
    nodes.While: _while,
    nodes.For: _for,
    nodes.ArithmeticFor: _arithmetic_for,
    nodes.Case: _case,
    nodes.ArithmeticCommand: _arithmetic,
    nodes.Conditional: _conditional,
    nodes.FunctionDefinition: _define_function,
}
