"""Compile a whole program, and run it over its input."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from openlore.commands.awk import (
    assignments,
    calls,
    input_output,
    nodes,
    operands,
    operators,
    other_functions,
    statements,
    string_functions,
    substitution,
)
from openlore.commands.awk.compiler import Code, Compiler, Function, Kind, Run
from openlore.commands.awk.errors import Exit, NextFile, NextRecord, ProgramError
from openlore.commands.awk.machine import Machine
from openlore.commands.awk.reader import RecordReader
from openlore.commands.awk.statements import guarded, sequence
from openlore.commands.awk.usage import Usage
from openlore.commands.awk.variables import Cell

_FUNCTIONS: dict[str, Callable[[Compiler, nodes.Builtin], Code]] = {
    **string_functions.FUNCTIONS,
    **substitution.FUNCTIONS,
    **other_functions.FUNCTIONS,
    **input_output.FUNCTIONS,
}
_RULES: dict[type[nodes.Node], Any] = {
    nodes.Builtin: lambda compiler, call: _FUNCTIONS[call.name](compiler, call),
    **{
        kind: rule
        for module in (operands, operators, assignments, calls, statements, input_output)
        for kind, rule in module.RULES.items()
    },
}


class Program:
    """A compiled program, ready to run on its machine."""

    def __init__(self, tree: nodes.Program, usage: Usage, machine: Machine) -> None:
        self._machine = machine
        for name in usage.global_arrays - machine.variables.keys():
            machine.arrays.setdefault(name, {})
        if usage.last_field is not None:
            machine.record.limit_fields(usage.last_field)
        compiler = Compiler(machine, usage, _RULES)
        _compile_functions(compiler, [i for i in tree.items if isinstance(i, nodes.Function)])
        phases: defaultdict[str, list[Code]] = defaultdict(list)
        for item in tree.items:
            if isinstance(item, nodes.SpecialRule):
                compiler.phase = item.phase
                phases[item.phase].append(compiler.code(item.action))
            elif isinstance(item, nodes.Rule):
                compiler.phase = ""
                phases[""].append(_compile_rule(compiler, item))
        self._reads_input = bool(phases.keys() - {"BEGIN"})
        if "RT" in usage.names:
            phases[""].insert(0, Code(Kind.EFFECT, self._set_ending))
        self._begin = sequence(phases["BEGIN"]).run
        self._rules = sequence(phases[""]).run
        self._end = sequence(phases["END"]).run
        machine.input.begin_file = sequence(phases["BEGINFILE"]).run
        machine.input.end_file = sequence(phases["ENDFILE"]).run

    def run(self) -> None:
        main_input = self._machine.input
        try:
            self._begin()
            while self._reads_input and (reader := main_input.current()):
                self._read(reader)
        except Exit:
            pass
        main_input.stop()
        try:
            self._end()
        except Exit:
            return

    def _read(self, reader: RecordReader) -> None:
        """Run the rules on one file, or until a getline has moved on to another."""
        main_input, record, rules = self._machine.input, self._machine.record, self._rules
        while main_input.reader is reader:
            record.choose_splitter(reader.plain_blanks)
            pending = reader.pending
            try:
                for record.line in pending:
                    record.fields = None
                    record.count += 1.0
                    rules()
                unmoved = reader.pending is pending and main_input.reader is reader
                if unmoved and not reader.refill():
                    main_input.finish_file()
            except NextRecord:
                continue
            except NextFile:
                main_input.finish_file()

    def _set_ending(self) -> None:
        if reader := self._machine.input.reader:
            self._machine.variables["RT"].value = reader.ending()


def _compile_functions(compiler: Compiler, definitions: list[nodes.Function]) -> None:
    for node in definitions:
        if node.name in compiler.functions:
            raise ProgramError(f"error: function name `{node.name}' previously defined", node.line)
        if len({node.name, *node.parameters}) <= len(node.parameters):
            raise ProgramError(f"error: function `{node.name}': a name is used twice", node.line)
        compiler.functions[node.name] = Function({name: Cell() for name in node.parameters})
    compiler.phase = "function"
    for node in definitions:
        function = compiler.functions[node.name]
        compiler.parameters = function.cells
        function.body = compiler.code(node.body).run
    compiler.parameters = {}


def _compile_rule(compiler: Compiler, rule: nodes.Rule) -> Code:
    action = compiler.code(rule.action or input_output.PRINT_RECORD)
    if rule.pattern is None:
        return action
    test = compiler.truth(rule.pattern)
    if rule.last is not None:
        return guarded(_in_range(test, compiler.truth(rule.last)), action)
    return action if rule.pattern == nodes.Constant(1.0) else guarded(test, action)


def _in_range(first: Run, last: Run) -> Run:
    inside = False

    def in_range() -> bool:
        nonlocal inside
        if inside or first():
            inside = not last()
            return True
        return False

    return in_range
