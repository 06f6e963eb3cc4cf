"""The syntax tree: words and their parts, conditions, and commands."""

from __future__ import annotations

from typing import TypeAlias

from attrs import define, frozen

# Words


@frozen
class Literal:
    """Unquoted text, in which glob characters are live."""

    text: str


@frozen
class Quoted:
    """Text protected by quotes or a backslash."""

    text: str


@frozen
class DoubleQuoted:
    """Text in double quotes."""

    parts: tuple[Part, ...]


@frozen
class Tilde:
    """`~`, `~+`, `~-` or `~name`; `prefix` is what follows the tilde."""

    prefix: str


@frozen
class Parameter:
    """`$name` or `${name…}`. The operator is as written; `:` alone is a slice."""

    name: str
    subscript: Word | None = None
    indirect: bool = False
    length: bool = False
    operator: str = ""
    operand: Word | None = None
    second_operand: Word | None = None


@frozen
class VariableNames:
    """`${!prefix*}` or `${!prefix@}`."""

    prefix: str
    joined: bool


@frozen
class BadSubstitution:
    """A malformed `${…}`, which bash reports only if it is expanded."""

    text: str


@frozen
class CommandSubstitution:
    """`$(…)`."""

    body: Sequence


@frozen
class Backquoted:
    """A command in backquotes, which bash parses only when it runs."""

    source: str


@frozen
class ProcessSubstitution:
    """`<(…)` or `>(…)`."""

    body: Sequence
    writable: bool


@frozen
class ArithmeticExpansion:
    """`$((…))`."""

    expression: Word


Part: TypeAlias = (
    Literal
    | Quoted
    | DoubleQuoted
    | Tilde
    | Parameter
    | VariableNames
    | BadSubstitution
    | CommandSubstitution
    | Backquoted
    | ProcessSubstitution
    | ArithmeticExpansion
)


@frozen
class Word:
    """`text` is the source, which brace expansion and messages need."""

    parts: tuple[Part, ...]
    text: str
    has_braces: bool = False
    assignment: Assignment | None = None
    """Set when the word has the form of an assignment, as in `local x=$y`."""

    @property
    def literal(self) -> str | None:
        """The word itself, if it has no quoting and no expansion."""
        if len(self.parts) == 1 and isinstance(self.parts[0], Literal):
            return self.parts[0].text
        return None


@frozen
class ArrayElement:
    """One word of `(…)`; `key` and `value` are its halves if it reads `[key]=value`."""

    word: Word
    key: Word | None = None
    value: Word | None = None
    append: bool = False


@frozen
class ArrayLiteral:
    """The `(…)` of `name=(…)`."""

    elements: tuple[ArrayElement, ...]

    @property
    def text(self) -> str:
        return "(" + " ".join(element.word.text for element in self.elements) + ")"


@frozen
class Assignment:
    """`name=value`, perhaps with a subscript or `+=`."""

    name: str
    subscript: Word | None
    append: bool
    value: Word | ArrayLiteral

    @property
    def target(self) -> str:
        """The source up to and including the equals sign."""
        subscript = f"[{self.subscript.text}]" if self.subscript else ""
        return self.name + subscript + ("+=" if self.append else "=")


# Redirections


@define
class HereDocument:
    """The one mutable node: its body comes after the line that holds its command."""

    delimiter: str
    expands: bool
    strips_tabs: bool
    body: str = ""


@frozen
class Redirect:
    """`descriptor` is a number, the name in `{name}>file`, or None for the default."""

    operator: str
    descriptor: int | str | None
    target: Word
    document: HereDocument | None = None


# The inside of [[ ]]


@frozen
class UnaryTest:
    """`-f file` and the like, inside `[[ ]]`."""

    operator: str
    operand: Word


@frozen
class BinaryTest:
    """`a == b` and the like, inside `[[ ]]`."""

    operator: str
    left: Word
    right: Word


@frozen
class NotTest:
    """`! test`."""

    operand: Test


@frozen
class GroupedTest:
    """`( test )`."""

    operand: Test


@frozen
class JoinedTest:
    """Two or more tests joined by the same operator, `&&` or `||`."""

    operator: str
    operands: tuple[Test, ...]


Test: TypeAlias = UnaryTest | BinaryTest | NotTest | GroupedTest | JoinedTest

# Commands


@frozen
class Simple:
    """A simple command: assignments, words and redirections."""

    assignments: tuple[Assignment, ...]
    words: tuple[Word, ...]
    redirects: tuple[Redirect, ...]
    line: int


@frozen
class Pipeline:
    """`timing` is `time` or `time -p` when the pipeline is timed."""

    commands: tuple[Command, ...]
    negated: bool = False
    timing: str = ""


@frozen
class AndOr:
    """Commands joined by `&&` and `||`."""

    first: Command
    rest: tuple[tuple[str, Command], ...]


@frozen
class Background:
    """`command &`."""

    command: Command


@frozen
class Sequence:
    """Commands that run one after another."""

    commands: tuple[Command, ...]


@frozen
class Group:
    """`{ …; }`."""

    body: Sequence


@frozen
class Subshell:
    """`( … )`."""

    body: Sequence


@frozen
class If:
    """`branches` pairs each condition with its body."""

    branches: tuple[tuple[Sequence, Sequence], ...]
    otherwise: Sequence | None


@frozen
class While:
    """A `while` or `until` loop."""

    condition: Sequence
    body: Sequence
    until: bool


@frozen
class For:
    """`for` or `select`. Without `in`, `words` is None."""

    keyword: str
    name: str
    words: tuple[Word, ...] | None
    body: Sequence
    line: int


@frozen
class ArithmeticFor:
    """`for ((start; condition; step))`."""

    start: Word
    condition: Word
    step: Word
    body: Sequence
    line: int


@frozen
class CaseClause:
    """The patterns of one branch of `case`, and its commands."""

    patterns: tuple[Word, ...]
    body: Sequence
    terminator: str


@frozen
class Case:
    """`case … esac`."""

    subject: Word
    clauses: tuple[CaseClause, ...]
    line: int


@frozen
class ArithmeticCommand:
    """`(( … ))`."""

    expression: Word
    line: int


@frozen
class Conditional:
    """`[[ … ]]`."""

    test: Test
    line: int


@frozen
class Redirected:
    """A compound command with redirections."""

    command: Command
    redirects: tuple[Redirect, ...]


@frozen
class FunctionDefinition:
    """`name() …` or `function name …`."""

    name: Word
    body: Command


Command: TypeAlias = (
    Simple
    | Pipeline
    | AndOr
    | Background
    | Sequence
    | Group
    | Subshell
    | If
    | While
    | For
    | ArithmeticFor
    | Case
    | ArithmeticCommand
    | Conditional
    | Redirected
    | FunctionDefinition
)
