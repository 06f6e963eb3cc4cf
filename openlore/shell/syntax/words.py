"""Reads words: quoting, and the extent and structure of every expansion."""

import re
from collections.abc import Callable
from string import printable

from attrs import define

from openlore.shell.syntax import nodes
from openlore.shell.syntax.escapes import dollar_quoted
from openlore.shell.syntax.nodes import Literal, Part, Quoted, Word
from openlore.shell.syntax.source import Source
from openlore.shell.syntax.tildes import with_tildes

NAME = r"[A-Za-z_][A-Za-z0-9_]*"

_PLAIN = re.compile(r"""[^ \t\n;&|<>()\\'"$`]+""")
_PLAIN_IN_QUOTES = re.compile(r"""[^\\"$`]+""")
_PLAIN_IN_BRACKETS = re.compile(r"""[^\\'"$`()\[\]}/:;?<>]+""")
_DOLLAR_QUOTE_BODY = re.compile(r"((?:[^\\']|\\.)*+)'", re.DOTALL)
_BACKQUOTE_BODY = re.compile(r"((?:[^\\`]|\\.)*+)`", re.DOTALL)
_EXPANSION_START = re.compile(r"\{[#!]?\w*[:#%/]?|\(|\w*")
_BARE_PARAMETER = re.compile(rf"{NAME}|[0-9@*#?$!-]")
_BRACED_PARAMETER = re.compile(rf"{NAME}|[0-9]+|[@*#?$!-]")
_LENGTH_PREFIX = re.compile(rf"#(?={NAME}|[0-9]|[@*#?$!-]\}})")
_INDIRECT_PREFIX = re.compile(r"!(?=[A-Za-z0-9_@*#?])")
_VARIABLE_NAMES = re.compile(rf"!({NAME})([*@])\}}")
_OPERATOR = re.compile(r":?[-=?+]|##?|%%?|//?|\^\^?|,,?|~~?|@[A-Za-z](?=\})|:(?!\})")


class Parts(list[Part]):
    """The parts of a word so far. Neighbouring text of one kind is joined."""

    def literal(self, text: str) -> None:
        if self and isinstance(last := self[-1], Literal):
            self[-1] = Literal(last.text + text)
        else:
            self.append(Literal(text))

    def quoted(self, text: str) -> None:
        if self and isinstance(last := self[-1], Quoted):
            self[-1] = Quoted(last.text + text)
        else:
            self.append(Quoted(text))

    def ends_with(self, endings: str) -> bool:
        return bool(self) and isinstance(last := self[-1], Literal) and last.text[-1] in endings


