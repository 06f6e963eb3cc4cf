"""Parses Perl-compatible regexes, as PCRE2 reads them."""

from __future__ import annotations

import attrs

from openlore.patterns import charsets
from openlore.patterns.modern import PerlStyleParser
from openlore.patterns.tree import (
    EMPTY,
    KEEP,
    Alternation,
    Anchor,
    Backreference,
    CharSet,
    Concat,
    Group,
    Literal,
    Look,
    Node,
    Repeat,
    Special,
    Syntax,
    Verbatim,
    alternation,
    concat,
    rewrite,
)

_MAX_COUNT = 65535
_CONTROLS = dict(zip("aefnrt", "\a\x1b\f\n\r\t", strict=True))
_VERTICAL = charsets.of("\n\v\f\r\x85\u2028\u2029")
_HORIZONTAL = charsets.subtract(charsets.UNICODE_SPACE, _VERTICAL)
_END_OR_FINAL_NEWLINE = Look(
    concat([Repeat(Literal("\n"), 0, 1), Anchor.TEXT_END]), behind=False, negated=False
)
_ATOMS: dict[str, Node] = {
    "A": Anchor.TEXT_START,
    "z": Anchor.TEXT_END,
    "Z": _END_OR_FINAL_NEWLINE,
    "N": charsets.NOT_NEWLINE,
    "R": Special(alternation([Literal("\r\n"), _VERTICAL]), "(?>"),
    "K": KEEP,
    "G": Verbatim(r"\G"),
    "X": Verbatim(r"\X"),
}
_NAME = r"[A-Za-z_]\w*"


