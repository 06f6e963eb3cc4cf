"""Reads openlore.yml into `Settings`.

The attrs classes drive it. A new field is a new key: its annotation gives the type, and a `unit`
of `seconds` or `bytes` in its metadata the way to write it.
"""

import difflib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

import attrs
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from openlore.base.config import scalars
from openlore.base.config.checks import checked
from openlore.base.config.file_rules import NOT_A_KEY
from openlore.base.config.files import read_text
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError

_ALIASES = {"host_key": "host_key_path"}
_IGNORED = ("version",)
_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"


def fields_by_key(kind: type) -> dict[str, "attrs.Attribute[Any]"]:
    """The fields of a section that have a key. A field named `async_` has the key `async`."""
    fields = attrs.fields(attrs.resolve_types(kind))
    return {field.name.rstrip("_"): field for field in fields if field.metadata != NOT_A_KEY}


def without_none(kind: Any) -> Any:
    """`X` for the annotation `X | None`."""
    if get_origin(kind) in (Union, UnionType):
        (kind,) = (each for each in get_args(kind) if each is not NoneType)
    return kind


@attrs.frozen
class YamlFile:
    """A config file. It is read as YAML's nodes, not its values, since nodes know their lines."""

    path: Path
    #: Where its relative paths start.
    folder: Path

    def read(self, base: Settings) -> Settings:
        """`base` with the file's settings applied. Raises `ConfigError`."""
        try:
            root = YAML(typ="safe", pure=True).compose(read_text(self.path, "config file"))
            if root is None or root.tag == _NULL:
                return base
            settings: Settings = self._instance(root, Settings, "", base)
        except YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            where = f"{self.path}:{mark.line + 1}" if mark else str(self.path)
            raise ConfigError(f"{where}: not valid YAML: {_explain(error)}") from None
        except RecursionError:
            raise ConfigError(f"{self.path}: nested too deeply") from None
        return settings

    def _value(self, node: Node, kind: Any, key: str, unit: str | None = None) -> Any:
        kind = without_none(kind)
        origin, arguments = get_origin(kind), get_args(kind)
        if attrs.has(kind):
            return self._instance(node, kind, key)
        if origin is tuple:
            if not isinstance(node, SequenceNode):
                raise self._unexpected(node, key, "expected a list")
            if not node.value and key == "files.allowed":
                raise self._error(node, key, 'is empty; write ["*"] to serve every type')
            return tuple(self._value(item, arguments[0], key, unit) for item in node.value)
        if origin in (dict, Mapping):
            return {
                name: self._value(value, arguments[1], f"{key}.{name}", unit)
                for name, (_, value) in self._entries(node, key).items()
            }
        if node.tag == _NULL:
            raise self._error(node, key, "is empty; give it a value, or remove it")
        if not isinstance(node, ScalarNode):
            raise self._unexpected(node, key, "expected a single value")
        text = "0" if (key, node.value) == ("sources.refresh", "off") else node.value
        try:
            value = checked(key, scalars.parse(text, kind, unit))
        except ValueError as error:
            raise self._unexpected(node, key, str(error)) from None
        if key == "search.model" and value.startswith(("./", "../", "~")):
            return os.path.abspath(self._located(node, key, Path(value).expanduser()))
        return self._located(node, key, value) if isinstance(value, Path) else value

    def _located(self, node: Node, key: str, path: Path) -> Path:
        located = self.folder / path
        if os.path.lexists(path) and not os.path.lexists(located):
            wanted = os.path.relpath(path, self.folder)
            cause = (
                f"{path} exists only from the working directory, but paths start at this file; "
                f"write {wanted}"
            )
            raise self._error(node, key, cause)
        return located

    def _instance(self, node: Node, kind: type, key: str, base: Any = None) -> Any:
        """Keys that `node` lacks keep their values in `base`."""
        fields = fields_by_key(kind)
        values = {}
        for name, (label, value) in self._entries(node, key).items():
            dotted = f"{key}.{name}" if key else name
            if name not in fields:
                if dotted not in _IGNORED:
                    raise self._unknown(label, dotted, fields)
            elif value.tag == _NULL and not _may_be_empty(dotted, fields[name]):
                raise self._error(label, dotted, "is empty; give it a value, or remove it")
            elif value.tag != _NULL:
                field = fields[name]
                unit = field.metadata.get("unit")
                inner = getattr(base, field.name, None)
                values[field.alias or name] = (
                    self._instance(value, type(inner), dotted, inner)
                    if attrs.has(type(inner))
                    else self._value(value, field.type, dotted, unit)
                )
        for name, field in fields.items():
            if base is None and field.default is attrs.NOTHING and field.alias not in values:
                raise self._error(node, key, f"{name} is missing")
        try:
            return kind(**values) if base is None else attrs.evolve(base, **values)
        except ValueError as error:
            raise self._error(node, key, str(error)) from None

    def _entries(self, node: Node, key: str) -> dict[str, tuple[Node, Node]]:
        if not isinstance(node, MappingNode):
            raise self._unexpected(node, key, "expected lines of 'key: value'")
        merged: dict[str, tuple[Node, Node]] = {}
        own: dict[str, tuple[Node, Node]] = {}
        for label, value in node.value:
            if label.tag == _MERGE:
                for base in value.value if isinstance(value, SequenceNode) else [value]:
                    merged = self._entries(base, key) | merged
                continue
            if not isinstance(label, ScalarNode):
                raise self._unexpected(label, key, "expected a key")
            name = label.value if key else _ALIASES.get(label.value, label.value)
            if name in own:
                first = own[name][0].start_mark.line + 1
                raise self._error(label, key, f"{name} is already set on line {first}")
            own[name] = label, value
        return merged | own

    def _unknown(self, label: Node, key: str, known: Iterable[str]) -> ConfigError:
        name = label.value.lower().replace("-", "_")
        # A key may also stand at the wrong depth, or be written with dots.
        moved = [each for each in _all_keys(Settings) if name in (each, each.rpartition(".")[2])]
        nearest = difflib.get_close_matches(name, list(known), n=1, cutoff=0.75) or moved
        nearest = nearest or difflib.get_close_matches(name, list(known), n=1)
        advice = "; remove it"
        if nearest:
            *sections, last = nearest[0].split(".")
            at_top = " at the top level" * (last not in known)
            advice = f"; did you mean {last!r}{f' under {sections[-1]}:' if sections else at_top}?"
        return ConfigError(f"{self._where(label)}: unknown key {key!r}{advice}")

    def _unexpected(self, node: Node, key: str, expected: str) -> ConfigError:
        names: dict[type, str] = {MappingNode: "a mapping", SequenceNode: "a list"}
        return self._error(
            node, key, f"{expected}, not {names.get(type(node)) or repr(node.value)}"
        )

    def _error(self, node: Node, key: str, cause: str) -> ConfigError:
        return ConfigError(": ".join(filter(None, (self._where(node), key, cause))))

    def _where(self, node: Node) -> str:
        return f"{self.path}:{node.start_mark.line + 1}"


def _may_be_empty(key: str, field: "attrs.Attribute[Any]") -> bool:
    """Whether nothing after `key:` is clear, as for a section whose lines are commented out."""
    is_list = get_origin(field.type) is tuple and key != "files.allowed"
    return is_list or attrs.has(without_none(field.type)) or key == "motd"


def _all_keys(kind: type, prefix: str = "") -> Iterable[str]:
    for name, field in fields_by_key(kind).items():
        yield prefix + name
        if attrs.has(section := without_none(field.type)):
            yield from _all_keys(section, f"{prefix}{name}.")


def _explain(error: YAMLError) -> str:
    problem = str(getattr(error, "problem", None) or error).splitlines()[0]
    if "alias" in f"{getattr(error, 'context', '')} {problem}":
        return f"{problem}; a pattern that starts with * needs quotes"
    if "'\\t'" in problem:
        return "a tab; indent with spaces"
    return f"{getattr(error, 'context', None) or ''} {problem}".strip()
