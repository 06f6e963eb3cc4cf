"""Combines several patterns into one tree, and wraps it for grep's `-w` and `-x`."""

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
    """Combine patterns as alternatives, renumbering groups so that back references still hold."""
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
    """Rewrite `root` to search a buffer of many lines as if each line were matched separately."""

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
    """Return a prefilter for RE2: a tree that matches at least wherever `root` does.

    The constructs that RE2 lacks are removed or widened. Returns None if that is not possible.
    """
    unsupported = False

    def loosen(node: Node) -> Node:
        nonlocal unsupported
        if isinstance(node, WordEdge | Look) or node == KEEP:
            return EMPTY
        if isinstance(node, Special) and node.opening in ("(?>", "(?|"):
            return node.item
        if isinstance(node, Backreference):
            return Repeat(charsets.ANY, 0, None)
        unsupported = unsupported or isinstance(node, Special | Verbatim)
        return node

    loose = rewrite(root, loosen)
    return None if unsupported else loose
