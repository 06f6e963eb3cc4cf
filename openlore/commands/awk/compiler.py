"""Compile the syntax tree to closures.

Each node compiles to a `Code`: a closure, and the kind of result that it gives. The consumer asks
for the kind that it needs, so a conversion is only paid where the types do not already agree.
How each kind of node compiles is in the `RULES` tables of the neighbouring modules.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from typing import Any

from attrs import Factory, define, frozen

from openlore.commands.awk import nodes
from openlore.commands.awk.errors import FatalError, ProgramError
from openlore.commands.awk.formatting import NumberFormat
from openlore.commands.awk.machine import Machine
from openlore.commands.awk.nodes import Node
from openlore.commands.awk.regexes import Pattern
from openlore.commands.awk.usage import Usage
from openlore.commands.awk.values import (
    SMALL_NUMBERS,
    Array,
    Input,
    Value,
    input_is_true,
    is_true,
    parse_number,
    require_scalar,
    to_number,
    truncate,
)
from openlore.commands.awk.variables import Cell, ElementPlace, FieldPlace, Place, array_in

Run = Callable[[], Any]


class Kind(Enum):
    """The type of result that a compiled closure gives."""

    NUMBER = auto()  # a float
    TEXT = auto()  # a str
    INPUT = auto()  # a str that stands for an Input, which is costly to make
    TRUTH = auto()  # anything, to be judged by Python's truth
    ANY = auto()  # any value
    EFFECT = auto()  # a statement, whose result means nothing
    JUMP = auto()  # a statement that may give a Signal


@frozen
class Code:
    """A compiled node: its closure, its result type, and optional shortcuts."""

    kind: Kind
    run: Run
    constant: float | str | None = None
    cell: Cell | None = None  # lets a consumer read a variable without a call
    text: Callable[[], str] | None = None  # a shortcut to the value as text


class Signal:
    """What a statement returns to leave its block."""


BREAK, CONTINUE, NEXT, RETURN = Signal(), Signal(), Signal(), Signal()


@define
class Function:
    cells: dict[str, Cell]
    body: Run = Factory(lambda: nothing)


def nothing() -> None:
    """Do nothing: the compiled form of the empty statement."""


def deferred_error(message: str, line: int | None = None) -> Run:
    """Return a closure that raises `FatalError`, for an error that counts only if reached."""

    def fail() -> None:
        raise FatalError(message, line)

    return fail


class Compiler:
    """Compiles nodes to closures, converting results to the type that is asked for."""

    def __init__(
        self,
        machine: Machine,
        usage: Usage,
        rules: Mapping[type[Node], Callable[[Compiler, Any], Code]],
    ) -> None:
        self.machine = machine
        self.record = machine.record
        self.usage = usage
        self.functions: dict[str, Function] = {}
        self.parameters: dict[str, Cell] = {}
        self.phase = ""  # "BEGIN" and the like, "function", or "" in a rule
        self.jumps: frozenset[str] = frozenset()  # which of break and continue are allowed here
        self._rules = rules

    @contextmanager
    def allowing(self, *jumps: str) -> Iterator[None]:
        outer = self.jumps
        self.jumps |= set(jumps)
        yield
        self.jumps = outer

    def code(self, node: Node) -> Code:
        return self._rules[type(node)](self, node)

    def value(self, node: Node) -> Run:
        return self.as_value(self.code(node))

    def scalar(self, node: Node) -> Run:
        """Compile an expression like `value`, but fail at run time if it gives an array."""
        code = self.code(node)
        run = self.as_value(code)
        if code.kind is not Kind.ANY:
            return run
        return lambda: require_scalar(value) if type(value := run()) is dict else value

    def number(self, node: Node) -> Callable[[], float]:
        return self.as_number(self.code(node))

    def text(self, node: Node) -> Callable[[], str]:
        return self.as_text(self.code(node), self.machine.conversion)

    def truth(self, node: Node) -> Run:
        code = self.code(node)
        run = code.run
        if code.kind is Kind.INPUT:
            return lambda: input_is_true(run())
        if cell := code.cell:
            return lambda: value if type(value := cell.value) is float else is_true(value)
        if code.kind is Kind.ANY:
            return lambda: value if type(value := run()) is float else is_true(value)
        return run

    def index(self, node: Node) -> Callable[[], int]:
        code = self.code(node)
        number = self.as_number(code)
        if code.constant is not None:
            whole = truncate(number())
            return lambda: whole
        return lambda: int(value) if -1e18 < (value := number()) < 1e18 else truncate(value)

    def as_value(self, code: Code) -> Run:
        run = code.run
        if code.kind is Kind.INPUT:
            return lambda: Input(run())
        return self.as_number(code) if code.kind is Kind.TRUTH else run

    def as_number(self, code: Code) -> Callable[[], float]:
        run = code.run
        if code.kind is Kind.NUMBER:
            return run
        if code.kind is Kind.TRUTH:
            return lambda: 1.0 if run() else 0.0
        if code.kind is not Kind.ANY:
            return lambda: parse_number(run())
        if cell := code.cell:
            return lambda: value if type(value := cell.value) is float else to_number(value)
        return lambda: value if type(value := run()) is float else to_number(value)

    def as_text(self, code: Code, style: NumberFormat) -> Callable[[], str]:
        run = code.run
        convert = style.text
        if code.kind in (Kind.TEXT, Kind.INPUT):
            return run
        if code.kind is Kind.TRUTH:
            return lambda: "1" if run() else "0"
        if code.kind is Kind.NUMBER:
            small, spell = SMALL_NUMBERS.get, style.number
            return lambda: small(number := run()) or spell(number)
        if code.text and style is self.machine.conversion:
            return code.text
        if cell := code.cell:
            return lambda: value if type(value := cell.value) is str else convert(value)
        return lambda: value if type(value := run()) is str else convert(value)

    def key(self, subscripts: Sequence[Node]) -> Callable[[], str]:
        machine = self.machine
        if len(subscripts) == 1 and self.usage.compares_keys:
            # A key that came from the input still compares as a number.
            get, to_text = self.value(subscripts[0]), machine.to_text
            return lambda: to_text(get())
        parts = [self.text(subscript) for subscript in subscripts]
        if len(parts) == 1:
            return parts[0]
        return lambda: machine.subscript_separator.join([part() for part in parts])

    def fixed_array(self, node: Node) -> Array | None:
        """Return the global array that `node` names, if any. It is one object for the whole run."""
        if isinstance(node, nodes.Variable) and node.name not in self.parameters:
            return self.machine.arrays.get(node.name)
        return None

    def array(self, node: Node, role: str = "argument") -> Callable[[], Array]:
        fixed = self.fixed_array(node)
        if fixed is not None:
            return lambda: fixed
        if isinstance(node, nodes.Variable):
            name, place = node.name, self.variable(node.name)
            return lambda: value if type(value := place.value) is dict else array_in(place, name)
        if isinstance(node, nodes.Element):
            locate = self.place(node)
            return lambda: array_in(locate(), "element")
        return deferred_error(f"{role} is not an array")

    def variable(self, name: str) -> Place:
        if name in self.functions and name not in self.parameters:
            raise ProgramError(
                f"error: function `{name}' called with space between name and `(',\n"
                "or used as a variable or an array",
                1,
            )
        return self.parameters.get(name) or self.machine.variable(name)

    def plain_cell(self, node: Node) -> Cell | None:
        """Return the cell if `node` is a scalar variable without side effects, or else None."""
        if not isinstance(node, nodes.Variable) or self.fixed_array(node) is not None:
            return None
        place = self.variable(node.name)
        return place if isinstance(place, Cell) else None

    def place(self, target: nodes.Target) -> Callable[[], Place]:
        """A closure that evaluates the target's subscripts once and gives its place."""
        if isinstance(target, nodes.Field):
            record, index, to_text = self.record, self.index(target.index), self.machine.to_text
            return lambda: FieldPlace(record, index(), to_text)
        if isinstance(target, nodes.Element):
            array, key = self.array(target.array), self.key(target.subscripts)
            return lambda: ElementPlace(array(), key())
        if self.fixed_array(target) is not None:
            return deferred_error(f"attempt to use array `{target.name}' in a scalar context")
        place = self.variable(target.name)
        return lambda: place

    def fixed_pattern(self, node: Node) -> Pattern | None:
        """Compile a regex constant now. None for other nodes, or if IGNORECASE may affect it."""
        if not isinstance(node, nodes.Regex):
            return None
        try:
            pattern = self.machine.pattern(node.source, node.line)
        except FatalError as error:
            reason = str(error).removeprefix("invalid regexp: ")
            raise ProgramError(f"error: {reason}", node.line) from None
        return None if self.usage.may_ignore_case else pattern

    def pattern(self, node: Node) -> Callable[[], Pattern]:
        machine = self.machine
        if fixed := self.fixed_pattern(node):
            return lambda: fixed
        source = self.text(nodes.Constant(node.source) if isinstance(node, nodes.Regex) else node)
        return lambda: machine.pattern(source())

    def argument(self, node: Node) -> Callable[[], Value]:
        """Compile a function argument, which may be a scalar expression or an array's name."""
        return self.value(node) if self.fixed_array(node) is None else self.array(node)
