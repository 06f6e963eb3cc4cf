"""What git ignores, by the rules of gitignore(5)."""

import os
import re
import stat
import subprocess
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from attrs import evolve, frozen

from openlore.base.config.file_rules import FileRules, GitRules
from openlore.base.text import to_text
from openlore.vfs.source import below, join

IGNORE_FILE = ".gitignore"
EXCLUDE_FILE = ".git/info/exclude"

_LARGEST_FILE = 4 * 1024 * 1024
# They travel to workers with the mount. Any more stay hidden.
_MOST_TRACKED = 1000
_GIT_SECONDS = 5
_MOST_FOLDERS = 4096
_WILDCARD = re.compile(r"[*?\[\\]")
# A name that no pattern mentions.
_ANY_NAME = "\x01\x02\x03"
# On macOS any letter case opens the file, and git sets core.ignoreCase.
_IGNORES_CASE = sys.platform == "darwin"


@frozen
class _Pattern:
    """One line of an ignore file."""

    glob: str
    negated: bool
    directories_only: bool
    #: Whether it is matched against the whole path, and not just the last name.
    anchored: bool


class IgnoreFile:
    """The patterns of one ignore file. Get one from `parse`, which keeps them."""

    def __init__(self, text: str) -> None:
        self.patterns = list(filter(None, map(_pattern, _comparable(text).split("\n"))))
        # Few names match any pattern, and these tests rule the others out quickly.
        names = {pattern.glob.rpartition("/")[2] for pattern in self.patterns}
        self._names = {name for name in names if not _WILDCARD.search(name)}
        names -= self._names
        ends = {name for name in names if name[0] == "*" and not _WILDCARD.search(name, 1)}
        starts = {name for name in names if name[-1] == "*" and not _WILDCARD.search(name[:-1])}
        self._ends = tuple(name[1:] for name in ends)
        self._starts = tuple(name[:-1] for name in starts)
        self._other_names = names - ends - starts

    def verdict(self, path: str, name: str, is_directory: bool) -> bool | None:
        """True if the last matching line ignores `path`, False if it keeps it, None if none."""
        if not (
            name in self._names
            or name.endswith(self._ends)
            or name.startswith(self._starts)
            or self._others.match(name)
        ):
            return None
        for pattern in reversed(self.patterns):
            applies = is_directory or not pattern.directories_only
            if applies and _matches(pattern.glob, path if pattern.anchored else name):
                return not pattern.negated
        return None

    @cached_property
    def _others(self) -> re.Pattern[str]:
        return re.compile("|".join(_regex(name).pattern for name in self._other_names) or "(?!)")


parse = lru_cache(maxsize=1024)(IgnoreFile)


@frozen
class Scope:
    """An ignore file, and how a path in the served folder becomes a path for it."""

    file: IgnoreFile
    #: For a file above the served folder: the folder's path from there.
    prefix: str = ""
    #: For a file inside the served folder: how many names lead to its directory.
    depth: int = 0


def is_ignored(scopes: Sequence[Scope], path: str, is_directory: bool) -> bool:
    """Whether git ignores `path` itself, whatever its parents. `scopes` come weakest first."""
    path = _comparable(path)
    name = path.rpartition("/")[2]
    for scope in reversed(scopes):
        inner = path.split("/", scope.depth)[-1] if scope.depth else join(scope.prefix, path)
        if (verdict := scope.file.verdict(inner, name, is_directory)) is not None:
            return verdict
    return False


def ignores_all_in(scopes: Sequence[Scope], folder: str) -> bool:
    """Whether git ignores `folder`, or all in it but placeholders such as .gitkeep."""
    if folder and is_ignored(scopes, folder, True):
        return True
    patterns = [pattern for scope in scopes for pattern in scope.file.patterns]
    has_star = any(each.glob.rpartition("/")[2] in ("*", "**") for each in patterns)
    if not (has_star and is_ignored(scopes, join(folder, _ANY_NAME), False)):
        return False
    # After `*`, a line such as `!*.md` picks what is public, and must hold.
    own_name = _comparable(folder.rpartition("/")[2])
    return not any(
        pattern.negated
        and not pattern.glob.rpartition("/")[2].startswith(".")
        and (not pattern.anchored or own_name in pattern.glob)
        for pattern in patterns
    )


