"""Compile calls of the program's own functions."""

from collections.abc import Callable
from functools import cmp_to_key

from attrs import evolve

from openlore.commands.awk import nodes
from openlore.commands.awk.compiler import (
    RETURN,
    Code,
    Compiler,
    Function,
    Kind,
    Run,
    deferred_error,
)
from openlore.commands.awk.errors import FatalError
from openlore.commands.awk.machine import Machine
from openlore.commands.awk.ordering import predefined_order
from openlore.commands.awk.scanner import BUILTINS
from openlore.commands.awk.values import UNSET, Array, Unset, Value, to_number
from openlore.commands.awk.variables import Place


def _invoker(machine: Machine, function: Function) -> Callable[[list[Value]], Value]:
    cells = list(function.cells.values())
    blanks = [UNSET] * len(cells)

    def invoke(values: list[Value]) -> Value:
        # Swap the arguments in; `values` then holds what the cells had before.
        values += blanks[len(values) :]
        for index, cell in enumerate(cells):
            cell.value, values[index] = values[index], cell.value
        try:
            return machine.returned if function.body() is RETURN else UNSET
        finally:
            for index, cell in enumerate(cells):
                cell.value = values[index]

    return invoke


def _call(compiler: Compiler, node: nodes.Call) -> Code:
    if node.indirect:
        return _indirect_call(compiler, node)
    # An unset variable or element is passed as a place: the function may make an array of it.
    places: list[Callable[[], Place] | None] = []
    computes: list[Run] = []
    for argument in node.arguments:
        if isinstance(argument, nodes.Element) or compiler.plain_cell(argument):
            assert isinstance(argument, nodes.Variable | nodes.Element)
            places.append(compiler.place(argument))
            computes.append(lambda: None)
        else:
            places.append(None)
            computes.append(compiler.argument(argument))
    function = compiler.functions.get(node.name)
    if function is None:
        return Code(Kind.ANY, deferred_error(f"function `{node.name}' not defined", node.line))
    if len(computes) > len(function.cells):
        compiler.machine.warn(
            f"function `{node.name}' called with more arguments than declared", node.line
        )
    invoke = _invoker(compiler.machine, function)
    arguments = list(zip(places, computes, strict=True))

    def call() -> Value:
        values = []
        unset_arguments = []
        for locate, compute in arguments:
            if locate is None:
                value = compute()
            elif type(value := (place := locate()).value) is Unset:
                value = Unset()
                unset_arguments.append((place, value))
            values.append(value)
        result = invoke(values)
        for place, passed in unset_arguments:
            if passed.array is not None:
                _bind_array(place, passed.array)
        return result

    return Code(Kind.ANY, call)


def _bind_array(place: Place, array: Array) -> None:
    earlier = place.value
    if type(earlier) is Unset and earlier is not UNSET:
        earlier.array = array
    place.value = array


def _indirect_call(compiler: Compiler, node: nodes.Call) -> Code:
    name = compiler.text(nodes.Variable(node.name))
    parameters = compiler.parameters
    compiled: dict[str, Run] = {}

    def call() -> Value:
        callee = name()
        if callee not in compiled:
            fewest, most = BUILTINS.get(callee, (1, 0))
            direct: nodes.Node = evolve(node, name=callee, indirect=False)
            if fewest <= len(node.arguments) <= most:
                direct = nodes.Builtin(callee, node.arguments, node.line)
            compiler.parameters = parameters
            compiled[callee] = compiler.value(direct)
        return compiled[callee]()

    return Code(Kind.ANY, call)


def key_sorter(compiler: Compiler) -> Callable[[Array, Value], list[str]]:
    """A function that lists an array's keys in a predefined order, or by a function's name."""
    machine = compiler.machine

    def sort_keys(array: Array, order: Value) -> list[str]:
        name = machine.to_text(order)
        keys = predefined_order(array, name, machine.to_text, machine.ignore_case)
        if keys is not None:
            return keys
        if name not in compiler.functions:
            raise FatalError(f"sort comparison function `{name}' is not defined")
        invoke = _invoker(machine, compiler.functions[name])

        def compare(left: tuple[str, Value], right: tuple[str, Value]) -> int:
            result = to_number(invoke([*left, *right]))
            return (result > 0) - (result < 0)

        items = [(key, array[key]) for key in sort_keys(array, "")]
        return [key for key, _ in sorted(items, key=cmp_to_key(compare))]

    return sort_keys


RULES = {nodes.Call: _call}
