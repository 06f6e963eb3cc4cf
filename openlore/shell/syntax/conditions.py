"""Parses the inside of `[[ ]]`, which has its own tokens and precedence."""

import re
from collections.abc import Callable

from openlore.shell.syntax import nodes
from openlore.shell.syntax.source import ParseError
from openlore.shell.syntax.words import WordReader

UNARY_OPERATORS = frozenset("-" + letter for letter in "abcdefghknoprstuvwxzGLNORS")
COMPARISONS = frozenset(["-eq", "-ne", "-lt", "-le", "-gt", "-ge"])
BINARY_OPERATORS = COMPARISONS | {"=", "==", "!=", "<", ">", "-nt", "-ot", "-ef"}

_END = re.compile(r"\]\](?![^ \t\n;&|<>()])")
_NOT = re.compile(r"!(?=[ \t\n(])")
_ANGLE = re.compile(r"[<>](?![(<>&|])")


class ConditionParser:
    """A recursive-descent parser for one `[[ ]]`."""

    def __init__(self, words: WordReader) -> None:
        self._words = words
        self._source = words.source

    def parse(self) -> nodes.Test:
        """Read from after `[[` to after `]]`."""
        test = self._disjunction()
        if not self._source.match(_END):
            raise self._error("syntax error in conditional expression")
        return test

    def _disjunction(self) -> nodes.Test:
        return self._joined("||", lambda: self._joined("&&", self._term))

    def _joined(self, operator: str, operand: Callable[[], nodes.Test]) -> nodes.Test:
        operands = [operand()]
        while self._source.skip(operator):
            operands.append(operand())
        return operands[0] if len(operands) == 1 else nodes.JoinedTest(operator, tuple(operands))

    def _term(self) -> nodes.Test:
        source = self._source
        source.descend()
        source.skip_blank_lines()
        test: nodes.Test
        if source.match(_NOT):
            test = nodes.NotTest(self._term())
        elif source.skip("("):
            test = nodes.GroupedTest(self._disjunction())
            if not source.skip(")"):
                raise self._error("expected `)' in conditional expression")
        else:
            test = self._primary()
        source.skip_blank_lines()
        source.ascend()
        return test

    def _primary(self) -> nodes.Test:
        source = self._source
        left = self._operand("unexpected token in conditional command")
        if left.text.isdigit() and source.looking_at(("<", ">")):
            raise self._error(f"unexpected redirection `{left.text}{source.peek()}' in a condition")
        if left.text in UNARY_OPERATORS:
            operand = self._operand("unexpected argument to conditional unary operator")
            return nodes.UnaryTest(left.text, operand)
        source.skip_blanks()
        if source.looking_at(("&&", "||", ")")) or self._at_end():
            return nodes.UnaryTest("-n", left)
        operator = source.take(_ANGLE) or self._words.word().text
        if operator not in BINARY_OPERATORS and operator != "=~":
            raise self._error("conditional binary operator expected")
        right = self._operand("unexpected argument to conditional binary operator", operator)
        return nodes.BinaryTest(operator, left, right)

    def _operand(self, complaint: str, operator: str = "") -> nodes.Word:
        self._source.skip_blanks()
        if not self._at_end():
            if operator == "=~":
                word = self._words.regex()
            else:
                word = self._words.word(extglob=operator in ("=", "==", "!="))
            if word.text:
                return word
        raise self._error(complaint)

    def _at_end(self) -> bool:
        return bool(_END.match(self._source.text, self._source.position))

    def _error(self, message: str) -> ParseError:
        return (
            self._source.error(message) if self._source.peek() else self._source.unterminated("]]")
        )
