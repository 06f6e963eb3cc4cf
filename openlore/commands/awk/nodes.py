"""The syntax tree of an awk program."""

from __future__ import annotations

from collections.abc import Iterator

from attrs import fields, frozen


@frozen
class Node:
    pass


@frozen
class Constant(Node):
    value: float | str


@frozen
class Regex(Node):
    source: str
    line: int
    typed: bool = False


@frozen
class Variable(Node):
    name: str


@frozen
class Element(Node):
    array: Variable | Element
    subscripts: tuple[Node, ...]


@frozen
class Field(Node):
    index: Node


Target = Variable | Element | Field


@frozen
class Group(Node):
    """A list in parentheses. Several items are valid only before `in` and after `print`."""

    items: tuple[Node, ...]
    line: int


@frozen
class Assign(Node):
    target: Target
    operator: str  # "" for a plain assignment, "+" for `+=`
    value: Node
    line: int


@frozen
class Increment(Node):
    target: Target
    step: float
    postfix: bool


@frozen
class Unary(Node):
    operator: str
    operand: Node


@frozen
class Arithmetic(Node):
    left: Node
    operator: str
    right: Node
    line: int


@frozen
class Comparison(Node):
    left: Node
    operator: str
    right: Node


@frozen
class Match(Node):
    subject: Node
    negated: bool
    pattern: Node


@frozen
class Logical(Node):
    left: Node
    operator: str
    right: Node


@frozen
class Concatenation(Node):
    parts: tuple[Node, ...]


@frozen
class Conditional(Node):
    test: Node
    then: Node
    otherwise: Node


@frozen
class Membership(Node):
    subscripts: tuple[Node, ...]
    array: Variable | Element


@frozen
class Call(Node):
    name: str
    arguments: tuple[Node, ...]
    line: int
    indirect: bool = False


@frozen
class Builtin(Node):
    name: str
    arguments: tuple[Node, ...]
    line: int

    def argument(self, index: int, default: Node) -> Node:
        return self.arguments[index] if index < len(self.arguments) else default


@frozen
class Redirect(Node):
    operator: str
    name: Node


@frozen
class Getline(Node):
    target: Target | None
    source: Redirect | None


@frozen
class Block(Node):
    statements: tuple[Node, ...]


@frozen
class Print(Node):
    formatted: bool
    arguments: tuple[Node, ...]
    redirect: Redirect | None
    line: int


@frozen
class If(Node):
    test: Node
    then: Node
    otherwise: Node | None


@frozen
class Loop(Node):
    """A `while`, `do` or three-part `for` loop. A `for`'s initialiser is a separate statement."""

    test: Node | None
    step: Node | None
    body: Node
    body_first: bool = False


@frozen
class ForIn(Node):
    variable: Variable
    array: Variable | Element
    body: Node


@frozen
class Case(Node):
    label: Constant | Regex | None
    body: Block


@frozen
class Switch(Node):
    subject: Node
    cases: tuple[Case, ...]


@frozen
class Jump(Node):
    """`break`, `continue`, `next`, `nextfile`, `exit` or `return`."""

    keyword: str
    value: Node | None
    line: int


@frozen
class Delete(Node):
    target: Variable | Element


@frozen
class Rule(Node):
    pattern: Node | None
    last: Node | None  # the pattern that ends a range
    action: Block | None


@frozen
class SpecialRule(Node):
    phase: str  # BEGIN, END, BEGINFILE or ENDFILE
    action: Block


@frozen
class Function(Node):
    name: str
    parameters: tuple[str, ...]
    body: Block
    line: int


@frozen
class Program(Node):
    items: tuple[Rule | SpecialRule | Function, ...]


def walk(root: Node) -> Iterator[Node]:
    """Yield a node and everything below it."""
    stack: list[object] = [root]
    while stack:
        item = stack.pop()
        if isinstance(item, Node):
            yield item
            stack.extend(getattr(item, field.name) for field in fields(type(item)))
        elif isinstance(item, tuple):
            stack.extend(item)
