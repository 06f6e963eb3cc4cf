"""Collects, filters and sorts the entries that `tree` shows."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from attrs import define, field

from openlore.base.text import decode, encode
from openlore.commands.context import Context, Failure
from openlore.commands.files._lists import names_in
from openlore.commands.files._metadata import joined
from openlore.commands.searching.rg.ignore import GlobError, Rule, last_match, parse_rule
from openlore.commands.text._orderings import version_key
from openlore.patterns import compile_glob
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind, Stat

UNOPENED = "error opening dir"


@define
class TreeEntry:
    """A file or directory in the output of `tree`."""

    name: str
    path: str
    #: With a link followed.
    is_directory: bool
    #: None for a path that `--fromfile` read, or that is missing.
    node: VirtualPath | None = None
    children: list["TreeEntry"] = field(factory=list)
    #: Why it was not opened.
    problem: str = ""
    #: The bytes in all that is shown below it, for `--du`.
    contents_size: int = 0

    @property
    def link(self) -> str | None:
        return self.node.link_text() if self.node and self.node.kind is Kind.LINK else None

    @property
    def status(self) -> Stat:
        if self.node:
            return self.node.stat()
        return Stat(Kind.DIRECTORY if self.is_directory else Kind.FILE)

    @property
    def size(self) -> int:
        return self.status.size + self.contents_size


_ORDERS: dict[str, Callable[[TreeEntry], Any]] = {
    "name": lambda entry: 0,
    "version": lambda entry: version_key(encode(entry.name)),
    "size": lambda entry: -entry.size,
    "mtime": lambda entry: entry.status.mtime,
    "ctime": lambda entry: entry.status.mtime,
}
_ORDER_FLAGS = {"v": "version", "t": "mtime", "c": "ctime"}


def from_paths(name: str, paths: Iterable[str]) -> TreeEntry:
    root = TreeEntry(name, name, True)
    known = {name: root}
    for path in paths:
        parent = root
        for part in filter(None, path.removesuffix("\r").split("/")):
            parent.is_directory = True
            inner = joined(parent.path, part)
            if inner not in known:
                known[inner] = TreeEntry(part, inner, False)
                parent.children.append(known[inner])
            parent = known[inner]
        parent.is_directory |= path.endswith(("/", "/\r"))
    return root


def _rules(lines: list[str]) -> list[Rule]:
    """Parse .gitignore lines. As in git, an invalid pattern matches nothing."""
    rules = []
    for line in lines:
        with suppress(GlobError):
            rules.append(parse_rule(line, ignore_case=False))
    return [rule for rule in rules if rule]


class TreeBuilder:
    """Reads directories into a tree of entries, applying the filter and sort options."""

    def __init__(self, context: Context) -> None:
        options = context.options
        self._context = context
        self._has = {given.key for given in options}
        self._depth = options.integer("L", 0) if options.has("L") else None
        if self._depth == 0:
            raise Failure("Invalid level, must be greater than 0.")
        self._limit = options.integer("filelimit", 0)
        self._wanted = self._matcher(options.values("P"))
        self._unwanted = self._matcher(options.values("I"))
        sort = options.choice("sort", tuple(_ORDERS), "name")
        self._order = _ORDERS[_ORDER_FLAGS.get(options.last_of("sort", *_ORDER_FLAGS) or "", sort)]
        self._first = options.last_of("dirsfirst", "filesfirst")
        self._entered: set[str] = set()
        lines = [
            line for word in options.values("gitfile") for line in names_in(context, word, b"\n")
        ]
        self._given_rules = _rules(lines)
        #: The rules of each directory's .gitignore, by its path as shown.
        self._git_rules: dict[str, list[Rule]] = {}

    def build(self, root: TreeEntry) -> None:
        """Fill in all that is to be shown below `root`."""
        self._git_rules = {joined(root.path, ""): list(self._given_rules)}
        opened = []
        pending = [(root, 1)]
        while pending:
            entry, depth = pending.pop()
            entry.children = (
                self._open(entry, depth == 1) if depth <= (self._depth or depth) else []
            )
            opened.append(entry)
            pending += [(c, depth + 1) for c in reversed(entry.children) if c.is_directory]
        for entry in reversed(opened):
            if "prune" in self._has and "d" not in self._has:
                entry.children = [child for child in entry.children if self._kept_by_prune(child)]
            if "du" in self._has:
                entry.contents_size = sum(child.size for child in entry.children)
            self._sort(entry.children)

    def _open(self, entry: TreeEntry, is_root: bool) -> list[TreeEntry]:
        children = entry.children
        if entry.node:
            directory = entry.node.follow()
            if directory is not entry.node and "l" not in self._has:
                return []
            if directory is not entry.node and directory.path in self._entered:
                entry.problem = "recursive, not followed"
                return []
            self._entered.add(directory.path)
            try:
                children = [
                    TreeEntry(n.name, joined(entry.path, n.name), n.follow().is_directory, n)
                    for n in directory.children()
                ]
                self._read_gitignore(entry, children)
            except OSError:
                entry.problem = UNOPENED
                return []
        takes_all = "P" not in self._has or (not is_root and self._is_matched_directory(entry))
        children = [child for child in children if self._is_shown(child, takes_all)]
        if 0 < self._limit < len(children):
            entry.problem = f"{len(children)} entries exceeds filelimit, not opening dir"
            return []
        return children

    def _is_shown(self, entry: TreeEntry, takes_all: bool) -> bool:
        hides_dots = "a" not in self._has and entry.name not in (".", "..")
        if self._unwanted(entry) or (entry.name.startswith(".") and hides_dots):
            return False
        if self._is_gitignored(entry):
            return False
        return entry.is_directory or ("d" not in self._has and (takes_all or self._wanted(entry)))

    def _read_gitignore(self, parent: TreeEntry, children: list[TreeEntry]) -> None:
        for child in children if "gitignore" in self._has else ():
            if child.name == ".gitignore" and child.node and not child.is_directory:
                with child.node.open() as reader:
                    rules = _rules(decode(reader.read_all()).splitlines())
                self._git_rules.setdefault(joined(parent.path, ""), []).extend(rules)

    def _is_gitignored(self, entry: TreeEntry) -> bool:
        """Whether .gitignore rules exclude the entry. The nearest file with a match decides."""
        for prefix, rules in reversed(self._git_rules.items()):
            inner = entry.path.removeprefix(prefix)
            if inner != entry.path and (rule := last_match(rules, inner, entry.is_directory)):
                return not rule.negated
        return False

    def _is_matched_directory(self, entry: TreeEntry) -> bool:
        return "matchdirs" in self._has and self._wanted(entry)

    def _kept_by_prune(self, entry: TreeEntry) -> bool:
        is_empty = entry.is_directory and not (entry.children or entry.link)
        return not is_empty or self._is_matched_directory(entry)

    def _sort(self, entries: list[TreeEntry]) -> None:
        if "U" in self._has:
            return
        entries.sort(key=lambda entry: (self._order(entry), encode(entry.name)))
        if "r" in self._has:
            entries.reverse()
        if self._first:
            entries.sort(key=lambda entry: entry.is_directory != (self._first == "dirsfirst"))

    def _matcher(self, patterns: list[str]) -> Callable[[TreeEntry], bool]:
        """Compile -P or -I patterns to a test.

        `|` separates alternatives, and one that ends in a slash matches only directories.
        """
        ignore_case = "ignore-case" in self._has
        globs = [
            (text.endswith("/"), compile_glob(text.removesuffix("/"), ignore_case=ignore_case))
            for pattern in patterns
            for text in pattern.split("|")
        ]
        return lambda entry: any(
            (entry.is_directory or not directories_only) and glob.matches(entry.name)
            for directories_only, glob in globs
        )
