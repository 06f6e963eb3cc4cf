"""Checked access to a JSON document, with errors that say where."""

import json
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from typing import Any, NoReturn, TypeVar

from attrs import frozen

from openlore.base.errors import ConfigError

T = TypeVar("T")

_TYPE_NAMES = {
    str: "text",
    bool: "true or false",
    int: "a whole number",
    list: "a list",
    dict: "an object",
}


@frozen
class Value:
    raw: Any
    file: str
    where: str = ""

    @classmethod
    def parse(cls, text: str, file: str) -> "Value":
        def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
            seen: dict[str, Any] = {}
            for key, value in pairs:
                if key in seen and not key.startswith("//"):
                    raise ConfigError(f"{file}: the key '{key}' appears twice in one object")
                seen[key] = value
            return seen

        try:
            return cls(json.loads(text, object_pairs_hook=unique), file)
        except json.JSONDecodeError as error:
            raise ConfigError(f"{file}:{error.lineno}: not valid JSON: {error.msg}") from None
        except RecursionError:
            raise ConfigError(f"{file}: nested too deeply") from None

    @property
    def given(self) -> bool:
        return self.raw is not None

    def about(self, text: str) -> str:
        return f"{self.file}: {self.where}: {text}" if self.where else f"{self.file}: {text}"

    def fail(self, cause: str) -> NoReturn:
        raise ConfigError(self.about(cause))

    def __getitem__(self, key: str) -> "Value":
        return Value(self.read(dict, {}).get(key), self.file, f"{self.where}.{key}".lstrip("."))

    def read(self, kind: type[T], default: T | None = None) -> T:
        """With no default, the value is required."""
        if self.raw is None:
            return self.fail("is missing") if default is None else default
        if type(self.raw) is not kind:
            self.fail(f"expected {_TYPE_NAMES[kind]}, not {json.dumps(self.raw):.60}")
        return self.raw

    def choice(self, choices: Sequence[str], default: str | None = None) -> str:
        text = self.read(str, default)
        if text not in choices:
            self.fail(f"expected {' or '.join(choices)}, not '{text}'")
        return text

    def items(self) -> Iterator[tuple[str, "Value"]]:
        """An object's members, less comments: keys that start with `//`."""
        return ((key, self[key]) for key in self.read(dict, {}) if not key.startswith("//"))

    def elements(self) -> list["Value"]:
        listed = enumerate(self.read(list, []))
        return [Value(raw, self.file, f"{self.where}[{index}]") for index, raw in listed]

    def unknown_keys(self, known: Collection[str]) -> Iterator[str]:
        for key, value in self.items():
            if key not in known:
                nearest = get_close_matches(key.lower(), known, n=1)
                hint = f"; did you mean '{nearest[0]}'?" if nearest else ""
                yield value.about(f"unknown key{hint}")
