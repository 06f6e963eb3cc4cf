"""Turns words into fields, strings, patterns and numbers."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Protocol

from openlore.patterns import Glob, PatternError, compile_glob, escape
from openlore.shell.errors import Fatal, ShellError
from openlore.shell.expand.braces import expand_braces
from openlore.shell.expand.parameters import expand_names, expand_parameter
from openlore.shell.expand.pathnames import expand_pathname
from openlore.shell.expand.splitting import DEFAULT_IFS, Kind, Piece, split_fields
from openlore.shell.expand.store import ArrayEntry, VariableAccess
from openlore.shell.state import State
from openlore.shell.syntax import ParseError, Syntax, TooDeep, nodes
from openlore.shell.syntax.parser import parse_document
from openlore.vfs.view import View

_MAY_GLOB = re.compile(r"[*?\[(]").search
_REGEX_SPECIAL = re.compile(r"[\\.\[()*+?{|^$]")
_REGEX_BRACKET = re.compile(r"\\.|(\[\^?\]?(?:\[([:.=]).*?\2\]|[^\]])*\])", re.DOTALL)


class ExpansionContext(Protocol):
    """What expansion needs of the interpreter."""

    @property
    def state(self) -> State: ...
    @property
    def view(self) -> View: ...
    @property
    def syntax(self) -> Syntax: ...
    def capture(self, commands: nodes.Sequence | str) -> str: ...
    def substitute_process(self, node: nodes.ProcessSubstitution) -> str: ...
    def complain(self, message: str) -> None: ...


class Expander:
    """Expands the words of one shell, with that shell's variables and options."""

    def __init__(self, context: ExpansionContext) -> None:
        self._context = context
        self.state = context.state
        self.complain = context.complain
        self.store = VariableAccess(self)

    @property
    def syntax(self) -> Syntax:
        return self._context.syntax

    @property
    def ifs(self) -> str:
        value = self.state.scalar("IFS")
        return DEFAULT_IFS if value is None else value

    def fields(self, words: Iterable[nodes.Word]) -> list[str]:
        """Apply every step: braces, expansions, splitting, pathnames and quote removal."""
        fields: list[str] = []
        for word in words:
            if word.has_braces and "braceexpand" in self.state.options:
                for alternative in expand_braces(word, self.syntax):
                    self._add_fields(alternative, fields)
            else:
                self._add_fields(word, fields)
        return fields

    def text(self, word: nodes.Word) -> str:
        """One string, with no splitting and no pathnames, as in an assignment."""
        return "".join([text for text, _ in self.pieces(word)])

    def pieces(self, word: nodes.Word) -> list[Piece]:
        pieces: list[Piece] = []
        self.add_parts(word.parts, pieces, quoted=False, splits=False)
        return pieces

    def glob(self, pieces: list[Piece], *, extglob: bool = False, folds: bool = True) -> Glob:
        """A pattern in which the quoted pieces match only themselves."""
        options = self.state.options
        try:
            return compile_glob(
                _pattern(pieces),
                extglob=extglob or "extglob" in options,
                ignore_case=folds and "nocasematch" in options,
            )
        except PatternError as error:
            raise ShellError(str(error)) from None

    def regex(self, word: nodes.Word) -> str:
        """An extended regex in which the quoted pieces match only themselves."""
        pieces = self.pieces(word)
        # Inside a bracket expression nothing is special, and a backslash would be a member.
        live = "".join("x" * len(text) if kind is Kind.QUOTED else text for text, kind in pieces)
        brackets = [range(*found.span()) for found in _REGEX_BRACKET.finditer(live) if found[1]]
        result, offset = [], 0
        for text, kind in pieces:
            bare = kind is not Kind.QUOTED or any(offset in bracket for bracket in brackets)
            result.append(text if bare else _REGEX_SPECIAL.sub(r"\\\g<0>", text))
            offset += len(text)
        return "".join(result)

    def number(self, word: nodes.Word) -> int:
        return self.store.evaluate(self.text(word))

    def document(self, text: str) -> str:
        """Expand the body of a here-document, or a prompt."""
        try:
            return self.text(parse_document(text, self.syntax))
        except TooDeep:
            raise
        except ParseError as error:
            raise ShellError(error.message) from None

    def entries(self, array: nodes.ArrayLiteral, *, associative: bool) -> list[ArrayEntry]:
        entries = []
        for element in array.elements:
            word = element.word
            multiplies = word.has_braces and self.multiplies(word)
            if element.key and element.value and (associative or not multiplies):
                entries.append(
                    ArrayEntry(self.text(element.value), self.text(element.key), element.append)
                )
            elif associative:
                entries.append(ArrayEntry(self.text(word)))
            else:
                entries += map(ArrayEntry, self.fields([word]))
        return entries

    def multiplies(self, word: nodes.Word) -> bool:
        """Whether brace expansion changes the word."""
        return next(expand_braces(word, self.syntax)) is not word

    def require_set(self, name: str) -> None:
        """`name` is unset and is being used."""
        if "nounset" in self.state.options:
            raise Fatal(f"{name}: unbound variable")

    def add_parts(
        self, parts: Iterable[nodes.Part], out: list[Piece], *, quoted: bool, splits: bool
    ) -> bool:
        """Expand the parts of a word into `out`.

        Returns whether one of the parts was a list, such as `$@`, with no elements.
        """
        vanished = False
        for part in parts:
            if type(part) is nodes.Literal:
                out.append((part.text, Kind.QUOTED if quoted else Kind.LITERAL))
            elif type(part) is nodes.Quoted:
                out.append((part.text, Kind.QUOTED))
            elif type(part) is nodes.Parameter:
                vanished |= expand_parameter(self, part, out, quoted, splits)
            elif type(part) is nodes.DoubleQuoted:
                self._add_double_quoted(part, out, splits)
            elif type(part) is nodes.VariableNames:
                vanished |= expand_names(self, part, out, quoted, splits)
            elif type(part) is nodes.Tilde:
                home = self._directory(part.prefix)
                out.append(
                    (f"~{part.prefix}", Kind.LITERAL) if home is None else (home, Kind.QUOTED)
                )
            elif type(part) is nodes.ProcessSubstitution:
                out.append((self._context.substitute_process(part), Kind.QUOTED))
            elif text := self._substitution(part):
                out.append((text, Kind.QUOTED if quoted else Kind.EXPANDED))
        return vanished

    def _add_double_quoted(self, part: nodes.DoubleQuoted, out: list[Piece], splits: bool) -> None:
        start = len(out)
        vanished = self.add_parts(part.parts, out, quoted=True, splits=splits)
        if len(out) == start and not vanished:
            out.append(("", Kind.QUOTED))

    def _substitution(self, part: nodes.Part) -> str:
        match part:
            case nodes.CommandSubstitution():
                return self._context.capture(part.body)
            case nodes.Backquoted():
                return self._context.capture(part.source)
            case nodes.ArithmeticExpansion():
                return str(self.number(part.expression))
        assert isinstance(part, nodes.BadSubstitution)
        raise ShellError(f"{part.text}: bad substitution")

    def _directory(self, prefix: str) -> str | None:
        if not prefix:
            home = self.state.scalar("HOME")
            return "/" if home is None else home
        if prefix in ("+", "-"):
            return self.state.scalar("PWD" if prefix == "+" else "OLDPWD")
        if re.fullmatch(r"[-+]?[0-9]{1,9}", prefix):
            stack = [self.state.cwd, *self.state.directory_stack]
            index = abs(int(prefix))
            return stack[~index if prefix[0] == "-" else index] if index < len(stack) else None
        return None

    def _add_fields(self, word: nodes.Word, fields: list[str]) -> None:
        pieces: list[Piece] = []
        self.add_parts(word.parts, pieces, quoted=False, splits=True)
        if len(pieces) == 1:
            text, kind = pieces[0]
            if kind is Kind.QUOTED or (kind is Kind.LITERAL and not _MAY_GLOB(text)):
                fields.append(text)
                return
        globs = "noglob" not in self.state.options
        for field in split_fields(pieces, self.ifs):
            matches = None
            if globs and any(kind is not Kind.QUOTED and _MAY_GLOB(text) for text, kind in field):
                matches = expand_pathname(_pattern(field), self.state, self._context.view)
            if matches is None:
                fields.append("".join([text for text, _ in field]))
            else:
                fields += matches


def _pattern(pieces: list[Piece]) -> str:
    return "".join([escape(text) if kind is Kind.QUOTED else text for text, kind in pieces])
