"""Compile the operators that have no side effects."""

import math
import operator
from collections.abc import Callable
from typing import Any

from openlore.commands.awk import nodes
from openlore.commands.awk.compiler import Code, Compiler, Kind, Run
from openlore.commands.awk.errors import FatalError
from openlore.commands.awk.values import Value, comparable_number, numeric_input

_Compare = Callable[[Any, Any], bool]
COMPARISONS: dict[str, _Compare] = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    ">=": operator.ge,
}
_NUMERIC = (Kind.NUMBER, Kind.TRUTH)


def power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except OverflowError:
        return -math.inf if base < 0 and exponent % 2 == 1 else math.inf
    except ValueError:
        return math.inf if base == 0 else -math.nan


def arithmetic(symbol: str, line: int) -> Callable[[float, float], float]:
    def divide(left: float, right: float) -> float:
        if not right:
            raise FatalError("division by zero attempted", line)
        return left / right

    def remainder(left: float, right: float) -> float:
        if not right:
            raise FatalError("division by zero attempted in `%'", line)
        return math.fmod(left, right) if left - left == 0 else -math.nan

    table: dict[str, Callable[[float, float], float]] = {
        "+": operator.add,
        "-": operator.sub,
        "*": operator.mul,
        "/": divide,
        "%": remainder,
        "^": power,
    }
    return table[symbol]


def _arithmetic(compiler: Compiler, node: nodes.Arithmetic) -> Code:
    left, right_code = compiler.number(node.left), compiler.code(node.right)
    right = compiler.as_number(right_code)
    apply = arithmetic(node.operator, node.line)
    if right_code.constant is None:
        inline = {"+": lambda: left() + right(), "-": lambda: left() - right()}
        return Code(Kind.NUMBER, inline.get(node.operator, lambda: apply(left(), right())))
    fixed = right()
    inline = {"+": lambda: left() + fixed, "-": lambda: left() - fixed, "*": lambda: left() * fixed}
    if fixed > 0:
        inline["/"] = lambda: left() / fixed
        inline["%"] = lambda: (
            value % fixed if 0 <= (value := left()) < 1e300 else apply(value, fixed)
        )
    return Code(Kind.NUMBER, inline.get(node.operator, lambda: apply(left(), fixed)))


def _unary(compiler: Compiler, node: nodes.Unary) -> Code:
    if node.operator == "!":
        truth = compiler.truth(node.operand)
        return Code(Kind.TRUTH, lambda: not truth())
    number = compiler.number(node.operand)
    return Code(Kind.NUMBER, (lambda: -number()) if node.operator == "-" else number)


def text_comparer(compiler: Compiler, compare: _Compare) -> _Compare:
    if not compiler.usage.may_ignore_case:
        return compare
    machine = compiler.machine
    return lambda a, b: compare(a.lower(), b.lower()) if machine.ignore_case else compare(a, b)


def value_comparer(compiler: Compiler, compare: _Compare) -> _Compare:
    """Compare any two values: as numbers if both can be, else as strings."""
    compare_texts, to_text = text_comparer(compiler, compare), compiler.machine.to_text

    def compare_values(left: Value, right: Value) -> bool:
        first = left if type(left) is float else comparable_number(left)
        if first is not None:
            second = right if type(right) is float else comparable_number(right)
            if second is not None:
                return compare(first, second)
        return compare_texts(to_text(left), to_text(right))

    return compare_values


def _comparison(compiler: Compiler, node: nodes.Comparison) -> Code:
    left, right = compiler.code(node.left), compiler.code(node.right)
    compare = COMPARISONS[node.operator]
    fixed = right.constant
    first: Run
    second: Run
    if Kind.TEXT in (left.kind, right.kind):
        style = compiler.machine.conversion
        first, second = compiler.as_text(left, style), compiler.as_text(right, style)
        compare = text_comparer(compiler, compare)
        fixed = fixed if right.kind is Kind.TEXT else None
    elif left.kind in _NUMERIC and right.kind in _NUMERIC:
        first, second = compiler.as_number(left), compiler.as_number(right)
    else:
        return Code(Kind.TRUTH, _compare_at_run_time(compiler, left, compare, right))
    if fixed is not None:
        return Code(Kind.TRUTH, lambda: compare(first(), fixed))
    return Code(Kind.TRUTH, lambda: compare(first(), second()))


