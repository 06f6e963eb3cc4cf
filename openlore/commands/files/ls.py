from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

from openlore.base.text import encode
from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.files._colours import RESET, Palette
from openlore.commands.files._columns import Cell, filled, in_columns
from openlore.commands.files._ls_options import OPTIONS, Style, style_of
from openlore.commands.files._metadata import (
    OWNER_ID,
    disk_usage,
    joined,
    link_count,
    mode_text,
    type_mark,
)
from openlore.commands.files._quoting import columns, quoted, quoted_if_needed
from openlore.commands.files._times import Clock
from openlore.commands.text._orderings import version_key
from openlore.patterns import compile_glob
from openlore.vfs.errors import describe
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import OWNER, Kind, Stat


class _Entry:
    def __init__(self, name: str, node: VirtualPath) -> None:
        self.name = name
        self.node = node

    @cached_property
    def status(self) -> Stat:
        return self.node.stat()


_SORT_KEYS: dict[str, Callable[[_Entry], Any]] = {
    "size": lambda entry: -entry.status.size,
    "time": lambda entry: -entry.status.mtime,
    "version": lambda entry: version_key(encode(entry.name)),
    "extension": lambda entry: encode(entry.name[entry.name.rfind(".") :] * ("." in entry.name)),
    "width": lambda entry: columns(entry.name),
}


@command("ls", "List directories.", "[OPTION]... [FILE]...", OPTIONS, error_status=2)
def ls(context: Context) -> None:
    _Lister(context).run()


class _Lister:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._options = options = context.options
        self._style = style_of(context)
        self._printer = _Printer(context, self._style)
        self._dots = options.last_of("all", "almost-all", "f")
        patterns = options.values("ignore") + ([] if self._dots else options.values("hide"))
        patterns += ["*~", ".*~"] * options.has("ignore-backups")
        # A leading dot must be matched by a dot.
        self._ignored = [(text.startswith("."), compile_glob(text)) for text in patterns]
        self._follows = options.has("dereference")
        self._printed = False

    def run(self) -> None:
        words = self._context.operands or ["."]
        entries = self._sorted(self._operands(words))
        opens = not self._options.has("directory")
        directories = [entry for entry in entries if opens and entry.node.is_directory]
        if files := [entry for entry in entries if not (opens and entry.node.is_directory)]:
            self._printer.show(files, measured=entries)
            self._printed = True
        recursive = self._options.has("recursive")
        pending = [(entry, frozenset[str]()) for entry in reversed(directories)]
        while pending:
            directory, above = pending.pop()
            if directory.node.path in above:
                name = quoted_if_needed(directory.name)
                self._context.error(f"{name}: not listing already-listed directory")
                continue
            children = self._list(directory, recursive or len(words) > 1, bool(above))
            pending += [
                (_Entry(joined(directory.name, sub.name), sub.node), above | {directory.node.path})
                for sub in reversed(children)
                if recursive and sub.node.is_directory and sub.name not in (".", "..")
            ]

    def _operands(self, words: list[str]) -> Iterator[_Entry]:
        options, style = self._options, self._style
        follows = self._follows or options.has("dereference-command-line")
        enters = options.has("dereference-command-line-symlink-to-dir") or not (
            options.has("directory") or style.layout == "long" or style.marks == "classify"
        )
        for word in words:
            try:
                node = self._context.view.lookup(self._context.path(word), follow=follows)
                if enters and node.follow().is_directory:
                    node = node.follow()
            except OSError as error:
                self._context.error(f"cannot access {quoted(word)}", error)
            else:
                yield _Entry(word, node)

    def _list(self, directory: _Entry, titled: bool, nested: bool) -> list[_Entry]:
        context = self._context
        try:
            entries = self._sorted(self._children(directory.node))
        except OSError as error:
            context.warn(f"cannot open directory {quoted(directory.name)}: {describe(error)}")
            context.status = max(context.status, 1 if nested else 2)
            return []
        if titled:
            context.print("\n" * self._printed + self._style.quote(directory.name) + ":")
        self._printed = True
        if self._style.layout == "long" or self._options.has("size"):
            total = sum(disk_usage(entry.status) for entry in entries)
            context.write(f"total {self._style.blocks(total)}{self._style.end}")
        if entries:
            self._printer.show(entries, measured=entries)
        return entries

    def _children(self, directory: VirtualPath) -> Iterator[_Entry]:
        named = [(node.name, node) for node in directory.children()]
        if self._dots in ("all", "f"):
            named[:0] = [(".", directory), ("..", directory.tree.lookup(f"{directory.path}/.."))]
        for name, node in named:
            hidden = name.startswith(".")
            if (self._dots or not hidden) and not (self._ignored and self._ignores(name, hidden)):
                yield _Entry(name, node.follow() if self._follows else node)

    def _ignores(self, name: str, hidden: bool) -> bool:
        return any((dotted or not hidden) and glob.matches(name) for dotted, glob in self._ignored)

    def _sorted(self, unsorted: Iterable[_Entry]) -> list[_Entry]:
        if self._style.order == "none":
            return list(unsorted)
        entries = sorted(unsorted, key=lambda entry: encode(entry.name))
        if key := _SORT_KEYS.get(self._style.order):
            entries.sort(key=key)
        if self._options.has("reverse"):
            entries.reverse()
        if self._options.has("group-directories-first"):
            entries.sort(key=lambda entry: not entry.node.follow().is_directory)
        return entries


