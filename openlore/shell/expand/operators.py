"""The `${…}` operators that change a value: slices, trimming, replacing, case and `@`."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable
from typing import TYPE_CHECKING

from attrs import define

from openlore.base.text import decode, encode
from openlore.patterns import Glob
from openlore.shell import quoting
from openlore.shell.arrays import Array, IndexedArray
from openlore.shell.errors import ArithmeticFault, Fatal
from openlore.shell.expand.arithmetic import Place
from openlore.shell.expand.letters import with_case
from openlore.shell.expand.prompts import expand_prompt
from openlore.shell.expand.splitting import Kind, Piece
from openlore.shell.state import State
from openlore.shell.syntax.escapes import dollar_quoted
from openlore.shell.syntax.nodes import Parameter, Word
from openlore.shell.variables import UNSET, Variable

if TYPE_CHECKING:
    from openlore.shell.expand.expander import Expander

Content = str | list[str] | None
_Change = Callable[[str], str]

# bash works out the length of a pattern with no `*`, and gets `[^]…]` wrong, so it never matches.
_MISMEASURED = re.compile(r"[^*(]*\[[!^]\][^*(\]]*\][^*(]*").fullmatch
_TRANSFORMS: dict[str, _Change] = {
    "@Q": quoting.always_quoted,
    "@K": quoting.always_quoted,
    "@k": quoting.always_quoted,
    "@E": dollar_quoted,
    "@U": lambda text: with_case(text, "^"),
    "@u": lambda text: with_case(text[:1], "^") + text[1:],
    "@L": lambda text: with_case(text, ","),
}


@define
class Value:
    """A parameter's value, on its way through an operator."""

    label: str
    """How messages name it."""
    content: Content
    """None if it is unset; a list for `$@` and `${array[@]}`."""
    joined: bool = False
    """Written with `*`, so that in quotes a list makes one field."""
    variable: Variable = UNSET
    place: Place | None = None


def counts_bytes(state: State) -> bool:
    """Whether a script has chosen the C locale."""
    return (state.scalar("LC_ALL") or state.scalar("LC_CTYPE") or state.scalar("LANG")) in (
        "C",
        "POSIX",
    )


def character_count(state: State, text: str) -> int:
    return len(text if text.isascii() else _characters(state, text))


def _characters(state: State, text: str) -> str:
    return encode(text).decode("ascii" if counts_bytes(state) else "utf-8", "surrogateescape")


def _by_characters(state: State, change: _Change) -> _Change:
    return lambda text: (
        change(text) if text.isascii() else decode(encode(change(_characters(state, text))))
    )


def apply_operator(expander: Expander, node: Parameter, value: Value) -> Content:
    operator, content = node.operator, value.content
    assert node.operand
    if operator == ":":
        return _slice(expander, node.operand, node.second_operand, value)
    if operator[0] == "@":
        return _transform(expander, operator, value)
    if content is None:
        return None
    pieces = expander.pieces(node.operand)
    if counts_bytes(expander.state):
        pieces = [(_characters(expander.state, text), kind) for text, kind in pieces]
    if operator[0] in "#%":
        change = _trimmer(expander.glob(pieces, folds=False), operator)
    elif operator[0] == "/":
        change = _replacer(expander, pieces, node.second_operand, everywhere=operator == "//")
    else:
        change = _case_changer(expander.glob(pieces, folds=False) if pieces else None, operator)
    return _each(_by_characters(expander.state, change), content)


def _each(change: _Change, content: Content) -> Content:
    if isinstance(content, list):
        return [change(element) for element in content]
    return None if content is None else change(content)


def _slice(expander: Expander, start: Word, length: Word | None, value: Value) -> Content:
    content, array = value.content, value.variable.value
    if content is None or (content == [] and value.place):
        return content
    offset = expander.number(start)
    count = expander.number(length) if length else None
    if isinstance(content, str) or isinstance(array, str):
        cut = _by_characters(expander.state, lambda text: _substring(text, offset, count))
        return _each(cut, content)
    if value.place is None:
        content = [expander.state.name, *content]
    end = array.end if isinstance(array, IndexedArray) else len(content) + (array is not None)
    offset += end if offset < 0 else 0
    if not 0 <= offset < end + (array is None):
        return []
    if count is not None and count < 0:
        raise ArithmeticFault(f"{count}: substring expression < 0")
    if isinstance(array, IndexedArray):
        offset = bisect_left(array.keys(), offset)
    elif array is not None:
        offset = max(offset - 1, 0)
    return content[offset : None if count is None else offset + count]


def _substring(text: str, offset: int, count: int | None) -> str:
    offset += len(text) if offset < 0 else 0
    if not 0 <= offset <= len(text):
        return ""
    if count is None:
        return text[offset:]
    end = offset + count if count >= 0 else len(text) + count
    if end < offset:
        raise ArithmeticFault(f"{count}: substring expression < 0")
    return text[offset:end]