@define
class WordReader:
    """Reads words from a `Source` as syntax nodes."""

    source: Source
    read_commands: Callable[[Source], nodes.Sequence]
    """Parses the commands after `$(`, up to and including the closing parenthesis."""
    in_assignment: bool = False
    in_document: bool = False

    def word(self, *, extglob: bool = False) -> Word:
        """Read up to the next unquoted blank or operator; the result has no parts if it is here."""
        start = self.source.position
        return self.finish(self.word_parts(extglob=extglob), start)

    def finish(self, parts: Parts, start: int) -> Word:
        has_braces = any(isinstance(part, Literal) and "{" in part.text for part in parts)
        return Word(with_tildes(parts), self.source.since(start), has_braces)

    def word_parts(self, *, extglob: bool = False) -> Parts:
        source, parts = self.source, Parts()
        extglob = extglob or source.syntax.extglob
        while True:
            if plain := source.take(_PLAIN):
                parts.literal(plain)
            if source.peek() == "(" and extglob and parts.ends_with("?*+@!"):
                self._parenthesised(parts)
            elif not self._special(parts):
                return parts

    def regex(self) -> Word:
        """The operand of `=~`, in which `|` and parentheses need no quoting."""
        source, parts = self.source, Parts()
        start = source.position
        while True:
            if plain := source.take(_PLAIN):
                parts.literal(plain)
            if source.peek() == "(":
                self._parenthesised(parts)
            elif source.skip("|"):
                parts.literal("|")
            elif not self._special(parts):
                return Word(with_tildes(parts), source.since(start))

    def subscript(self) -> Word:
        """Read from after `[` to after the matching `]`."""
        start = self.source.position
        parts = self._until("]", nests="[]")
        return Word(tuple(parts), self.source.since(start)[:-1])

    def whole_text(self) -> Word:
        """All that remains as one word, in which blanks and operators mean nothing."""
        source, parts = self.source, Parts()
        while source.peek():
            if not self._special(parts):
                parts.literal(self._plain())
        return Word(tuple(parts), source.text)

    def masked(self) -> str:
        """All that remains, with quoting and expansions blanked out."""
        source, pieces = self.source, []
        while source.peek():
            start = source.position
            special = self._special(Parts())
            pieces.append(" " * (source.position - start) if special else self._plain())
        return "".join(pieces)

    def document(self) -> Word:
        """All that remains as the body of a here-document."""
        source, parts = self.source, Parts()
        self.in_document = True
        while source.peek():
            if not self._special_in_quotes(parts, escapable="$`\\"):
                parts.quoted(source.take(_PLAIN_IN_QUOTES) or self._character())
        return Word((nodes.DoubleQuoted(tuple(parts)),), source.text)

    def arithmetic(self, stops: str) -> Word:
        """Read an expression up to one of `stops` outside brackets, or to the end if none."""
        source, parts = self.source, Parts()
        start, depth, ternaries = source.position, 0, 0
        while character := source.peek():
            if character == ":" and ternaries:
                ternaries -= 1
            elif character in stops and (depth <= 0 or character == "}"):
                break
            elif character == "[" and _ends_in_name(parts):
                # The evaluator expands a subscript itself, so that a key may hold `]` or `$`.
                source.position += 1
                parts.quoted(f"[{self.subscript().text}]")
                continue
            ternaries += character == "?"
            depth += (character in "([") - (character in ")]")
            if source.skip('"'):
                parts.append(self._double_quoted())
            elif not self._special_in_quotes(parts, escapable='$`"\\'):
                parts.quoted(self._plain())
        if stops and not character:
            raise source.unterminated(stops[-1])
        return Word(tuple(parts), source.since(start))

    def double_parenthesised(self) -> Word | None:
        """Read `((…))`; or read nothing, if these are two parentheses that close apart."""
        source = self.source
        start = source.position
        if start in source.not_arithmetic or not source.skip("(("):
            return None
        expression = self.arithmetic(")")
        if source.skip("))"):
            return expression
        source.not_arithmetic.add(start)
        source.position = start
        return None

    def _character(self) -> str:
        self.source.position += 1
        return self.source.peek(-1)

    def _plain(self) -> str:
        return self.source.take(_PLAIN_IN_BRACKETS) or self._character()

    def _parenthesised(self, parts: Parts) -> None:
        parts.literal(self._character())
        self._until(")", nests="()", parts=parts)
        parts.literal(")")

    def _until(self, stops: str, *, nests: str = "  ", parts: Parts | None = None) -> Parts:
        """Read unquoted text, blanks included, to after the first of `stops`."""
        source, depth = self.source, 0
        parts = Parts() if parts is None else parts
        while character := source.peek():
            if character in stops and not depth:
                source.position += 1
                return parts
            depth += (character == nests[0]) - (character == nests[1])
            if not self._special(parts):
                parts.literal(self._plain())
        raise source.unterminated(stops[-1])

    def _special(self, parts: Parts) -> bool:
        """Read the quoting or expansion that starts here, outside double quotes, if one does."""
        source = self.source
        character = source.peek()
        if character == "$":
            self._dollar(parts, quoted=False)
        elif character == '"':
            source.position += 1
            parts.append(self._double_quoted())
        elif character == "'":
            end = source.text.find("'", source.position + 1)
            if end < 0:
                raise source.unterminated("'")
            parts.quoted(source.text[source.position + 1 : end])
            source.position = end + 1
        elif character == "\\":
            escaped = source.peek(1)
            source.position += 1 + len(escaped)
            if escaped == "\n":
                source.note_continuation()
            else:
                parts.quoted(escaped or "\\")
        elif character == "`":
            parts.append(self._backquoted(escapable="$`\\"))
        elif source.looking_at(("<(", ">(")):
            source.position += 2
            parts.append(nodes.ProcessSubstitution(self._commands(), writable=character == ">"))
        else:
            return False
        return True

    def _special_in_quotes(self, parts: Parts, escapable: str) -> bool:
        source = self.source
        character = source.peek()
        if character == "$":
            self._dollar(parts, quoted=True)
        elif character == "`":
            parts.append(self._backquoted("$`\\" if self.in_document else '$`\\"'))
        elif character == "\\":
            escaped = source.peek(1)
            source.position += 1 + len(escaped)
            if escaped != "\n":
                parts.quoted(escaped if escaped and escaped in escapable else "\\" + escaped)
        else:
            return False
        return True

    def _double_quoted(self, escapable: str = '$`"\\') -> nodes.DoubleQuoted:
        source, parts = self.source, Parts()
        while not source.skip('"'):
            if plain := source.take(_PLAIN_IN_QUOTES):
                parts.quoted(plain)
            elif not self._special_in_quotes(parts, escapable):
                raise source.unterminated('"')
        return nodes.DoubleQuoted(tuple(parts))

    def _backquoted(self, escapable: str) -> nodes.Backquoted:
        self.source.position += 1
        body = self.source.match(_BACKQUOTE_BODY)
        if not body:
            raise self.source.unterminated("`")
        return nodes.Backquoted(re.sub(rf"\\([{re.escape(escapable)}])|\\\n", r"\1", body[1]))

    def _commands(self) -> nodes.Sequence:
        self.source.descend()
        body = self.read_commands(self.source)
        self.source.ascend()
        return body

    def _dollar(self, parts: Parts, *, quoted: bool) -> None:
        source = self.source
        source.position += 1
        source.join_lines(_EXPANSION_START)
        if name := source.take(_BARE_PARAMETER):
            parts.append(nodes.Parameter(self._meant(name)))
        elif source.looking_at(("{", "(", "[")):
            source.descend()
            parts.append(self._bracketed_expansion(quoted))
            source.ascend()
        elif quoted:
            parts.quoted("$")
        elif source.skip("'"):
            parts.quoted(self._dollar_quoted())
        elif source.skip('"'):
            parts.append(self._double_quoted())
        else:
            parts.literal("$")

    def _meant(self, name: str) -> str:
        """The parameter that a name stands for here.

        In a here-document `$*` is joined with spaces, whatever IFS says.
        """
        return "@" if name == "*" and self.in_document else name

    def _dollar_quoted(self) -> str:
        body = self.source.match(_DOLLAR_QUOTE_BODY)
        if not body:
            raise self.source.unterminated("'")
        return dollar_quoted(body[1])

    def _bracketed_expansion(self, quoted: bool) -> Part:
        source = self.source
        if source.skip("{"):
            start = source.position - 2
            if parameter := self._parameter(quoted):
                return parameter
            self._until("}")
            return nodes.BadSubstitution(source.since(start))
        if source.skip("["):
            expression = self.arithmetic("]")
            source.position += 1
            return nodes.ArithmeticExpansion(expression)
        if arithmetic := self.double_parenthesised():
            return nodes.ArithmeticExpansion(arithmetic)
        source.position += 1
        return nodes.CommandSubstitution(self.read_commands(source))

    def _parameter(self, quoted: bool) -> Part | None:
        """Read from after `${` to after `}`, or stop and return None where it goes wrong."""
        source = self.source
        if names := source.match(_VARIABLE_NAMES):
            return nodes.VariableNames(names[1], joined=names[2] == "*")
        length = bool(source.match(_LENGTH_PREFIX))
        indirect = not length and bool(source.match(_INDIRECT_PREFIX))
        name = source.take(_BRACED_PARAMETER)
        if source.looking_at("[") and source.text.find("]", source.position) < 0:
            return None
        subscript = self.subscript() if name.isidentifier() and source.skip("[") else None
        if not name or (subscript and not subscript.text):
            return None
        if source.skip("}"):
            return nodes.Parameter(self._meant(name), subscript, indirect, length)
        if length or not (operator := source.take(_OPERATOR)):
            return None
        operands = self._operands(operator, quoted)
        return nodes.Parameter(name, subscript, indirect, length, operator, *operands)

    def _operands(self, operator: str, quoted: bool) -> tuple[Word, Word | None]:
        source = self.source
        if operator == ":":
            offset = self.arithmetic(":}")
            count = self.arithmetic("}") if source.skip(":") else None
            source.position += 1
            return offset, count
        if operator[0] == "/":
            pattern = self._operand("/}", leading="/" if operator == "//" else "")
            return pattern, self._operand("}") if source.peek(-1) == "/" else None
        if quoted and operator[-1] in "-=?+":
            return self._quoted_default(), None
        return self._operand("}"), None

    def _operand(self, stops: str, leading: str = "") -> Word:
        start, parts = self.source.position, Parts()
        if leading and self.source.skip(leading):
            parts.literal(leading)
        self._until(stops, parts=parts)
        return Word(
            with_tildes(parts, assignment=self.in_assignment), self.source.since(start)[:-1]
        )

    def _quoted_default(self) -> Word:
        """The word in `"${x:-word}"`. Single quotes hide a `}` here, but stay in the result."""
        source, parts = self.source, Parts()
        start, in_single_quotes = source.position, False
        while in_single_quotes or not source.skip("}"):
            if not source.peek():
                raise source.unterminated("'" if in_single_quotes else "}")
            in_single_quotes ^= source.peek() == "'"
            if source.skip('"'):
                if not in_single_quotes:
                    parts.append(self._double_quoted(escapable=printable))
            elif not (in_single_quotes or self.in_document) and source.skip("$'"):
                parts.quoted(self._dollar_quoted())
            elif not in_single_quotes and source.skip('$"'):
                parts.append(self._double_quoted())
            elif not self._special_in_quotes(parts, escapable='$`"\\}'):
                parts.quoted(self._plain())
        return Word(tuple(parts), source.since(start)[:-1])


def _ends_in_name(parts: Parts) -> bool:
    if not parts or not isinstance(last := parts[-1], Quoted):
        return False
    return last.text[-1].isalnum() or last.text[-1] == "_"
