"""The YAML or TOML block that may open a document."""

import math
import re
from typing import Any

import attrs

from openlore.documents.scalars import Unquoted, typed

MAX_FACTS = 100
MAX_FACT_LENGTH = 2000
MAX_SIZE = 64 * 1024
_YAML = re.compile(r"---[ \t]*\n(?!\n)(.*?)^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.S | re.M)
_TOML = re.compile(r"\+\+\+[ \t]*\n(.*?)^\+\+\+[ \t]*(?:\n|\Z)", re.S | re.M)

Facts = list[tuple[str, str]]


class BadFrontMatter(ValueError):
    """The block does not parse. The message says where."""


@attrs.frozen
class FrontMatter:
    """A document's metadata."""

    source: str = ""
    #: How many characters of the text it takes up, with its fences.
    length: int = 0
    #: Scalars are strings, as they were written; `as_json` types them.
    fields: dict[str, Any] = attrs.Factory(dict)
    problem: str | None = None
    language: str = "YAML"

    @classmethod
    def of(cls, text: str) -> "FrontMatter":
        """The block that opens `text`, or an empty one. `text` is as `text_of` gives it."""
        if match := _TOML.match(text, 0, MAX_SIZE):
            import tomllib

            try:
                return cls(
                    match[1], match.end(), _as_written(tomllib.loads(match[1])), None, "TOML"
                )
            except (ValueError, RecursionError) as error:
                return cls(match[1], match.end(), problem=str(error), language="TOML")
        if (match := _YAML.match(text, 0, MAX_SIZE)) is None:
            return cls()
        from openlore.documents.yaml_values import BadYaml, read_yaml

        try:
            root: Any = next(iter(read_yaml(match[1], first_line=2)), {})
        except BadYaml as error:
            return cls(match[1], match.end(), problem=str(error))
        # Anything but a mapping is prose between two horizontal rules.
        return cls(match[1], match.end(), root) if isinstance(root, dict) else cls()

    @property
    def is_flat(self) -> bool:
        """Whether `labels` holds all of its values."""
        return not self.problem and all(
            isinstance(item, str) for value in self.fields.values() for item in _items(value)
        )

    def get(self, name: str) -> str:
        """The scalar field `name`, in any letter case and on one line; empty if there is none."""
        for key, value in self.fields.items():
            if key.lower() == name and isinstance(value, str):
                return " ".join(value[:MAX_FACT_LENGTH].split())
        return ""

    def facts(self) -> Facts:
        """Each field's name and value, for display."""
        if self.problem:
            label = f"front matter (not valid {self.language})"
            return [(label, self.source.strip()[:MAX_FACT_LENGTH])]
        return [(_show(key), _show(value)) for key, value in self._first_fields()]

    def labels(self) -> Facts:
        """Each field that is a scalar, and each scalar of a field that is a list."""
        return [
            (_show(key), _show(item))
            for key, value in self._first_fields()
            for item in _items(value)[:MAX_FACTS]
            if isinstance(item, str) and item
        ]

    def as_json(self) -> dict[str, Any]:
        """The fields, typed. What JSON has no type for, such as a date, stays a string."""
        if self.problem:
            raise BadFrontMatter(f"front matter is not valid {self.language}: {self.problem}")
        return {key: typed(value) for key, value in self.fields.items()}

    def _first_fields(self) -> list[tuple[str, Any]]:
        return list(self.fields.items())[:MAX_FACTS]


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _show(value: Any) -> str:
    from openlore.documents.yaml_values import write_yaml

    items = _items(value)[:MAX_FACTS]
    is_flat = all(isinstance(item, str) for item in items)
    return (", ".join(items) if is_flat else write_yaml(value)).strip()[:MAX_FACT_LENGTH]


def _as_written(value: Any) -> Any:
    """A TOML value in the form that `read_yaml` gives."""
    if isinstance(value, dict):
        return {key: _as_written(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_written(item) for item in value]
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return Unquoted(str(value).lower())
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
