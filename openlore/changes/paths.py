"""Maps a caller's paths to host files, and checks that the caller may change them."""

import errno
import os
import posixpath
import stat
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from weakref import WeakKeyDictionary

from attrs import frozen

from openlore.access.control import Access
from openlore.access.policy.docsets import (
    AccessLevel,
    ApprovalRule,
    Docset,
    DocsetGrant,
    DocsetPath,
    Rights,
    StorageRoot,
)
from openlore.access.policy.layout import GrantedMount
from openlore.access.policy.mounts import MountTable
from openlore.access.principal import Caller
from openlore.base.config.settings import Settings
from openlore.db.journal import FileId, lineage
from openlore.vfs.errors import failure, not_found, read_only
from openlore.vfs.folder import FolderSource
from openlore.vfs.source import below, join
from openlore.vfs.spec import open_mounts
from openlore.vfs.tree import LONGEST_PATH
from openlore.vfs.view import View
from openlore.vfs.writing import Action

_LONGEST_NAME = 255


@frozen
class Target:
    """A file or folder of a docset, which need not exist."""

    #: As the caller sees it.
    path: str
    file: FileId
    holding: DocsetGrant
    source: FolderSource
    #: The path inside `source`.
    inner: str
    store: StorageRoot

    @cached_property
    def host_path(self) -> str:
        return self.source.host_path(self.inner)

    @property
    def lineage(self) -> tuple[str, ...]:
        """The inner paths from just below the top of the mount down to this one."""
        return lineage(self.inner)[1:]

    @property
    def mount_top(self) -> FileId:
        """The top of the mount that holds it."""
        return FileId(self.file.store, self.file.path.removesuffix(self.inner).rstrip("/"))

    @property
    def docset_depth(self) -> int:
        """How many folders deep in the store the top of its mount lies."""
        return len(lineage(self.mount_top.path)) - 1

    @property
    def is_writable(self) -> bool:
        """Whether the caller's grant covers writing here."""
        if self.holding.grant is AccessLevel.PUBLISH:
            return self.holding.writes and bool(below(self.path, self.holding.docset.inbox or "-"))
        return self.holding.writes

    def child(self, path: str) -> "Target":
        """The target at `path` below this one; this one for the empty path."""
        file = FileId(self.file.store, join(self.file.path, path))
        inner = join(self.inner, path)
        return Target(join(self.path, path), file, self.holding, self.source, inner, self.store)


def denied(reason: str) -> OSError:
    return failure(errno.EACCES, f"access denied: {reason}")


def outermost_store(host_path: str, stores: Iterable[StorageRoot]) -> StorageRoot | None:
    """The store that names a host file. Of served folders that overlap, that is the outer one."""
    around = [store for store in stores if below(host_path, store.root) is not None]
    return min(around, key=lambda store: (not store.managed, len(store.root)), default=None)


class _MountIndex:
    """The mounts of one set of rights, indexed so that a lookup costs the same for any number."""

    def __init__(self, access: Access, table: MountTable) -> None:
        self.table = table
        self.mounts = mounts = table.granted
        self.docsets = table.docsets
        self.settings = access.layout.settings
        self.served = [place.real() for place in access.layout.served]
        self.by_path = {mount.place.at: mount for mount in mounts}
        self.has_aliases = len(table.folders) > len(mounts)
        self._sources: dict[str, FolderSource] = {}

    @cached_property
    def view(self) -> View:
        return View(open_mounts(self.table.folders))

    @cached_property
    def rules(self) -> list[ApprovalRule]:
        return [rule for docset in self.docsets for rule in docset.approval_rules]

    @cached_property
    def by_file(self) -> dict[FileId, list[GrantedMount]]:
        found: dict[FileId, list[GrantedMount]] = {}
        for mount in self.mounts:
            found.setdefault(self.top_of(mount)[1], []).append(mount)
        return found

    @cached_property
    def tops_below(self) -> dict[str, list[FileId]]:
        """For each folder that has mounts below it, their tops."""
        found: dict[str, list[FileId]] = {}
        for top, mounts in self.by_file.items():
            for folder in (each for mount in mounts for each in lineage(mount.place.at[1:])[:-1]):
                found.setdefault(f"/{folder}", []).append(top)
        return found

    def top_of(self, mount: GrantedMount) -> tuple[StorageRoot, FileId]:
        store = mount.place.store
        if store.managed:
            return store, FileId(store.name, mount.place.subtree)
        host_path = mount.place.host_path
        store = outermost_store(host_path, (place.store for place in self.served)) or store
        return store, FileId(store.name, below(host_path, store.root) or "")

    def target(self, mount: GrantedMount, inner: str) -> Target:
        at = mount.place.at
        if at not in self._sources:
            source = mount.folder.open().source
            assert isinstance(source, FolderSource)
            self._sources[at] = source
        store, top = self.top_of(mount)
        file = FileId(top.store, join(top.path, inner))
        path = "/" + join(at[1:], inner)
        return Target(path, file, mount.holding, self._sources[at], inner, store)


