"""Which files of a served folder exist."""

import re
from collections.abc import Iterable
from fnmatch import translate
from functools import lru_cache

from openlore.config.settings import FileRules

#: Files that a change is still writing start with this, and are never shown.
STAGING_PREFIX = ".openlore-staged-"

_TOKEN = re.compile(r"\*\*/|\*\*|\*|\?|\[[!^]?\]?[^\]]*\]|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class Filter:
    """Letter case never matters, so that a rule holds on any kind of disk."""

    def __init__(self, rules: FileRules) -> None:
        self._allowed = _any_of(map(translate, rules.allowed or ("*",))).match
        self._denied = _any_of(map(translate, rules.denied)).match
        self._ignored = _any_of(map(_ignore_regex, rules.ignore)).search

    def admits(self, path: str, is_directory: bool) -> bool:
        """`path` is relative to the folder's root, and its parents are already admitted."""
        name = path.rpartition("/")[2]
        if name.startswith(STAGING_PREFIX) or self._ignored(path):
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
    # `.git/**` hides the folder itself, and with it all that is inside.
    pattern = pattern.removeprefix("./").removesuffix("/**").strip("/")
    return rf"{anchor}{path_regex(pattern)}\Z"


def _any_of(regexes: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(regexes) or "(?!)", re.IGNORECASE | re.DOTALL)
