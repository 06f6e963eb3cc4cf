"""The syntax tree that every regex dialect is parsed into.

Flags are resolved by the parsers: case folding becomes character sets and `^` becomes one of two
anchors, so a tree means the same to every engine that it is translated for.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable, Iterator, Mapping

import attrs

MAX_DEPTH = 100
TOO_BIG = "Regular expression too big"


class PatternError(ValueError):
    """A malformed pattern. The message is the one that the real tool gives."""


@attrs.frozen
class Literal:
    text: str


@attrs.frozen(cache_hash=True)
class CharSet:
    """Matches one character of a set. `properties` are Unicode ones, spelled as in `\\p{Lu}`."""

    ranges: tuple[tuple[int, int], ...] = ()
    properties: tuple[str, ...] = ()
    negated: bool = False


@attrs.frozen
class Concat:
    items: tuple[Node, ...]


@attrs.frozen
class Alternation:
    items: tuple[Node, ...]


@attrs.frozen
class Repeat:
    item: Node
    least: int
    most: int | None
    lazy: bool = False


@attrs.frozen
class Group:
    item: Node
    index: int


class Anchor(enum.Enum):
    TEXT_START = enum.auto()
    TEXT_END = enum.auto()
    LINE_START = enum.auto()
    LINE_END = enum.auto()


class Edge(enum.Enum):
    EITHER = enum.auto()
    NEITHER = enum.auto()
    START = enum.auto()
    END = enum.auto()


@attrs.frozen
class WordEdge:
    """A word boundary assertion. `word` is the set of word characters."""

    edge: Edge
    word: CharSet


@attrs.frozen
class Look:
    """A lookahead or lookbehind assertion."""

    item: Node
    behind: bool
    negated: bool


@attrs.frozen
class Backreference:
    index: int
    ignore_case: bool = False


@attrs.frozen
class Special:
    """A Perl group that only the backtracking engine knows, such as `(?>…)` or `(?(1)…|…)`."""

    item: Node
    opening: str


@attrs.frozen
class Verbatim:
    """A Perl atom that only the backtracking engine knows, such as `\\K` or `(?R)`."""

    text: str


Node = (
    Literal
    | CharSet
    | Concat
    | Alternation
    | Repeat
    | Group
    | Anchor
    | WordEdge
    | Look
    | Backreference
    | Special
    | Verbatim
)

EMPTY = Literal("")
NOTHING = CharSet()
KEEP = Verbatim(r"\K")


@attrs.frozen
class Syntax:
    """A parsed pattern. `longest` asks for POSIX's leftmost-longest match."""

    root: Node
    groups: int = 0
    longest: bool = False
    names: Mapping[str, int] = attrs.field(factory=dict, hash=False)
    warnings: tuple[str, ...] = ()


def concat(items: Iterable[Node]) -> Node:
    """The items in a row, with neighbouring literals joined."""
    joined: list[Node] = []
    for item in items:
        for part in item.items if isinstance(item, Concat) else (item,):
            if isinstance(part, Literal) and joined and isinstance(joined[-1], Literal):
                joined[-1] = Literal(joined[-1].text + part.text)
            elif part != EMPTY:
                joined.append(part)
    if len(joined) > 1:
        return Concat(tuple(joined))
    return joined[0] if joined else EMPTY


def alternation(items: Iterable[Node]) -> Node:
    options = tuple(items)
    if len(options) > 1:
        return Alternation(options)
    return options[0] if options else NOTHING


def children(node: Node) -> tuple[Node, ...]:
    if isinstance(node, Concat | Alternation):
        return node.items
    if isinstance(node, Repeat | Group | Look | Special):
        return (node.item,)
    return ()


def walk(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(children(node))


def rewrite(node: Node, change: Callable[[Node], Node]) -> Node:
    """A copy of the tree with `change` applied to each node, leaves first."""
    if isinstance(node, Concat):
        node = concat([rewrite(item, change) for item in node.items])
    elif isinstance(node, Alternation):
        node = Alternation(tuple([rewrite(item, change) for item in node.items]))
    elif isinstance(node, Repeat | Group | Look | Special):
        node = attrs.evolve(node, item=rewrite(node.item, change))
    return change(node)
