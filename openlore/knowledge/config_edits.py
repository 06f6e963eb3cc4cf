"""Edits a config file, refusing any change that would break it and keeping the rest.

A `root` of None means the user's global file.
"""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from openlore.base.redaction import likely_secrets
from openlore.knowledge.config import (
    SECTIONS,
    Config,
    Layer,
    global_file,
    merge,
    project_file,
    why_unused,
)
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.files import Json, locked, read_json, user_path, write_json
from openlore.knowledge.levels import Level, read_hierarchy


def file_of(root: str | None) -> str:
    return project_file(root) if root else global_file()


def check(document: Json, root: str | None) -> Config:
    """The settings of one file alone. Raises `KnowledgeError` if they are wrong."""
    return merge([Layer(file_of(root), document, is_project=root is not None)], root)


@contextmanager
def editing(root: str | None) -> Iterator[Json]:
    """Yield the file's `lore` object, and write the file afterwards if that was changed."""
    path = file_of(root)
    with locked(user_path("STATE", "config.lock")):
        document = read_json(path)
        before = json.dumps(document)
        if not isinstance(document.get("lore"), dict):
            check(document, root)
        yield document.setdefault("lore", {})
        check(document, root)
        if json.dumps(document) != before:
            write_json(path, document)


def set_value(root: str | None, dotted: str, text: str) -> Any:
    """Set a key, such as `lore.hierarchy.0.branch`. Returns the value that `text` was read as."""
    names = dotted.removeprefix("lore.").split(".")
    value = _parsed(names, text)
    keys = [".".join(names)]
    if names[0] in ("hierarchy", "projects"):
        keys = names[:1]
    elif dotted.removeprefix("lore.") in SECTIONS and isinstance(value, dict):
        keys = [f"{names[0]}.{field}" for field in value]
    for key in keys:
        if reason := why_unused(key, in_project=root is not None):
            raise KnowledgeError(f"cannot set lore.{key}: {reason}")
    with editing(root) as inner:
        holder: Any = inner
        try:
            for name in names[:-1]:
                if isinstance(holder, dict) and holder.get(name) is None:
                    holder[name] = {}
                holder = holder[int(name) if isinstance(holder, list) else name]
            holder[int(names[-1]) if isinstance(holder, list) else names[-1]] = value
        except (ValueError, IndexError, TypeError):
            raise KnowledgeError(f"cannot set {dotted}: {file_of(root)} has no such item") from None
    return value


def _parsed(names: list[str], text: str) -> Any:
    defaults = SECTIONS[names[0]]._field_defaults if names[0] in SECTIONS else {}
    is_text = isinstance(defaults.get(names[-1]), str) or names[-1] in ("branch", "name", "repo")
    try:
        value = json.loads(text.lower() if text.lower() in ("true", "false", "null") else text)
    except ValueError:
        return text
    return text if is_text and not isinstance(value, str | None) else value


def add_level(inner: Json, root: str, item: Json, warn: Callable[[str], None]) -> None:
    """Add a level to a `lore` object, unless it is there already.

    With no number it goes above the others, and with no branch the repository is asked for one.
    `warn` is told if that fails.
    """
    items = inner.get("hierarchy") or []
    try:
        levels = read_hierarchy(items, root)
        number = item.get("level") or max((level.number for level in levels), default=0) + 1
        item = {"level": number} | {k: v for k, v in item.items() if k != "level" and v is not None}
        (new,) = read_hierarchy([item], root)
        if new.address != new.url and any(likely_secrets(new.url)):
            raise ValueError(
                f"the URL of {new.address} holds a password or token, and .lore/config.json gets "
                "committed; leave it out, and give it to a git credential helper"
            )
        if not item.get("branch"):
            same = (x for x in levels if x.url == new.url and item.get("name") in (None, x.name))
            item["branch"] = next((x.branch for x in same), None) or _branch_to_use(new, warn)
            (new,) = read_hierarchy([item], root)
    except ValueError as error:
        raise KnowledgeError(str(error).removeprefix("lore.hierarchy.0: ")) from None
    if not any(
        level.source == new.source and item.get("name") in (None, level.name) for level in levels
    ):
        inner["hierarchy"] = [*items, item]


def _branch_to_use(level: Level, warn: Callable[[str], None]) -> str:
    from openlore.knowledge.git import default_branch

    try:
        return default_branch(level.url)
    except KnowledgeError as error:
        warn(f"warning: {error}; assuming {level.branch}")
        return level.branch


def item_of(level: Level) -> Json:
    """A level as an item of `lore.hierarchy`."""
    return {
        "level": level.number,
        "name": level.name,
        "repo": level.address,
        "branch": level.branch,
        "description": level.description,
        "writable": level.writable,
    }


def register(root: str) -> None:
    """Add a project to those that `lore sync` keeps fresh."""
    with editing(None) as inner:
        projects = check({"lore": inner}, None).projects
        if root not in map(os.path.realpath, projects):
            inner["projects"] = [*projects, root]


def unregister(root: str) -> None:
    with editing(None) as inner:
        projects = check({"lore": inner}, None).projects
        if root in map(os.path.realpath, projects):
            inner["projects"] = [each for each in projects if os.path.realpath(each) != root]


def describe(config: Config) -> Json:
    """Every setting in force, in the form of a file."""
    sections = {name: getattr(config, name)._asdict() for name in SECTIONS}
    sections["store"]["path"] = config.database
    hierarchy = [item_of(level) for level in config.shared_levels]
    return {
        "lore": {
            "name": config.name,
            "projects": list(config.projects),
            "hierarchy": hierarchy,
            **sections,
        }
    }