def read_ignore_file(host_path: str) -> str:
    """The file's text, or nothing unless it is a readable regular file, as in git."""
    if not os.access(host_path, os.R_OK):
        return ""
    try:
        with open(os.open(host_path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            is_regular = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
            return to_text(file.read(_LARGEST_FILE)) if is_regular else ""
    except OSError:
        return ""


class _GitState(NamedTuple):
    """What git said of a folder, and how the files looked that its answer depends on."""

    top: str
    files: list[str]
    stamps: list[tuple[int, ...]]
    rules: GitRules


_git_states: dict[str, _GitState] = {}


def current_rules(rules: FileRules, root: str) -> FileRules:
    """`rules` with `git` filled in as it is now, for the folder whose real path is `root`.

    It gives the same object until something changes. After a change it asks git which files are
    tracked, which blocks. Workers cannot call it.
    """
    if known := known_rules(rules, root):
        return known
    if (top := _work_tree(root)) is None:
        return rules
    outer = (path for path, _ in _outer_files(top, root))
    files = [os.path.join(_git_folder(top), "index"), f"{root}/{IGNORE_FILE}", *outer]
    state = _GitState(top, files, list(map(_stamp, files)), _git_rules(top, root))
    if len(_git_states) >= _MOST_FOLDERS:
        _git_states.clear()
    _git_states[root] = state
    return _with_git(rules, state.rules)


def known_rules(rules: FileRules, root: str) -> FileRules | None:
    """What `current_rules` gives, for a few `stat` calls; None if git would have to be asked."""
    if not rules.builtin or rules.git is None or (top := _work_tree(root)) is None:
        return rules
    state = _git_states.get(root)
    if state is None or state.top != top or state.stamps != list(map(_stamp, state.files)):
        return None
    return _with_git(rules, state.rules)


@lru_cache(maxsize=256)
def _with_git(rules: FileRules, git: GitRules) -> FileRules:
    return evolve(rules, git=git)


def _git_rules(top: str, root: str) -> GitRules:
    texts = ((prefix, read_ignore_file(path)) for path, prefix in _outer_files(top, root))
    outer = tuple((prefix, text) for prefix, text in texts if text.strip())
    if _ignores_root(outer, below(root, top) or ""):
        # The operator named this folder, so it is served although git ignores it.
        return GitRules()
    listed = _git(root, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
    return GitRules(outer, tuple(filter(None, listed.split("\0")))[:_MOST_TRACKED])


def _ignores_root(outer: Iterable[tuple[str, str]], root: str) -> bool:
    """`root` is the served folder's path from the top of the work tree."""
    names = root.split("/") if root else []
    scopes = [
        Scope(parse(text), depth=len(names) - len(prefix.split("/"))) for prefix, text in outer
    ]
    for count in range(1, len(names) + 1):
        above = [scope for scope in scopes if scope.depth < count]
        if is_ignored(above, "/".join(names[:count]), True):
            return True
    return bool(root) and ignores_all_in(scopes, root)


@lru_cache(maxsize=64)
def _outer_files(top: str, root: str) -> list[tuple[str, str]]:
    """The ignore files outside the served folder, weakest first, each with its prefix."""
    default = os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git/ignore")
    own = _git(top, "config", "--path", "core.excludesFile").strip() or os.path.expanduser(default)
    common = read_ignore_file(os.path.join(_git_folder(top), "commondir")).strip()
    exclude = os.path.join(_git_folder(top), common, "info/exclude")
    prefix = below(root, top) or ""
    files = [(os.path.realpath(os.path.join(top, path)), prefix) for path in (own, exclude)]
    while prefix:
        files.append((os.path.join(root.removesuffix(prefix), IGNORE_FILE), prefix))
        prefix = prefix.partition("/")[2]
    return files


def _work_tree(folder: str) -> str | None:
    """The top of the git work tree that holds `folder`."""
    while not os.access(f"{folder}/.git", os.F_OK):
        if not folder:
            return None
        folder = folder.rpartition("/")[0]
    return folder or "/"


@lru_cache(maxsize=64)
def _git_folder(top: str) -> str:
    """In a linked work tree or a submodule, `.git` is a file that names the real folder."""
    link = read_ignore_file(os.path.join(top, ".git"))
    return os.path.join(top, link.removeprefix("gitdir:").strip() or ".git")


def _git(folder: str, *arguments: str) -> str:
    """What git prints, or nothing if it is missing or fails."""
    # A repository's own config could name a program to run as the monitor.
    command = ["git", "-C", folder, "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(done.stdout)


def _stamp(path: str) -> tuple[int, ...]:
    try:
        found = os.stat(path)
    except OSError:
        return ()
    return found.st_ino, found.st_size, found.st_ctime_ns


def _pattern(line: str) -> _Pattern | None:
    """None for a comment or an empty line."""
    line = line.removesuffix("\r")
    text = line.rstrip(" ")
    text += " " * (text.endswith("\\") and text != line)
    glob = text.removeprefix("!").removesuffix("/")
    if text.startswith("#") or not glob.strip("/") or glob.endswith("/"):
        return None
    anchored = "/" in glob
    # A last `**` stands for what is inside a folder, never for the folder.
    glob = (glob + "/*" * glob.endswith("/**")).removeprefix("/")
    return _Pattern(glob, text.startswith("!"), text.endswith("/"), anchored)


def _matches(glob: str, text: str) -> bool:
    return bool(_regex(glob).match(text)) if _WILDCARD.search(glob) else glob == text


@lru_cache(maxsize=4096)
def _regex(pattern: str) -> re.Pattern[str]:
    from wcmatch import glob

    regexes, _ = glob.translate(pattern, flags=glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX)
    return re.compile("|".join(regexes) or "(?!)")


def _comparable(text: str) -> str:
    text = text if text.isascii() else unicodedata.normalize("NFC", text)
    return text.lower() if _IGNORES_CASE else text
