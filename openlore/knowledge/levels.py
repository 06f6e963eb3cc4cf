"""A project's hierarchy: the individual level, and numbered levels that live in git."""

import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from openlore.base.redaction import without_passwords
from openlore.knowledge.errors import KnowledgeError

_FIELDS = ("level", "repo", "branch", "name", "description", "writable")
_URL = re.compile(r"(https?|ssh|git|file)://(?!-)\S.*", re.I)
_SCP = re.compile(r"(?:[\w.-]+@)?\w[\w.-]*:(?!:|//).+")
_BARE = re.compile(r"\w[\w-]*(?:(?:\.[\w-]+)+(?::\d+)?|:\d+)/[^/\s]+/\S+")
_BAD_BRANCH = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|^[-/.]|[/.]$|\.lock$")


class Level(NamedTuple):
    """A place in a project's hierarchy. Level 0 is local, and each other one is a git branch."""

    number: int
    name: str
    #: As git takes it. It can hold a password: show `address` instead.
    url: str = ""
    branch: str = ""
    description: str = ""
    writable: bool = True

    @property
    def address(self) -> str:
        """The repository's URL without any password."""
        return without_passwords(self.url)

    @property
    def source(self) -> str:
        """The repository and branch, as stored with entries. Its level can differ by project."""
        return f"{self.address}@{self.branch}" if self.url else ""


INDIVIDUAL = Level(0, "individual", description="Yours alone, on this machine")


def nearest_name(name: str, known: Sequence[str], cutoff: float) -> str | None:
    """The known name that `name` may misspell. `cutoff` is the least likeness, from 0 to 1."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(name.lower(), known, n=1, cutoff=cutoff)), None)


def find_level(levels: Sequence[Level], wanted: str | int) -> Level:
    """The level with this number or name, in any letter case."""
    word = str(wanted).strip().lower()
    for level in levels:
        if word in (str(level.number), level.name.lower()):
            return level
    known = ", ".join(f"{level.name} ({level.number})" for level in levels)
    raise KnowledgeError(f"there is no level {str(wanted)!r}; the levels here are {known}")


def read_hierarchy(items: object, root: str) -> tuple[Level, ...]:
    """Parse `lore.hierarchy` into the shared levels, lowest first. Raises `ValueError`."""
    if not isinstance(items, list):
        raise ValueError("lore.hierarchy: expected a list")
    levels: list[Level] = []
    for index, item in enumerate(items):
        try:
            level = _read_level(item, root)
            for other in (INDIVIDUAL, *levels):
                if other.number == level.number:
                    raise ValueError(f"level {level.number} is taken by {other.name}")
                if other.name.lower() == level.name.lower():
                    raise ValueError(f"the name {level.name!r} is taken by level {other.number}")
        except ValueError as error:
            raise ValueError(f"lore.hierarchy.{index}: {error}") from None
        levels.append(level)
    return tuple(sorted(levels))


def _read_level(item: Any, root: str) -> Level:
    if not isinstance(item, dict):
        raise ValueError('expected an object such as {"level": 1, "repo": "host/owner/name"}')
    for field in item.keys() - _FIELDS:
        if meant := nearest_name(re.sub("(?i)read.?only", "writable", field), _FIELDS, 0.8):
            raise ValueError(f'there is no field "{field}"; did you mean "{meant}"?')
    if not re.fullmatch(r"[0-9]{1,6}", str(item.get("level"))):
        raise ValueError('"level" must be a whole number, 1 or more')
    number = int(item["level"])
    texts = {name: item.get(name) for name in ("repo", "branch", "name", "description")}
    for name, text in texts.items():
        if not isinstance(text, str | None):
            raise ValueError(f'"{name}" must be a string')
    repo, branch, name, description = ((text or "").strip() for text in texts.values())
    if _BAD_BRANCH.search(branch):
        raise ValueError(f"{branch!r} is not a branch name")
    if not name.isprintable() or (name.isdigit() and name != str(number)):
        raise ValueError(f"{name!r} cannot name level {number}")
    if not isinstance(item.get("writable"), bool | None):
        raise ValueError('"writable" must be true or false')
    writable = item.get("writable") is not False
    url = git_url(repo, root)
    return Level(number, name or f"level-{number}", url, branch or "main", description, writable)


def git_url(repo: str, root: str) -> str:
    """Turn a level's `repo` into a URL or an absolute path. Raises `ValueError`.

    A project's file arrives with a clone, so any form that git would run as a program is refused.
    """
    if not repo:
        raise ValueError('"repo" is missing')
    if not repo.isprintable() or repo.startswith("-") or re.match(r"[\w+.-]+::", repo):
        raise ValueError(f"{repo!r} is not a repository's address")
    path = os.path.normpath(os.path.join(root, os.path.expanduser(repo)))
    if _BARE.fullmatch(repo) and not os.path.isdir(path):
        return f"https://{repo.rstrip('/')}"
    if _URL.fullmatch(repo) or _SCP.fullmatch(repo):
        return repo
    if "://" in repo:
        raise ValueError(f"{without_passwords(repo)!r}: use https, http, ssh, git or a path")
    return path
