"""The base parser for Perl and Rust regexes: inline flags, lazy repeats, backslash classes."""

from __future__ import annotations

import abc
from collections.abc import Mapping
from typing import ClassVar

import regex

from openlore.patterns import charsets
from openlore.patterns.scanner import Scanner
from openlore.patterns.tree import (
    EMPTY,
    Anchor,
    CharSet,
    Edge,
    Group,
    Literal,
    Node,
    PatternError,
    Syntax,
    WordEdge,
    alternation,
    concat,
)

_ASCII_SHORTHANDS = {
    "d": charsets.ASCII_CLASSES["digit"],
    "s": charsets.ASCII_CLASSES["space"],
    "w": charsets.ASCII_CLASSES["word"],
}
_UNICODE_SHORTHANDS = {
    "d": charsets.UNICODE_DIGIT,
    "s": charsets.UNICODE_SPACE,
    "w": charsets.UNICODE_WORD,
}
_GENERAL_CATEGORY = regex.compile("[LMNPSZ]|L[ultmo]|M[nce]|N[dlo]|P[cdseifo]|S[mcko]|Z[slp]")


class LocatedError(PatternError):
    """A pattern error with the span of the characters at fault."""

    def __init__(self, message: str, start: int, end: int) -> None:
        super().__init__(message)
        self.start = start
        self.end = end


class PerlStyleParser(Scanner, abc.ABC):
    """Base of the Perl and Rust parsers. `flags` holds the letters of `(?imsxUu)` in force."""

    messages: ClassVar[Mapping[str, str]]

    def __init__(self, pattern: str, flags: frozenset[str]) -> None:
        super().__init__(pattern)
        self.flags = flags
        self.groups = 0
        self.names: dict[str, int] = {}

    def parse(self) -> Syntax:
        root = self.alternatives()
        if self.take(")"):
            raise self.error("unopened group", self.position - 1)
        return Syntax(root, self.groups, names=self.names)

    def error(self, kind: str, start: int, end: int | None = None) -> LocatedError:
        return LocatedError(self.messages[kind], start, self.position if end is None else end)

    @abc.abstractmethod
    def extension(self, start: int) -> Node | None:
        """Parse what follows `(?`. Returns None if it only sets flags."""

    @abc.abstractmethod
    def escape(self, start: int) -> Node:
        """Parse what follows a backslash."""

    @abc.abstractmethod
    def bracket(self, start: int) -> CharSet:
        """Parse the bracket expression that follows `[`."""

    @abc.abstractmethod
    def repeat(self, item: Node) -> Node | None:
        """Parse a repetition operator and apply it to `item`. None if there is no operator."""

    def alternatives(self) -> Node:
        options = [self.branch()]
        while self.take("|"):
            options.append(self.branch())
        return alternation(options)

    def branch(self) -> Node:
        items = []
        self.skip_comments()
        while not (self.done or self.at("|", ")")):
            item = self.atom()
            self.skip_comments()
            stacked = 0
            while item is not None and (repeated := self.repeat(item)) is not None:
                item, stacked = repeated, stacked + 1
                self.check_depth(stacked)
                self.skip_comments()
            items.append(item or EMPTY)
        return concat(items)

    def skip_comments(self) -> None:
        if "x" in self.flags:
            self.read(r"(?:\s|#[^\n]*)*")

    def atom(self) -> Node | None:
        start = self.position
        if self.at("*", "+", "?") or self.repeat(EMPTY) is not None:
            raise self.error("nothing to repeat", start, start + 1)
        char = self.next()
        if char == "(":
            return self.extension(start) if self.take("?") else self.capture(start)
        if char == "[":
            return self.bracket(start)
        if char == "\\":
            if self.done:
                raise self.error("trailing backslash", start)
            return self.escape(start)
        if char == ".":
            return charsets.ANY if "s" in self.flags else charsets.NOT_NEWLINE
        if char == "^":
            return Anchor.LINE_START if "m" in self.flags else Anchor.TEXT_START
        if char == "$":
            return Anchor.LINE_END if "m" in self.flags else self.end_of_text()
        return self.literal(char)

    def end_of_text(self) -> Node:
        return Anchor.TEXT_END

    def capture(self, start: int, name: str | None = None) -> Node:
        self.groups += 1
        index = self.groups
        if name is not None and self.names.setdefault(name, index) != index:
            raise self.error("duplicate name", self.position - len(name) - 1, self.position - 1)
        return Group(self.body(start), index)

    def body(self, start: int, flags: frozenset[str] | None = None) -> Node:
        """Parse the rest of the group that opened at `start`."""
        outer = self.flags
        self.flags = outer if flags is None else flags
        with self.nested():
            item = self.alternatives()
        self.flags = outer
        if not self.take(")"):
            raise self.error("unclosed group", start, start + 1)
        return item

    def flag_group(self, start: int, letters: str) -> Node | None:
        found = self.read(f"([{letters}]*)(?:-([{letters}]*))?")
        assert found is not None
        flags = self.flags.union(found[1]).difference(found[2] or "")
        if self.take(":"):
            return self.body(start, flags)
        if not self.take(")"):
            kind = "unfinished flags" if self.done else "unknown flag"
            raise self.error(kind, self.position, self.position + 1)
        self.flags = flags
        return None

    def literal(self, char: str) -> Node:
        return charsets.fold_character(char, True) if "i" in self.flags else Literal(char)

    def folded(self, charset: CharSet) -> CharSet:
        return charsets.fold(charset, True) if "i" in self.flags else charset

    def shorthand(self, letter: str) -> CharSet:
        """Return the set for `\\d`, `\\s` or `\\w`, negated if the letter is a capital."""
        table = _UNICODE_SHORTHANDS if "u" in self.flags else _ASCII_SHORTHANDS
        charset = table[letter.lower()]
        return charsets.negate(charset) if letter.isupper() else charset

    def word_edge(self, letter: str) -> WordEdge:
        return WordEdge(Edge.EITHER if letter == "b" else Edge.NEITHER, self.shorthand("w"))

    def unicode_property(self, start: int, negated: bool) -> CharSet:
        found = self.read(r"\{(\^?)([\w =:&.-]+)\}|()([A-Za-z])")
        if found is None:
            raise self.error("unknown property", start)
        name = found[2] or found[4]
        try:
            if _GENERAL_CATEGORY.fullmatch(name):
                charset = CharSet(properties=(name,))
            else:
                charset = CharSet(charsets.property_ranges(name))
        except regex.error:
            raise self.error("unknown property", start) from None
        return charsets.negate(charset) if negated != bool(found[1]) else charset

    def code_point(self, digits: str, base: int, start: int) -> str:
        code = int(digits, base)
        if code > charsets.LAST_CODE_POINT or 0xD800 <= code <= 0xDFFF:
            raise self.error("bad code point", start)
        return chr(code)
