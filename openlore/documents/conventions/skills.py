"""SKILL.md: the file that names and describes an agent skill, in a folder of that name."""

import json
import re
from collections.abc import Iterator
from typing import Any

from attrs import asdict, fields, frozen

from openlore.documents.conventions.findings import (
    Finding,
    error,
    front_matter_problem,
    line_of,
    utf8_text,
)
from openlore.documents.front_matter import FrontMatter
from openlore.documents.scalars import typed

SKILL_FILE = "SKILL.md"
TRACKING, PINNED = "tracking", "pinned"

_NAME = re.compile(r"(?=.{1,64}\Z)[a-z0-9]+(?:-[a-z0-9]+)*")
_KEYS = (
    *("name", "description", "license", "compatibility", "metadata", "allowed-tools"),
    *("disable-model-invocation", "remote"),
)
_LONGEST = {"description": 1024, "compatibility": 500}


@frozen
class Remote:
    """Where an imported skill came from."""

    repo: str
    #: The skill's folder in the repository.
    path: str = ""
    #: Empty for the default branch.
    ref: str = ""
    #: Empty while the files are being replaced, which leaves them writable.
    commit: str = ""
    kind: str = TRACKING


@frozen
class SkillFile:
    """A SKILL.md, which need not be valid."""

    #: None if the file is not UTF-8.
    text: str | None
    front: FrontMatter

    @classmethod
    def of(cls, data: bytes) -> "SkillFile":
        """Only the front matter is parsed."""
        text = utf8_text(data)
        return cls(text, FrontMatter.of(text or ""))

    @property
    def is_exempt(self) -> bool:
        """Whether it says that it is no skill, as a template or an example does."""
        metadata = self.front.fields.get("metadata")
        return isinstance(metadata, dict) and metadata.get("agent_skill") == "disable"

    @property
    def remote(self) -> Remote | None:
        """Its `remote`, if that is well formed."""
        given = self.front.fields.get("remote")
        if not isinstance(given, dict) or not given.get("repo"):
            return None
        if given.keys() - {field.name for field in fields(Remote)}:
            return None
        if not all(isinstance(value, str) for value in given.values()):
            return None
        remote = Remote(**{key: str(value) for key, value in given.items()})
        return remote if remote.kind in (TRACKING, PINNED) else None

    def findings(self, folder_name: str) -> list[Finding]:
        """What keeps it from being a skill in a folder of this name."""
        if self.text is None:
            return [error("skill/utf8", "the file is not valid UTF-8")]
        if problem := front_matter_problem(self.front):
            return [error("skill/frontmatter", problem)]
        problems = () if self.is_exempt else self._problems(folder_name)
        return sorted(
            error(f"skill/{key if key in _KEYS else 'key'}", message, line_of(self.front, key))
            for key, message in problems
        )

    def differs_only_in_remote(self, other: "SkillFile") -> bool:
        """Whether the two have the same body and the same other fields."""
        return (self._own_fields(), self._body()) == (other._own_fields(), other._body())

    def with_remote(self, remote: Remote | None) -> bytes:
        """The file with this `remote`, or with none."""
        link = (
            {"remote": {key: value for key, value in asdict(remote).items() if value}}
            if remote
            else {}
        )
        return self._written(self._own_fields() | link)

    def normalised(self) -> "SkillFile":
        """The file with its unknown keys moved into `metadata`, whose values become text."""
        if self.text is None or front_matter_problem(self.front):
            return self
        own = self._own_fields()
        metadata = own.pop("metadata", None)
        moved = {key: own.pop(key) for key in list(own) if key not in _KEYS}
        moved |= metadata if isinstance(metadata, dict) else {}
        as_text = {
            key: str(value) if isinstance(value, str) else json.dumps(typed(value))
            for key, value in moved.items()
        }
        return SkillFile.of(self._written(own | ({"metadata": as_text} if as_text else {})))

    def _problems(self, folder_name: str) -> Iterator[tuple[str, str]]:
        values, name = self.front.as_json(), self.front.fields.get("name")
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            yield "name", "`name` must be up to 64 of a-z and 0-9, with single hyphens inside"
        elif name != folder_name:
            yield "name", f"`name` is '{name}', but the folder's name is '{folder_name}'"
        for key, value in ({"description": None} | values).items():
            if key not in _KEYS:
                yield key, f"unknown key `{key}`; move it under `metadata`"
            elif expected := self._expectation(key, value):
                yield key, f"`{key}` must be {expected}"

    def _expectation(self, key: str, value: Any) -> str | None:
        """What the field should be, if it is not."""
        if key in _LONGEST:
            fits = isinstance(value, str) and value.strip() and len(value) <= _LONGEST[key]
            return None if fits else f"text of 1 to {_LONGEST[key]} characters"
        items = value if isinstance(value, list) else [value]
        is_right, expected = {
            "name": (True, ""),
            "license": (isinstance(value, str), "text"),
            "metadata": (
                isinstance(value, dict) and all(isinstance(each, str) for each in value.values()),
                "a mapping whose values are text; put numbers in quotes",
            ),
            "allowed-tools": (
                all(isinstance(each, str) for each in items),
                "text, or a list of it",
            ),
            "disable-model-invocation": (isinstance(value, bool), "true or false"),
            "remote": (self.remote is not None, "a mapping of repo, path, ref, commit and kind"),
        }[key]
        return None if is_right else expected

    def _own_fields(self) -> dict[str, Any]:
        return {key: value for key, value in self.front.fields.items() if key != "remote"}

    def _body(self) -> str:
        return (self.text or "")[self.front.length :]

    def _written(self, values: dict[str, Any]) -> bytes:
        from openlore.documents.yaml_values import write_yaml

        return f"---\n{write_yaml(values)}---\n{self._body()}".encode()
