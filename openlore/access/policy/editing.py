"""Edits a JSON text in place, so that its comments, other keys and layout stay as they are."""

import json
import re
from typing import Any

from openlore.access.policy.document import Path, find, members

_WIDEST_LINE = 100


class JsonText:
    """A valid JSON text whose top is an object. A path is a tuple of keys and list positions."""

    def __init__(self, text: str) -> None:
        self.text = text

    def get(self, path: Path) -> Any:
        """The value at `path`, or None."""
        value = json.loads(self.text)
        for key in path:
            try:
                value = value[key]
            except (LookupError, TypeError):
                return None
        return value

    def set(self, path: Path, value: Any) -> None:
        """Put `value` at `path`, making the objects that lead to it."""
        parent = self.get(path[:-1])
        if parent is None:
            self.set(path[:-1], {path[-1]: value})
        elif path[-1] in parent:
            member = find(self.text, path)
            written = _dumped(value, self._indent_at(member.start))
            self._replace(member.value_start, member.end, written)
        else:
            self._add(path[:-1], f"{_dumped(path[-1], '')}: ", value)

    def append(self, path: Path, value: Any) -> None:
        """Add `value` to the list at `path`, which is made if need be."""
        if self.get(path) is None:
            self.set(path, [value])
        else:
            self._add(path, "", value)

    def remove(self, path: Path) -> None:
        """Remove the member or element at `path`, which must exist."""
        parent = find(self.text, path[:-1])
        siblings = list(members(self.text, parent.value_start))
        at = [each.key for each in siblings].index(path[-1])
        if at:
            self._replace(siblings[at - 1].end, siblings[at].end, "")
        elif siblings[1:]:
            self._replace(siblings[0].start, siblings[1].start, "")
        else:
            self._replace(parent.value_start + 1, parent.end - 1, "")

    def _add(self, path: Path, label: str, value: Any) -> None:
        parent = find(self.text, path)
        siblings = list(members(self.text, parent.value_start))
        outer = self._indent_at(parent.start)
        if not siblings:
            written = label + _dumped(value, f"{outer}  ")
            if isinstance(value, dict) or "\n" in written:
                written = f"\n{outer}  {written}\n{outer}"
            self._replace(parent.value_start + 1, parent.end - 1, written)
            return
        last = siblings[-1]
        indent = self._indent_at(last.start)
        has_lines = "\n" in self.text[parent.value_start : last.start]
        gap = f"\n{indent}" if has_lines else " "
        self._replace(last.end, last.end, f",{gap}{label}{_dumped(value, indent)}")

    def _indent_at(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip())]

    def _replace(self, start: int, end: int, written: str) -> None:
        self.text = self.text[:start] + written + self.text[end:]


def _dumped(value: Any, indent: str) -> str:
    line = json.dumps(value, ensure_ascii=False)
    if len(indent + line) <= _WIDEST_LINE:
        return line
    return re.sub("\n", f"\n{indent}", json.dumps(value, indent=2, ensure_ascii=False))