_indexes: WeakKeyDictionary[Rights, _MountIndex] = WeakKeyDictionary()


class PathResolver:
    """Maps one caller's paths to host files. Use it in a thread, unless a method says otherwise.

    To create one on the reactor, give it the `table` from `Access.current_mounts`.
    """

    def __init__(
        self, access: Access, caller: Caller, rights: Rights, table: MountTable | None = None
    ) -> None:
        self.caller = caller
        self.rights = rights
        table, index = table or access.mount_table(rights), _indexes.get(rights)
        if index is None or index.table is not table:
            index = _indexes[rights] = _MountIndex(access, table)
        self._index = index

    @property
    def view(self) -> View:
        """The caller's docsets, for reading."""
        return self._index.view

    @property
    def docsets(self) -> Sequence[Docset]:
        """Every docset whose rules bind the caller."""
        return self._index.docsets

    @property
    def settings(self) -> Settings:
        return self._index.settings

    @property
    def served(self) -> Sequence[DocsetPath]:
        return self._index.served

    @property
    def approval_rules(self) -> Sequence[ApprovalRule]:
        return self._index.rules

    def mount_top(self, path: str) -> FileId | None:
        """The top of the innermost mount over a clean path. It does not block."""
        at = self.mount_point(path)
        return None if at is None else self._index.top_of(self._index.by_path[at])[1]

    def mount_point(self, path: str) -> str | None:
        """The innermost mount over a clean path. It does not block."""
        points = ("/" + each for each in reversed(lineage(path[1:])))
        return next((at for at in points if at in self._index.by_path), None)

    def locate(self, path: str, follow: bool = True) -> Target:
        """The target of a path. Raises "not found" if it lies in none of the caller's docsets."""
        target = self._at(path) if _is_clean(path) else None
        if target is None or self._index.has_aliases or not _means_what_it_says(target):
            target = self._at(self._resolve(path, follow))
        if target is None or any(map(target.source.is_excluded, target.lineage)):
            raise not_found()
        return target

    def find(self, file: FileId) -> Target | None:
        """Where the caller sees `file`, or would if it existed. Writable places come first."""
        shown = (
            target
            for target in self._places_of(file)
            if all(target.source.admits(inner, True) for inner in target.lineage)
        )
        return max(shown, key=lambda target: target.is_writable, default=None)

    def tops(self, path: str) -> list[FileId]:
        """The files and folders that together hold everything at or below `path`."""
        index = self._index
        clean = posixpath.normpath(path) if _is_clean(path.rstrip("/") or "/") else None
        if clean is None or index.has_aliases or self.mount_point(clean):
            try:
                clean = self.locate(path).path
            except FileNotFoundError:
                clean = self.view.resolve(path)[0]
        tops = index.tops_below.get(clean, [])
        try:
            return [self.locate(clean).file, *tops] if self.mount_point(clean) else tops
        except FileNotFoundError:
            return tops

    def permit(self, action: Action, path: str) -> Target:
        """The target, if the caller may do this to it. Raises `OSError`."""
        takes_name = action.removes or action is Action.MOVE
        try:
            target = self.locate(path, follow=not takes_name)
        except FileNotFoundError:
            if action.removes and not self.view.exists(path):
                raise
            raise read_only() from None
        holding = target.holding
        if not holding.writes:
            raise read_only()
        if holding.grant is AccessLevel.PUBLISH or action is Action.PUBLISH:
            _check_inbox(holding, target, action)
        if not target.inner and (action.removes or action is Action.MKDIR):
            raise denied("this is the top of a docset")
        check_names(target, is_directory=takes_name or action is Action.MKDIR)
        return target

    def permit_below(self, removed: Target, action: Action, path: str) -> Target:
        """As `permit`, for a clean path below something that the same change removes first."""
        if not _is_clean(path):
            raise not_found()
        target = removed.child(below(path, removed.path) or "")
        for inner in target.lineage[len(removed.lineage) - 1 :]:
            check_name(target.source, inner, inner != target.inner or action is Action.MKDIR)
        return target

    def _at(self, clean: str) -> Target | None:
        at = self.mount_point(clean)
        if at is None:
            return None
        return self._index.target(self._index.by_path[at], below(clean, at) or "")

    def _resolve(self, path: str, follow: bool) -> str:
        if not follow:
            try:
                return self.view.lookup(path, follow=False).path
            except FileNotFoundError:
                pass
        clean, node = self.view.resolve(path)
        if node and node.original:
            raise not_found()
        return clean

    def _places_of(self, file: FileId) -> Iterator[Target]:
        for top in reversed(lineage(file.path)):
            for mount in self._index.by_file.get(FileId(file.store, top), ()):
                yield self._index.target(mount, below(file.path, top) or "")


