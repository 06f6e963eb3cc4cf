"""Edits JSON with comments in place: all text outside the edited value stays as it is.

A path is a sequence of object keys and list indexes.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Path = Sequence[str | int]

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = r"//[^\r\n]*|/\*.*?\*/"
_TOKEN = re.compile(rf"{_STRING}|{_COMMENT}|[{{}}\[\],:]|[^\s{{}}\[\],:/]+", re.S)


class _Node(NamedTuple):
    """The place of a value in the text."""

    #: Where its key starts, or the value itself if it has no key.
    first: int
    start: int
    end: int
    children: dict[str | int, "_Node"]


def parse(text: str, *, trailing_commas: bool = True) -> Any:
    """The value of `text`; a blank text is an empty object. Raises `ValueError`, with the line."""
    plain = _without_comments(text)
    if trailing_commas:
        plain = re.sub(rf"{_STRING}|(,)(?=\s*[}}\]])", lambda x: " " if x[1] else x[0], plain)
    try:
        return json.loads(plain, object_pairs_hook=_unique) if plain.strip() else {}
    except json.JSONDecodeError as error:
        raise ValueError(f"{error.lineno}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise ValueError("1: it is nested too deeply") from None


def put(text: str, path: Path, value: Any) -> str:
    """Set the value at `path`, creating objects on the way. An index past a list's end appends."""
    if not _without_comments(text).strip():
        text = (text.rstrip() + "\n{}\n").lstrip()
    node, depth = _root(text), 0
    while depth < len(path) and path[depth] in node.children:
        node, depth = node.children[path[depth]], depth + 1
    is_container = text[node.start] in "{["
    for step in reversed(path[depth + is_container :]):
        value = {step: value} if isinstance(step, str) else [value]
    if depth < len(path) and is_container:
        return _insert(text, node, path[depth], value)
    return (
        text[: node.start] + _dumped(text, value, _indent_at(text, node.first)) + text[node.end :]
    )


def remove(text: str, path: Path) -> str:
    """Delete the value at `path`, and each container around it that is left empty."""
    parent = _root(text)
    for step in path[:-1]:
        parent = parent.children[step]
    node, siblings = parent.children[path[-1]], list(parent.children.values())
    plain = _without_comments(text)
    start = len(text[: node.first].rstrip())
    rest_of_line = text[node.end :].partition("\n")[0]
    # What follows on this line must not become part of a comment that ends the line above.
    if plain[start - 1].isspace() and rest_of_line.strip(", \t\r"):
        start = node.first
    if comma := re.compile(r"\s*,").match(plain, node.end):
        text = text[:start] + text[node.end : comma.end() - 1] + text[comma.end() :]
    else:
        text = text[:start] + text[node.end :]
        if node != siblings[0]:
            before = plain.rindex(",", 0, node.first)
            text = text[:before] + text[before + 1 :]
    empty = re.compile(r"([{\[])\s*([}\]])").match(text, parent.start)
    if not empty:
        return text
    text = text[: empty.start()] + empty[1] + empty[2] + text[empty.end() :]
    return remove(text, path[:-1]) if len(path) > 1 else text


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    names = [name for name, _ in pairs]
    if len(set(names)) < len(names):
        raise ValueError(f' "{max(names, key=names.count)}" is given twice')
    return dict(pairs)


def _without_comments(text: str) -> str:
    """`text` with spaces in place of its comments, so that offsets and lines stay the same."""

    def blank(found: re.Match[str]) -> str:
        return found[0] if found[0][0] == '"' else re.sub(r"[^\n]", " ", found[0])

    return re.sub(f"{_STRING}|{_COMMENT}", blank, text, flags=re.S)


def _root(text: str) -> _Node:
    """Locate every value of a text that `parse` accepts."""
    tokens = (x for x in _TOKEN.finditer(text) if x[0][0] not in "/,:")

    def read(token: re.Match[str], first: int) -> _Node:
        children: dict[str | int, _Node] = {}
        last = token
        while token[0] in "{[" and (last := next(tokens))[0] not in "}]":
            if token[0] == "{":
                children[json.loads(last[0])] = read(next(tokens), last.start())
            else:
                children[len(children)] = read(last, last.start())
        return _Node(first, token.start(), last.end(), children)

    opening = next(tokens)
    return read(opening, opening.start())


def _insert(text: str, parent: _Node, key: str | int, value: Any) -> str:
    """Add a last member to an object or a list, in the layout of its neighbours."""
    outer, closing = _indent_at(text, parent.first), parent.end - 1
    last = next(reversed(parent.children.values()), None)
    label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
    # After any comment at the end, which speaks of what is there already.
    at = len(text[:closing].rstrip())
    is_spread = "\n" in text[at:closing]
    if last and not is_spread:
        added = f" {label}{json.dumps(value, ensure_ascii=False)}"
    else:
        has_own_line = last and "\n" in text[parent.start : last.first]
        indent = _indent_at(text, last.first) if last and has_own_line else outer + _unit(text)
        added = f"{_newline(text)}{indent}{label}{_dumped(text, value, indent)}"
    has_comma = last and "," in _without_comments(text[last.end : closing])
    added += "," if has_comma else "" if last or is_spread else _newline(text) + outer
    text = text[:at] + added + text[at:]
    return f"{text[: last.end]},{text[last.end :]}" if last and not has_comma else text


def _dumped(text: str, value: Any, indent: str) -> str:
    dumped = json.dumps(value, indent=_unit(text), ensure_ascii=False)
    return dumped.replace("\n", _newline(text) + indent)


def _indent_at(text: str, offset: int) -> str:
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    return line[: len(line) - len(line.lstrip())]


def _unit(text: str) -> str:
    """One step of the file's indentation."""
    found = re.search(r'^([ \t]+)"', text, re.M)
    return found[1] if found else "  "


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
