"""openlore.yml and flags into `Settings`: defaults, then the file, variables, and the flags.

The attrs classes drive it. A new field is a new key: its annotation gives the type, and a `unit`
of `seconds` or `bytes` in its metadata the way to write it.
"""

import difflib
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

import attrs
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from openlore.base.config import bundled, scalars
from openlore.base.config.checks import SECURITY_KEYS, checked
from openlore.base.config.environment import VARIABLES
from openlore.base.config.file_rules import NOT_A_KEY
from openlore.base.config.files import read_text
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError

DEFAULT_FILE = Path("openlore.yml")

_ALIASES = {"host_key": "host_key_path"}
_IGNORED = ("version",)
_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"


@attrs.frozen
class Override:
    """A flag's or variable's value, for the dotted `key`. A list is separated by commas."""

    key: str
    text: str
    flag: str


def print_warning(message: str) -> None:
    print(f"openlore: warning: {message}", file=sys.stderr)


def load_settings(
    path: Path | None = None,
    overrides: Iterable[Override] = (),
    warn: Callable[[str], None] = print_warning,
) -> Settings:
    """Read `path`, or ./openlore.yml if there is one. Every path in the result is absolute.

    A bundled executable starts from its own settings, and reads only a file that is named.
    """
    settings = Settings()
    if payload := bundled.payload_folder():
        settings = bundled.anchored(_File(payload / bundled.CONFIG, warn).read(settings), payload)
    if path is None and os.path.lexists(DEFAULT_FILE):
        if payload:
            warn(f"a bundled executable reads {DEFAULT_FILE} only if --config names it")
        else:
            path = DEFAULT_FILE
    if path is not None:
        settings = attrs.evolve(_File(path, warn).read(settings), config_file=path)
    variables = (Override(key, os.environ.get(name, ""), name) for name, key in VARIABLES.items())
    for override in (*(each for each in variables if each.text), *overrides):
        settings = _overridden(settings, override.key.split("."), override)
    if payload:
        bundled.refuse_writing(settings)
    absolute: Settings = _with_absolute_paths(settings)
    return absolute


def _fields(kind: type) -> dict[str, "attrs.Attribute[Any]"]:
    """By key. A field named `async_` has the key `async`."""
    fields = attrs.fields(attrs.resolve_types(kind))
    return {field.name.rstrip("_"): field for field in fields if field.metadata != NOT_A_KEY}


def _without_none(kind: Any) -> Any:
    if get_origin(kind) in (Union, UnionType):
        (kind,) = (each for each in get_args(kind) if each is not NoneType)
    return kind


def _overridden(values: Any, names: list[str], override: Override) -> Any:
    field = _fields(type(values))[names[0]]
    kind = _without_none(field.type)
    try:
        if names[1:]:
            value = _overridden(getattr(values, field.name), names[1:], override)
        elif get_origin(kind) is tuple:
            items = filter(None, (item.strip() for item in override.text.split(",")))
            value = tuple(scalars.parse(item, get_args(kind)[0]) for item in items)
        else:
            value = scalars.parse(override.text, kind, field.metadata.get("unit"))
            value = checked(override.key, value)
        return attrs.evolve(values, **{field.alias or field.name: value})
    except ValueError as error:
        raise ConfigError(f"{override.flag}: {error}, not {override.text!r}") from None


def _with_absolute_paths(value: Any) -> Any:
    if isinstance(value, Path):
        return Path(os.path.abspath(value))
    if not attrs.has(type(value)):
        return value
    fields = (field for field in attrs.fields(type(value)) if field.init)
    return attrs.evolve(
        value, **{field.alias: _with_absolute_paths(getattr(value, field.name)) for field in fields}
    )


@attrs.frozen
class _File:
    """Walks YAML's nodes, not its values, because nodes know their lines."""

    path: Path
    warn: Callable[[str], None]

    def read(self, base: Settings) -> Settings:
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
        kind = _without_none(kind)
        origin, arguments = get_origin(kind), get_args(kind)
        if attrs.has(kind):
            return self._instance(node, kind, key)
        if origin is tuple:
            if not isinstance(node, SequenceNode):
                raise self._unexpected(node, key, "expected a list")
            return tuple(self._value(item, arguments[0], key, unit) for item in node.value)
        if origin in (dict, Mapping):
            return {
                name: self._value(value, arguments[1], f"{key}.{name}", unit)
                for name, (_, value) in self._entries(node, key).items()
            }
        if not isinstance(node, ScalarNode) or node.tag == _NULL:
            raise self._unexpected(node, key, "expected a single value")
        try:
            return checked(key, scalars.parse(node.value, kind, unit))
        except ValueError as error:
            raise self._unexpected(node, key, str(error)) from None

    def _instance(self, node: Node, kind: type, key: str, base: Any = None) -> Any:
        """Keys that `node` lacks keep their values in `base`."""
        fields = _fields(kind)
        values = {}
        for name, (label, value) in self._entries(node, key).items():
            dotted = f"{key}.{name}" if key else name
            if name not in fields:
                self._unknown(label, value, dotted, fields)
            elif not _is_unset(value, fields[name]):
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

    def _unknown(self, label: Node, value: Node, key: str, known: Iterable[str]) -> None:
        if key in SECURITY_KEYS and value.tag != _NULL and value.value != []:
            raise self._error(
                label, key, "this security setting is not implemented; remove it to run without"
            )
        if key not in _IGNORED:
            nearest = difflib.get_close_matches(label.value.lower(), list(known), n=1)
            advice = f"; did you mean {nearest[0]!r}?" if nearest else ""
            self.warn(f"{self._where(label)}: unknown key {key!r} is ignored{advice}")

    def _unexpected(self, node: Node, key: str, expected: str) -> ConfigError:
        names: dict[type, str] = {MappingNode: "a mapping", SequenceNode: "a list"}
        return self._error(
            node, key, f"{expected}, not {names.get(type(node)) or repr(node.value)}"
        )

    def _error(self, node: Node, key: str, cause: str) -> ConfigError:
        return ConfigError(": ".join(filter(None, (self._where(node), key, cause))))

    def _where(self, node: Node) -> str:
        return f"{self.path}:{node.start_mark.line + 1}"


def _is_unset(node: Node, field: "attrs.Attribute[Any]") -> bool:
    """`key:` with nothing after it, or `key: ""` for a file that is optional."""
    return bool(node.tag == _NULL or (node.value == "" and field.type == Path | None))


def _explain(error: YAMLError) -> str:
    problem = str(getattr(error, "problem", None) or error).splitlines()[0]
    if "alias" in f"{getattr(error, 'context', '')} {problem}":
        return f"{problem}; a pattern that starts with * needs quotes"
    if "'\\t'" in problem:
        return "a tab; indent with spaces"
    return f"{getattr(error, 'context', None) or ''} {problem}".strip()
