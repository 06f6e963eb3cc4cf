"""An operator's own skills, from the `skills.json` in `skills_dir`."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict

from openlore.base.config.files import read_text
from openlore.base.errors import ConfigError
from openlore.base.text import decode
from openlore.commands.context import Context
from openlore.commands.declare import Command

_NAME = re.compile(r"\w[\w.:-]*")


class Skill(TypedDict):
    """One custom skill, with its file's text."""

    description: str
    text: str


def load_skills(folder: Path | None) -> dict[str, Skill]:
    """Read the manifest and every file that it names. Raises `ConfigError`."""
    if folder is None:
        return {}
    if not folder.is_dir():
        raise ConfigError(f"skills folder {folder}: there is no such folder")
    manifest = folder / "skills.json"
    if not manifest.exists():
        return {}
    try:
        content = json.loads(read_text(manifest, "skills manifest"))
    except json.JSONDecodeError as error:
        raise ConfigError(f"{manifest}:{error.lineno}: not valid JSON: {error.msg}") from None
    entries = content.get("skills") if isinstance(content, dict) else None
    if not isinstance(entries, dict):
        raise ConfigError(f'{manifest}: expected {{"skills": {{"NAME": {{"file": "x.md"}}}}}}')
    return {name: _load(manifest, name, entry) for name, entry in entries.items()}


def skill_commands(skills: Mapping[str, Skill]) -> list[Command]:
    """A command for each skill, which prints its text."""
    return [_as_command(name, skill) for name, skill in skills.items()]


def _load(manifest: Path, name: str, entry: object) -> Skill:
    where = f"{manifest}: skill {name!r}"
    if not _NAME.fullmatch(name):
        raise ConfigError(f"{where}: a name is one word of letters, digits and . : _ -")
    if not isinstance(entry, dict) or not isinstance(entry.get("file"), str):
        raise ConfigError(f'{where}: "file" must name its text')
    description = entry.get("description", "")
    if not isinstance(description, str):
        raise ConfigError(f'{where}: "description" must be a string')
    path = manifest.parent / entry["file"]
    try:
        text = decode(path.read_bytes())
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise ConfigError(f"{where}: cannot read {path}: {cause}") from None
    return {"description": " ".join(description.split()), "text": text}


def _as_command(name: str, skill: Skill) -> Command:
    def show(context: Context) -> None:
        context.write(skill["text"])

    return Command(show, name, skill["description"], "")
