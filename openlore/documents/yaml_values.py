"""Reads YAML with libyaml, in bounded depth and size, and writes it. No tag makes an object."""

from collections.abc import Iterator
from typing import Any

import yaml

from openlore.documents.scalars import Unquoted

MAX_DEPTH = 100
#: How many times its own length a document may grow to through aliases.
_MAX_GROWTH = 50
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class BadYaml(ValueError):
    """The message is the cause, with its line where that is known."""


def read_yaml(text: str, first_line: int = 1) -> list[Any]:
    """Each document of `text`, with scalars as written. `scalars.typed` converts them."""
    builder = _Builder(yaml.parse(text, _LOADER), _MAX_GROWTH * len(text) + 100_000)
    try:
        return builder.documents()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        raise BadYaml(f"line {line + first_line}: {error.problem}") from None
    except (yaml.YAMLError, UnicodeError, OverflowError) as error:
        raise BadYaml(str(error).partition("\n")[0]) from None


def write_yaml(value: Any) -> str:
    """`value` in block style, with keys in their order. It ends with a newline."""
    text = yaml.dump(value, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=2**30)
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text


class _Dumper(yaml.SafeDumper):
    """Indents the items of a list, writes long text as a block, and never makes an alias."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        if isinstance(text, Unquoted):
            tag = self.resolve(yaml.ScalarNode, text, (True, False))
            return self.represent_scalar(tag, str(text))
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(Unquoted, _Dumper.represent_text)


class _Builder:
    """Builds values from parser events. `room` is the most characters that they may stand for."""

    def __init__(self, events: Iterator[Any], room: int) -> None:
        self._events = events
        self._room = room
        self._deepest = 0
        #: By name: the value, its size and its depth.
        self._anchors: dict[str, tuple[Any, int, int]] = {}

    def documents(self) -> list[Any]:
        return [
            self._value(next(self._events), 0)
            for event in self._events
            if isinstance(event, yaml.DocumentStartEvent)
        ]

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise BadYaml(f"the alias *{event.anchor} has no anchor before it")
            value, size, height = self._anchors[event.anchor]
            self._spend(size, depth + height)
            return value
        room = self._room
        if isinstance(event, yaml.ScalarEvent):
            self._spend(len(event.value) + 1, depth)
            is_text = event.style or event.tag == "tag:yaml.org,2002:str"
            value = event.value if is_text else Unquoted(event.value)
        else:
            self._spend(1, depth)
            items = []
            while not isinstance(item := next(self._events), yaml.CollectionEndEvent):
                items.append(self._value(item, depth + 1))
            value = items if isinstance(event, yaml.SequenceStartEvent) else _mapping(items)
        if event.anchor:
            self._anchors[event.anchor] = value, room - self._room, self._deepest - depth
        return value

    def _spend(self, size: int, depth: int) -> None:
        self._room -= size
        if self._room < 0:
            raise BadYaml("its aliases expand too far")
        if depth > self._deepest:
            self._deepest = depth
            if depth > MAX_DEPTH:
                raise BadYaml("it is nested too deeply")


def _mapping(items: list[Any]) -> dict[str, Any]:
    """From alternating keys and values. A merge key (`<<`) adds what is not there yet."""
    found: dict[str, Any] = {}
    for key, value in zip(items[::2], items[1::2], strict=True):
        merged = value if isinstance(value, list) else [value]
        if key == "<<" and all(isinstance(each, dict) for each in merged):
            for each in merged:
                found = each | found
        else:
            found[str(key)] = value
    return found
