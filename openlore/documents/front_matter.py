"""The YAML block that may open a document."""

import math
import re
from typing import Any

import attrs
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

MAX_FACTS = 100
MAX_FACT_LENGTH = 2000
MAX_SIZE = 64 * 1024
# Aliases can make a few lines stand for any amount of data.
_MAX_EXPANDED = 16 * MAX_SIZE
_BLOCK = re.compile(r"---[ \t]*\n(?!\n)(.*?)^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.S | re.M)
_PLAIN_INTEGER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,30})")

Facts = list[tuple[str, str]]
_Node = ScalarNode | SequenceNode | MappingNode


class BadFrontMatter(ValueError):
    pass


@attrs.frozen
class FrontMatter:
    source: str = ""
    #: How many characters of the text it takes up, with its fences.
    length: int = 0
    #: Nodes and not values: nothing is constructed, and aliases are not expanded.
    fields: list[tuple[_Node, _Node]] = attrs.Factory(list)
    problem: str | None = None

    @classmethod
    def of(cls, text: str) -> "FrontMatter":
        """An empty one if there is none. `text` is as `text_of` gives it."""
        match = _BLOCK.match(text, 0, MAX_SIZE)
        if match is None:
            return cls()
        try:
            root = YAML(typ="safe", pure=True).compose(match[1])
        except (YAMLError, RecursionError, ValueError, OverflowError, AssertionError) as error:
            return cls(match[1], match.end(), problem=_describe(error))
        if root is None:
            return cls(match[1], match.end())
        # Anything but a mapping is prose between two horizontal rules.
        return cls(match[1], match.end(), root.value) if isinstance(root, MappingNode) else cls()

    @property
    def is_flat(self) -> bool:
        """Whether `labels` holds all of its values."""
        return not self.problem and all(
            isinstance(item, ScalarNode)
            for _, value in self.fields
            for item in (value.value if isinstance(value, SequenceNode) else [value])
        )

    def facts(self) -> Facts:
        """Each field as it was written."""
        if self.problem:
            return [("front matter (not valid YAML)", self.source.strip()[:MAX_FACT_LENGTH])]
        return [(self._show(key), self._show(value)) for key, value in self.fields[:MAX_FACTS]]

    def labels(self) -> Facts:
        """Each field that is a scalar, and each scalar of a field that is a list."""
        return [
            (self._show(key), self._show(item))
            for key, value in self.fields[:MAX_FACTS]
            for item in (value.value[:MAX_FACTS] if isinstance(value, SequenceNode) else [value])
            if isinstance(item, ScalarNode) and item.value
        ]

    def as_json(self) -> dict[str, Any]:
        """What JSON has no type for, such as a date, stays as it was written."""
        if self.problem:
            raise BadFrontMatter(f"front matter is not valid YAML: {self.problem}")
        room = _MAX_EXPANDED

        def convert(node: _Node) -> Any:
            nonlocal room
            room -= 1 + len(node.value)
            if room < 0:
                raise RecursionError
            if isinstance(node, SequenceNode):
                return [convert(item) for item in node.value]
            return mapping(node.value) if isinstance(node, MappingNode) else _scalar(node)

        def mapping(pairs: list[tuple[_Node, _Node]]) -> dict[str, Any]:
            found: dict[str, Any] = {}
            for key, node in pairs:
                value = convert(node)
                merged = value if isinstance(value, list) else [value]
                if _type_of(key) == "merge" and all(isinstance(each, dict) for each in merged):
                    for each in merged:
                        found = each | found
                else:
                    found[self._show(key)] = value
            return found

        try:
            return mapping(self.fields)
        except RecursionError:
            raise BadFrontMatter("the aliases in its front matter expand too far") from None

    def _show(self, node: _Node) -> str:
        if isinstance(node, ScalarNode):
            text = str(node.value)
        elif isinstance(node, SequenceNode) and all(isinstance(n, ScalarNode) for n in node.value):
            text = ", ".join(item.value[:MAX_FACT_LENGTH] for item in node.value[:MAX_FACTS])
        else:
            written = self.source[node.start_mark.index : node.end_mark.index]
            text = written.replace("\n" + " " * node.start_mark.column, "\n")
        return text.strip()[:MAX_FACT_LENGTH]


def split_front_matter(text: str) -> tuple[Facts, str]:
    """The front matter's fields as they were written, and the rest of the text."""
    front = FrontMatter.of(text)
    return front.facts(), text[front.length :]


def _type_of(node: _Node) -> str:
    return str(node.tag).rpartition(":")[2]


def _scalar(node: ScalarNode) -> object:
    kind, text = _type_of(node), str(node.value)
    if kind == "null":
        return None
    if kind == "bool":
        return text.lower() == "true"
    if kind == "int" and _PLAIN_INTEGER.fullmatch(text):
        return int(text)
    try:
        return float(text) if kind == "float" and math.isfinite(float(text)) else text
    except ValueError:
        return text


def _describe(error: Exception) -> str:
    problem, mark = getattr(error, "problem", None), getattr(error, "problem_mark", None)
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    # The block starts on the file's second line, and marks count from zero.
    return f"line {mark.line + 2}: {problem}" if problem and mark else str(error).split("\n")[0]
