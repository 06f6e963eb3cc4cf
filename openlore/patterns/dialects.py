"""Chooses the parser for a dialect."""

from __future__ import annotations

import enum

import attrs

from openlore.patterns import charsets, posix
from openlore.patterns.perl import PerlParser
from openlore.patterns.rust import RustParser
from openlore.patterns.tree import (
    MAX_DEPTH,
    TOO_BIG,
    Literal,
    Node,
    PatternError,
    Repeat,
    Syntax,
    children,
    concat,
)

# Engines unroll counted repeats, so `((a{1000}){1000}){1000}` would exhaust memory.
_MAX_UNROLLED = 200_000


class Dialect(enum.Enum):
    BASIC = enum.auto()
    EXTENDED = enum.auto()
    AWK = enum.auto()
    PERL = enum.auto()
    FIXED = enum.auto()
    RUST = enum.auto()
    EMACS = enum.auto()


_GRAMMARS = {
    Dialect.BASIC: posix.BASIC,
    Dialect.EXTENDED: posix.EXTENDED,
    Dialect.AWK: posix.AWK,
    Dialect.EMACS: posix.EMACS,
}


def parse(
    pattern: str,
    dialect: Dialect,
    *,
    ignore_case: bool = False,
    multiline: bool = False,
    lenient: bool = False,
    flags: str | None = None,
) -> Syntax:
    """Parse a pattern in `dialect` to a syntax tree. Raises `PatternError`.

    `lenient` reads misplaced operators as grep does, where `regcomp` refuses them. `flags` are the
    inline flags that a Perl or Rust pattern starts with; `u` makes `\\w` and the like
    Unicode-aware.
    """
    if dialect is Dialect.FIXED:
        if not ignore_case:
            return Syntax(Literal(pattern), longest=True)
        return Syntax(concat(charsets.fold_character(c, False) for c in pattern), longest=True)
    if dialect in _GRAMMARS:
        grammar = attrs.evolve(_GRAMMARS[dialect], lenient=True) if lenient else _GRAMMARS[dialect]
        syntax = posix.parse(pattern, grammar, ignore_case, multiline)
    else:
        if flags is None:
            flags = "u" if dialect is Dialect.RUST else ""
        letters = frozenset(flags + "i" * ignore_case + "m" * multiline)
        syntax = (RustParser if dialect is Dialect.RUST else PerlParser)(pattern, letters).parse()
    if _unrolled_size(syntax.root, 0) > _MAX_UNROLLED + len(pattern):
        raise PatternError(TOO_BIG)
    return syntax


def _unrolled_size(node: Node, depth: int) -> int:
    if depth > 2 * MAX_DEPTH:
        raise PatternError(TOO_BIG)
    size = sum([_unrolled_size(child, depth + 1) for child in children(node)]) or 1
    return size * max(node.least, node.most or 1) if isinstance(node, Repeat) else size
