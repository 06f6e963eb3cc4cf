"""Turns text into the grammar's tokens.

What a word means in bash depends on where it stands: `done` is reserved only where a command
may start, and `x=1` assigns only before the command's name. The scanner tracks that place itself,
because an LALR state's lookaheads are too wide to tell.
"""

import re
from enum import Enum, auto
from typing import NamedTuple

from openlore.shell.syntax import nodes
from openlore.shell.syntax.assignments import read_word
from openlore.shell.syntax.conditions import ConditionParser
from openlore.shell.syntax.words import NAME, WordReader


class Place(Enum):
    """Where in a command the next token stands, which decides what a word there means."""

    COMMAND = auto()
    AFTER_PIPE = auto()
    PREFIX = auto()
    """After an assignment or redirection, before the command's name."""
    ARGUMENT = auto()
    DECLARATION_ARGUMENT = auto()
    FUNCTION_NAME = auto()
    LOOP_NAME = auto()
    AFTER_LOOP_NAME = auto()
    CASE_SUBJECT = auto()
    AFTER_CASE_SUBJECT = auto()
    CLAUSE = auto()
    PATTERN = auto()


class Lexeme(NamedTuple):
    """One token."""

    kind: str
    """The grammar's name for it."""
    text: str
    value: object = None


END = Lexeme("$END", "")

_COMMAND_PLACES = (Place.COMMAND, Place.AFTER_PIPE)
_OPERATORS = {
    "&&": "AND_OR",
    "||": "AND_OR",
    "|&": "PIPE",
    "|": "PIPE",
    ";;&": "CLAUSE_END",
    ";;": "CLAUSE_END",
    ";&": "CLAUSE_END",
    ";": "_SEMICOLON",
    "&": "AMPERSAND",
    "(": "_OPEN",
    ")": "_CLOSE",
}
_OPERATOR = re.compile("|".join(map(re.escape, _OPERATORS)))
_REDIRECTION = re.compile(
    rf"(?:([0-9]{{1,9}})|\{{({NAME})\}})?(<<<|<<-|<<|<&|<>|>>|>&|>\||[<>](?!\())|(&>>?)"
)
_TOKEN_START = re.compile(r"[0-9]*[;&|<>(]+|\w+\+?")
_TIME_OPTIONS = re.compile(r"(?:[ \t]+(-p)(?![^ \t\n;]))?(?:[ \t]+--(?![^ \t\n;]))?")
_DELIMITER_QUOTING = re.compile(r"""\\(.)|\$?'([^']*)'|\$?"((?:[^"\\]|\\.)*)\"""", re.DOTALL)

# Each reserved word: its token, the place after it, and its effect on the nesting depth.
_RESERVED = {
    "if": ("_IF", Place.COMMAND, 1),
    "then": ("_THEN", Place.COMMAND, 0),
    "elif": ("_ELIF", Place.COMMAND, 0),
    "else": ("_ELSE", Place.COMMAND, 0),
    "fi": ("_FI", Place.COMMAND, -1),
    "while": ("WHILE", Place.COMMAND, 0),
    "until": ("WHILE", Place.COMMAND, 0),
    "for": ("FOR", Place.LOOP_NAME, 0),
    "select": ("FOR", Place.LOOP_NAME, 0),
    "do": ("_DO", Place.COMMAND, 1),
    "done": ("_DONE", Place.COMMAND, -1),
    "case": ("CASE", Place.CASE_SUBJECT, 1),
    "esac": ("_ESAC", Place.COMMAND, -1),
    "in": ("_IN", Place.ARGUMENT, 0),
    "{": ("_BEGIN", Place.COMMAND, 1),
    "}": ("_END", Place.COMMAND, -1),
    "function": ("_FUNCTION", Place.FUNCTION_NAME, 0),
    "!": ("PREFIX", Place.COMMAND, 0),
}
RESERVED_WORDS = frozenset([*_RESERVED, "time", "[[", "]]", "coproc"])
_RESERVED_AT = {
    Place.COMMAND: RESERVED_WORDS,
    Place.AFTER_PIPE: RESERVED_WORDS - {"time"},
    Place.AFTER_LOOP_NAME: frozenset(["in", "do", "{"]),
    Place.AFTER_CASE_SUBJECT: frozenset(["in"]),
    Place.CLAUSE: frozenset(["esac"]),
}
_AFTER_WORD = {
    Place.FUNCTION_NAME: Place.COMMAND,
    Place.LOOP_NAME: Place.AFTER_LOOP_NAME,
    Place.CASE_SUBJECT: Place.AFTER_CASE_SUBJECT,
    Place.CLAUSE: Place.PATTERN,
}
_SPANS_LINES = (Place.AFTER_PIPE, Place.AFTER_LOOP_NAME, Place.AFTER_CASE_SUBJECT, Place.CLAUSE)
_TAKE_ARRAYS = frozenset(
    ["alias", "declare", "eval", "export", "let", "local", "readonly", "typeset"]
)


