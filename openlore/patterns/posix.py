"""Parses basic and extended regular expressions as the GNU tools read them."""

from __future__ import annotations

import attrs

from openlore.patterns import charsets
from openlore.patterns.scanner import Scanner
from openlore.patterns.tree import (
    EMPTY,
    TOO_BIG,
    Anchor,
    Backreference,
    CharSet,
    Edge,
    Group,
    Literal,
    Node,
    PatternError,
    Repeat,
    Syntax,
    WordEdge,
    alternation,
    concat,
)

MAX_COUNT = 32767
_UNMATCHED_BRACKET = "Unmatched [, [^, [:, [., or [="
_BAD_INTERVAL = "Invalid content of \\{\\}"
_NOTHING_TO_REPEAT = "Invalid preceding regular expression"


@attrs.frozen
class Grammar:
    """One POSIX dialect: how it spells its operators, and how it treats misplaced ones."""

    extended: bool
    plus: str = "+"
    optional: str = "?"
    intervals: bool = True
    classes: bool = True
    lenient: bool = False  # a stray `{` or `)` is an ordinary character
    awk: bool = False


BASIC = Grammar(extended=False, plus="\\+", optional="\\?")
EXTENDED = Grammar(extended=True)
AWK = Grammar(extended=True, lenient=True, awk=True)
EMACS = Grammar(extended=False, intervals=False, classes=False)

_ESCAPES: dict[str, Node] = {
    "w": charsets.LOCALE_WORD,
    "W": charsets.negate(charsets.LOCALE_WORD),
    "s": charsets.LOCALE_CLASSES["space"],
    "S": charsets.negate(charsets.LOCALE_CLASSES["space"]),
    "b": WordEdge(Edge.EITHER, charsets.LOCALE_WORD),
    "B": WordEdge(Edge.NEITHER, charsets.LOCALE_WORD),
    "<": WordEdge(Edge.START, charsets.LOCALE_WORD),
    ">": WordEdge(Edge.END, charsets.LOCALE_WORD),
    "`": Anchor.TEXT_START,
    "'": Anchor.TEXT_END,
}
_AWK_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


def parse(pattern: str, grammar: Grammar, ignore_case: bool, multiline: bool) -> Syntax:
    parser = _Parser(pattern, grammar, ignore_case, multiline)
    root = parser.alternatives(inside_group=False)
    return Syntax(root, parser.groups, longest=True, warnings=tuple(parser.warnings))


