"""Pathname expansion over the view."""

import re
from collections.abc import Iterator

from openlore.base.text import encode
from openlore.patterns import PatternError, compile_glob, has_magic, unescape
from openlore.shell.errors import ShellError
from openlore.shell.state import State
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind
from openlore.vfs.view import View

_NAMES_A_DOT = re.compile(r"(?:[?*]\([^()]*\))*(?:[?*+@]\((?:[^()]*\|)?)?\\?\.").match
_IGNORED_PATTERN = re.compile(r"(?:\[\^?\]?(?:\[:\w+:\]|[^\]])*\]|\\.|[^:])+")


def expand_pathname(pattern: str, state: State, view: View) -> list[str] | None:
    """The paths that match, or None if the word is to stay as it is."""
    extglob = "extglob" in state.options
    components = re.split(r"\\?/", pattern)
    try:
        if not any(has_magic(component, extglob=extglob) for component in components):
            return None
        paths = _Search(state, view).run(components)
    except PatternError as error:
        raise ShellError(str(error)) from None
    if paths:
        return paths
    if "failglob" in state.options:
        raise ShellError(f"no match: {unescape(pattern)}")
    return [] if "nullglob" in state.options else None


class _Search:
    def __init__(self, state: State, view: View) -> None:
        self._view = view
        self._cwd = state.cwd
        self._options = state.options
        self._extglob = "extglob" in state.options
        self._ignored = _IGNORED_PATTERN.findall(state.scalar("GLOBIGNORE") or "")
        self._shows_hidden = "dotglob" in state.options or bool(self._ignored)

    def run(self, components: list[str]) -> list[str]:
        # Until the last step, each path is empty or ends in a slash.
        paths = [""]
        for index, component in enumerate(components):
            last = index == len(components) - 1
            paths = [found for path in paths for found in self._step(path, component, last)]
        for pattern in self._ignored:
            ignored = compile_glob(pattern, extglob=self._extglob, pathname=True)
            paths = [path for path in paths if not ignored.matches(path)]
        return sorted(set(filter(None, paths)), key=encode)

    def _step(self, path: str, component: str, last: bool) -> Iterator[str]:
        ending = "" if last else "/"
        if component == "**" and "globstar" in self._options:
            if self._view.is_directory(self._absolute(path)):
                yield path
                yield from self._descendants(path, last)
        elif has_magic(component, extglob=self._extglob):
            yield from (path + name + ending for name in self._matching(path, component, last))
        elif not last or self._view.exists(self._absolute(path + unescape(component))):
            yield path + unescape(component) + ending

    def _matching(self, path: str, component: str, last: bool) -> list[str]:
        folds = "nocaseglob" in self._options
        glob = compile_glob(component, extglob=self._extglob, ignore_case=folds)
        names_a_dot = bool(_NAMES_A_DOT(component))
        children = self._children(path, hidden=self._shows_hidden or names_a_dot)
        names = [child.name for child in children if last or child.kind is not Kind.FILE]
        if names_a_dot and "globskipdots" not in self._options and not self._ignored:
            names += [".", ".."]
        guards_dots = names_a_dot and not self._shows_hidden
        return list(filter(glob.matches_name if guards_dots else glob.test, names))

    def _descendants(self, path: str, last: bool) -> Iterator[str]:
        for child in self._children(path, hidden=self._shows_hidden):
            if last:
                yield path + child.name
            elif child.is_directory:
                yield f"{path}{child.name}/"
            if child.is_directory:
                yield from self._descendants(f"{path}{child.name}/", last)

    def _children(self, path: str, *, hidden: bool) -> list[VirtualPath]:
        try:
            children = self._view.list(self._absolute(path))
        except OSError:
            return []
        return children if hidden else [child for child in children if child.name[0] != "."]

    def _absolute(self, path: str) -> str:
        return path if path.startswith("/") else f"{self._cwd}/{path}"
