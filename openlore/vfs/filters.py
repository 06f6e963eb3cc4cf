"""Which files of a served folder exist for callers."""

import os
import re
import time
import unicodedata
from collections.abc import Iterable
from enum import Enum
from fnmatch import translate
from functools import lru_cache

from attrs import frozen

from openlore.base.config.file_rules import FileRules
from openlore.base.files import TEMPORARY_PREFIX
from openlore.vfs import gitignore, sensitive
from openlore.vfs.gitignore import Scope
from openlore.vfs.source import join

_TOKEN = re.compile(r"\*\*/|\*\*|\*|\?|\[[!^]?\]?[^\]]*\]|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_HAS_WILDCARD = re.compile(r"[*?\[]")
_BY_EXTENSION = re.compile(r"\*\.([a-z0-9]+)")
# The longest that a filter trusts what it has read from a folder, if nobody tells it to forget.
_FRESH_SECONDS = 1.0

_generation = 0


class Reason(Enum):
    """Why a path is left out. The values are for the operator."""

    RULE = "denied or ignored"
    STATE = "server state or configuration"
    DOT = "dot-files"
    DEPENDENCIES = "dependencies"
    GIT = "ignored by git"
    CREDENTIAL = "credentials"
    TYPE = "other types"


@frozen
class _Folder:
    """What a directory and its parents mean for the entries in it."""

    #: Why the directory itself is left out.
    hidden: Reason | None = None
    #: Set if it is shown only as the way to an included or tracked path: why the rest is left out.
    closed: Reason | None = None
    scopes: tuple[Scope, ...] = ()
    holds_secrets: bool = False


class _Patterns:
    """The patterns of `FileRules`, compiled. They ignore letter case, to hold on any disk."""

    def __init__(self, rules: FileRules) -> None:
        also = [f"*.{extension.lstrip('*.')}" for extension in rules.also]
        allowed = [_nfc(pattern).lower() for pattern in (*(rules.allowed or ("*",)), *also)]
        self.extensions = {found[1] for each in allowed if (found := _BY_EXTENSION.fullmatch(each))}
        others = (each for each in allowed if not _BY_EXTENSION.fullmatch(each))
        self.allowed = _any_of(map(translate, others)).match

        # A denied pattern with a wildcard, such as `*.js`, is not meant for a folder `node.js`.
        for_files = [each for each in rules.denied if "/" not in each and _is_glob(each)]
        ignore = (*rules.ignore, *(each for each in rules.denied if each not in for_files))
        self.has_rules = bool(rules.denied or rules.ignore)
        self.denied = _any_of(translate(_nfc(each)) for each in for_files).match
        self.ignored = _any_of(_ignore_regex(_nfc(each)) for each in ignore).search

        include = [_from_root(_nfc(each)).removesuffix("/**").split("/") for each in rules.include]
        self.has_include = bool(include)
        self.included = _any_of(map(_include_regex, include)).fullmatch
        exact = (names for names in include if not _is_glob(names[-1]))
        self.named = _any_of(map(_include_regex, exact)).fullmatch
        starts = (names[:end] for names in include for end in range(1, len(names)))
        # A leading `**` alone would open every folder that git ignores.
        parents = (names for names in starts if names != ["**"])
        self.leads_to_included = _any_of(map(_include_regex, parents)).fullmatch

        tracked = [path.split("/") for path in rules.git.tracked] if rules.git else []
        #: Tracked files, and the folders that lead to them.
        self.tracked = {"/".join(each[: end + 1]) for each in tracked for end in range(len(each))}


_patterns_of = lru_cache(maxsize=256)(_Patterns)


def forget_folders() -> None:
    """Make every filter read .gitignore files and the like anew."""
    global _generation
    _generation += 1


class Filter:
    """Applies `rules` to the folder `root`. Paths are relative to it, and clean.

    What it reads from a directory, such as a .gitignore, it keeps for a second at most.
    """

    def __init__(self, rules: FileRules, root: str) -> None:
        self._rules = rules
        self._prefix = os.path.join(root, "")
        self._patterns = _patterns_of(rules)
        self._folders: dict[str, _Folder] = {}
        self._generation = -1
        self._expiry = 0.0

    def reason(self, path: str, is_directory: bool) -> Reason | None:
        """Why `path`, which need not exist, or a parent of it is left out. None if it is served."""
        if self._generation != _generation or time.monotonic() > self._expiry:
            self._folders = {}
            self._generation, self._expiry = _generation, time.monotonic() + _FRESH_SECONDS
        if is_directory:
            return self._folder(path).hidden
        parent, _, name = path.rpartition("/")
        folder = self._folders.get(parent) or self._folder(parent)
        return folder.hidden or self._by_rule(path, name, False) or self._file(folder, path, name)

    def is_named(self, path: str) -> bool:
        """Whether `files.include` names this very path."""
        return bool(self._patterns.named(_nfc(path)))

    def _by_rule(self, path: str, name: str, is_directory: bool) -> Reason | None:
        if name.startswith(TEMPORARY_PREFIX):
            return Reason.STATE
        patterns = self._patterns
        if patterns.has_rules and (
            patterns.ignored(_nfc(path)) or (not is_directory and patterns.denied(_nfc(name)))
        ):
            return Reason.RULE
        return None

    def _file(self, folder: _Folder, path: str, name: str) -> Reason | None:
        patterns, builtin = self._patterns, self._rules.builtin
        included = patterns.has_include and patterns.included(_nfc(path))
        if included and self.is_named(path):
            return None
        if builtin and not included and (reason := self._by_default(folder, path, name, False)):
            return reason
        lower = name.lower()
        extension = lower.rpartition(".")[2] if "." in lower else ""
        if extension not in patterns.extensions and not patterns.allowed(_nfc(name)):
            return Reason.TYPE
        if not builtin or extension in sensitive.PROSE_EXTENSIONS:
            return None
        if lower in sensitive.SERVER_FILES or lower in sensitive.STATE_MARKERS:
            return Reason.STATE
        if folder.holds_secrets or sensitive.has_secret_name(name):
            is_prose = extension == "txt" and sensitive.reads_as_prose(self._prefix + path)
            return None if is_prose else Reason.CREDENTIAL
        return None

    def _by_default(
        self, folder: _Folder, path: str, name: str, is_directory: bool
    ) -> Reason | None:
        """Why a file or a directory is left out unless it is included."""
        if name[0] == ".":
            return Reason.DOT
        if is_directory and name.lower() == "node_modules":
            return Reason.DEPENDENCIES
        reason = folder.closed
        if not reason and folder.scopes and gitignore.is_ignored(folder.scopes, path, is_directory):
            reason = Reason.GIT
        is_tracked = reason is Reason.GIT and not is_directory and path in self._patterns.tracked
        return None if is_tracked else reason

    def _folder(self, path: str) -> _Folder:
        folders, unknown = self._folders, []
        while path not in folders and path:
            unknown.append(path)
            path = path.rpartition("/")[0]
        if path not in folders:
            folders[path] = self._root()
        folder = folders[path]
        for path in reversed(unknown):
            folder = folders[path] = folder if folder.hidden else self._child(folder, path)
        return folder

    def _root(self) -> _Folder:
        git = self._rules.git
        if not self._rules.builtin or git is None:
            return _Folder()
        outer = tuple(Scope(gitignore.parse(text), prefix) for prefix, text in git.outer)
        own = self._scopes_in("", gitignore.IGNORE_FILE)
        # Build tools put a .gitignore of `*` in their output, which the operator has named. At the
        # top of a repository, such a file leaves what is tracked.
        is_output = gitignore.ignores_all_in(own, "") and not _exists(f"{self._prefix}.git")
        return _Folder(scopes=outer if is_output else outer + own)

    def _child(self, parent: _Folder, path: str) -> _Folder:
        patterns, name = self._patterns, path.rpartition("/")[2]
        if reason := self._by_rule(path, name, True):
            return _Folder(reason)
        if not self._rules.builtin:
            return parent
        included = patterns.has_include and patterns.included(_nfc(path))
        closed = None if included else self._by_default(parent, path, name, True)
        leads_to_tracked = closed is Reason.GIT and path in patterns.tracked
        if closed and not (leads_to_tracked or patterns.leads_to_included(_nfc(path))):
            return _Folder(closed)
        host_path = self._prefix + path
        if any(_exists(f"{host_path}/{marker}") for marker in sensitive.STATE_MARKERS):
            return _Folder(Reason.STATE)
        scopes = parent.scopes + self._scopes_in(path, gitignore.EXCLUDE_FILE)
        own = self._scopes_in(path, gitignore.IGNORE_FILE)
        if included:
            # The patterns that hid the folder would hide what is in it too.
            is_ignored = parent.closed is Reason.GIT or gitignore.ignores_all_in(scopes, path)
            scopes = () if is_ignored else scopes
            own = () if gitignore.ignores_all_in(own, path) else own
        secrets = parent.holds_secrets or name.lower() in sensitive.SECRET_FOLDERS
        return _Folder(None, closed, scopes + own, secrets and not included)

    def _scopes_in(self, path: str, name: str) -> tuple[Scope, ...]:
        if self._rules.git is None:
            return ()
        text = gitignore.read_ignore_file(self._prefix + join(path, name))
        depth = path.count("/") + 1 if path else 0
        return (Scope(gitignore.parse(text), depth=depth),) if text else ()


def path_regex(pattern: str) -> str:
    """The regex for a glob in which `*` stays inside one name and `**` crosses names."""
    return "".join(_token_regex(token) for token in _TOKEN.findall(pattern))


def _token_regex(token: str) -> str:
    if len(token) > 2 and token.startswith("["):
        return translate("[!" + token[2:] if token[1] == "^" else token).removesuffix(r"\Z")
    return _WILDCARDS.get(token) or re.escape(token)


def _ignore_regex(pattern: str) -> str:
    """A pattern holds at any depth unless it starts with `/` or `./`."""
    anchor = "^" if pattern.startswith(("/", "./")) else "(?:^|/)"
    glob = _from_root(pattern).removeprefix("**/").removesuffix("/**")
    return rf"{anchor}{path_regex(glob)}\Z"


def _include_regex(names: list[str]) -> str:
    """As in a shell, a wildcard does not match the dot at the start of a name."""
    return "".join(
        r"(?:(?:^|/)[^./][^/]*)*"
        if name == "**"
        else "(?:^|/)" + r"(?!\.)" * (not name.startswith(".")) + path_regex(name)
        for name in names
    )


def _from_root(pattern: str) -> str:
    return pattern.removeprefix("./").strip("/")


def _is_glob(pattern: str) -> bool:
    return bool(_HAS_WILDCARD.search(pattern))


def _exists(host_path: str) -> bool:
    return os.access(host_path, os.F_OK)


def _nfc(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def _any_of(regexes: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(regexes) or "(?!)", re.IGNORECASE | re.DOTALL)
