"""A source that serves a folder of the host."""

import errno
import os
import stat
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from twisted.python.filepath import FilePath

from openlore.base.config.discovery import looks_like_config
from openlore.base.config.file_rules import FileRules
from openlore.vfs import sensitive
from openlore.vfs.errors import failure, not_found
from openlore.vfs.filters import Filter, Reason, forget_folders
from openlore.vfs.gitignore import IGNORE_FILE
from openlore.vfs.source import Kind, Source, Stat, below, join
from openlore.vfs.streams import FileReader, Reader

#: Rules for projects and homes, where anything may be kept.
UNFILTERED = FileRules(allowed=(), builtin=False)

_KINDS = {stat.S_IFREG: Kind.FILE, stat.S_IFDIR: Kind.DIRECTORY, stat.S_IFLNK: Kind.LINK}
# O_NONBLOCK: a file swapped for a FIFO must not hang the open.
_OPEN_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


class FolderSource(Source):
    """`subtree` of the folder `root`, less what `rules` filter out and what is `excluded`.

    Rules and exclusions are relative to `root`. A link at the root is resolved once, so make
    a new source to follow a swapped one.
    """

    def __init__(
        self,
        root: str,
        rules: FileRules,
        subtree: str = "",
        excluded: Iterable[str] = (),
        like: "FolderSource | None" = None,
    ) -> None:
        """`like` is a source with the same root and rules, whose filter this one then shares."""
        self.root: FilePath[str] = like.root if like else FilePath(os.path.realpath(root))
        self.rules = rules
        self.subtree = subtree
        self.excluded = tuple(excluded)
        self._prefix = os.path.join(self.root.path, "")
        self._filter: Filter = like._filter if like else Filter(rules, self.root.path)
        self._excluded = _by_folded(self.excluded)

    def host_path(self, path: str) -> str:
        """Where `path` lies on the host. Never show it to a caller."""
        return (self._prefix + join(self.subtree, path)).rstrip("/") or "/"

    def path_of(self, host_path: str) -> str | None:
        """The reverse of `host_path`, for a real path. Says nothing of filters."""
        return below(host_path, self.host_path(""))

    def admits(self, path: str, is_directory: bool) -> bool:
        """Whether `path` would be shown if it existed and no parent of it were excluded."""
        return self.reason(path, is_directory) is None

    def reason(self, path: str, is_directory: bool) -> Reason | None:
        """Why `admits` is false, for the operator."""
        inner = join(self.subtree, path)
        if not inner:
            return None
        if self._excluded and self._excludes(inner):
            return Reason.STATE
        return self._filter.reason(inner, is_directory)

    def is_excluded(self, path: str) -> bool:
        """Whether `path` is the top of another docset, or one of the server's own files."""
        return self._excludes(join(self.subtree, path))

    def write_refusal(self, path: str) -> str | None:
        """Why no caller may create, change or remove this file: it configures something."""
        inner = join(self.subtree, path)
        name = inner.rpartition("/")[2]
        if self._filter.is_named(inner):
            return None
        protected = any(below(fold(inner), fold(each)) is not None for each in self.rules.protected)
        is_config = name.lower() in sensitive.SERVER_FILES or looks_like_config(name)
        if protected or (self.rules.builtin and is_config):
            return "this file configures the server"
        exists = os.path.lexists(self._prefix + inner)
        if self.rules.builtin and sensitive.configures_agent(name, exists):
            return "this file configures coding agents, and files.include does not name it"
        return None

    def affected_by(self, path: str, is_directory: bool) -> str | None:
        """The file or directory that may look different after a change to `path` on the disk.

        For a file that decides what is served, such as a .gitignore, it is the whole directory.
        """
        parent, _, name = path.rpartition("/")
        if self.rules.builtin and name in (IGNORE_FILE, *sensitive.STATE_MARKERS):
            forget_folders()
            return parent
        if is_directory:
            forget_folders()
        reason = self.reason(path, is_directory)
        # Whether a .txt file is a credential depends on what it holds.
        return path if reason in (None, Reason.CREDENTIAL) else None

    def stored_name(self, path: str) -> str | None:
        """The name on disk of a visible entry that differs from `path` only in Unicode form."""
        parent, _, name = path.rpartition("/")
        wanted = unicodedata.normalize("NFC", name)
        try:
            names = [each for each in os.listdir(self.host_path(parent)) if not each.isascii()]
            same = [each for each in names if unicodedata.normalize("NFC", each) == wanted]
            if not same or name in same:
                return None
            self.stat(join(parent, same[0]))
        except OSError:
            return None
        return same[0]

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
        if spelled is None:
            return False
        if unicodedata.normalize("NFC", inner) in spelled:
            return True
        # Some disks ignore letter case, so another spelling may be the same file.
        try:
            return os.path.samefile(self._prefix + inner, self._prefix + spelled[0])
        except OSError:
            return False

    def _sanitised(self, path: str, error: OSError | ValueError) -> OSError:
        number = getattr(error, "errno", None) or errno.ENOENT
        return failure(number) if self.admits(path, True) else not_found()


@lru_cache(maxsize=64)
def _by_folded(paths: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    spellings: dict[str, tuple[str, ...]] = {}
    for path in paths:
        others = spellings.get(fold(path), ())
        spellings[fold(path)] = (*others, unicodedata.normalize("NFC", path))
    return spellings


def _kind_of(entry: os.DirEntry[str]) -> Kind | None:
    if entry.is_file(follow_symlinks=False):
        return Kind.FILE
    if entry.is_dir(follow_symlinks=False):
        return Kind.DIRECTORY
    return Kind.LINK if entry.is_symlink() else None


def fold(path: str) -> str:
    """A form of `path` that is equal for all spellings that some disk takes for one name."""
    return path.lower() if path.isascii() else unicodedata.normalize("NFC", path).casefold()
