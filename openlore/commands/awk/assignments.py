"""Compile assignments and increments. The right side is evaluated before the subscripts."""

from collections.abc import Callable

from openlore.commands.awk import nodes
from openlore.commands.awk.compiler import Code, Compiler, Kind, Run
from openlore.commands.awk.operators import arithmetic
from openlore.commands.awk.values import UNSET, Array, Value, to_number
from openlore.commands.awk.variables import Cell


def _assign(compiler: Compiler, node: nodes.Assign) -> Code:
    if node.operator:
        return Code(Kind.NUMBER, _update(compiler, node))
    target = node.target
    if cell := compiler.plain_cell(target):
        match node.value:
            case nodes.Concatenation((first, *rest)) if first == target:
                tail = rest[0] if len(rest) == 1 else nodes.Concatenation(tuple(rest))
                return Code(Kind.TEXT, _append(cell, compiler.text(tail), compiler.machine.to_text))
        return Code(Kind.ANY, _set_cell(cell, compiler.scalar(node.value)))
    compute = compiler.scalar(node.value)
    if isinstance(target, nodes.Field):
        index, record, to_text = (
            compiler.index(target.index),
            compiler.record,
            compiler.machine.to_text,
        )

        def set_field() -> Value:
            value = compute()
            record.set_field(index(), to_text(value), value)
            return value

        return Code(Kind.ANY, set_field)
    if element := _fixed_element(compiler, target):
        array, key = element

        def set_element() -> Value:
            value = array[key()] = compute()
            return value

        return Code(Kind.ANY, set_element)
    locate = compiler.place(target)

    def set_place() -> Value:
        value = locate().value = compute()
        return value

    return Code(Kind.ANY, set_place)


def _fixed_element(
    compiler: Compiler, target: nodes.Target
) -> tuple[Array, Callable[[], str]] | None:
    if not isinstance(target, nodes.Element):
        return None
    array = compiler.fixed_array(target.array)
    return None if array is None else (array, compiler.key(target.subscripts))


def _set_cell(cell: Cell, compute: Run) -> Run:
    def set_cell() -> Value:
        value = cell.value = compute()
        return value

    return set_cell


def _append(cell: Cell, tail: Callable[[], str], to_text: Callable[[Value], str]) -> Run:
    def append() -> str:
        more = tail()
        text = to_text(cell.value)
        # With no other reference to it, Python extends the string in place instead of copying.
        cell.value = UNSET
        text += more
        cell.value = text
        return text

    return append


def _update(compiler: Compiler, node: nodes.Assign) -> Run:
    operand = compiler.number(node.value)
    apply = arithmetic(node.operator, node.line)
    if cell := compiler.plain_cell(node.target):

        def update_cell() -> float:
            right, old = operand(), cell.value
            new = cell.value = apply(old if type(old) is float else to_number(old), right)
            return new

        return update_cell
    if element := _fixed_element(compiler, node.target):
        array, key = element

        def update_element() -> float:
            right = operand()
            old = array.get(name := key(), 0.0)
            new = array[name] = apply(old if type(old) is float else to_number(old), right)
            return new

        return update_element
    locate = compiler.place(node.target)

    def update_place() -> float:
        right, place = operand(), locate()
        new = place.value = apply(to_number(place.value), right)
        return new

    return update_place


def _increment(compiler: Compiler, node: nodes.Increment) -> Code:
    step, postfix = node.step, node.postfix
    if cell := compiler.plain_cell(node.target):

        def step_cell() -> float:
            old = cell.value
            if type(old) is not float:
                old = to_number(old)
            new = cell.value = old + step
            return old if postfix else new

        return Code(Kind.NUMBER, step_cell)
    if element := _fixed_element(compiler, node.target):
        array, key = element

        def step_element() -> float:
            old = array.get(name := key(), 0.0)
            if type(old) is not float:
                old = to_number(old)
            new = array[name] = old + step
            return old if postfix else new

        return Code(Kind.NUMBER, step_element)
    locate = compiler.place(node.target)

    def step_place() -> float:
        place = locate()
        old = to_number(place.value)
        new = place.value = old + step
        return old if postfix else new

    return Code(Kind.NUMBER, step_place)


RULES = {nodes.Assign: _assign, nodes.Increment: _increment}