def check_names(target: Target, is_directory: bool) -> None:
    """Refuse to make, replace or pass through anything that the caller's view would hide."""
    for inner in target.lineage:
        last = inner == target.inner
        check_name(target.source, inner, is_directory or not last)
        if os.path.islink(target.source.host_path(inner)) and not (last and is_directory):
            raise denied("the name is taken")


def check_name(source: FolderSource, inner: str, is_directory: bool) -> None:
    """Refuse a last name that is invalid, is filtered out, or is that of a config file."""
    name = inner.rpartition("/")[2]
    try:
        if len(name.encode()) > _LONGEST_NAME:
            raise failure(errno.ENAMETOOLONG)
    except UnicodeEncodeError:
        raise failure(errno.EILSEQ, "the name is not valid UTF-8") from None
    if not is_directory and (reason := source.write_refusal(inner)):
        raise denied(reason)
    if not source.admits(inner, is_directory):
        raise denied("the server's file filters do not admit this name")
    if _has_controls(name) and not os.path.lexists(source.host_path(inner)):
        raise failure(errno.EINVAL, "a new name must not hold control characters")


def _is_clean(path: str) -> bool:
    is_normal = path == "/" + posixpath.normpath(path).lstrip("/")
    return is_normal and "\0" not in path and len(path) <= LONGEST_PATH


def _means_what_it_says(target: Target) -> bool:
    """Whether the view would reach the same file: by no link, other spelling or text form."""
    for inner in target.lineage:
        try:
            mode = os.lstat(target.source.host_path(inner)).st_mode
        except OSError as error:
            may_be_text_form = inner.endswith(".md") and inner.rpartition("/")[2].count(".") > 1
            return error.errno == errno.ENOENT and inner.isascii() and not may_be_text_form
        if not (stat.S_ISDIR(mode) or (stat.S_ISREG(mode) and inner == target.inner)):
            return False
    return True


def _check_inbox(holding: DocsetGrant, target: Target, action: Action) -> None:
    inbox = holding.docset.inbox
    inner = None if inbox is None else below(target.path, inbox)
    if inner is None or not (inner or action is Action.MKDIR):
        raise read_only()
    if action.removes:
        raise failure(errno.EROFS, "read-only filesystem: a publish grant cannot delete")


def _has_controls(name: str) -> bool:
    return not name.isprintable() and any(c < " " or "\x7f" <= c <= "\x9f" for c in name)
