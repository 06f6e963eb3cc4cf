"""Which files ripgrep visits: globs, then ignore files, then types, then hidden names."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator

from openlore.base.text import decode
from openlore.commands.context import Context
from openlore.commands.searching.rg.ignore import GlobError, Rule, any_name, last_match, parse_rule
from openlore.commands.searching.rg.options import Flags, OptionError
from openlore.commands.searching.rg.types import file_types, globs_of
from openlore.search.selection import UNLIMITED
from openlore.search.walking import Scope
from openlore.vfs.errors import describe
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind, below

_DOT_FILES = (".rgignore", ".ignore")
_GIT_IGNORE, _GIT_EXCLUDE = ".gitignore", ".git/info/exclude"


class Filters:
    """What the flags say of files, whichever directory is walked."""

    def __init__(self, context: Context, flags: Flags, complain: Callable[[str], None]) -> None:
        self.context = context
        self._flags = flags
        self._complain = complain
        self.hidden = "hidden" in flags or flags.unrestricted >= 2
        self.depth = flags.number("max-depth", UNLIMITED)
        self.largest = flags.size("max-filesize")
        order = flags.last("sort", "sortr", "sort-files", "no-sort-files")
        self.descending = order == "sortr"
        keys = ("none", "path", "modified", "accessed", "created")
        self.order = flags.choice(order, *keys) if order in ("sort", "sortr") else "none"
        try:
            caseless = "glob-case-insensitive" in flags
            rules = [parse_rule(glob, caseless) for glob in flags.texts("glob")]
            rules += [parse_rule(glob, True) for glob in flags.texts("iglob")]
            self.globs = list(filter(None, rules))
            self.wanted_types = self._types("type")
            self.unwanted_types = self._types("type-not")
        except GlobError as error:
            raise OptionError(str(error)) from None
        self.ignore_files = self._ignore_files()
        self.needs_repository = "no-require-git" not in flags
        self.looks_above = "no-ignore-parent" not in flags
        words = [] if "no-ignore-files" in flags else flags.texts("ignore-file")
        self.extra_rules = [rule for word in words for rule in self.read_rules(word, word)]

    @property
    def needs_every_listing(self) -> bool:
        """Sizes, times and reversed order come only from the view."""
        by_time = self.order not in ("none", "path")
        return self.largest is not None or by_time or (self.descending and self.order == "path")

    def _types(self, key: str) -> Callable[[str], object] | None:
        names = self._flags.texts(key)
        return any_name(globs_of(names, file_types(self._flags))).fullmatch if names else None

    def _ignore_files(self) -> list[str]:
        """The strongest first."""
        flags = self._flags
        if "no-ignore" in flags or flags.unrestricted:
            return []
        names = [] if "no-ignore-dot" in flags else list(_DOT_FILES)
        if "no-ignore-vcs" not in flags:
            names += [_GIT_IGNORE] if "no-ignore-exclude" in flags else [_GIT_IGNORE, _GIT_EXCLUDE]
        return names

    def read_rules(self, word: str, given_as: str | None = None) -> list[Rule]:
        rules, complaints = [], []
        try:
            lines = decode(self.context.read(word)).split("\n")
        except OSError as error:
            lines, complaints = [], [f"{given_as}: {describe(error)}"] if given_as else []
        for number, line in enumerate(lines, 1):
            try:
                rules.append(parse_rule(line, "ignore-file-case-insensitive" in self._flags))
            except GlobError as error:
                complaints.append(f"{word}: line {number}: {error}")
        if "no-ignore-messages" not in self._flags and "no-messages" not in self._flags:
            for complaint in complaints:
                self._complain(complaint)
        return list(filter(None, rules))


class FilteredScope(Scope):
    """One directory operand. `prefix` is how the user spelled it."""

    selective = True

    def __init__(self, filters: Filters, prefix: str, top: VirtualPath) -> None:
        self._filters = filters
        self._top = top.path.rstrip("/")
        # Globs are relative to the working directory.
        self._prefix = prefix.removeprefix(filters.context.cwd.rstrip("/") + "/").removeprefix("./")
        self._only_listed = any(not rule.negated for rule in filters.globs)
        #: The rules of each ignore file, by its name and then its directory.
        self._rules: dict[str, dict[str, list[Rule]]] = {}
        self._repositories: set[str] = set()
        self.notable = [name.partition("/")[0] for name in filters.ignore_files]
        directory = top.path
        while directory != "/" and filters.ignore_files:
            directory = posixpath.dirname(directory)
            self._note_ancestor(filters.context.view.lookup(directory))

    def _note_ancestor(self, directory: VirtualPath) -> None:
        if directory.mount is not None:
            base = directory.path.rstrip("/")
            names = {".git", *(self.notable if self._filters.looks_above else ())}
            self._note(base, {name for name in names if directory.tree.exists(f"{base}/{name}")})

    def _note(self, directory: str, names: set[str]) -> None:
        if ".git" in names:
            self._repositories.add(directory)
        for name in self._filters.ignore_files:
            if name.partition("/")[0] in names:
                rules = self._filters.read_rules(f"{directory}/{name}")
                self._rules.setdefault(name, {})[directory] = rules

    def listed(self, name: str, children: list[VirtualPath]) -> list[VirtualPath]:
        filters = self._filters
        hidden = {child.name for child in children if child.name.startswith(".")}
        self._note(f"{self._top}/{name}" if name else self._top, hidden)
        if filters.largest is not None:
            children = [
                c for c in children if c.kind is not Kind.FILE or _size(c) <= filters.largest
            ]
        if filters.order == "path":
            return children[::-1] if filters.descending else children
        if filters.order != "none":
            return sorted(children, key=_modified, reverse=filters.descending)
        return children

    def enters(self, name: str) -> bool:
        if name.count("/") + 1 >= self._filters.depth:
            return False
        verdict = self._verdict(name, is_directory=True)
        return self._is_visible(name.rpartition("/")[2]) if verdict is None else verdict

    def takes(self, name: str) -> bool:
        filters, base = self._filters, name.rpartition("/")[2]
        if filters.globs and (rule := last_match(filters.globs, self._prefix + name, False)):
            return not rule.negated
        if self._only_listed:
            return False
        verdict = self._ignore_verdict(name, False) if self._rules or filters.extra_rules else None
        if verdict is False or (filters.unwanted_types and filters.unwanted_types(base)):
            return False
        if filters.wanted_types:
            return bool(filters.wanted_types(base))
        return verdict or self._is_visible(base)

    def _is_visible(self, base: str) -> bool:
        return self._filters.hidden or base[0] != "."

    def _verdict(self, name: str, is_directory: bool) -> bool | None:
        if rule := last_match(self._filters.globs, self._prefix + name, is_directory):
            return not rule.negated
        return self._ignore_verdict(name, is_directory)

    def _ignore_verdict(self, name: str, is_directory: bool) -> bool | None:
        for rules, relative in self._applicable(name):
            if rule := last_match(rules, relative, is_directory):
                return rule.negated
        return None

    def _applicable(self, name: str) -> Iterator[tuple[list[Rule], str]]:
        """The ignore rules over a path, strongest first, each with the path as it sees it."""
        path = f"{self._top}/{name}"
        for file_name in filter(self._rules.__contains__, self._filters.ignore_files):
            floor = ""
            if file_name not in _DOT_FILES:
                above = [top for top in self._repositories if below(path, top or "/")]
                if not above and self._filters.needs_repository:
                    continue
                floor = max(above, key=len, default="")
            directory = path
            while len(directory) > len(floor):
                directory = directory.rpartition("/")[0]
                if rules := self._rules[file_name].get(directory):
                    yield rules, path[len(directory) + 1 :]
        yield self._filters.extra_rules, self._prefix + name


def _size(node: VirtualPath) -> int:
    try:
        return node.stat().size
    except OSError:
        return 0


def _modified(node: VirtualPath) -> float:
    try:
        return node.stat().mtime
    except OSError:
        return 0.0
