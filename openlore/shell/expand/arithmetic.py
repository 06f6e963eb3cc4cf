"""Shell arithmetic on 64-bit integers. An expression is compiled once, to closures."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from functools import lru_cache
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Protocol

from attrs import frozen

from openlore.shell.arrays import Key
from openlore.shell.errors import ArithmeticFault

Place = tuple[str, Key | None]


class Numbers(Protocol):
    """The variables, as arithmetic sees them."""

    def locate(self, name: str, subscript: str | None) -> Place: ...
    def number_at(self, place: Place) -> int: ...
    def set_number(self, place: Place, value: int) -> None: ...


Expression = Callable[[Numbers], int]
_Operation = Callable[[int, int], int]

_TOKEN = re.compile(
    r"[ \t\n]*([0-9][0-9A-Za-z#@_]*|[A-Za-z_][A-Za-z0-9_]*|\*\*|<<=?|>>=?|&&|\|\||\+\+|--"
    r"|[-+*/%&^|<>=!]=|.|$)",
    re.DOTALL,
)
_NAME_FOLLOWS = re.compile(r"[ \t\n]*[A-Za-z_]")
_SUBSCRIPT_MARK = re.compile(r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*"|[\[\]]""", re.DOTALL)
_DIGITS = digits + ascii_lowercase + ascii_uppercase + "@_"
_HALF = 1 << 63


def wrapped(value: int) -> int:
    return value if -_HALF <= value < _HALF else (value + _HALF) % (2 * _HALF) - _HALF


def _divide(left: int, right: int) -> int:
    quotient = abs(left) // abs(right)
    return quotient if (left < 0) == (right < 0) else -quotient


def _power(base: int, exponent: int) -> int:
    if exponent < 0:
        raise ValueError
    return pow(base, exponent, 2 * _HALF)


_LEVELS: list[dict[str, _Operation]] = [
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": lambda a, b: int(a == b), "!=": lambda a, b: int(a != b)},
    {
        "<": lambda a, b: int(a < b),
        "<=": lambda a, b: int(a <= b),
        ">": lambda a, b: int(a > b),
        ">=": lambda a, b: int(a >= b),
    },
    {"<<": lambda a, b: a << (b & 63), ">>": lambda a, b: a >> (b & 63)},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": _divide, "%": lambda a, b: a - b * _divide(a, b)},
]
_ASSIGNMENTS = {
    symbol + "=": operation
    for level in _LEVELS
    for symbol, operation in level.items()
    if symbol not in ("==", "!=", "<", "<=", ">", ">=")
}
_UNARY: dict[str, Callable[[int], int]] = {
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
    "!": lambda value: int(not value),
}


@frozen
class _Variable:
    name: str
    subscript: str | None

    def __call__(self, numbers: Numbers) -> int:
        return numbers.number_at(numbers.locate(self.name, self.subscript))


@lru_cache(maxsize=1024)
def compile_expression(text: str) -> Expression:
    """Compile an expression. Both this and the result may raise `ArithmeticFault`."""
    return _Compiler(text).whole()


def subscript_end(text: str, start: int) -> int:
    """The index of the `]` that matches the `[` at `start`, or -1."""
    depth = 0
    for mark in _SUBSCRIPT_MARK.finditer(text, start):
        depth += (mark.group() == "[") - (mark.group() == "]")
        if not depth:
            return mark.start()
    return -1


