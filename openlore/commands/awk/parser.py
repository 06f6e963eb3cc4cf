"""Parse program text into a syntax tree."""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedToken, v_args

from openlore.commands.awk import nodes
from openlore.commands.awk.errors import ProgramError
from openlore.commands.awk.nodes import Block, Constant, Node, Redirect, Target
from openlore.commands.awk.scanner import BUILTINS, Scanner
from openlore.commands.awk.values import parse_literal

_Reference = nodes.Variable | nodes.Element
_Nodes = tuple[Node, ...]


def _line(token: Token) -> int:
    return token.line or 1


def _error_at(token: Token, message: str) -> ProgramError:
    return ProgramError(message, _line(token), token.start_pos)


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    """Builds syntax tree nodes, with one method for each rule or alias of the grammar."""

    def start(self, *items: nodes.Rule | nodes.SpecialRule | nodes.Function) -> Node:
        return nodes.Program(items)

    def always(self, action: Block) -> Node:
        return nodes.Rule(None, None, action)

    def rule(self, pattern: Node, action: Block | None) -> Node:
        return nodes.Rule(pattern, None, action)

    def range_rule(self, first: Node, last: Node, action: Block | None) -> Node:
        return nodes.Rule(first, last, action)

    def special_rule(self, phase: Token, action: Block) -> Node:
        return nodes.SpecialRule(str(phase), action)

    def function(self, name: Token, _: Token, names: tuple[str, ...] | None, body: Block) -> Node:
        return nodes.Function(str(name), names or (), body, _line(name))

    def nothing(self) -> None:
        return None

    def parameters(self, *names: Token) -> tuple[str, ...]:
        return tuple(map(str, names))

    def block(self, *statements: Node) -> Block:
        return Block(tuple(each for each in statements if each != Block(())))

    def empty(self) -> Node:
        return Block(())

    def jump(self, keyword: Token, value: Node | None = None) -> Node:
        return nodes.Jump(str(keyword), value, _line(keyword))

    def if_(self, test: Node, then: Node, otherwise: Node | None) -> Node:
        return nodes.If(test, then, otherwise)

    def while_(self, test: Node, body: Node) -> Node:
        return nodes.Loop(test, None, body)

    def do(self, body: Node, test: Node) -> Node:
        return nodes.Loop(test, None, body, body_first=True)

    def for_(
        self,
        _keyword: Token,
        _open: Token,
        first: Node | None,
        test: Node | None,
        step: Node | None,
        body: Node,
    ) -> Node:
        loop = nodes.Loop(test, step, body)
        return Block((first, loop)) if first else loop

    def for_in(self, keyword: Token, _: Token, header: Node, body: Node) -> Node:
        match header:
            case nodes.Membership((nodes.Variable() as variable,), array):
                return nodes.ForIn(variable, array, body)
        raise _error_at(keyword, "syntax error")

    def switch(self, subject: Node, *cases: nodes.Case) -> Node:
        return nodes.Switch(subject, cases)

    def condition(self, _: Token, test: Node) -> Node:
        return test

    def case(self, label: Constant | nodes.Regex | None, *body: Node) -> Node:
        return nodes.Case(label, Block(body))

    def signed_label(self, sign: Token, digits: Token) -> Node:
        return Constant(parse_literal(digits) * (-1 if sign == "-" else 1))

    def print(self, keyword: Token, arguments: _Nodes | None, redirect: Redirect | None) -> Node:
        match arguments:
            case (nodes.Group(items),):
                arguments = items
        return nodes.Print(keyword == "printf", arguments or (), redirect, _line(keyword))

    def delete(self, *parts: Any) -> Node:
        return nodes.Delete(parts[-1])

    def redirect(self, operator: Token, name: Node) -> Node:
        return Redirect(str(operator), name)

    def expressions(self, *items: Node) -> _Nodes:
        return items

    def conditional(self, test: Node, then: Node, otherwise: Node) -> Node:
        return nodes.Conditional(test, then, otherwise)

    def logical(self, left: Node, operator: Token, right: Node) -> Node:
        return nodes.Logical(left, str(operator), right)

    def compare(self, left: Node, operator: Token, right: Node) -> Node:
        return nodes.Comparison(left, str(operator), right)

    def match(self, subject: Node, operator: Token, pattern: Node) -> Node:
        return nodes.Match(subject, operator == "!~", pattern)

    def membership(self, key: Node, array: _Reference) -> Node:
        return nodes.Membership(key.items if isinstance(key, nodes.Group) else (key,), array)

    def piped_getline(self, command: Node, operator: Token, target: Target | None) -> Node:
        return nodes.Getline(target, Redirect(str(operator), command))

    def getline(self, target: Target | None, _: Token | None, name: Node | None) -> Node:
        return nodes.Getline(target, Redirect("<", name) if name else None)

    def concatenate(self, left: Node, right: Node) -> Node:
        parts = left.parts if isinstance(left, nodes.Concatenation) else (left,)
        return nodes.Concatenation((*parts, right))

    def arithmetic(self, left: Node, operator: Token, right: Node) -> Node:
        if operator in ("/", "%") and right == Constant(0.0) and isinstance(left, Constant):
            raise ProgramError("error: division by zero attempted", _line(operator))
        return nodes.Arithmetic(left, operator.replace("**", "^"), right, _line(operator))

    def prefixed(self, operator: Token, operand: Node) -> Node:
        match operand:
            case Constant(float(number)) if operator == "-":
                return Constant(-number)
        return nodes.Unary(str(operator), operand)

    def assign(self, target: Target, operator: Token, value: Node) -> Node:
        return nodes.Assign(target, operator[:-1].replace("**", "^"), value, _line(operator))

    def post_increment(self, target: Target, operator: Token) -> Node:
        return nodes.Increment(target, 1.0 if operator == "++" else -1.0, postfix=True)

    def pre_increment(self, operator: Token, target: Target) -> Node:
        return nodes.Increment(target, 1.0 if operator == "++" else -1.0, postfix=False)

    def group(self, bracket: Token, items: _Nodes) -> Node:
        return items[0] if len(items) == 1 else nodes.Group(items, _line(bracket))

    def call(self, name: Token, _: Token, arguments: _Nodes | None) -> Node:
        return nodes.Call(str(name), arguments or (), _line(name), name.type == "INDIRECT_NAME")

    def builtin(self, name: Token, _: Token | None = None, arguments: _Nodes | None = None) -> Node:
        count = len(arguments or ())
        fewest, most = BUILTINS[name]
        if not fewest <= count <= most:
            raise _error_at(name, f"{count} is invalid as number of arguments for {name}")
        return nodes.Builtin(str(name), arguments or (), _line(name))

    def number(self, digits: Token) -> Node:
        return Constant(parse_literal(digits))

    def string(self, text: Token) -> Node:
        return Constant(str(text))

    def regex(self, source: Token) -> Node:
        return nodes.Regex(str(source), _line(source), source.type == "TYPED_REGEX")

    def field(self, index: Node) -> Node:
        return nodes.Field(index)

    def variable(self, name: Token) -> Node:
        return nodes.Variable(str(name))

    def element(self, array: _Reference, subscripts: _Nodes) -> Node:
        return nodes.Element(array, subscripts)


@cache
def load_grammar() -> Lark:
    grammar = files(__package__).joinpath("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", transformer=_Builder())


def parse(source: str, warn: Callable[[str, int], None]) -> nodes.Program:
    """Return the tree, or raise ProgramError. `warn` receives a message and its line."""
    tokens = Scanner(source, warn).scan()
    parser = load_grammar().parse_interactive()
    token = previous = tokens[0]
    try:
        for token in tokens:
            parser.feed_token(token)
            previous = token
        program: nodes.Program = parser.feed_token(Token("$END", "", token.start_pos, token.line))
    except UnexpectedToken:
        if previous.type == "PHASE":
            raise ProgramError(
                f"{previous} blocks must have an action part", _line(token)
            ) from None
        ended = token.type == "_END" and token == "\n"
        message = "unexpected newline or end of string" if ended else "syntax error"
        raise _error_at(token, message) from None
    return program