class PerlParser(PerlStyleParser):
    messages = {
        "bad code point": "character code point value in \\x{} or \\o{} is too large",
        "bad count": "numbers out of order in {} quantifier",
        "bad name": "subpattern name expected",
        "bad range": "range out of order in character class",
        "bad range end": "invalid range in character class",
        "big count": "number too big in {} quantifier",
        "class outside": "POSIX named classes are supported only within a class",
        "duplicate name": "two named subpatterns have the same name (PCRE2_DUPNAMES not set)",
        "lookbehind": "lookbehind assertion is not fixed length",
        "no such group": "reference to non-existent subpattern",
        "nothing to repeat": "quantifier does not follow a repeatable item",
        "trailing backslash": "\\ at end of pattern",
        "unclosed class": "missing terminating ] for character class",
        "unclosed group": "missing closing parenthesis",
        "unfinished flags": "missing closing parenthesis",
        "unknown class": "unknown POSIX class name",
        "unknown escape": "unrecognized character follows \\",
        "unknown flag": "unrecognized character after (? or (?-",
        "unknown property": "unknown property after \\P or \\p",
        "unopened group": "unmatched closing parenthesis",
        "unsupported escape": "PCRE2 does not support \\F, \\L, \\l, \\N{name}, \\U, or \\u",
    }

    def __init__(self, pattern: str, flags: frozenset[str]) -> None:
        super().__init__(pattern, flags)
        # A name may be used before its group, so `(?&name)` is resolved at the end.
        self.calls: dict[Node, str] = {}

    def parse(self) -> Syntax:
        while option := self.read(r"\(\*(UTF8?|UCP)\)"):
            self.flags |= {"u"} if option[1] == "UCP" else set()
        syntax = super().parse()
        return attrs.evolve(syntax, root=rewrite(syntax.root, self.resolve))

    def resolve(self, node: Node) -> Node:
        if isinstance(node, Backreference) and not 0 < node.index <= self.groups:
            raise self.error("no such group", self.position)
        if isinstance(node, Verbatim) and node in self.calls:
            return Verbatim(f"(?{self.group_number(self.calls[node], 0)})")
        return node

    def group_number(self, reference: str, start: int) -> int:
        if reference in self.names:
            return self.names[reference]
        if not reference.lstrip("+-").isdigit() or len(reference) > 6:
            raise self.error("no such group", start)
        number = int(reference)
        return number + {"-": self.groups + 1, "+": self.groups}.get(reference[0], 0)

    def end_of_text(self) -> Node:
        return _END_OR_FINAL_NEWLINE

    def atom(self) -> Node | None:
        if verb := self.read(r"\(\*(SKIP|PRUNE|FAIL|F)\)"):
            return Verbatim(verb[0])
        if self.take("\\Q"):
            return self.quoted()
        if self.read(r"\\E|\(\?#[^)]*\)"):
            return None
        return super().atom()

    def quoted(self) -> Node | None:
        found = self.read(r"(.*?)(?:\\E|\Z)")
        assert found is not None
        items = [self.literal(char) for char in found[1]]
        if items:
            items[-1] = self.repeat(items[-1]) or items[-1]
        return concat(items) if items else None

    def repeat(self, item: Node) -> Node | None:
        start = self.position
        found = self.read(r"[*+?]|\{(\d+)(,?)(\d*)\}")
        if found is None:
            return None
        if isinstance(item, Anchor) and self.pattern[start - 1] != ")":
            raise self.error("nothing to repeat", start)
        if found[1] is None:
            least, most = int(found[0] == "+"), 1 if found[0] == "?" else None
        elif len(found[0]) > 20 or max(int(found[1]), int(found[3] or 0)) > _MAX_COUNT:
            raise self.error("big count", start)
        else:
            least = int(found[1])
            most = int(found[3]) if found[3] else None if found[2] else least
        if most is not None and most < least:
            raise self.error("bad count", start)
        repeated: Node
        if self.take("+"):
            repeated = Special(Repeat(item, least, most), "(?>")
        else:
            repeated = Repeat(item, least, most, lazy=self.take("?") != ("U" in self.flags))
        if self.at("*", "+", "?"):
            raise self.error("nothing to repeat", self.position)
        return repeated

    def extension(self, start: int) -> Node | None:
        if found := self.read("(<?)([=!])"):
            item = self.body(start)
            options = item.items if isinstance(item, Alternation) else (item,)
            if found[1] and None in map(_width, options):
                raise self.error("lookbehind", start)
            return Look(item, behind=bool(found[1]), negated=found[2] == "!")
        if self.take(">"):
            return Special(self.body(start), "(?>")
        if self.take("|"):
            return self.branch_reset(start)
        if found := self.read(rf"P?<({_NAME})>|'({_NAME})'"):
            return self.capture(start, found[1] or found[2])
        if self.at("<", "P<", "'"):
            raise self.error("bad name", start)
        if found := self.read(rf"P=({_NAME})\)"):
            return Backreference(self.group_number(found[1], start), "i" in self.flags)
        if found := self.read(rf"(?:&|P>)({_NAME})\)|(R|[-+]?\d+)\)"):
            return self.call(found[1] or found[2].replace("R", "0"), start)
        if self.at("("):
            return self.conditional(start)
        return self.flag_group(start, "imsxUJ")

    def call(self, reference: str, start: int) -> Node:
        if reference[0] in "+-":
            reference = str(self.group_number(reference, start))
        placeholder = Verbatim(f"(?&{reference})")
        self.calls[placeholder] = reference
        return placeholder

    def branch_reset(self, start: int) -> Node:
        before = most = self.groups
        options: list[Node] = []
        with self.nested():
            while not options or self.take("|"):
                self.groups = before
                options.append(self.branch())
                most = max(most, self.groups)
        self.groups = most
        if not self.take(")"):
            raise self.error("unclosed group", start)
        return Special(alternation(options), "(?|")

    def conditional(self, start: int) -> Node:
        if self.take("(DEFINE)"):
            return Special(self.body(start), "(?(DEFINE)")
        if found := self.read(r"\([<']?([-+]?\w+)[>']?\)"):
            return Special(self.body(start), f"(?({self.group_number(found[1], start)})")
        with self.nested():
            test = self.atom()
        if not isinstance(test, Look):
            raise self.error("unknown flag", start)
        body = self.body(start)
        yes, *others = body.items if isinstance(body, Alternation) else (body,)
        otherwise = attrs.evolve(test, negated=not test.negated)
        no = alternation(others) if others else EMPTY
        return alternation([concat([test, yes]), concat([otherwise, no])])

    def escape(self, start: int) -> Node:
        if found := self.read("[bB]"):
            return self.word_edge(found[0])
        if self.at(*_ATOMS):
            return _ATOMS[self.next()]
        if found := self.read(r"g[<']([-+]?\w+)[>']"):
            return self.call(found[1], start)
        found = self.read(r"([1-9])(?!\d)|g(-?\d+)|[gk]\{(-?\w+)\}|k[<'](\w+)[>']")
        if found is None and self.groups >= 10:
            found = self.read(r"([1-9]\d)")
        if found:
            reference = next(filter(None, found.groups()))
            return Backreference(self.group_number(reference, start), "i" in self.flags)
        member = self.escaped_member(start)
        return self.literal(member) if isinstance(member, str) else member

    def escaped_member(self, start: int) -> str | CharSet:
        if found := self.read(r"([0-7]{1,3})|o\{([0-7]+)\}"):
            return self.code_point(found[1] or found[2], 8, start)
        if found := self.read(r"x\{([0-9A-Fa-f]+)\}|x([0-9A-Fa-f]{0,2})"):
            return self.code_point(found[1] or found[2] or "0", 16, start)
        if found := self.read("c([ -~])"):
            return chr(ord(found[1].upper()) ^ 64)
        char = self.next()
        if not char:
            raise self.error("trailing backslash", start)
        if char in "dDsSwW":
            return self.shorthand(char)
        if char in "hHvV":
            charset = _HORIZONTAL if char in "hH" else _VERTICAL
            return charsets.negate(charset) if char.isupper() else charset
        if char in "pP":
            return self.unicode_property(start, negated=char == "P")
        if char.isascii() and char.isalpha() and char not in _CONTROLS:
            raise self.error("unsupported escape" if char in "FLlUu" else "unknown escape", start)
        return _CONTROLS.get(char, char)

    def bracket(self, start: int) -> CharSet:
        if self.read(r":\^?[a-z]+:\]"):
            raise self.error("class outside", start)
        negated = self.take("^")
        written: list[CharSet] = []
        classes: list[CharSet] = []
        while not ((written or classes) and self.take("]")):
            low = self.element()
            if not self.at("-") or self.at("-]"):
                if isinstance(low, str):
                    written.append(charsets.of(low))
                else:
                    classes.append(low)
                continue
            self.next()
            high = self.element()
            if isinstance(low, CharSet) or isinstance(high, CharSet):
                raise self.error("bad range end", self.position)
            if high < low:
                raise self.error("bad range", self.position)
            written.append(charsets.between(low, high))
        if written:
            classes.append(self.folded(charsets.union(written)))
        charset = charsets.union(classes)
        return charsets.negate(charset) if negated else charset

    def element(self) -> str | CharSet:
        start = self.position
        if self.done:
            raise self.error("unclosed class", start)
        if named := self.read(r"\[:(\^?)([a-z]+):\]"):
            if named[2] not in charsets.ASCII_CLASSES:
                raise self.error("unknown class", start)
            charset = charsets.ASCII_CLASSES[named[2]]
            if "u" in self.flags:
                charset = charsets.LOCALE_CLASSES.get(named[2], charset)
            if named[2] in ("upper", "lower"):
                charset = self.folded(charset)
            return charsets.negate(charset) if named[1] else charset
        if quoted := self.read(r"\\Q(.*?)\\E"):
            return charsets.of(quoted[1])
        if self.take("\\b"):
            return "\b"
        char = self.next()
        return self.escaped_member(start) if char == "\\" else char


def _width(node: Node) -> int | None:
    """How many characters the node matches, if that is always the same."""
    if isinstance(node, Literal):
        return len(node.text)
    if isinstance(node, CharSet):
        return 1
    if isinstance(node, Group | Special):
        return _width(node.item)
    if isinstance(node, Repeat):
        width = _width(node.item)
        return None if width is None or node.least != node.most else width * node.least
    if isinstance(node, Concat | Alternation):
        widths = [width for width in map(_width, node.items) if width is not None]
        if len(widths) < len(node.items):
            return None
        if isinstance(node, Concat):
            return sum(widths)
        return widths[0] if len(set(widths)) == 1 else None
    return 0
