"""Parses the regexes of Rust's `regex` crate, as ripgrep 13 reads them."""

from __future__ import annotations

from openlore.patterns import charsets
from openlore.patterns.modern import PerlStyleParser
from openlore.patterns.tree import TOO_BIG, Anchor, CharSet, Node, PatternError, Repeat

_CONTROLS = dict(zip("afnrtv", "\a\f\n\r\t\v", strict=True))
_META = "\\.+*?()|[]{}^$#&-~"
_HEX_DIGITS = {"x": 2, "u": 4, "U": 8}


class RustParser(PerlStyleParser):
    messages = {
        "backreference": "backreferences are not supported",
        "bad code point": "hexadecimal literal is not a Unicode scalar value",
        "bad count": "invalid repetition count range, the start must be <= the end",
        "bad hex": "invalid hexadecimal digit",
        "bad name": "invalid capture group character",
        "bad range": "invalid character class range, the start must be <= the end",
        "bad range end": "invalid range boundary, must be a literal",
        "class escape": "invalid escape sequence found in character class",
        "duplicate name": "duplicate capture group name",
        "empty class": "empty character classes are not allowed",
        "look-around": "look-around, including look-ahead and look-behind, is not supported",
        "no count": "repetition quantifier expects a valid decimal",
        "nothing to repeat": "repetition operator missing expression",
        "trailing backslash": "incomplete escape sequence, reached end of pattern prematurely",
        "unclosed class": "unclosed character class",
        "unclosed count": "unclosed counted repetition",
        "unclosed group": "unclosed group",
        "unfinished flags": "expected flag but got end of regex",
        "unknown escape": "unrecognized escape sequence",
        "unknown flag": "unrecognized flag",
        "unknown property": "Unicode property not found",
        "unopened group": "unopened group",
    }

    def atom(self) -> Node | None:
        if self.at("{"):
            raise self.error("nothing to repeat", self.position, self.position + 1)
        return super().atom()

    def repeat(self, item: Node) -> Node | None:
        bounds: tuple[int, int | None]
        if found := self.read("[*+?]"):
            bounds = int(found[0] == "+"), 1 if found[0] == "?" else None
        elif self.at("{"):
            bounds = self.counts()
        else:
            return None
        return Repeat(item, *bounds, lazy=self.take("?") != ("U" in self.flags))

    def counts(self) -> tuple[int, int | None]:
        start = self.position
        self.next()
        least = self.count(start)
        most = least if not self.take(",") else None if self.at("}") else self.count(start)
        if not self.take("}"):
            raise self.error("unclosed count", start)
        if most is not None and most < least:
            raise self.error("bad count", start)
        return least, most

    def count(self, start: int) -> int:
        if self.done:
            raise self.error("unclosed count", start)
        found = self.read(r" *(\d+) *")
        if found is None:
            raise self.error("no count", self.position)
        if len(found[1]) > 7:
            raise PatternError(TOO_BIG)
        return int(found[1])

    def extension(self, start: int) -> Node | None:
        if self.read("<?[=!]"):
            raise self.error("look-around", start)
        if not self.take("P<"):
            return self.flag_group(start, "imsUux")
        name = self.read(r"[A-Za-z_][\w.\[\]]*")
        if name is None or not self.take(">"):
            raise self.error("bad name", self.position, self.position + 1)
        return self.capture(start, name[0])

    def escape(self, start: int) -> Node:
        if found := self.read("[bB]"):
            return self.word_edge(found[0])
        if found := self.read("[Az]"):
            return Anchor.TEXT_START if found[0] == "A" else Anchor.TEXT_END
        member = self.escaped_member(start)
        return self.literal(member) if isinstance(member, str) else member

    def escaped_member(self, start: int) -> str | CharSet:
        char = self.next()
        if not char:
            raise self.error("trailing backslash", start)
        if char in _META or (char == " " and "x" in self.flags):
            return char
        if char in _CONTROLS:
            return _CONTROLS[char]
        if char in "dDsSwW":
            return self.shorthand(char)
        if char in "pP":
            return self.folded(self.unicode_property(start, negated=char == "P"))
        if char in _HEX_DIGITS:
            found = self.read(rf"\{{([0-9A-Fa-f]+)\}}|([0-9A-Fa-f]{{{_HEX_DIGITS[char]}}})")
            if found is None:
                raise self.error("bad hex", self.position, self.position + 1)
            point = self.code_point(found[1] or found[2], 16, start)
            is_byte = "u" not in self.flags and "\x80" <= point <= "\xff"
            return chr(0xDC00 + ord(point)) if is_byte else point
        if char in "bBAz":
            raise self.error("class escape", start)
        raise self.error("backreference" if char in "0123456789" else "unknown escape", start)

    def bracket(self, start: int) -> CharSet:
        negated = self.take("^")
        charset = self.members(start, first=True)
        while operator := self.read("&&|--|~~"):
            other = self.members(start, first=False)
            if operator[0] == "~~":
                parts = [charsets.subtract(charset, other), charsets.subtract(other, charset)]
                charset = charsets.union(parts)
            else:
                removed = other if operator[0] == "--" else charsets.negate(other)
                charset = charsets.subtract(charset, removed)
        self.next()
        if charset == CharSet() and not negated:
            raise self.error("empty class", start)
        return charsets.negate(charset) if negated else charset

    def members(self, start: int, first: bool) -> CharSet:
        members = []
        if first and (leading := self.read(r"\]|-+")):
            members.append(charsets.of(leading[0]))
        self.skip_comments()
        while not self.at("]", "&&", "--", "~~"):
            members.append(self.member(start))
            self.skip_comments()
        return self.folded(charsets.union(members))

    def member(self, bracket_start: int) -> CharSet:
        start = self.position
        if named := self.read(rf"\[:(\^?)({'|'.join(charsets.ASCII_CLASSES)}):\]"):
            charset = charsets.ASCII_CLASSES[named[2]]
            return charsets.negate(charset) if named[1] else charset
        if self.take("["):
            with self.nested():
                return self.bracket(start)
        low = self.element(bracket_start)
        if not self.at("-") or self.at("-]", "--"):
            return charsets.of(low) if isinstance(low, str) else low
        dash = self.position
        self.next()
        high = self.element(bracket_start)
        if isinstance(low, CharSet):
            raise self.error("bad range end", start, dash)
        if isinstance(high, CharSet):
            raise self.error("bad range end", dash + 1)
        if high < low:
            raise self.error("bad range", start)
        return charsets.between(low, high)

    def element(self, bracket_start: int) -> str | CharSet:
        if self.done:
            raise self.error("unclosed class", bracket_start, bracket_start + 1)
        char = self.next()
        return self.escaped_member(self.position - 1) if char == "\\" else char