class Scanner:
    """Reads tokens, and recognises reserved words and aliases by their place."""

    def __init__(self, words: WordReader, *, in_substitution: bool = False) -> None:
        self._words = words
        self._source = words.source
        self._in_substitution = in_substitution
        self._place = Place.COMMAND
        self._ended = False
        self._alias_chain_at: int | None = None

    def next(self) -> Lexeme:
        """The next token. The text always seems to end in a newline; then comes END."""
        source = self._source
        while True:
            source.skip_blanks()
            source.join_lines(_TOKEN_START)
            character = source.peek()
            if character in ("\n", ""):
                return self._newline()
            if character == "(" and (arithmetic := self._arithmetic()):
                return arithmetic
            if redirection := source.match(_REDIRECTION):
                return self._redirection(redirection)
            if operator := source.take(_OPERATOR):
                return self._operator(operator)
            if lexeme := self._word():
                return lexeme

    def _newline(self) -> Lexeme:
        if not self._source.skip("\n"):
            if self._ended:
                return END
            self._ended = True
        self._source.read_documents(in_substitution=self._in_substitution)
        if self._place not in _SPANS_LINES:
            self._place = Place.COMMAND
        return Lexeme("_NEWLINE", "newline")

    def _arithmetic(self) -> Lexeme | None:
        source = self._source
        line = source.line
        if self._place is Place.LOOP_NAME and source.skip("(("):
            self._place = Place.COMMAND
            return Lexeme(
                "LOOP_HEADER", "((", [self._loop_expression(end) for end in (";", ";", "))")]
            )
        if self._place in _COMMAND_PLACES and (expression := self._words.double_parenthesised()):
            self._place = Place.COMMAND
            return Lexeme("EXPRESSION", "((", nodes.ArithmeticCommand(expression, line))
        return None

    def _loop_expression(self, end: str) -> nodes.Word:
        expression = self._words.arithmetic(";)")
        if not self._source.skip(end):
            raise self._source.error("syntax error: `for ((' needs three expressions")
        return expression

    def _redirection(self, found: re.Match[str]) -> Lexeme:
        source = self._source
        number, variable, operator = found[1], found[2], found[3] or found[4]
        source.skip_blanks()
        target = self._words.word()
        if not target.text:
            raise source.unexpected(source.take(_OPERATOR) or source.peek().strip() or "newline")
        document = None
        if operator in ("<<", "<<-"):
            written = target.text.replace("\\\n", "")
            delimiter = _DELIMITER_QUOTING.sub(_unquoted, written)
            document = nodes.HereDocument(delimiter, delimiter == written, operator == "<<-")
            source.unread_documents.append(document)
        if self._place in _COMMAND_PLACES:
            self._place = Place.PREFIX
        descriptor = int(number) if number else variable
        return Lexeme("REDIRECT", operator, nodes.Redirect(operator, descriptor, target, document))

    def _operator(self, text: str) -> Lexeme:
        kind = _OPERATORS[text]
        in_pattern = self._place in (Place.CLAUSE, Place.PATTERN)
        if in_pattern and text in ("(", "|"):
            self._place = Place.PATTERN
            return Lexeme("_OPEN" if text == "(" else "_OR_PATTERN", text)
        if text == "(":
            self._source.descend()
        elif text == ")" and not in_pattern:
            self._source.ascend()
        self._place = {"PIPE": Place.AFTER_PIPE, "CLAUSE_END": Place.CLAUSE}.get(
            kind, Place.COMMAND
        )
        return Lexeme(kind, text, text)

    def _word(self) -> Lexeme | None:
        """The token for the word here, or None if it was an alias and has been replaced."""
        source, place = self._source, self._place
        start = source.position
        before_command = place in _COMMAND_PLACES or place is Place.PREFIX
        arrays = before_command or place is Place.DECLARATION_ARGUMENT
        word = read_word(self._words, before_command=before_command, arrays=arrays)
        literal = word.literal
        if literal and literal in _RESERVED_AT.get(place, ()):
            return self._reserved(literal)
        if literal and source.syntax.aliases and self._alias(literal, start, before_command):
            return None
        if before_command and word.assignment:
            self._place = Place.PREFIX
            return Lexeme("ASSIGNMENT", word.text, word.assignment)
        if before_command:
            self._place = Place.DECLARATION_ARGUMENT if literal in _TAKE_ARRAYS else Place.ARGUMENT
        else:
            self._place = _AFTER_WORD.get(place, place)
        return Lexeme("WORD", word.text, word)

    def _alias(self, name: str, start: int, before_command: bool) -> bool:
        # An alias that ends in a blank lets the word after it be an alias too.
        chained = self._alias_chain_at is not None and start >= self._alias_chain_at
        if chained:
            self._alias_chain_at = None
        if not (before_command or chained):
            return False
        end = self._source.substitute_alias(name, start)
        if end is not None and self._source.syntax.aliases[name].endswith((" ", "\t")):
            self._alias_chain_at = end
        return end is not None

    def _reserved(self, word: str) -> Lexeme:
        source = self._source
        if word == "[[":
            self._place = Place.COMMAND
            test = ConditionParser(self._words).parse()
            return Lexeme("EXPRESSION", word, nodes.Conditional(test, source.line))
        if word == "time":
            portable = "-p" in source.take(_TIME_OPTIONS)
            return Lexeme("PREFIX", word, "time -p" if portable else "time")
        if word == "coproc":
            raise source.error("coproc is not supported: use a pipeline or process substitution")
        if word == "]]":
            raise source.unexpected(word)
        kind, place, nesting = _RESERVED[word]
        self._place = Place.CLAUSE if self._place is Place.AFTER_CASE_SUBJECT else place
        if nesting > 0:
            source.descend()
        elif nesting < 0:
            source.ascend()
        return Lexeme(kind, word, word)


def _unquoted(found: re.Match[str]) -> str:
    if found[3] is not None:
        return re.sub(r'\\([$`"\\])', r"\1", found[3])
    return found[1] or found[2]