class _Printer:
    def __init__(self, context: Context, style: Style) -> None:
        self._context = context
        self._style = style
        self._clock = Clock(context)
        self._palette = Palette(context.environment) if style.colours else None
        self._has_painted = False
        options = context.options
        owner = str(OWNER_ID) if options.has("numeric-uid-gid") else OWNER
        owners = (not options.has("g"), not options.has("o", "no-group"), options.has("author"))
        #: What comes before the name. Each is aligned to the right.
        self._fields: list[Callable[[_Entry], str]] = []
        if options.has("inode"):
            self._fields.append(lambda entry: str(entry.node.inode))
        if options.has("size"):
            self._fields.append(lambda entry: style.blocks(disk_usage(entry.status)))
        if style.layout == "long":
            self._fields += [
                lambda entry: mode_text(entry.status),
                lambda entry: str(link_count(entry.node)),
                *[lambda entry: owner] * sum(owners),
                lambda entry: style.sizes(entry.status.size),
            ]

    def show(self, entries: list[_Entry], measured: list[_Entry]) -> None:
        """Print `entries`, in columns wide enough for all of `measured`, which includes them."""
        style = self._style
        if style.layout == "single-column" and not (self._fields or style.marks or style.colours):
            self._context.write("".join([style.quote(e.name) + style.end for e in entries]))
            return
        values = {entry: [field(entry) for field in self._fields] for entry in measured}
        widths = [max(map(len, column)) for column in zip(*values.values(), strict=True)]
        if style.layout == "commas":
            widths = [0] * len(widths)
        indents = style.aligns_quotes and any(style.quote(e.name) != e.name for e in measured)
        cells = [
            self._cell(entry, map(str.rjust, values[entry], widths), indents) for entry in entries
        ]
        lines: Iterable[str] = (text for text, _ in cells)
        if style.layout == "commas":
            lines = filled(cells, ",", style.width)
        elif style.layout in ("vertical", "across"):
            lines = in_columns(cells, style.layout == "across", style.width, style.tab)
        self._context.write(style.end.join(lines) + style.end)

    def _cell(self, entry: _Entry, fields: Iterable[str], indent: bool) -> Cell:
        style, kind = self._style, entry.node.kind
        name = style.quote(entry.name)
        before, after = "".join(f"{text} " for text in fields), self._mark(kind)
        if style.layout == "long":
            before += self._clock.by_age(style.times, entry.status.mtime) + " "
            if kind is Kind.LINK:
                after = f" -> {style.quote(entry.node.link_text())}"
                after += self._mark(entry.node.follow().kind) if style.marks != "slash" else ""
        if indent and name == entry.name:
            before += " "
        return before + self._painted(name, entry) + after, len(before + after) + columns(name)

    def _painted(self, text: str, entry: _Entry) -> str:
        painted = self._palette.paint(text, entry.name, entry.node.kind) if self._palette else text
        if painted != text and not self._has_painted:
            self._has_painted = True
            return RESET + painted
        return painted

    def _mark(self, kind: Kind) -> str:
        if not self._style.marks or (self._style.marks == "slash" and kind is not Kind.DIRECTORY):
            return ""
        return type_mark(kind)
