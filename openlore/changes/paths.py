"""What one caller can reach, by the daemon's own reckoning: from their paths to real files."""

import errno
import os
from collections.abc import Sequence
from functools import cached_property

from attrs import frozen

from openlore.access.control import Access
from openlore.access.policy.docsets import AccessLevel, Docset, DocsetGrant, DocsetPath, Rights
from openlore.access.policy.layout import GrantedMount
from openlore.access.principal import Caller
from openlore.db.journal import FileId
from openlore.vfs.errors import failure, not_found, read_only
from openlore.vfs.folder import FolderSource
from openlore.vfs.source import below, join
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

    @property
    def host_path(self) -> str:
        return self.source.host_path(self.inner)

    @property
    def lineage(self) -> list[str]:
        """The inner paths from the top of the docset down to this one."""
        parts = self.inner.split("/") if self.inner else []
        return ["/".join(parts[: depth + 1]) for depth in range(len(parts))]


def denied(reason: str) -> OSError:
    return failure(errno.EACCES, f"access denied: {reason}")


class PathResolver:
    """Made in the reactor from the rights of the moment, then used in one thread."""

    def __init__(self, access: Access, caller: Caller, rights: Rights) -> None:
        self.caller = caller
        self.rights = rights
        self.docsets: Sequence[Docset] = access.docsets(rights)
        self.served: Sequence[DocsetPath] = [place.real() for place in access.layout.served]
        self._shown = {each.place.at: each for each in access.shown(rights)}

    @classmethod
    async def of(cls, access: Access, caller: Caller) -> "PathResolver":
        return cls(access, caller, await access.rights(caller))

    @cached_property
    def view(self) -> View:
        return View(each.folder.open() for each in self._shown.values())

    def locate(self, path: str, follow: bool = True) -> Target:
        """Raises "not found" for what lies in no docset of this caller."""
        clean = self.view.resolve(path)[0] if follow else self.view.lookup(path, False).path
        found = self.view.mount_of(clean)
        if found is None or found[0].at not in self._shown:
            raise not_found()
        target = self._target(self._shown[found[0].at], found[1])
        if any(target.source.is_excluded(inner) for inner in target.lineage):
            raise not_found()
        return target

    def find(self, file: FileId) -> Target | None:
        """Where this caller sees `file`, or would if it existed; writable places first."""
        root = self._roots.get(file.store)
        host_path = root and os.path.join(root, file.path).rstrip("/")
        for shown in sorted(self._shown.values(), key=lambda each: not each.holding.writes):
            inner = below(host_path, shown.place.host_path) if host_path else None
            if inner is not None:
                target = self._target(shown, inner)
                if all(target.source.admits(each, True) for each in target.lineage):
                    return target
        return None

    def tops(self, path: str) -> list[FileId]:
        """The docsets' files and folders that together hold all at or below `path`."""
        clean = self.view.resolve(path)[0]
        inside = [shown for at, shown in self._shown.items() if below(at, clean)]
        tops = [self._target(shown, "").file for shown in inside]
        try:
            return [self.locate(path).file, *tops]
        except FileNotFoundError:
            if not tops and not self.view.exists(path):
                raise
            return tops

    def permit(self, action: Action, path: str) -> Target:
        """The target, if the caller may do this to it."""
        try:
            target = self.locate(path, follow=not action.removes)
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
        check_names(target, is_directory=action.removes or action is Action.MKDIR)
        return target

    @cached_property
    def _roots(self) -> dict[str, str]:
        places = [*self.served, *(shown.place for shown in self._shown.values())]
        return {place.store.name: place.store.root for place in places}

    def _target(self, shown: GrantedMount, inner: str) -> Target:
        source = self.view.mounts[shown.place.at].source
        assert isinstance(source, FolderSource)
        host_path, store = source.host_path(inner), shown.place.store
        if not store.managed:
            # Served folders may overlap; the outermost names the file.
            around = [each.store for each in self.served if below(host_path, each.store.root)]
            store = min(around, key=lambda each: len(each.root), default=store)
        file = FileId(store.name, below(host_path, store.root) or "")
        return Target("/" + join(shown.place.at[1:], inner), file, shown.holding, source, inner)


def _check_inbox(holding: DocsetGrant, target: Target, action: Action) -> None:
    inbox = holding.docset.inbox
    inner = None if inbox is None else below(target.path, inbox)
    if inner is None or not (inner or action is Action.MKDIR):
        raise read_only()
    if action.removes:
        raise failure(errno.EROFS, "read-only filesystem: a publish grant cannot delete")


def check_names(target: Target, is_directory: bool) -> None:
    """A change must not make, replace or pass through anything that its view would hide."""
    try:
        target.file.path.encode()
    except UnicodeEncodeError:
        raise failure(errno.EILSEQ, "the name is not valid UTF-8") from None
    for inner in target.lineage:
        name = inner.rpartition("/")[2]
        if len(name.encode()) > _LONGEST_NAME:
            raise failure(errno.ENAMETOOLONG)
        last = inner == target.inner
        if not target.source.admits(inner, is_directory or not last):
            raise denied("the server's file filters do not admit this name")
        host_path = target.source.host_path(inner)
        if os.path.islink(host_path) and not (last and is_directory):
            raise denied("the name is taken")
        if not os.path.lexists(host_path) and _has_controls(name):
            raise failure(errno.EINVAL, "a new name must not hold control characters")


def _has_controls(name: str) -> bool:
    return any(char < " " or "\x7f" <= char <= "\x9f" for char in name)
