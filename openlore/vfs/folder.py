"""A folder of the host as a source."""

import errno
import os
import re
import stat
import sys
import unicodedata
from collections.abc import Iterable

from twisted.python.filepath import FilePath

from openlore.base.config.settings import FileRules
from openlore.vfs.errors import failure, not_found
from openlore.vfs.filters import filter_for
from openlore.vfs.source import Kind, Source, Stat, below, join
from openlore.vfs.streams import FileReader, Reader

#: Rules for projects and homes, where anything may be kept.
UNFILTERED = FileRules(allowed=(), denied=(), ignore=())

_KINDS = {stat.S_IFREG: Kind.FILE, stat.S_IFDIR: Kind.DIRECTORY, stat.S_IFLNK: Kind.LINK}
# O_NONBLOCK: a file swapped for a FIFO must not hang the open.
_OPEN_FLAGS = os.O_RDONLY | sum(
    getattr(os, name, 0) for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY")
)
# What Windows takes for another name: a separator, a stream, a wildcard, a short name, a device,
# and a trailing dot or space.
_WINDOWS_ALIAS = re.compile(
    r'[\\:<>"*?]|~[0-9]|[. ](/|$)|(^|/)(con|prn|aux|nul|com[0-9]|lpt[0-9]|con(in|out)\$) *([./]|$)',
    re.IGNORECASE,
)


class FolderSource(Source):
    """`subtree` of the folder `root`, less what `rules` filter out and what is `excluded`.

    Rules and exclusions are relative to `root`. A link at the root is resolved once, so make
    a new source to follow a swapped one.
    """

    def __init__(
        self, root: str, rules: FileRules, subtree: str = "", excluded: Iterable[str] = ()
    ) -> None:
        self.root: FilePath[str] = FilePath(os.path.realpath(root))
        self.rules = rules
        self.subtree = subtree
        self.excluded = tuple(excluded)
        self._prefix = os.path.join(self.root.path, "")
        self._filter = filter_for(rules)
        self._excluded = {fold(path): path for path in self.excluded}

    def host_path(self, path: str) -> str:
        host_path = (self._prefix + join(self.subtree, path)).rstrip("/") or "/"
        return os.path.normpath(host_path) if sys.platform == "win32" else host_path

    def path_of(self, host_path: str) -> str | None:
        """The reverse of `host_path`, for a real path. Says nothing of filters."""
        return below(host_path, self.host_path(""))

    def admits(self, path: str, is_directory: bool) -> bool:
        """Whether `path` would be shown if it existed and its parents were shown."""
        inner = join(self.subtree, path)
        if not inner:
            return True
        if sys.platform == "win32" and _WINDOWS_ALIAS.search(inner):
            return False
        admitted = self._filter.admits if path else self._filter.admits_whole
        return admitted(inner, is_directory) and not (self._excluded and self._excludes(inner))

    def is_excluded(self, path: str) -> bool:
        return self._excludes(join(self.subtree, path))

    def stat(self, path: str) -> Stat:
        host_path = self.host_path(path)
        try:
            found = os.lstat(host_path)
        except (OSError, ValueError) as error:
            raise self._sanitised(path, error) from None
        kind = _KINDS.get(stat.S_IFMT(found.st_mode))
        if kind is None or not self._shows(path, kind):
            raise not_found()
        # A link on the way to the subtree would lead out of the folder unseen.
        if not path and self.subtree and os.path.realpath(host_path) != host_path:
            raise not_found()
        return Stat(kind, 4096 if kind is Kind.DIRECTORY else found.st_size, found.st_mtime)

    def list(self, path: str) -> dict[str, Kind]:
        try:
            with os.scandir(self.host_path(path)) as entries:
                kinds = {entry.name: _kind_of(entry) for entry in entries}
        except OSError as error:
            raise self._sanitised(path, error) from None
        return {
            name: kind
            for name, kind in kinds.items()
            if kind is not None and self._shows(join(path, name), kind)
        }

    def open(self, path: str) -> Reader:
        try:
            descriptor = os.open(self.host_path(path), _OPEN_FLAGS)
        except OSError as error:
            raise self._sanitised(path, error) from None
        found = os.fstat(descriptor)
        if not stat.S_ISREG(found.st_mode):
            os.close(descriptor)
            raise not_found()
        return FileReader(descriptor, found.st_size)

    def _shows(self, path: str, kind: Kind) -> bool:
        if kind is Kind.LINK:
            return self.admits(path, os.path.isdir(self.host_path(path)))
        return self.admits(path, kind is Kind.DIRECTORY)

    def _excludes(self, inner: str) -> bool:
        spelled = self._excluded.get(fold(inner))
        if spelled is None or inner in self.excluded:
            return spelled is not None
        # Some disks ignore case and accents' forms, so another spelling may be the same file.
        try:
            return os.path.samefile(self._prefix + inner, self._prefix + spelled)
        except OSError:
            return False

    def _sanitised(self, path: str, error: OSError | ValueError) -> OSError:
        number = getattr(error, "errno", None) or errno.ENOENT
        return failure(number) if self.admits(path, True) else not_found()


def _kind_of(entry: os.DirEntry[str]) -> Kind | None:
    if entry.is_file(follow_symlinks=False):
        return Kind.FILE
    if entry.is_dir(follow_symlinks=False):
        return Kind.DIRECTORY
    return Kind.LINK if entry.is_symlink() else None


def fold(path: str) -> str:
    """The same for all spellings that some disk takes for one name."""
    return unicodedata.normalize("NFC", path).casefold()
