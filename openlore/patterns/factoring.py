"""Factors common prefixes out of long alternations, so backtracking need not try each branch."""

from __future__ import annotations

from itertools import groupby

from openlore.base.text import encode
from openlore.patterns.literals import members
from openlore.patterns.tree import (
    Alternation,
    CharSet,
    Concat,
    Group,
    Literal,
    Node,
    alternation,
    concat,
    rewrite,
    walk,
)

_FEW = 12
_DEEPEST = 20


def factored(root: Node) -> Node:
    """Factor the alternations in `root`. The result matches the same, with the same priority."""

    def factor(node: Node) -> Node:
        if isinstance(node, Alternation) and not any(isinstance(n, Group) for n in walk(node)):
            return _factor(list(node.items), 0)
        return node

    return rewrite(root, factor)


def _factor(options: list[Node], depth: int) -> Node:
    if len(options) <= _FEW or depth > _DEEPEST:
        return alternation(options)
    result: list[Node] = []
    # Options may change places only if no text can begin with both.
    for splits, run in groupby(options, lambda option: _split(option) is not None):
        neighbours = list(run)
        tails: dict[Literal | CharSet, list[Node]] = {}
        for head, tail in filter(None, map(_split, neighbours)):
            tails.setdefault(head, []).append(tail)
        if splits and _are_disjoint(list(tails)):
            result += [concat([head, _factor(rest, depth + 1)]) for head, rest in tails.items()]
        else:
            result += neighbours
    return alternation(result)


def _split(node: Node) -> tuple[Literal | CharSet, Node] | None:
    first, *rest = node.items if isinstance(node, Concat) else (node,)
    if isinstance(first, Literal) and first.text:
        return Literal(first.text[0]), concat([Literal(first.text[1:]), *rest])
    return (first, concat(rest)) if isinstance(first, CharSet) and members(first) else None


def _are_disjoint(heads: list[Literal | CharSet]) -> bool:
    characters = [
        character
        for head in heads
        for character in ([encode(head.text)] if isinstance(head, Literal) else members(head) or ())
    ]
    return len(set(characters)) == len(characters)