class _Compiler:
    """Compiles an arithmetic expression.

    bash evaluates as it parses, so what precedes a syntax error still has its effect.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._error: ArithmeticFault | None = None
        self._token = ""
        self._start = self._end = 0
        self._advance()

    def whole(self) -> Expression:
        if not self._token:
            return lambda _: 0
        expression = self._comma()
        if self._token:
            known = self._token[0].isalnum() or self._token in "_():"
            if not known:
                raise self._fault("syntax error: invalid arithmetic operator")
            return self._stop("syntax error in expression", expression)
        return _failing_after(expression, self._error) if self._error else expression

    def _stop(self, problem: str, before: Expression = lambda _: 0) -> Expression:
        """End the text here, with an expression that fails."""
        self._error = self._error or self._fault(problem)
        self._token, self._end = "", len(self._text)
        return _failing_after(before, self._error)

    def _advance(self, *, after_name: bool = False) -> str:
        previous = self._token
        found = _TOKEN.match(self._text, self._end)
        assert found
        self._token, self._end = found[1], found.end()
        if self._token:
            self._start = found.start(1)
        # `++` is two signs unless it touches a variable.
        steps = after_name or _NAME_FOLLOWS.match(self._text, self._end)
        if self._token in ("++", "--") and not steps:
            self._token, self._end = self._token[0], self._end - 1
        return previous

    def _accept(self, token: str) -> bool:
        return self._token == token and bool(self._advance())

    def _fault(self, problem: str, start: int | None = None) -> ArithmeticFault:
        rest = self._text[self._start if start is None else start :]
        return ArithmeticFault(f'{self._text.lstrip()}: {problem} (error token is "{rest}")')

    def _comma(self) -> Expression:
        steps = self._list(",", self._assignment)
        return steps[0] if len(steps) == 1 else lambda n: [step(n) for step in steps][-1]

    def _list(self, separator: str, item: Callable[[], Expression]) -> list[Expression]:
        items = [item()]
        while self._accept(separator):
            items.append(item())
        return items

    def _assignment(self) -> Expression:
        target = self._conditional()
        if self._token != "=" and self._token not in _ASSIGNMENTS:
            return target
        if not isinstance(target, _Variable):
            return self._stop("attempted assignment to non-variable", target)
        symbol = self._advance()
        operation = None if symbol == "=" else self._checked(_ASSIGNMENTS[symbol])
        right = self._assignment()

        def assign(numbers: Numbers) -> int:
            if operation:
                place = numbers.locate(target.name, target.subscript)
                value = wrapped(operation(numbers.number_at(place), right(numbers)))
            else:
                value = right(numbers)
                place = numbers.locate(target.name, target.subscript)
            numbers.set_number(place, value)
            return value

        return assign

    def _conditional(self) -> Expression:
        condition = self._disjunction()
        if not self._accept("?"):
            return condition
        then = self._comma()
        if self._accept(":"):
            otherwise = self._conditional()
        else:
            problem = "`:' expected for conditional expression"
            then, otherwise = self._stop(problem, then), self._stop(problem)
        return lambda n: then(n) if condition(n) else otherwise(n)

    def _disjunction(self) -> Expression:
        terms = self._list("||", self._conjunction)
        return terms[0] if len(terms) == 1 else lambda n: int(any(term(n) for term in terms))

    def _conjunction(self) -> Expression:
        terms = self._list("&&", lambda: self._binary(0))
        return terms[0] if len(terms) == 1 else lambda n: int(all(term(n) for term in terms))

    def _binary(self, level: int) -> Expression:
        if level == len(_LEVELS):
            return self._exponentiation()
        first = self._binary(level + 1)
        rest: list[tuple[_Operation, Expression]] = []
        while self._token in _LEVELS[level]:
            symbol = self._advance()
            operation = _LEVELS[level][symbol]
            checked = self._checked(operation) if symbol in "/%" else operation
            rest.append((checked, self._binary(level + 1)))

        def fold(numbers: Numbers) -> int:
            value = first(numbers)
            for operation, operand in rest:
                value = wrapped(operation(value, operand(numbers)))
            return value

        return fold if rest else first

    def _checked(self, operation: _Operation) -> _Operation:
        start = self._start

        def checked(left: int, right: int) -> int:
            try:
                return operation(left, right)
            except ZeroDivisionError:
                raise self._fault("division by 0", start) from None
            except ValueError:
                raise self._fault("exponent less than 0", start) from None

        return checked

    def _exponentiation(self) -> Expression:
        base = self._unary()
        if not self._accept("**"):
            return base
        power, exponent = self._checked(_power), self._exponentiation()
        return lambda n: wrapped(power(base(n), exponent(n)))

    def _unary(self) -> Expression:
        if self._token in _UNARY:
            operation, operand = _UNARY[self._advance()], self._unary()
            return lambda n: wrapped(operation(operand(n)))
        if self._token in ("++", "--"):
            symbol = self._advance()
            return _step(self._variable(), symbol, yields_new=True)
        if self._accept("("):
            inner = self._comma()
            if not self._accept(")"):
                return self._stop("missing `)'", inner)
            return (lambda n: inner(n)) if isinstance(inner, _Variable) else inner
        if self._token[:1].isascii() and self._token[:1].isdigit():
            value = self._number()
            return lambda _: value
        if not _NAME_FOLLOWS.match(self._token):
            return self._stop("syntax error: operand expected")
        variable = self._variable()
        if self._token in ("++", "--"):
            return _step(variable, self._advance(), yields_new=False)
        return variable

    def _variable(self) -> _Variable:
        name, subscript = self._token, None
        if not _NAME_FOLLOWS.match(name):
            raise self._fault("syntax error: operand expected")
        if self._text.startswith("[", self._end):
            close = subscript_end(self._text, self._end)
            if close < 0:
                raise self._fault("bad array subscript")
            subscript, self._end = self._text[self._end + 1 : close], close + 1
        self._advance(after_name=True)
        return _Variable(name, subscript)

    def _number(self) -> int:
        text, base = self._token, 10
        if text[:2] in ("0x", "0X"):
            text, base = text[2:], 16
        elif text[0] == "0":
            base = 8
        elif "#" in text:
            prefix, _, text = text.partition("#")
            base = int(prefix) if prefix.isdigit() and len(prefix) < 3 else 0
            if not 2 <= base <= 64:
                raise self._fault("invalid arithmetic base")
            if not text:
                raise self._fault("invalid integer constant")
        value = 0
        for character in text.lower() if base <= 36 else text:
            digit = _DIGITS.find(character)
            if not 0 <= digit < base:
                raise self._fault("invalid number" if digit < 0 else "value too great for base")
            value = wrapped(value * base + digit)
        self._advance()
        return value


def _failing_after(expression: Expression, fault: ArithmeticFault) -> Expression:
    def fail(numbers: Numbers) -> int:
        expression(numbers)
        raise ArithmeticFault(*fault.args)

    return fail


def _step(variable: _Variable, symbol: str, *, yields_new: bool) -> Expression:
    change = 1 if symbol == "++" else -1

    def step(numbers: Numbers) -> int:
        place = numbers.locate(variable.name, variable.subscript)
        old = numbers.number_at(place)
        numbers.set_number(place, wrapped(old + change))
        return wrapped(old + change) if yields_new else old

    return step
