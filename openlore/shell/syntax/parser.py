"""Feeds the scanner's tokens to the LALR grammar, and builds nodes as rules are reduced."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any, TypeVar

from attrs import evolve
from lark import Lark, Token, Transformer, UnexpectedToken
from lark.lexer import Lexer

from openlore.shell.syntax import nodes
from openlore.shell.syntax.assignments import read_array, read_word
from openlore.shell.syntax.plain_lines import read_plain_line
from openlore.shell.syntax.scanner import END, Scanner
from openlore.shell.syntax.source import ParseError, Source, Syntax, TooDeep
from openlore.shell.syntax.words import WordReader

T = TypeVar("T")

_DEFAULT_SYNTAX = Syntax()
_STDERR_TO_STDOUT = nodes.Redirect(">&", 2, nodes.Word((nodes.Literal("1"),), "1"))


def _values(children: list[Any], kind: type[T]) -> tuple[T, ...]:
    values = (child.value if isinstance(child, Token) else child for child in children)
    return tuple(value for value in values if isinstance(value, kind))


class _Builder(Transformer[Token, Any]):
    """One method for each rule of grammar.lark. A token's `value` is what the scanner made."""

    def body(self, children: list[Any]) -> nodes.Sequence:
        commands: list[nodes.Command] = []
        for child in children:
            commands.append(nodes.Background(commands.pop()) if isinstance(child, Token) else child)
        return nodes.Sequence(tuple(commands))

    line = body

    def substitution(self, children: list[Any]) -> Any:
        return children[0] if children else nodes.Sequence(())

    def and_or(self, children: list[Any]) -> nodes.AndOr:
        operators = _values(children[1::2], str)
        return nodes.AndOr(children[0], tuple(zip(operators, children[2::2], strict=True)))

    def pipeline(self, children: list[Any]) -> nodes.Pipeline:
        commands = children[::2]
        for index, pipe in enumerate(children[1::2]):
            if pipe.value == "|&":
                commands[index] = _with_redirect(commands[index], _STDERR_TO_STDOUT)
        return nodes.Pipeline(tuple(commands))

    def prefixed_pipeline(self, children: list[Any]) -> nodes.Pipeline:
        prefixes = [c.value for c in children if isinstance(c, Token) and c.type == "PREFIX"]
        return nodes.Pipeline(
            self.pipeline(children[len(prefixes) :]).commands,
            negated=prefixes.count("!") % 2 == 1,
            timing=max((prefix for prefix in prefixes if prefix != "!"), default=""),
        )

    def simple(self, children: list[Any]) -> nodes.Simple:
        # bash notes the line once it has looked past a first word, for the `(` of a function.
        placed = children[:2][-1] if children[0].type == "WORD" else children[0]
        return nodes.Simple(
            _values(children, nodes.Assignment),
            _values(children, nodes.Word),
            _values(children, nodes.Redirect),
            placed.line,
        )

    def redirected(self, children: list[Any]) -> nodes.Redirected:
        return nodes.Redirected(children[0], _values(children, nodes.Redirect))

    def function(self, children: list[Any]) -> nodes.FunctionDefinition:
        return nodes.FunctionDefinition(children[0].value, children[1])

    def group(self, children: list[Any]) -> nodes.Group:
        return nodes.Group(children[0])

    def subshell(self, children: list[Any]) -> nodes.Subshell:
        return nodes.Subshell(children[0])

    def expression(self, children: list[Any]) -> Any:
        return children[0].value

    def if_(self, children: list[Any]) -> nodes.If:
        otherwise = children.pop() if len(children) % 2 else None
        return nodes.If(tuple(zip(children[::2], children[1::2], strict=True)), otherwise)

    def while_(self, children: list[Any]) -> nodes.While:
        keyword, condition, body = children
        return nodes.While(condition, body, until=keyword.value == "until")

    def for_(self, children: list[Any]) -> nodes.For:
        keyword, name, *words, body = children
        return nodes.For(
            keyword.value, name.value.text, words[0] if words else None, body, keyword.line
        )

    def loop_words(self, children: list[Any]) -> tuple[nodes.Word, ...]:
        return _values(children, nodes.Word)

    def arithmetic_for(self, children: list[Any]) -> nodes.ArithmeticFor:
        keyword, header, body = children
        start, condition, step = header.value
        return nodes.ArithmeticFor(start, condition, step, body, keyword.line)

    def case(self, children: list[Any]) -> nodes.Case:
        keyword, subject, *rest = children
        clauses = rest[::2]
        for index, terminator in enumerate(rest[1::2]):
            clauses[index] = evolve(clauses[index], terminator=terminator.value)
        return nodes.Case(subject.value, tuple(clauses), keyword.line)

    def clause(self, children: list[Any]) -> nodes.CaseClause:
        body = nodes.Sequence(()) if isinstance(children[-1], Token) else children[-1]
        return nodes.CaseClause(_values(children, nodes.Word), body, ";;")


