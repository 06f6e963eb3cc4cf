"""Estimates the cost of matching a regex tree by backtracking, for ASCII subjects."""

from __future__ import annotations

from openlore.patterns import charsets
from openlore.patterns.tree import (
    Alternation,
    CharSet,
    Concat,
    Group,
    Literal,
    Look,
    Node,
    Repeat,
    Special,
)

_EVERYTHING = (1 << 128) - 1
UNBOUNDED = 1000.0


def can_be_empty(node: Node) -> bool:
    match node:
        case Literal(text):
            return not text
        case CharSet():
            return False
        case Concat(items):
            return all(map(can_be_empty, items))
        case Alternation(items):
            return any(map(can_be_empty, items))
        case Repeat(item, least):
            return least == 0 or can_be_empty(item)
        case Group(item):
            return can_be_empty(item)
    return True


def _first(node: Node) -> int:
    """The ASCII characters that a match can begin with, one bit each."""
    match node:
        case Literal(text):
            return 1 << ord(text[0]) if text and text[0].isascii() else 0
        case CharSet():
            return charsets.ascii_mask(node)
        case Concat(items) | Alternation(items):
            mask = 0
            for item in items:
                mask |= _first(item)
                if isinstance(node, Concat) and not can_be_empty(item):
                    break
            return mask
        case Repeat(item) | Group(item):
            return _first(item)
        case Special():
            return _EVERYTHING
    return 0


def ambiguity(node: Node, following: int = 0) -> float:
    """Estimate backtracking's cost at one position, as an exponent of the subject's length.

    Zero means that the next character always decides the branch, so the first match that a
    backtracking engine finds is also the longest.
    """
    match node:
        case Concat(items):
            total = 0.0
            for item in reversed(items):
                total += ambiguity(item, following)
                following = _first(item) | (following if can_be_empty(item) else 0)
            return total
        case Alternation(items):
            seen, overlap = 0, False
            for item in items:
                first = _first(item)
                overlap = overlap or bool(seen & first) or can_be_empty(item)
                seen |= first
            choice = len(items).bit_length() / 8 if overlap else 0
            return choice + max([ambiguity(item, following) for item in items])
        case Repeat():
            return _repeat_ambiguity(node, following)
        case Group(item):
            return ambiguity(item, following)
        case Look(item):
            return ambiguity(item)
    return 0


def _repeat_ambiguity(node: Repeat, following: int) -> float:
    first = _first(node.item)
    undecided = node.least != node.most and bool(first & following or can_be_empty(node.item))
    if node.most == 1:
        return ambiguity(node.item, following) + (0.25 if undecided else 0)
    if can_be_empty(node.item) or ambiguity(node.item, following | first):
        return UNBOUNDED
    return 1 if undecided else 0
