"""From ripgrep's patterns and flags to a matcher."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator

import attrs

from openlore.base.text import decode
from openlore.commands.searching.rg.options import Flags, OptionError
from openlore.patterns import Dialect, Match, PatternError, charsets, compose
from openlore.patterns.dialects import parse
from openlore.patterns.modern import LocatedError
from openlore.patterns.tree import (
    NOTHING,
    Anchor,
    CharSet,
    Literal,
    Look,
    Node,
    Repeat,
    Special,
    Syntax,
    Verbatim,
    concat,
    rewrite,
    walk,
)
from openlore.search.matching import LineMatcher

_NOT_LITERAL = re.compile(r"\\[pPxuU]\{[^}]*\}|\\[pP].|\\x..|\\.|\(\?P?<\w+>|\(\?[\w-]+|\[:\w+:\]")
_META = re.compile(r"[\\.+*?()|\[\]{}^$#&~-]")
_REFERENCE = re.compile(rb"\$(?:\$|(\w+)|\{(\w+)\})")
_BEFORE_CRLF = Look(concat([Repeat(Literal("\r"), 0, 1), Anchor.LINE_END]), False, False)

_NEEDS_MULTILINE = """the literal '"\\n"' is not allowed in a regex

Consider enabling multiline mode with the --multiline flag (or -U for short).
When multiline mode is enabled, new line characters can be matched."""
_NEEDS_PERL = """