def _with_redirect(command: nodes.Command, redirect: nodes.Redirect) -> nodes.Command:
    if isinstance(command, nodes.Simple | nodes.Redirected):
        return evolve(command, redirects=(*command.redirects, redirect))
    return nodes.Redirected(command, (redirect,))


class _NoLexer(Lexer):
    """A lexer that does nothing. Lark insists on a lexer, though every token is fed to it."""

    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, *arguments: Any) -> Any:
        return iter(())


_GRAMMAR = Lark(
    files(__package__).joinpath("grammar.lark").read_text(),
    parser="lalr",
    lexer=_NoLexer,
    start=["line", "substitution"],
    transformer=_Builder(),
    maybe_placeholders=False,
)


def _parse(source: Source, rule: str, last_token: str) -> nodes.Sequence:
    """Feed tokens until one of the kind `last_token` completes `rule`."""
    nested = rule == "substitution"
    scanner = Scanner(_reader(source), in_substitution=nested)
    parser = _GRAMMAR.parse_interactive("", start=rule)
    depth = source.depth
    while (lexeme := scanner.next()) is not END:
        token = Token(lexeme.kind, "", line=source.line)
        token.value = lexeme.value
        try:
            parser.feed_token(token)
        except UnexpectedToken:
            raise source.unexpected(lexeme.text) from None
        if lexeme.kind == last_token and END.kind in parser.choices():
            source.depth = depth
            result: nodes.Sequence = parser.feed_token(Token(END.kind, ""))
            return result
    if nested:
        raise source.unterminated(")")
    raise ParseError("syntax error: unexpected end of file", source.line + 1, incomplete=True)


def _substitution(source: Source) -> nodes.Sequence:
    # A newline inside `$( )` does not start the bodies that the enclosing line is owed.
    owed, source.unread_documents = source.unread_documents, []
    body = _parse(source, "substitution", "_CLOSE")
    source.unread_documents[:0] = owed
    return body


def _reader(source: Source) -> WordReader:
    return WordReader(source, _substitution)


def _guarded(source: Source, read: Callable[[WordReader], T]) -> T:
    try:
        return read(_reader(source))
    except RecursionError:
        raise TooDeep("syntax nested too deeply", source.line) from None


def parse_line(source: Source) -> nodes.Sequence | None:
    """Parse the next complete line of commands, or return None at the end of the text."""
    source.skip_blank_lines()
    if not source.peek():
        return None
    return read_plain_line(source) or _guarded(source, lambda _: _parse(source, "line", "_NEWLINE"))


def parse(text: str, syntax: Syntax = _DEFAULT_SYNTAX) -> nodes.Sequence:
    """Parse a whole script. Raises ParseError."""
    source = Source(text, syntax)
    commands: list[nodes.Command] = []
    while line := parse_line(source):
        commands.extend(line.commands)
    return nodes.Sequence(tuple(commands))


def is_incomplete(text: str, syntax: Syntax = _DEFAULT_SYNTAX) -> bool:
    """Whether a prompt should ask for another line before it runs `text`."""
    source = Source(text.removesuffix("\n") + "\n", syntax)
    try:
        while parse_line(source):
            pass
    except ParseError as error:
        return error.incomplete
    return bool(source.warnings) or source.ends_in_continuation


def parse_word(text: str, syntax: Syntax = _DEFAULT_SYNTAX) -> nodes.Word:
    """Parse one word that brace expansion has made."""
    return _guarded(
        Source(text, evolve(syntax, extglob=True)),
        lambda words: read_word(words, before_command=False, arrays=False),
    )


def parse_text(text: str, syntax: Syntax = _DEFAULT_SYNTAX) -> nodes.Word:
    """Parse text, such as a subscript, in which only quoting and expansions are special."""
    return _guarded(Source(text, syntax), WordReader.whole_text)


def parse_document(text: str, syntax: Syntax = _DEFAULT_SYNTAX) -> nodes.Word:
    """Parse the body of a here-document, or a prompt."""
    return _guarded(Source(text, syntax), WordReader.document)


def parse_arithmetic(text: str, syntax: Syntax = _DEFAULT_SYNTAX) -> nodes.Word:
    """Parse the expansions in an arithmetic expression."""
    return _guarded(Source(text, syntax), lambda words: words.arithmetic(""))


def parse_array(text: str, syntax: Syntax = _DEFAULT_SYNTAX) -> nodes.ArrayLiteral:
    """Parse `(…)`, as `declare -a` does with a quoted value."""
    return _guarded(Source(text, syntax, position=1), read_array)


def mask_quoting(text: str, syntax: Syntax = _DEFAULT_SYNTAX) -> str:
    """A word's source with a blank for each character that is quoted or in an expansion."""
    return _guarded(Source(text, syntax), WordReader.masked)
