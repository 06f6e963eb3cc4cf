"""Makes one tree of several patterns, and wraps it as `-w` and `-x` ask."""

from __future__ import annotations

from collections.abc import Sequence

import attrs

from openlore.patterns import charsets
from openlore.patterns.tree import (
    EMPTY,
    KEEP,
    NOTHING,
    Anchor,
    Backreference,
    CharSet,
    Group,
    Literal,
    Look,
    Node,
    Repeat,
    Special,
    Syntax,
    Verbatim,
    WordEdge,
    alternation,
    concat,
    rewrite,
)

_AS_LINE_ANCHOR = {Anchor.TEXT_START: Anchor.LINE_START, Anchor.TEXT_END: Anchor.LINE_END}
_NEWLINE = charsets.of("\n")


def either(patterns: Sequence[Syntax]) -> Syntax:
    """Each pattern keeps its own numbering of back references."""
    if len(patterns) == 1:
        return patterns[0]
    roots, groups = [], 0
    for pattern in patterns:
        roots.append(_renumbered(pattern.root, groups) if pattern.groups else pattern.root)
        groups += pattern.groups
    warnings = tuple(warning for pattern in patterns for warning in pattern.warnings)
    return Syntax(alternation(roots), groups, longest=True, warnings=warnings)


def _renumbered(root: Node, shift: int) -> Node:
    def renumber(node: Node) -> Node:
        if isinstance(node, Group | Backreference):
            return attrs.evolve(node, index=node.index + shift)
        return node

    return rewrite(root, renumber)


def whole_word(syntax: Syntax, word: CharSet) -> Syntax:
    root, after = syntax.root, Look(word, behind=False, negated=True)
    items: list[Node]
    if isinstance(root, Literal):
        # Engines skip ahead to a leading literal, so look behind only after it.
        items = [root, Look(concat([word, root]), behind=True, negated=True), after]
    else:
        items = [Look(word, behind=True, negated=True), root, after]
    return attrs.evolve(syntax, root=concat(items))


def whole_line(syntax: Syntax, start: Node, end: Node) -> Syntax:
    return attrs.evolve(syntax, root=concat([start, syntax.root, end]))


def across_lines(root: Node) -> Node:
    """A tree for a buffer of many lines, which matches where `root` matches one line alone."""

    def confine(node: Node) -> Node:
        if isinstance(node, Anchor):
            return _AS_LINE_ANCHOR.get(node, node)
        if isinstance(node, Literal) and "\n" in node.text:
            return NOTHING
        if isinstance(node, CharSet) and charsets.ascii_mask(node) >> 10 & 1:
            return charsets.subtract(node, _NEWLINE)
        return node

    return rewrite(root, confine)


def loosened(root: Node) -> Node | None:
    """A tree without what RE2 lacks, which matches at least wherever `root` does, if any."""
    hopeless = False

    def loosen(node: Node) -> Node:
        nonlocal hopeless
        if isinstance(node, WordEdge | Look) or node == KEEP:
            return EMPTY
        if isinstance(node, Special) and node.opening in ("(?>", "(?|"):
            return node.item
        if isinstance(node, Backreference):
            return Repeat(charsets.ANY, 0, None)
        hopeless = hopeless or isinstance(node, Special | Verbatim)
        return node

    loose = rewrite(root, loosen)
    return None if hopeless else loose
