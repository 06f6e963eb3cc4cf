import operator
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import UsageError
from openlore.patterns import Dialect, PatternError, compile_text_regex

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_LEVELS = (("|",), ("&",), tuple(_COMPARISONS), ("+", "-"), ("*", "/", "%"), (":",))
_INTEGER = re.compile(r"-?[0-9]+")
_NULL = re.compile(r"(-?0+)?")


@command(
    "expr",
    "Evaluate an expression. The status is 1 if it is empty or 0.",
    "EXPRESSION",
    details="""
Operators, the loosest first:  |   &   < <= = != >= >   + -   * / %   STRING : REGEX
Also: match STRING REGEX, substr STRING POSITION LENGTH, index STRING CHARACTERS,
length STRING, + TOKEN, and ( EXPRESSION ).
""",
    raw=True,
    error_status=2,
)
def expr(context: Context) -> int:
    words = context.arguments[1:] if list(context.arguments[:1]) == ["--"] else context.arguments
    if not words:
        raise UsageError("missing operand")
    try:
        result = _Evaluator(words).whole()
    except RecursionError:
        raise Failure("the expression is nested too deeply") from None
    context.print(result)
    return 1 if _NULL.fullmatch(result) else 0


class _Evaluator:
    """Parses and evaluates an expr expression.

    `live` is false in an operand that `|` or `&` short-circuits, which is parsed but not evaluated.
    """

    def __init__(self, words: Sequence[str]) -> None:
        self._words = words
        self._position = 0

    def whole(self) -> str:
        result = self._binary(0, live=True)
        if (extra := self._peek()) is not None:
            raise Failure(f"syntax error: unexpected argument ‘{extra}’")
        return result

    def _peek(self) -> str | None:
        return self._words[self._position] if self._position < len(self._words) else None

    def _take(self) -> str:
        word = self._peek()
        if word is None:
            raise Failure(f"syntax error: missing argument after ‘{self._words[-1]}’")
        self._position += 1
        return word

    def _binary(self, level: int, live: bool) -> str:
        if level == len(_LEVELS):
            return self._operand(live)
        left = self._binary(level + 1, live)
        while self._peek() in _LEVELS[level]:
            symbol = self._take()
            decided = symbol == ("&" if _NULL.fullmatch(left) else "|")
            right = self._binary(level + 1, live and not decided)
            left = _apply(left, symbol, right) if live else left
        return left

    def _operand(self, live: bool) -> str:
        word = self._take()
        if word == "+":
            return self._take()
        if word == "(":
            return self._parenthesised(live)
        if word == ")":
            raise Failure("syntax error: unexpected ')'")
        if word not in _KEYWORDS:
            return word
        count, function = _KEYWORDS[word]
        arguments = [self._operand(live) for _ in range(count)]
        return function(*arguments) if live else word

    def _parenthesised(self, live: bool) -> str:
        inner = self._binary(0, live)
        if self._peek() is None:
            raise Failure(f"syntax error: expecting ')' after ‘{self._words[-1]}’")
        if (word := self._take()) != ")":
            raise Failure(f"syntax error: expecting ')' instead of ‘{word}’")
        return inner


def _integer(text: str) -> int | None:
    # Decimal has no limit on the number of digits, as int() and str() do.
    return int(Decimal(text)) if _INTEGER.fullmatch(text) else None


def _apply(left: str, symbol: str, right: str) -> str:
    if symbol == "|":
        return next((side for side in (left, right) if not _NULL.fullmatch(side)), "0")
    if symbol == "&":
        return "0" if _NULL.fullmatch(left) or _NULL.fullmatch(right) else left
    if symbol == ":":
        return _match(left, right)
    a, b = _integer(left), _integer(right)
    if symbol in _COMPARISONS:
        sides = (left, right) if a is None or b is None else (a, b)
        return "1" if _COMPARISONS[symbol](*sides) else "0"
    if a is None or b is None:
        raise Failure("non-integer argument")
    if symbol in "/%":
        if not b:
            raise Failure("division by zero")
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        return str(Decimal(quotient if symbol == "/" else a - quotient * b))
    return str(Decimal(a * b if symbol == "*" else a + b if symbol == "+" else a - b))


def _match(text: str, pattern: str) -> str:
    try:
        regex = compile_text_regex(pattern, Dialect.BASIC)
    except PatternError as error:
        raise Failure(str(error)) from None
    found = regex.match(text)
    if regex.groups:
        return (found and found.group(1)) or ""
    return str(found.end() if found else 0)


def _substring(text: str, position: str, length: str) -> str:
    start, count = _integer(position) or 0, _integer(length) or 0
    return text[start - 1 : start - 1 + count] if start > 0 and count > 0 else ""


def _index(text: str, characters: str) -> str:
    return str(next((place for place, each in enumerate(text, 1) if each in characters), 0))


_KEYWORDS: dict[str, tuple[int, Callable[..., str]]] = {
    "length": (1, lambda text: str(len(text))),
    "match": (2, _match),
    "index": (2, _index),
    "substr": (3, _substring),
}
