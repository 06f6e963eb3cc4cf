"""Extracts the literal text that a subject must contain for a pattern to match it."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import attrs

from openlore.base.text import encode
from openlore.patterns.tree import (
    KEEP,
    Alternation,
    Anchor,
    CharSet,
    Concat,
    Group,
    Literal,
    Look,
    Node,
    Repeat,
    WordEdge,
)

_MAX_STRINGS = 24
_MOST_COPIES = 8
_LONGEST_RUN = 16
_MOST_BRANCHES = 200


@attrs.frozen
class AllOf:
    """A requirement that all items be met. With no items, every subject meets it."""

    items: tuple[Requirement, ...]


@attrs.frozen
class AnyOf:
    """A requirement that at least one item be met."""

    items: tuple[Requirement, ...]


Requirement = bytes | AllOf | AnyOf
ExactStrings = frozenset[bytes]

_NO_TEXT = frozenset([b""])


def members(charset: CharSet) -> list[bytes] | None:
    """The encoded characters of a small set."""
    size = sum(high - low + 1 for low, high in charset.ranges)
    if charset.negated or charset.properties or size > 12:
        return None
    codes = [code for low, high in charset.ranges for code in range(low, high + 1)]
    return [encode(chr(code)) for code in codes if not 0xD800 <= code < 0xDC80]


@attrs.frozen
class Alphabet:
    """How a subject is normalised, such as to lower case, before literals are looked for."""

    respell: Callable[[bytes], bytes] = bytes
    members: Callable[[CharSet], list[bytes] | None] = members


def required(root: Node, alphabet: Alphabet) -> AllOf:
    """Return a requirement that every matching subject meets, once normalised by `alphabet`."""
    needs: list[Requirement] = []
    run = _NO_TEXT
    for step in _steps(root, alphabet):
        if not isinstance(step, frozenset):
            needs += [_one_of(run), step]
            run = _NO_TEXT
        elif len(run) == 1 or len(run) * len(step) <= _MAX_STRINGS:
            run = _product(run, step)
        else:
            needs.append(_one_of(run))
            overlap = frozenset(text[-2:] for text in run)
            run = _product(overlap, step) if len(overlap) * len(step) <= _MAX_STRINGS else step
    needs.append(_one_of(run))
    return AllOf(tuple(need for need in needs if need not in (b"", AllOf(()))))


def _one_of(spellings: ExactStrings) -> Requirement:
    return next(iter(spellings)) if len(spellings) == 1 else AnyOf(tuple(sorted(spellings)))


def _product(left: ExactStrings, right: ExactStrings) -> ExactStrings:
    return frozenset(a + b for a in left for b in right)


def _steps(node: Node, alphabet: Alphabet) -> Iterator[ExactStrings | AllOf | AnyOf]:
    """Yield a match's parts in order: a set of exact strings, or else a weaker requirement."""
    if isinstance(node, Concat):
        for item in node.items:
            yield from _steps(item, alphabet)
    elif isinstance(node, Group):
        yield from _steps(node.item, alphabet)
    elif isinstance(node, Look) and not node.negated:
        yield required(node.item, alphabet)
    elif (known := _exact_strings(node, alphabet)) is not None:
        yield known
    elif isinstance(node, Alternation) and len(node.items) <= _MOST_BRANCHES:
        yield AnyOf(tuple([required(item, alphabet) for item in node.items]))
    elif isinstance(node, Repeat) and node.least:
        known = _exact_strings(node.item, alphabet)
        if known is None:
            yield required(node.item, alphabet)
        else:
            # The first copies touch what goes before, and the last ones what follows.
            copies = [known] * min(node.least, _MOST_COPIES if len(known) > 1 else _LONGEST_RUN)
            yield from copies
            yield AllOf(())
            yield from copies
    else:
        yield AllOf(())


def _exact_strings(node: Node, alphabet: Alphabet) -> ExactStrings | None:
    """Return every string that the node can match, or None if there are too many."""
    found: ExactStrings | None = None
    if isinstance(node, Literal):
        return frozenset([alphabet.respell(encode(node.text))])
    if isinstance(node, Anchor | WordEdge | Look) or node == KEEP:
        return _NO_TEXT
    if isinstance(node, Group):
        return _exact_strings(node.item, alphabet)
    if isinstance(node, CharSet) and (characters := alphabet.members(node)) is not None:
        found = frozenset(map(alphabet.respell, characters))
    elif isinstance(node, Concat | Alternation):
        found = _combined(node, alphabet)
    elif isinstance(node, Repeat) and node.most is not None and node.most <= _MOST_COPIES:
        found = _repeated(_exact_strings(node.item, alphabet), node.least, node.most)
    return found if found is not None and len(found) <= _MAX_STRINGS else None


def _combined(node: Concat | Alternation, alphabet: Alphabet) -> ExactStrings | None:
    found = _NO_TEXT if isinstance(node, Concat) else frozenset()
    for item in node.items:
        known = _exact_strings(item, alphabet)
        if known is None or len(found) > _MAX_STRINGS:
            return None
        found = _product(found, known) if isinstance(node, Concat) else found | known
    return found


def _repeated(item: ExactStrings | None, least: int, most: int) -> ExactStrings | None:
    found, power = (_NO_TEXT if least == 0 else frozenset()), _NO_TEXT
    for count in range(1, most + 1):
        if item is None or len(power) > _MAX_STRINGS or sum(map(len, power)) > 1000:
            return None
        power = _product(power, item)
        if count >= least:
            found |= power
    return found
