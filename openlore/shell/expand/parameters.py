"""Parameter expansion: finding the value, and choosing what `${…}` yields."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from attrs import evolve

from openlore.shell.arrays import Array
from openlore.shell.errors import AbortLine, Fatal, ShellError
from openlore.shell.expand.operators import Value, apply_operator, character_count
from openlore.shell.expand.splitting import Kind, Piece
from openlore.shell.expand.store import is_bad_key, split_reference
from openlore.shell.state import State
from openlore.shell.syntax.nodes import Parameter, VariableNames, Word
from openlore.shell.variables import UNSET

if TYPE_CHECKING:
    from openlore.shell.expand.expander import Expander

_ALL = ("@", "*")
_SPECIAL = re.compile(r"[0-9]+|[@*#?$!-]").fullmatch
_CONDITIONAL = frozenset(["-", ":-", "=", ":=", "?", ":?", "+", ":+"])


def expand_parameter(
    expander: Expander, node: Parameter, out: list[Piece], quoted: bool, splits: bool
) -> bool:
    """Add the result to `out`. Returns whether it is a list with no elements."""
    if node.indirect:
        value = _indirect(expander, node, quoted)
    else:
        value = _value(expander, node.name, node.subscript.text if node.subscript else None)
    if node.operator in _CONDITIONAL:
        return _conditional(expander, node, value, out, quoted, splits)
    if value.content is None and not (node.length and node.subscript and value.variable.is_array):
        expander.require_set(value.label)
    if node.length:
        value = Value(value.label, str(_length(expander, value)))
    elif node.operator:
        value = evolve(value, content=apply_operator(expander, node, value))
    return _emit(expander, value, out, quoted, splits)


def expand_names(
    expander: Expander, node: VariableNames, out: list[Piece], quoted: bool, splits: bool
) -> bool:
    variables = expander.state.variables.visible().items()
    names = [n for n, each in variables if n.startswith(node.prefix) and each.value is not None]
    value = Value(node.prefix, expander.ifs[:1].join(names) if node.joined else names)
    return _emit(expander, value, out, quoted, splits)


def _value(expander: Expander, name: str, subscript: str | None) -> Value:
    state = expander.state
    variable = state.variables.find(name)
    if variable and subscript is None and "n" not in variable.attributes:
        return Value(name, variable.scalar, variable=variable, place=(name, None))
    if name in _ALL:
        return Value(name, list(state.positional), joined=name == "*")
    if _SPECIAL(name):
        return Value(f"${name}", _special(state, name))
    store = expander.store
    target, implied = store.resolve(name)
    subscript = implied if subscript is None else subscript
    label = name if subscript is None else f"{name}[{subscript}]"
    variable = state.lookup(target) or UNSET
    if subscript is None:
        return Value(label, variable.scalar, variable=variable, place=(target, None))
    if subscript in _ALL:
        return Value(
            label, variable.as_array().values(), subscript == "*", variable, (target, None)
        )
    place = target, store.key(target, subscript)
    return Value(label, store.get(place), variable=variable, place=place)


def _special(state: State, name: str) -> str | None:
    match name:
        case "#":
            return str(len(state.positional))
        case "?":
            return str(state.status)
        case "$":
            return str(state.shell_id)
        case "!":
            return None if state.last_job is None else str(state.last_job)
        case "-":
            return state.option_letters
    index = int(name[:18])
    if index > len(state.positional):
        return None
    return state.positional[index - 1] if index else state.name


def _indirect(expander: Expander, node: Parameter, quoted: bool) -> Value:
    subscript = node.subscript.text if node.subscript else None
    if subscript in _ALL and not node.operator:
        keys = list(map(str, expander.store.variable(node.name).as_array().keys()))
        unsplittable = subscript == "*" and not quoted and not expander.ifs
        return Value(node.name, " ".join(keys) if unsplittable else keys, joined=subscript == "*")
    variable = expander.state.lookup(node.name)
    if variable and "n" in variable.attributes and subscript is None:
        return Value(node.name, expander.store.resolve(node.name)[0])
    content = _value(expander, node.name, subscript).content
    if variable is None and not _SPECIAL(node.name):
        raise ShellError(f"{node.name}: invalid indirect expansion")
    if content is None or content == []:
        return Value(f"!{node.name}", None)
    reference = content if isinstance(content, str) else " ".join(content)
    target = (reference, None) if _SPECIAL(reference) else split_reference(reference)
    if target is None:
        raise ShellError(f"{reference}: invalid variable name")
    return _value(expander, *target)


def _length(expander: Expander, value: Value) -> int:
    if value.place and is_bad_key(value.place[1]) and value.variable.value is not None:
        raise AbortLine
    if not isinstance(value.content, list):
        return character_count(expander.state, value.content or "")
    is_array = isinstance(value.variable.value, Array)
    if value.place and not is_array and "nounset" in expander.state.options:
        raise ShellError(f"{value.place[0]}: unbound variable")
    return len(value.content)


def _conditional(
    expander: Expander, node: Parameter, value: Value, out: list[Piece], quoted: bool, splits: bool
) -> bool:
    assert node.operand
    content = value.content
    if isinstance(content, list):
        separator = expander.ifs[:1] if value.joined and quoted else " "
        content = separator.join(content) if content else None
    missing = content is None or (content == "" and node.operator[0] == ":")
    action = node.operator[-1]
    if missing == (action == "+"):
        if action == "+" and value.content != []:
            value = Value(value.label, None)
        return _emit(expander, value, out, quoted, splits)
    if action == "?":
        default = "parameter null or not set" if node.operator == ":?" else "parameter not set"
        label = value.label.lstrip("$")
        raise Fatal(f"{label}: {expander.text(node.operand) if node.operand.parts else default}")
    if action == "=":
        return _emit(expander, _assign_default(expander, value, node.operand), out, quoted, splits)
    pieces: list[Piece] = []
    expander.add_parts(node.operand.parts, pieces, quoted=quoted, splits=splits)
    out += [(text, Kind.EXPANDED if kind is Kind.LITERAL else kind) for text, kind in pieces]
    return False


def _assign_default(expander: Expander, value: Value, operand: Word) -> Value:
    if value.place is None:
        raise ShellError(f"${value.label.lstrip('$')}: cannot assign in this way")
    if isinstance(value.content, list):
        raise ShellError(f"{value.label}: bad array subscript")
    expander.store.assign(value.place, expander.text(operand))
    return Value(value.label, expander.store.get(value.place))


def _emit(expander: Expander, value: Value, out: list[Piece], quoted: bool, splits: bool) -> bool:
    content, kind = value.content, Kind.QUOTED if quoted else Kind.EXPANDED
    if not isinstance(content, list):
        if content:
            out.append((content, kind))
        return False
    separator = expander.ifs[:1]
    if not splits:
        out.append(((separator if value.joined else " ").join(content), kind))
    elif value.joined if quoted else separator:
        out.append((separator.join(content), kind))
    else:
        for index, element in enumerate(content):
            if index:
                out.append((" ", Kind.BOUNDARY))
            out.append((element, kind))
        return not content
    return False
