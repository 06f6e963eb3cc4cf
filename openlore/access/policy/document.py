"""Checked access to a JSON document, with errors that say where."""

import json
import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from difflib import get_close_matches
from typing import Any, NoReturn, TypeVar

from attrs import evolve, frozen

from openlore.base.errors import ConfigError

T = TypeVar("T")

_TYPE_NAMES = {
    str: "text",
    bool: "true or false",
    int: "a whole number",
    list: "a list",
    dict: "an object",
}
_SEPARATORS = re.compile(r"[\s,:]*")

Path = tuple[str | int, ...]


@frozen
class Member:
    """Where a member of an object or an element of a list stands in the text."""

    key: str | int
    start: int
    value_start: int
    end: int


def members(text: str, start: int) -> Iterator[Member]:
    """The members of the object or list that opens at `start` in the valid JSON `text`."""
    decode, position, index = json.JSONDecoder().raw_decode, start + 1, 0
    while text[position := _skip(text, position)] not in "]}":
        key, key_end = decode(text, position) if text[start] == "{" else (index, position)
        value_start = _skip(text, key_end)
        end = decode(text, value_start)[1]
        yield Member(key, position, value_start, end)
        position, index = end, index + 1


def find(text: str, path: Path) -> Member:
    """The member at `path` in the valid JSON `text`, or else its nearest parent that exists."""
    start = _skip(text, 0)
    found = Member("", start, start, len(text.rstrip()))
    for key in path:
        inner = members(text, found.value_start) if text[found.value_start] in "[{" else ()
        if (member := next((each for each in inner if each.key == key), None)) is None:
            break
        found = member
    return found


def _skip(text: str, position: int) -> int:
    separators = _SEPARATORS.match(text, position)
    return separators.end() if separators else position


@frozen
class Value:
    """A value that knows its place. A missing member is a `Value` that is not `given`."""

    raw: Any
    file: str
    text: str
    path: Path = ()
    #: If set, it is told of each unknown key, which is then no error.
    on_unknown: Callable[[str], None] | None = None

    @classmethod
    def parse(cls, text: str, file: str) -> "Value":
        """The whole document. `file` names it in errors. Raises `ConfigError`."""

        def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
            seen: dict[str, Any] = {}
            for key, value in pairs:
                if key in seen and not key.startswith("//"):
                    raise ConfigError(f"{file}: the key '{key}' appears twice in one object")
                seen[key] = value
            return seen

        try:
            return cls(json.loads(text, object_pairs_hook=unique), file, text)
        except json.JSONDecodeError as error:
            raise ConfigError(f"{file}:{error.lineno}: not valid JSON: {error.msg}") from None
        except RecursionError:
            raise ConfigError(f"{file}: nested too deeply") from None

    @property
    def given(self) -> bool:
        """Whether it is there and not null."""
        return self.raw is not None

    def about(self, message: str) -> str:
        """`message`, after the file, the line and the path of this value."""
        line = self.text.count("\n", 0, find(self.text, self.path).start) + 1
        where = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.path)
        return ": ".join(filter(None, (f"{self.file}:{line}", where[1:], message)))

    def fail(self, cause: str) -> NoReturn:
        """Raise a `ConfigError` about this value."""
        raise ConfigError(self.about(cause))

    def __getitem__(self, key: str) -> "Value":
        raw = self.read(dict, {}).get(key)
        return Value(raw, self.file, self.text, (*self.path, key), self.on_unknown)

    def read(self, kind: type[T], default: T | None = None) -> T:
        """The value, which must be of the type `kind`. With no default, it is required."""
        if self.raw is None:
            return self.fail("is missing") if default is None else default
        if type(self.raw) is not kind:
            self.fail(f"expected {_TYPE_NAMES[kind]}, not {json.dumps(self.raw):.60}")
        return self.raw

    def choice(self, choices: Sequence[str], default: str | None = None) -> str:
        """The text, which must be one of `choices`."""
        text = self.read(str, default)
        if text not in choices:
            self.fail(f"expected {' or '.join(choices)}, not '{text}'")
        return text

    def name(self) -> str:
        """The text, which must be visible and have no space around it."""
        text = self.read(str)
        if not text or text != text.strip() or not text.isprintable():
            self.fail(f"{text!r} is not a name: it is empty, padded, or has invisible characters")
        return text

    def absolute_path(self) -> str:
        """The text as a clean absolute path."""
        path = self.read(str).strip()
        if not path or ".." in path.split("/") or "\0" in path:
            self.fail(f"'{path}' is not a usable path")
        return posixpath.normpath("/" + path.lstrip("/"))

    def items(self) -> Iterator[tuple[str, "Value"]]:
        """An object's members, less comments: keys that start with `//`."""
        return ((key, self[key]) for key in self.read(dict, {}) if not key.startswith("//"))

    def elements(self) -> list["Value"]:
        """A list's elements."""
        listed = enumerate(self.read(list, []))
        return [evolve(self, raw=raw, path=(*self.path, index)) for index, raw in listed]

    def check_keys(self, known: Collection[str], never_null: Collection[str] = ()) -> None:
        """Fail on an object's first member that is unknown, or null where that would be unclear."""
        for key, value in self.items():
            if key not in known and key not in ("comment", "$schema"):
                cause = f"unknown key; {advice(key, known, 'remove it, or start it with //')}"
                self.on_unknown(value.about(cause)) if self.on_unknown else value.fail(cause)
            if key in never_null and not value.given:
                value.fail("is empty; give it a value, or remove it")


def advice(name: str, known: Collection[str], otherwise: str) -> str:
    """The nearest right spelling of `name` as a question, or `otherwise`."""
    by_lower = {each.lower(): each for each in known}
    nearest = get_close_matches(name.lower(), by_lower, n=1)
    return f"did you mean '{by_lower[nearest[0]]}'?" if nearest else otherwise