Consider enabling PCRE2 with the --pcre2 flag, which can handle backreferences
and look-around."""


class SpanningMatcher(LineMatcher):
    """For `-U`: a block is a whole file, and every line that a match touches is selected."""

    def indexes(self, block: bytes, invert: bool = False) -> list[int]:
        touched: dict[int, None] = {}
        index = position = 0
        for found in self.matches(block):
            start, end = found.span()
            index += block.count(self.terminator, position, start)
            position = start
            inside = block.count(self.terminator, start, max(start, end - 1))
            touched.update(dict.fromkeys(range(index, index + inside + 1)))
        if invert:
            return [i for i in range(block.count(self.terminator)) if i not in touched]
        return list(touched)

    def count(self, block: bytes, invert: bool = False) -> int:
        return len(self.indexes(block, True) if invert else list(self.matches(block)))

    def any(self, block: bytes, invert: bool = False) -> bool:
        return bool(self.indexes(block, True) if invert else next(self.matches(block), None))

    def matches(self, block: bytes) -> Iterator[Match[bytes]]:
        return (found for found in self.regex.finditer(block) if found.start() < len(block))


@attrs.frozen
class _Recipe:
    patterns: tuple[str, ...]
    case: str | None
    extent: str | None
    unicode: bool
    multiline: bool
    dot_all: bool
    crlf: bool
    terminator: bytes


def matcher_for(patterns: list[str], flags: Flags) -> LineMatcher:
    if "fixed-strings" in flags:
        patterns = [_META.sub(r"\\\g<0>", pattern) for pattern in patterns]
    recipe = _Recipe(
        tuple(patterns),
        case=flags.last("ignore-case", "case-sensitive", "smart-case"),
        extent=flags.last("word-regexp", "line-regexp"),
        unicode="no-unicode" not in flags and "no-pcre2-unicode" not in flags,
        multiline="multiline" in flags,
        dot_all="multiline" in flags and "multiline-dotall" in flags,
        crlf="crlf" in flags,
        terminator=b"\0" if "null-data" in flags else b"\n",
    )
    chosen = flags.last("pcre2", "no-pcre2", "auto-hybrid-regex", "no-auto-hybrid-regex", "engine")
    engine = flags.choice("engine", "default", "pcre2", "auto") if chosen == "engine" else chosen
    try:
        return _build(recipe, Dialect.PERL if engine == "pcre2" else Dialect.RUST)
    except OptionError:
        if engine not in ("auto", "auto-hybrid-regex"):
            raise
        return _build(recipe, Dialect.PERL)


@functools.lru_cache(maxsize=32)
def _build(recipe: _Recipe, dialect: Dialect) -> LineMatcher:
    pattern = "|".join(recipe.patterns)
    try:
        syntax = _parse(pattern, recipe, dialect) if recipe.patterns else Syntax(NOTHING)
        nodes = list(walk(syntax.root))
        terminator = decode(recipe.terminator)
        if recipe.multiline and any(_spans_lines(node, terminator) for node in nodes):
            matcher: LineMatcher = SpanningMatcher(syntax, recipe.terminator)
        else:
            matcher = LineMatcher(syntax, recipe.terminator)
        if dialect is Dialect.PERL:
            matcher.regex.matches(b"")  # Some mistakes show only when an engine is built.
    except PatternError as error:
        raise OptionError(_explain(error, pattern, dialect)) from None
    if dialect is Dialect.RUST and not recipe.multiline and terminator == "\n":
        for node in nodes:
            if node == charsets.of("\n") or (isinstance(node, Literal) and "\n" in node.text):
                raise OptionError(_NEEDS_MULTILINE)
    return matcher


def _parse(pattern: str, recipe: _Recipe, dialect: Dialect) -> Syntax:
    ignore_case = recipe.case == "ignore-case"
    if recipe.case == "smart-case":
        written = _NOT_LITERAL.sub("", pattern)
        ignore_case = any(map(str.islower, written)) and not any(map(str.isupper, written))
    flags = "u" * recipe.unicode + "s" * recipe.dot_all
    syntax = parse(pattern, dialect, ignore_case=ignore_case, multiline=True, flags=flags)
    if recipe.extent == "line-regexp":
        syntax = compose.whole_line(syntax, Anchor.LINE_START, Anchor.LINE_END)
    elif recipe.extent == "word-regexp":
        word = charsets.UNICODE_WORD if recipe.unicode else charsets.ASCII_CLASSES["word"]
        syntax = compose.whole_word(syntax, word)
    if recipe.crlf:
        change = functools.partial(_allow_crlf, within_line=not recipe.multiline)
        syntax = attrs.evolve(syntax, root=rewrite(syntax.root, change))
    return syntax


def _allow_crlf(node: Node, within_line: bool) -> Node:
    if within_line and isinstance(node, CharSet) and charsets.ascii_mask(node) >> 13 & 1:
        return charsets.subtract(node, charsets.of("\r"))
    return _BEFORE_CRLF if node is Anchor.LINE_END else node


def _spans_lines(node: Node, terminator: str) -> bool:
    if isinstance(node, Literal):
        return terminator in node.text
    if isinstance(node, CharSet):
        return bool(charsets.ascii_mask(node) >> ord(terminator) & 1)
    return isinstance(node, Special | Verbatim) or node in (Anchor.TEXT_START, Anchor.TEXT_END)


def _explain(error: PatternError, pattern: str, dialect: Dialect) -> str:
    if not isinstance(error, LocatedError):
        return str(error)
    if dialect is Dialect.PERL:
        offset = len(pattern) if "missing" in str(error) else error.start
        return f"PCRE2: error compiling pattern at offset {offset}: {error}"
    carets = " " * error.start + "^" * max(error.end - error.start, 1)
    hint = _NEEDS_PERL if str(error).endswith("not supported") else ""
    return f"regex parse error:\n    {pattern}\n    {carets}\nerror: {error}{hint}"


def expand(template: bytes, found: Match[bytes], syntax: Syntax) -> bytes:
    """`--replace`. A group that does not exist is empty."""

    def group(reference: re.Match[bytes]) -> bytes:
        name = (reference[1] or reference[2] or b"").decode()
        if not name:
            return b"$"
        index = int(name) if name.isdigit() and len(name) < 10 else syntax.names.get(name)
        return b"" if index is None or index > syntax.groups else found[index] or b""

    return _REFERENCE.sub(group, template)
