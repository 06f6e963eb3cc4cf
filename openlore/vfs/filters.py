"""Which files of a served folder exist."""

import re
from collections.abc import Iterable
from fnmatch import translate
from functools import lru_cache

from openlore.base.config.settings import FileRules

#: Files that a change is still writing start with this, and are never shown.
STAGING_PREFIX = ".openlore-staged-"

_TOKEN = re.compile(r"\*\*/|\*\*|\*|\?|\[[!^]?\]?[^\]]*\]|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class Filter:
    """Letter case never matters, so that a rule holds on any kind of disk."""

    def __init__(self, rules: FileRules) -> None:
        self._allowed = _any_of(map(translate, rules.allowed or ("*",))).match
        self._denied = _any_of(map(translate, rules.denied)).match
        patterns = [_without_any_depth(pattern) for pattern in rules.ignore]
        # Most patterns are one name, and testing the last name alone is much quicker.
        names = [pattern for pattern in patterns if "/" not in pattern and "**" not in pattern]
        paths = [pattern for pattern in patterns if pattern not in names]
        self._ignored_name = _any_of(map(path_regex, names)).fullmatch
        self._ignored_path = _any_of(map(_ignore_regex, paths)).search if paths else None

    def admits(self, path: str, is_directory: bool) -> bool:
        """`path` is relative to the folder's root, and its parents are already admitted."""
        name = path.rpartition("/")[2]
        if name.startswith(STAGING_PREFIX) or self._ignored_name(name):
            return False
        if self._ignored_path and self._ignored_path(path):
            return False
        return is_directory or (bool(self._allowed(name)) and not self._denied(name))

    def admits_whole(self, path: str, is_directory: bool) -> bool:
        """As `admits`, checking the parents too."""
        parents = (path[:at] for at, char in enumerate(path) if char == "/")
        return all(self.admits(parent, True) for parent in parents) and self.admits(
            path, is_directory
        )


@lru_cache(maxsize=64)
def filter_for(rules: FileRules) -> Filter:
    return Filter(rules)


def path_regex(pattern: str) -> str:
    """A glob in which `*` stays inside one segment and `**` crosses them."""
    return "".join(_token_regex(token) for token in _TOKEN.findall(pattern))


def _token_regex(token: str) -> str:
    if len(token) > 2 and token.startswith("["):
        return translate("[!" + token[2:] if token[1] == "^" else token).removesuffix(r"\Z")
    return _WILDCARDS.get(token) or re.escape(token)


def _ignore_regex(pattern: str) -> str:
    anchor = "^" if pattern.startswith(("/", "./")) else "(?:^|/)"
    return rf"{anchor}{path_regex(pattern.removeprefix('./').lstrip('/'))}\Z"


def _without_any_depth(pattern: str) -> str:
    """Every pattern holds at any depth, and hiding a folder hides all that is inside it."""
    return pattern.removeprefix("**/").removesuffix("/**").rstrip("/")


def _any_of(regexes: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(regexes) or "(?!)", re.IGNORECASE | re.DOTALL)