def _trimmer(glob: Glob, operator: str) -> _Change:
    longest = len(operator) == 2
    if operator[0] == "#":
        return lambda text: text[glob.prefix(text, longest=longest) :]
    return lambda text: text[: glob.suffix(text, longest=longest)]


def _case_changer(glob: Glob | None, operator: str) -> _Change:
    def change(text: str) -> str:
        if glob is None:
            return with_case(text, operator[0])
        return "".join(with_case(c, operator[0]) if glob.matches(c) else c for c in text)

    return change if len(operator) == 2 else lambda text: change(text[:1]) + text[1:]


def _replacer(
    expander: Expander, pattern: list[Piece], replacement: Word | None, *, everywhere: bool
) -> _Change:
    pattern = [piece for piece in pattern if piece[0]]
    anchor = ""
    if not everywhere and pattern and pattern[0][1] is not Kind.QUOTED and pattern[0][0][0] in "#%":
        (first, kind), *rest = pattern
        anchor, pattern = first[0], [(first[1:], kind), *rest]
    glob = expander.glob(pattern)
    around = _around_matches(expander, replacement)
    written = "".join(text for text, kind in pattern if kind is not Kind.QUOTED)
    if _MISMEASURED(written) or (not anchor and _ends_in_lone_backslash(pattern)):
        return str

    def replace(text: str) -> str:
        if anchor == "#":
            end = glob.prefix(text, longest=True)
            return text if end is None else text[:end].join(around) + text[end:]
        if anchor == "%":
            start = glob.suffix(text, longest=True)
            return text if start is None else text[:start] + text[start:].join(around)
        if glob.literal is not None:
            count = (-1 if everywhere else 1) if glob.literal else 0
            return text.replace(glob.literal, glob.literal.join(around), count)
        return _replace_matches(glob, text, around, everywhere)

    return replace


def _ends_in_lone_backslash(pattern: list[Piece]) -> bool:
    """Whether a pattern ends in a backslash that quotes nothing.

    bash adds a `*` to the pattern for a first look, and such a backslash then quotes it.
    """
    text = "".join(" " if kind is Kind.QUOTED else piece for piece, kind in pattern)
    return (len(text) - len(text.rstrip("\\"))) % 2 == 1


def _replace_matches(glob: Glob, text: str, around: list[str], everywhere: bool) -> str:
    result, position = [], 0
    while span := glob.find(text, position):
        start, end = span
        result += [text[position:start], text[start:end].join(around)]
        position = end
        if start == end:
            result.append(text[end : end + 1])
            position += 1
        if not everywhere or position >= len(text):
            break
    return "".join(result) + text[position:]


def _around_matches(expander: Expander, replacement: Word | None) -> list[str]:
    """The replacement, cut at each unquoted `&`, which stands for the match."""
    around = [""]
    for text, kind in expander.pieces(replacement) if replacement else ():
        if kind is Kind.QUOTED or "patsub_replacement" not in expander.state.options:
            around[-1] += text
            continue
        for chunk in re.split(r"(\\[\\&]|&)", text):
            if chunk == "&":
                around.append("")
            else:
                around[-1] += chunk[1] if chunk in ("\\\\", "\\&") else chunk
    return around


def _transform(expander: Expander, operator: str, value: Value) -> Content:
    content, variable = value.content, value.variable
    if operator == "@a":
        return _each(lambda _: variable.attributes, "" if content is None else content)
    if operator == "@A":
        return _as_assignment(value)
    if operator == "@P":
        return _each(lambda text: expand_prompt(expander, text), content)
    if operator in ("@K", "@k") and isinstance(content, list) and isinstance(variable.value, Array):
        return _pairs(variable.value, quote=operator == "@K")
    if operator not in _TRANSFORMS and content is not None:
        raise Fatal(f"${{{value.label}{operator}}}: bad substitution")
    return _each(_TRANSFORMS.get(operator, str), content)


def _pairs(array: Array, *, quote: bool) -> Content:
    pairs = list(zip(array.keys(), array.values(), strict=True))
    if not quote or not pairs:
        return [str(item) for pair in pairs for item in pair]
    text = " ".join(f"{quoting.key_text(key)} {quoting.double_quoted(v)}" for key, v in pairs)
    return text if isinstance(array, IndexedArray) else text + " "


def _as_assignment(value: Value) -> Content:
    content, variable = value.content, value.variable
    if value.place is None:
        listed = isinstance(content, list) and content
        return ["set", "--", *map(quoting.always_quoted, listed)] if listed else None
    name = value.place[0]
    if isinstance(content, list) and variable.is_array:
        return quoting.declaration(name, variable).split(" ", 2)
    text = content if isinstance(content, str) else variable.scalar if content else None
    head = f"declare -{variable.attributes} {name}" if variable.attributes else name
    if text is None:
        return head if variable.attributes else None
    return f"{head}={quoting.always_quoted(text)}"
