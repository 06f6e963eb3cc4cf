"""Pairs up the files and directories that diff compares, and reports on each pair."""

import posixpath
import shlex
import time
from datetime import UTC, datetime

from attrs import frozen

from openlore.base.text import decode, encode
from openlore.commands.compare._formats import quoted_name
from openlore.commands.compare._rules import DiffSettings
from openlore.commands.context import Context, Failure
from openlore.patterns import compile_glob
from openlore.vfs.devices import descriptor_named
from openlore.vfs.errors import not_found
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind

# A file is binary if it has a NUL among this many bytes at its start.
_SNIFFED = 4096


@frozen
class _File:
    """A file to compare. `node` is None for a stream, and for a missing file under -N."""

    name: str
    node: VirtualPath | None = None
    absent: bool = False

    @property
    def kind(self) -> Kind:
        return self.node.kind if self.node else Kind.FILE

    @property
    def description(self) -> str:
        if self.kind is Kind.FILE:
            return "regular file" if self.node and self.node.stat().size else "regular empty file"
        return "symbolic link" if self.kind is Kind.LINK else "directory"


class Differ:
    """Compares pairs of operands and prints the differences."""

    def __init__(self, context: Context) -> None:
        options = self._options = context.options
        self._context = context
        self._rules = DiffSettings(context)
        self._labels = options.values("label")
        if len(self._labels) > 2:
            raise Failure("too many file label options")
        case = options.last_of("ignore-file-name-case", "no-ignore-file-name-case")
        self._folds_names = case == "ignore-file-name-case"
        patterns = options.values("exclude")
        for path in options.values("exclude-from"):
            patterns += [line.rstrip() for line in self._read_patterns(path)]
        self._excluded = [compile_glob(each, ignore_case=self._folds_names) for each in patterns]
        self._streams: dict[str, bytes] = {}
        self._open_directories: list[tuple[str | None, ...]] = []
        self.differs = False

    def compare(self, old_name: str, new_name: str) -> None:
        old, new = self._find(old_name, True), self._find(new_name, False)
        if not (old and new):
            return
        if old.absent and new.absent:
            self._context.error(old.name, not_found())
            self._context.error(new.name, not_found())
        elif (
            old.absent or new.absent or (old.kind is Kind.DIRECTORY) == (new.kind is Kind.DIRECTORY)
        ):
            self._pair(old, new)
        elif "-" in (old_name, new_name):
            raise Failure("cannot compare '-' to a directory")
        elif old.kind is Kind.DIRECTORY:
            self._pair(
                self._find(posixpath.join(old_name, posixpath.basename(new_name)), True), new
            )
        else:
            self._pair(
                old, self._find(posixpath.join(new_name, posixpath.basename(old_name)), False)
            )

    def _read_patterns(self, path: str) -> list[str]:
        try:
            return decode(self._context.read(path)).removeprefix("\ufeff").splitlines()
        except OSError as error:
            raise Failure(f"{path}: {error.strerror}") from None

    def _may_be_absent(self, is_old: bool) -> bool:
        options = self._options
        return options.has("new-file") or (is_old and options.has("unidirectional-new-file"))

    def _find(self, name: str, is_old: bool) -> _File | None:
        path = self._context.path(name)
        if name == "-" or descriptor_named(path) is not None:
            return _File(name)
        try:
            follow = not self._options.has("no-dereference")
            return _File(name, self._context.view.lookup(path, follow))
        except OSError as error:
            if isinstance(error, FileNotFoundError) and self._may_be_absent(is_old):
                return _File(name, absent=True)
            self._context.error(name, error)
            return None

    def _report(self, line: str) -> None:
        self._context.print(line)
        self.differs = True

    def _pair(self, old: _File | None, new: _File | None) -> None:
        if not (old and new):
            return
        kinds = {each.kind for each in (old, new) if not each.absent}
        if kinds == {Kind.DIRECTORY}:
            if self._open_directories and not self._options.has("recursive"):
                self._context.print(f"Common subdirectories: {old.name} and {new.name}")
            else:
                self._directories(old, new)
        elif kinds == {Kind.LINK} and old.node and new.node:
            if old.node.link_text() != new.node.link_text():
                self._report(f"Symbolic links {old.name} and {new.name} differ")
        elif kinds & {Kind.DIRECTORY, Kind.LINK}:
            self._report(
                f"File {old.name} is a {old.description} "
                f"while file {new.name} is a {new.description}"
            )
        elif (before := self._content(old)) is not None and (
            after := self._content(new)
        ) is not None:
            self._files(old, new, before, after)

    def _entries(self, directory: _File) -> dict[bytes, str]:
        names = [child.name for child in directory.node.children()] if directory.node else []
        return {
            encode(name).lower() if self._folds_names else encode(name): name
            for name in names
            if not any(glob.matches(name) for glob in self._excluded)
        }

    def _directories(self, old: _File, new: _File) -> None:
        identity = tuple(each.node.path if each.node else None for each in (old, new))
        if identity in self._open_directories:
            self._context.error(f"{old.name}: recursive directory loop")
            return
        start = b"" if self._open_directories else encode(self._options.value("starting-file", ""))
        left, right = self._entries(old), self._entries(new)
        self._open_directories.append(identity)
        for key in sorted(key for key in left.keys() | right.keys() if key >= start):
            name = left.get(key) or right[key]
            if (key in left and key in right) or self._may_be_absent(key not in left):
                self._pair(
                    self._find(posixpath.join(old.name, name), True),
                    self._find(posixpath.join(new.name, right.get(key, name)), False),
                )
            else:
                self._report(f"Only in {old.name if key in left else new.name}: {name}")
        self._open_directories.pop()

    def _content(self, file: _File) -> bytes | None:
        try:
            if file.node or file.absent:
                return b"" if file.absent else self._context.read(file.name)
            if file.name not in self._streams:
                self._streams[file.name] = self._context.read(file.name)
            return self._streams[file.name]
        except OSError as error:
            self._context.error(file.name, error)
            return None

    def _files(self, old: _File, new: _File, before: bytes, after: bytes) -> None:
        options, rules = self._options, self._rules
        names = " and ".join([*self._labels, *[old.name, new.name][len(self._labels) :]])
        brief = options.has("brief")
        binary = not options.has("text") and b"\0" in before[:_SNIFFED] + after[:_SNIFFED]
        differs = before != after
        if not (binary or (brief and rules.is_exact)) and (differs or rules.shows_common_lines):
            texts = rules.compare(before, after)
            differs = bool(texts.significant)
            if not brief and (differs or rules.shows_common_lines):
                self._context.write(self._heading(old, new) + b"".join(rules.render(texts)))
        if differs and (brief or binary):
            self._context.print(f"{'Files' if brief else 'Binary files'} {names} differ")
        elif not differs and options.has("report-identical-files"):
            self._context.print(f"Files {names} are identical")
        self.differs |= differs

    def _heading(self, old: _File, new: _File) -> bytes:
        labels = list(map(encode, self._labels))
        names = [quoted_name(encode(each.name)) for each in (old, new)]
        lines = []
        if self._open_directories:
            words = [b"diff", *self._switches(), *labels, *names[len(labels) :]]
            lines.append(b" ".join(words))
        if self._rules.has_headers:
            dated = [b"%s\t%s" % (n, self._time(f)) for n, f in zip(names, (old, new), strict=True)]
            marks = (b"--- ", b"+++ ") if self._rules.format == "unified" else (b"*** ", b"--- ")
            for mark, title in zip(marks, labels + dated[len(labels) :], strict=True):
                lines.append(self._rules.style.paint("hd", mark + title))
        return b"".join(line + b"\n" for line in lines)

    def _switches(self) -> list[bytes]:
        words = list(self._context.arguments)
        for operand in reversed(self._context.operands):
            del words[len(words) - 1 - words[::-1].index(operand)]
        return [
            encode(f"'{word}'" if "=" in word and "'" not in word else shlex.quote(word))
            for word in words
        ]

    def _time(self, file: _File) -> bytes:
        seconds = file.node.stat().mtime if file.node else 0 if file.absent else time.time()
        moment = datetime.fromtimestamp(seconds, UTC)
        if self._rules.format == "context":
            return moment.ctime().encode()
        return f"{moment:%Y-%m-%d %H:%M:%S.%f}000 +0000".encode()
