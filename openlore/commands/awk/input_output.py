"""Compile input and output: print, printf, getline and the functions on streams."""

from collections.abc import Callable

from openlore.commands.awk import nodes
from openlore.commands.awk.channels import BUFFERED_PARTS
from openlore.commands.awk.compiler import Code, Compiler, Kind, deferred_error
from openlore.commands.awk.errors import ProgramError
from openlore.commands.awk.string_functions import formatter
from openlore.commands.awk.usage import WHOLE_RECORD
from openlore.commands.awk.values import Input

PRINT_RECORD = nodes.Print(False, (), None, 1)


def _print(compiler: Compiler, node: nodes.Print) -> Code:
    if node.formatted and not node.arguments:
        return Code(Kind.EFFECT, deferred_error("printf: no arguments", node.line))
    if node.formatted:
        text = formatter(compiler, node.arguments, node.line)
    else:
        text = _joined(compiler, node.arguments or (WHOLE_RECORD,))
    machine, record, formatted = compiler.machine, compiler.record, node.formatted
    if node.redirect:
        name, operator = compiler.text(node.redirect.name), node.redirect.operator

        def print_elsewhere() -> None:
            output = text() if formatted else text() + machine.record_ending
            machine.channels.sink(name(), operator).write(output)

        return Code(Kind.EFFECT, print_elsewhere)
    parts, flush = machine.channels.stdout.parts, machine.channels.stdout.flush

    def print_formatted() -> None:
        parts.append(text())
        if len(parts) > BUFFERED_PARTS:
            flush()

    def print_line() -> None:
        parts.append(text())
        parts.append(machine.record_ending)
        if len(parts) > BUFFERED_PARTS:
            flush()

    def print_record() -> None:
        parts.append(record.line or record.text())
        parts.append(machine.record_ending)
        if len(parts) > BUFFERED_PARTS:
            flush()

    if node.arguments in ((), (WHOLE_RECORD,)) and not formatted:
        return Code(Kind.EFFECT, print_record)
    return Code(Kind.EFFECT, print_formatted if formatted else print_line)


def _joined(compiler: Compiler, arguments: tuple[nodes.Node, ...]) -> Callable[[], str]:
    record, style = compiler.record, compiler.machine.output_format
    parts = [compiler.as_text(compiler.code(argument), style) for argument in arguments]
    match parts:
        case [a]:
            return a
        case [a, b]:
            return lambda: record.joiner.join((a(), b()))
        case [a, b, c]:
            return lambda: record.joiner.join((a(), b(), c()))
    return lambda: record.joiner.join([part() for part in parts])


def _getline(compiler: Compiler, node: nodes.Getline) -> Code:
    machine = compiler.machine
    locate = compiler.place(node.target or WHOLE_RECORD)

    def store(line: str | None) -> float:
        if line is None:
            return 0.0
        locate().value = Input(line)
        return 1.0

    if node.source is None:
        if compiler.phase in ("BEGINFILE", "ENDFILE"):
            raise ProgramError(
                f"error: non-redirected `getline' invalid inside `{compiler.phase}' rule", 1
            )
        return Code(Kind.NUMBER, lambda: store(machine.input.next_record()))
    name, operator = compiler.text(node.source.name), node.source.operator
    ending = machine.variables["RT"]

    def getline() -> float:
        reader = machine.channels.reader(name(), operator, machine.record_separator)
        if reader is None:
            return -1.0
        line = reader.next_record()
        if line is not None:
            ending.value = reader.ending()
        return store(line)

    return Code(Kind.NUMBER, getline)


def _close(compiler: Compiler, call: nodes.Builtin) -> Code:
    channels = compiler.machine.channels
    arguments = [compiler.text(argument) for argument in call.arguments]
    return Code(Kind.NUMBER, lambda: float(channels.close(*[each() for each in arguments])))


def _fflush(compiler: Compiler, call: nodes.Builtin) -> Code:
    machine = compiler.machine
    name = compiler.text(call.arguments[0] if call.arguments else nodes.Constant(""))

    def fflush() -> float:
        if machine.channels.flush(wanted := name()):
            return 0.0
        machine.warn(f"fflush: `{wanted}' is not an open file, pipe or co-process", call.line)
        return -1.0

    return Code(Kind.NUMBER, fflush)


def _system(compiler: Compiler, call: nodes.Builtin) -> Code:
    channels, script = compiler.machine.channels, compiler.text(call.arguments[0])
    return Code(Kind.NUMBER, lambda: float(channels.system(script())))


RULES = {nodes.Print: _print, nodes.Getline: _getline}
FUNCTIONS = {"close": _close, "fflush": _fflush, "system": _system}
