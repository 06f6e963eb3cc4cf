"""Compile the leaves of expressions: constants, variables, elements and fields."""

from collections.abc import Callable

from openlore.commands.awk import nodes
from openlore.commands.awk.compiler import Code, Compiler, Kind, deferred_error
from openlore.commands.awk.errors import ProgramError
from openlore.commands.awk.record import Record
from openlore.commands.awk.regexes import anchored_literal
from openlore.commands.awk.usage import WHOLE_RECORD, constant_index
from openlore.commands.awk.values import UNSET, TypedRegex
from openlore.commands.awk.variables import ComputedVariable


def _constant(_: Compiler, node: nodes.Constant) -> Code:
    value = node.value
    return Code(Kind.TEXT if isinstance(value, str) else Kind.NUMBER, lambda: value, value)


def _regex(compiler: Compiler, node: nodes.Regex) -> Code:
    pattern = compiler.fixed_pattern(node)
    if node.typed:
        value = TypedRegex(node.source)
        return Code(Kind.ANY, lambda: value)
    if pattern is None:
        return compiler.code(nodes.Match(WHOLE_RECORD, False, node))
    record, literal, test = compiler.record, pattern.literal, pattern.matches
    if literal is not None:
        return Code(Kind.TRUTH, lambda: literal in (record.line or record.text()))
    if anchored := anchored_literal(node.source):
        start, whole = anchored
        if whole:
            return Code(Kind.TRUTH, lambda: (record.line or record.text()) == start)
        return Code(Kind.TRUTH, lambda: (record.line or record.text()).startswith(start))
    return Code(Kind.TRUTH, lambda: test(record.line or record.text()))


def _variable(compiler: Compiler, node: nodes.Variable) -> Code:
    if compiler.fixed_array(node) is not None:
        return Code(
            Kind.ANY, deferred_error(f"attempt to use array `{node.name}' in a scalar context")
        )
    if cell := compiler.plain_cell(node):
        return Code(Kind.ANY, lambda: cell.value, cell=cell)
    if node.name == "NF":
        return Code(Kind.NUMBER, _field_count(compiler.record))
    place = compiler.variable(node.name)
    assert isinstance(place, ComputedVariable)
    return Code(Kind.NUMBER if node.name in ("NR", "FNR") else Kind.ANY, place.get)


def _field_count(record: Record) -> Callable[[], float]:
    def count() -> float:
        fields = record.fields
        if fields is None:
            line = record.line
            fields = record.fields = record.split(line) if line else []
        return len(fields) + 0.0

    return count


def _element(compiler: Compiler, node: nodes.Element) -> Code:
    key = compiler.key(node.subscripts)
    fixed = compiler.fixed_array(node.array)
    if fixed is not None:
        return Code(Kind.ANY, lambda: fixed.setdefault(key(), UNSET))
    array = compiler.array(node.array)
    return Code(Kind.ANY, lambda: array().setdefault(key(), UNSET))


def _field(compiler: Compiler, node: nodes.Field) -> Code:
    record = compiler.record
    known = constant_index(node)
    if known == 0:
        return Code(Kind.INPUT, lambda: record.line or record.text())
    index = compiler.index(node.index)
    if known is not None:
        text = _numbered_field(record, known - 1)
    elif node.index == nodes.Variable("NF"):
        text = _last_field(record)
    elif cell := compiler.plain_cell(node.index):

        def text() -> str:
            number, fields = cell.value, record.fields
            if fields and type(number) is float and 1.0 <= number <= len(fields):
                return fields[int(number) - 1]
            return record.field(index())
    else:

        def text() -> str:
            return record.field(index())

    if compiler.usage.assigns_fields:
        return Code(Kind.ANY, lambda: record.field_value(index()), text=text)
    return Code(Kind.INPUT, text)


def _numbered_field(record: Record, offset: int) -> Callable[[], str]:
    def field() -> str:
        fields = record.fields
        if fields is None:
            line = record.line
            fields = record.fields = record.split(line) if line else []
        return fields[offset] if offset < len(fields) else ""

    return field


def _last_field(record: Record) -> Callable[[], str]:
    return lambda: fields[-1] if (fields := record.parts()) else record.text()


def _group(_: Compiler, node: nodes.Group) -> Code:
    raise ProgramError("syntax error: a list in parentheses needs `in' after it", node.line)


RULES = {
    nodes.Constant: _constant,
    nodes.Regex: _regex,
    nodes.Variable: _variable,
    nodes.Element: _element,
    nodes.Field: _field,
    nodes.Group: _group,
}