class _Parser(Scanner):
    def __init__(self, pattern: str, grammar: Grammar, ignore_case: bool, multiline: bool) -> None:
        super().__init__(pattern)
        self.grammar = grammar
        self.ignore_case = ignore_case
        self.multiline = multiline
        self.groups = 0
        self.closed_groups: set[int] = set()
        self.warnings: list[str] = []
        quote = "" if grammar.extended else "\\"
        self.open, self.close, self.bar, self.brace, self.end_brace = (quote + c for c in "()|{}")

    def alternatives(self, inside_group: bool) -> Node:
        # A back reference sees only the groups of its own branch and those before the choice.
        before, closed = set(self.closed_groups), set()
        options = [self.branch(inside_group)]
        while self.take(self.bar):
            closed |= self.closed_groups
            self.closed_groups = set(before)
            options.append(self.branch(inside_group))
        self.closed_groups |= closed
        return alternation(options)

    def branch(self, inside_group: bool) -> Node:
        items: list[Node] = []
        while not (self.done or self.at(self.bar) or (inside_group and self.at(self.close))):
            item = self.atom(first=not items)
            if isinstance(item, Anchor | WordEdge) and not self.repeats_anchors:
                items.append(item)
            else:
                items.append(self.repeated(item, leading=not items))
        return concat(items)

    @property
    def repeats_anchors(self) -> bool:
        return self.grammar.extended and self.grammar.lenient and not self.grammar.awk

    def repeated(self, item: Node, leading: bool) -> Node:
        stacked = 0
        while True:
            operator = self.pattern[self.position : self.position + 1]
            bounds = self.bounds()
            if bounds is None:
                return item
            if leading and not stacked and (item is EMPTY or isinstance(item, Anchor | WordEdge)):
                shown = "{...}" if operator == "{" else operator
                self.warnings.append(f"{shown} at start of expression")
            stacked += 1
            self.check_depth(stacked)
            item = Repeat(item, *bounds)

    def bounds(self) -> tuple[int, int | None] | None:
        if self.take("*"):
            return 0, None
        if self.take(self.grammar.plus):
            return 1, None
        if self.take(self.grammar.optional):
            return 0, 1
        if self.grammar.intervals and self.at(self.brace):
            return self.interval()
        return None

    def interval(self) -> tuple[int, int | None] | None:
        start = self.position
        self.take(self.brace)
        found = self.read(r"(\d*)(,?)(\d*)")
        assert found is not None
        if not self.take(self.end_brace):
            if self.grammar.extended and self.grammar.lenient and not self.at(","):
                self.position = start
                return None
            closed = self.end_brace in self.pattern[self.position :]
            raise PatternError(_BAD_INTERVAL if closed else "Unmatched \\{")
        low, comma, high = found.groups()
        if not found[0]:
            raise PatternError(_BAD_INTERVAL)
        if max(len(low), len(high)) > 100:
            raise PatternError(TOO_BIG)
        least = int(low or 0)
        most = int(high) if high else None if comma else least
        if most is not None and least > most:
            raise PatternError(_BAD_INTERVAL)
        if max(least, most or 0) > MAX_COUNT:
            raise PatternError(TOO_BIG)
        return least, most

    def atom(self, first: bool) -> Node:
        grammar = self.grammar
        if self.take(self.open):
            return self.group()
        if self.at(self.close) and not (grammar.extended and grammar.lenient):
            raise PatternError("Unmatched ) or \\)")
        if self.at("*", grammar.plus, grammar.optional, self.brace) and self.misplaced_repeat():
            return EMPTY
        char = self.next()
        if char == "\\":
            return self.escape()
        if char == "[":
            return self.bracket()
        if char == ".":
            return charsets.NOT_NEWLINE if self.multiline else charsets.ANY
        if char == "^" and (grammar.extended or first):
            return Anchor.LINE_START if self.multiline else Anchor.TEXT_START
        if char == "$" and (grammar.extended or self.done or self.at(self.close, self.bar)):
            return Anchor.LINE_END if self.multiline else Anchor.TEXT_END
        return self.literal(char)

    def misplaced_repeat(self) -> bool:
        """Whether an operator with nothing before it repeats the empty string, or is literal."""
        grammar = self.grammar
        if not grammar.lenient and grammar.intervals and (grammar.extended or self.at(self.brace)):
            raise PatternError(_NOTHING_TO_REPEAT)
        if not self.repeats_anchors:
            return False
        start = self.position
        try:
            return self.bounds() is not None
        except PatternError:
            return False
        finally:
            self.position = start

    def group(self) -> Node:
        self.groups += 1
        index = self.groups
        with self.nested():
            item = self.alternatives(inside_group=True)
        if not self.take(self.close):
            raise PatternError("Unmatched ( or \\(")
        self.closed_groups.add(index)
        return Group(item, index)

    def literal(self, char: str) -> Node:
        return charsets.fold_character(char, False) if self.ignore_case else Literal(char)

    def escape(self) -> Node:
        if self.done:
            raise PatternError("Trailing backslash")
        if self.grammar.awk:
            if (control := self.awk_escape()) is not None:
                return self.literal(control)
            if self.take("y"):
                return _ESCAPES["b"]
        char = self.next()
        if char in "123456789" and not self.grammar.awk:
            if int(char) not in self.closed_groups:
                raise PatternError("Invalid back reference")
            return Backreference(int(char), self.ignore_case)
        return _ESCAPES.get(char) or self.literal(char)

    def awk_escape(self) -> str | None:
        if found := self.read("[abfnrtv]"):
            return _AWK_CONTROLS[found[0]]
        if not self.at(*"01234567x"):
            return None
        # The bytes of one UTF-8 character may be spelled one by one.
        start, data, ends = self.position, bytearray(), []
        while len(data) < 4 and (not data or self.take("\\")):
            found = self.read("([0-7]{1,3})|x([0-9A-Fa-f]{1,2})")
            if found is None:
                break
            data.append((int(found[1], 8) if found[1] else int(found[2], 16)) & 0xFF)
            ends.append(self.position)
        char = data.decode("utf-8", "surrogateescape")[:1]
        self.position = ends[len(char.encode("utf-8", "surrogateescape")) - 1] if char else start
        return char or None

    def bracket(self) -> CharSet:
        start = self.position
        negated = self.take("^")
        if self.done:
            raise PatternError("Invalid regular expression")
        members = [self.bracket_member(first=True)]
        while not self.take("]"):
            members.append(self.bracket_member(first=False))
        body = self.pattern[start + negated : self.position - 1]
        if self.grammar.lenient and not self.grammar.awk and _looks_like_class(body):
            raise PatternError("character class syntax is [[:space:]], not [:space:]")
        if negated and self.multiline:
            members.append(charsets.of("\n"))
        charset = charsets.union(members)
        if self.ignore_case:
            charset = charsets.fold(charset, False)
        return charsets.negate(charset) if negated else charset

    def bracket_member(self, first: bool) -> CharSet:
        if not first and self.at("-") and not self.at("-]") and self.pattern[self.position + 1 :]:
            raise PatternError("Invalid range end")
        low = self.bracket_element()
        if isinstance(low, CharSet):
            return low
        if not self.at("-") or self.at("-]"):
            return charsets.of(low)
        self.next()
        high = self.bracket_element()
        if isinstance(high, CharSet):
            raise PatternError("Invalid range end")
        if high < low:
            if self.grammar is EMACS:
                return CharSet()
            raise PatternError("Invalid range end")
        return charsets.between(low, high)

    def bracket_element(self) -> str | CharSet:
        if self.done:
            raise PatternError(_UNMATCHED_BRACKET)
        if self.at("[.", "[=") or (self.grammar.classes and self.at("[:")):
            found = self.read(r"\[([:.=])(.*?)\1\]")
            if found is None:
                raise PatternError(_UNMATCHED_BRACKET)
            return self.named_element(found[1], found[2])
        char = self.next()
        if char == "\\" and self.grammar.awk and not self.done:
            return self.awk_escape() or self.next()
        return char

    def named_element(self, kind: str, name: str) -> str | CharSet:
        if kind != ":":
            if len(name) != 1:
                raise PatternError("Invalid collation character")
            return name if kind == "." else charsets.of(name)
        if name not in charsets.LOCALE_CLASSES:
            raise PatternError("Invalid character class name")
        if self.ignore_case and name in ("upper", "lower"):
            name = "alpha"
        return charsets.LOCALE_CLASSES[name]


def _looks_like_class(body: str) -> bool:
    name = body.strip(":")
    return body[0] == body[-1] == ":" and bool(name) and "-" not in name and "[" not in name
