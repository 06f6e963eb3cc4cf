"""Writes a syntax tree in the notation of one of the three engines."""

from __future__ import annotations

import enum
import functools

from openlore.patterns import charsets
from openlore.patterns.tree import (
    Alternation,
    Anchor,
    Backreference,
    CharSet,
    Concat,
    Edge,
    Group,
    Literal,
    Look,
    Node,
    Repeat,
    Special,
    Verbatim,
    WordEdge,
)


class Target(enum.Enum):
    ASCII = enum.auto()  # the standard `re`, right only for ASCII subjects
    RE2 = enum.auto()  # on UTF-8 bytes
    RE2_ASCII = enum.auto()  # right only for ASCII subjects, but it has `\b`
    BACKTRACKING = enum.auto()  # the `regex` package, on str


class UnsupportedConstruct(Exception):
    """The target engine does not support a construct in the tree."""


_ESCAPED_BYTES = (0xDC80, 0xDCFF)
_PYTHON_ANCHORS = {
    Anchor.TEXT_START: r"\A",
    Anchor.TEXT_END: r"\Z",
    Anchor.LINE_START: "(?m:^)",
    Anchor.LINE_END: "(?m:$)",
}
_RE2_ANCHORS = {**_PYTHON_ANCHORS, Anchor.TEXT_END: r"\z"}
_RE2_TARGETS = (Target.RE2, Target.RE2_ASCII)
_ASCII_TARGETS = (Target.ASCII, Target.RE2_ASCII)


def translate(node: Node, target: Target) -> str:
    match node:
        case Literal(text):
            if text.isascii() and text.isalnum():
                return text
            return "".join([_literal(char, target) for char in text])
        case CharSet():
            return _charset(node, target)
        case Concat(items):
            return "".join([translate(item, target) for item in items])
        case Alternation():
            return f"(?:{_bare(node, target)})"
        case Group(item):
            return f"({_bare(item, target)})"
        case Repeat():
            return _repeat(node, target)
        case Anchor():
            return (_RE2_ANCHORS if target in _RE2_TARGETS else _PYTHON_ANCHORS)[node]
        case WordEdge():
            return _word_edge(node, target)
    if target in _RE2_TARGETS:
        raise UnsupportedConstruct
    return _backtracking_only(node, target)


def _backtracking_only(node: Look | Backreference | Special | Verbatim, target: Target) -> str:
    if isinstance(node, Look):
        opening = "(?" + "<" * node.behind + ("!" if node.negated else "=")
        return f"{opening}{_bare(node.item, target)})"
    if target is not Target.BACKTRACKING:
        raise UnsupportedConstruct
    if isinstance(node, Backreference):
        return rf"(?{'i' * node.ignore_case}:\g<{node.index}>)"
    if isinstance(node, Special):
        return f"{node.opening}{_bare(node.item, target)})"
    return node.text


def _bare(node: Node, target: Target) -> str:
    if isinstance(node, Alternation):
        return "|".join([translate(item, target) for item in node.items])
    return translate(node, target)


def _repeat(node: Repeat, target: Target) -> str:
    item = translate(node.item, target)
    if not isinstance(node.item, CharSet | Group | Alternation):
        item = f"(?:{item})"
    return f"{item}{{{node.least},{'' if node.most is None else node.most}}}{'?' * node.lazy}"


def _word_edge(node: WordEdge, target: Target) -> str:
    if target is Target.RE2_ASCII and node.edge in (Edge.EITHER, Edge.NEITHER):
        return r"\b" if node.edge is Edge.EITHER else r"\B"
    if target in _RE2_TARGETS:
        raise UnsupportedConstruct
    if target is Target.ASCII and node.edge is Edge.EITHER:
        return r"\b"
    word = _charset(node.word, target)
    start, end = f"(?<!{word})(?={word})", f"(?<={word})(?!{word})"
    return {
        Edge.START: start,
        Edge.END: end,
        Edge.EITHER: f"(?:{start}|{end})",
        Edge.NEITHER: f"(?:(?<={word})(?={word})|(?<!{word})(?!{word}))",
    }[node.edge]


def _literal(char: str, target: Target) -> str:
    if char.isascii():
        return char if char.isalnum() else _code_point(ord(char), target)
    return _charset(CharSet(((ord(char), ord(char)),)), target)


def _code_point(code: int, target: Target) -> str:
    if code < 128:
        return rf"\x{code:02x}"
    return rf"\x{{{code:x}}}" if target in _RE2_TARGETS else rf"\U{code:08x}"


@functools.lru_cache(maxsize=2048)
def _charset(charset: CharSet, target: Target) -> str:
    if target in _ASCII_TARGETS:
        mask = charsets.ascii_mask(charset)
        members = charsets.of(chr(code) for code in range(128) if mask >> code & 1)
        return _bracket(members, target) if mask else r"[^\x00-\x7f]"
    if not (charset.ranges or charset.properties):
        everything = ((0, charsets.LAST_CODE_POINT),)
        charset = CharSet(everything, negated=not charset.negated)
    stray_bytes = any(
        low >= _ESCAPED_BYTES[0] and high <= _ESCAPED_BYTES[1] for low, high in charset.ranges
    )
    if target is Target.RE2:
        if stray_bytes and not charset.negated:
            raise UnsupportedConstruct
    elif charset.negated:
        # A byte that is not valid UTF-8 is no character: only naming it matches it.
        charset = CharSet((*charset.ranges, _ESCAPED_BYTES), charset.properties, True)
    elif not stray_bytes and any(low < 0xDC80 < high for low, high in charset.ranges):
        valid = charsets.subtract(CharSet(charset.ranges), CharSet((_ESCAPED_BYTES,)))
        charset = CharSet(valid.ranges, charset.properties)
    return _bracket(charset, target)


def _bracket(charset: CharSet, target: Target) -> str:
    parts = [
        _code_point(low, target) + (f"-{_code_point(high, target)}" if high > low else "")
        for low, high in charset.ranges
    ]
    parts += [rf"\p{{{name}}}" for name in charset.properties]
    return f"[{'^' * charset.negated}{''.join(parts)}]"