def _compare_at_run_time(compiler: Compiler, left: Code, compare: _Compare, right: Code) -> Run:
    slow = value_comparer(compiler, compare)
    first, second = compiler.as_value(left), compiler.as_value(right)
    fixed, cell = right.constant, left.cell

    if left.kind is Kind.INPUT and right.kind in _NUMERIC:
        field, to_text = left.run, compiler.machine.to_text
        spelled = to_text(fixed) if isinstance(fixed, float) and fixed.is_integer() else None

        def field_with_number() -> bool:
            text = field()
            number = numeric_input(text)
            if number is None:
                return compare(text, spelled or to_text(second()))
            return compare(number, second())

        return field_with_number
    if cell and fixed is not None:
        return lambda: compare(a, fixed) if type(a := cell.value) is float else slow(a, fixed)

    def values() -> bool:
        a = cell.value if cell else first()
        b = second()
        return compare(a, b) if type(a) is float and type(b) is float else slow(a, b)

    return values


def _match(compiler: Compiler, node: nodes.Match) -> Code:
    subject = compiler.text(node.subject)
    if fixed := compiler.fixed_pattern(node.pattern):
        test = fixed.matches
        if node.negated:
            return Code(Kind.TRUTH, lambda: not test(subject()))
        return Code(Kind.TRUTH, lambda: test(subject()))
    pattern, negated = compiler.pattern(node.pattern), node.negated

    def match() -> bool:
        text = subject()
        return (not pattern().matches(text)) is negated

    return Code(Kind.TRUTH, match)


def _logical(compiler: Compiler, node: nodes.Logical) -> Code:
    left, right = compiler.truth(node.left), compiler.truth(node.right)
    if node.operator == "&&":
        return Code(Kind.TRUTH, lambda: left() and right())
    return Code(Kind.TRUTH, lambda: left() or right())


def _concatenation(compiler: Compiler, node: nodes.Concatenation) -> Code:
    parts = [compiler.text(part) for part in node.parts]
    match parts:
        case [a, b]:
            return Code(Kind.TEXT, lambda: f"{a()}{b()}")
        case [a, b, c]:
            return Code(Kind.TEXT, lambda: f"{a()}{b()}{c()}")
        case [a, b, c, d, e]:
            return Code(Kind.TEXT, lambda: f"{a()}{b()}{c()}{d()}{e()}")
    return Code(Kind.TEXT, lambda: "".join([part() for part in parts]))


def _conditional(compiler: Compiler, node: nodes.Conditional) -> Code:
    test = compiler.truth(node.test)
    first, second = compiler.code(node.then), compiler.code(node.otherwise)
    if first.kind is second.kind:
        kind, then, otherwise = first.kind, first.run, second.run
    else:
        kind, then, otherwise = Kind.ANY, compiler.as_value(first), compiler.as_value(second)
    return Code(kind, lambda: then() if test() else otherwise())


def _membership(compiler: Compiler, node: nodes.Membership) -> Code:
    key, fixed = compiler.key(node.subscripts), compiler.fixed_array(node.array)
    if fixed is not None:
        return Code(Kind.TRUTH, lambda: key() in fixed)
    array = compiler.array(node.array)
    return Code(Kind.TRUTH, lambda: key() in array())


RULES = {
    nodes.Arithmetic: _arithmetic,
    nodes.Unary: _unary,
    nodes.Comparison: _comparison,
    nodes.Match: _match,
    nodes.Logical: _logical,
    nodes.Concatenation: _concatenation,
    nodes.Conditional: _conditional,
    nodes.Membership: _membership,
}
