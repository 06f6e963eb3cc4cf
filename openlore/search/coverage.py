"""Decides which paths of a view are read from an index, and which from the disk.

An index stands in for a directory only if nothing below it is special: no change since the build,
no other mount, nothing hidden from this caller. All else is left to the view itself, so the index
can be neither stale nor wider than the caller's rights.
"""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, Generic

import attrs

from openlore.base.errors import Refusal
from openlore.base.messages import Send
from openlore.search.catalogue import Catalogue, S, Span
from openlore.search.folder_scan import stamp_of
from openlore.search.kinds import IndexKind
from openlore.search.requests import GetIndexStatus, IndexStatus, rules_digest
from openlore.search.segment import DIRECTORY, OTHER_FILE, TEXT, UNREADABLE
from openlore.vfs.folder import FolderSource, fold
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind, below, join
from openlore.vfs.tree import Tree

# By kind and folder, so that a replaced build is let go of.
_open_builds: dict[tuple[str, str], tuple[str, Catalogue[Any]]] = {}


def ancestors(path: str) -> Iterator[str]:
    """The directories above a relative path, from its parent to the root, which is empty."""
    while path:
        path = path.rpartition("/")[0]
        yield path


@attrs.frozen
class FolderIndex(Generic[S]):
    """A build, and which of its paths cannot be trusted for one source. Those paths are folded."""

    catalogue: Catalogue[S]
    status: IndexStatus
    #: Nothing at or below these paths can be taken from the build.
    changed: frozenset[str]
    #: The directories that must be listed afresh.
    stale_dirs: frozenset[str]


class Coverage(Generic[S]):
    """One kind of index as one command sees it. Each folder's status is asked for once.

    Without `send`, nothing is covered. `special` gives further entries of a segment whose
    directories must be listed through the view.
    """

    def __init__(
        self,
        tree: Tree,
        send: Send | None,
        kind: IndexKind,
        open_segment: Callable[[str], S],
        special: Callable[[S], Iterable[int]] = lambda segment: (),
    ) -> None:
        self._tree = tree
        self._send = send
        self._kind = kind
        self._open_segment = open_segment
        self._special = special
        self._statuses: dict[GetIndexStatus, IndexStatus | None] = {}
        self._by_source: dict[tuple[GetIndexStatus, tuple[str, ...]], FolderIndex[S] | None] = {}
        self._by_mount: dict[str, FolderIndex[S] | None] = {}

    @property
    def awaits_first_build(self) -> bool:
        """Whether a folder that was asked about is being indexed for the first time."""
        return any(status and not status.directory for status in self._statuses.values())

    def spans(self, node: VirtualPath) -> list[Span[S]] | None:
        """The entries that stand for a file, or for a directory and all that is below it.

        The first is the node's own. None if the node must be read through the view.
        """
        if (index := self.index_of(node)) is None:
            return None
        path = path_in_folder(node)
        folded = fold(path)
        if index.changed and not index.changed.isdisjoint((folded, *ancestors(folded))):
            return None
        # A hook on reads must be told of each file.
        is_trusted = index.status.watched and not self._tree.before_read
        if node.is_directory and (
            not is_trusted or folded in index.stale_dirs or node.path in self._above_mounts
        ):
            return None
        if not (spans := index.catalogue.spans(path)):
            return None
        segment, entry, _ = spans[0]
        kinds = (DIRECTORY,) if node.is_directory else (TEXT, OTHER_FILE)
        if segment.paths[entry] != path or segment.kinds[entry] not in kinds:
            return None
        return spans if is_trusted or _stamp(node) == segment.stamps[entry] else None

    def index_of(self, node: VirtualPath) -> FolderIndex[S] | None:
        """The build for the folder that holds `node`, if there is one."""
        if node.mount is None or self._send is None:
            return None
        if node.mount.at not in self._by_mount:
            source, index = node.mount.source, None
            if type(source) is FolderSource:
                request = GetIndexStatus(
                    self._kind.name, source.root.path, rules_digest(source.rules)
                )
                key = request, source.excluded
                if key not in self._by_source:
                    self._by_source[key] = self._open(*key)
                index = self._by_source[key]
            self._by_mount[node.mount.at] = index
        return self._by_mount[node.mount.at]

    @cached_property
    def _above_mounts(self) -> set[str]:
        return {"/" + above for at in self._tree.mounts for above in ancestors(at[1:])}

    def _status(self, request: GetIndexStatus) -> IndexStatus | None:
        if self._send and request not in self._statuses:
            try:
                self._statuses[request] = self._send(request)
            except (Refusal, OSError):
                self._statuses[request] = None
        return self._statuses[request]

    def _open(self, request: GetIndexStatus, excluded: tuple[str, ...]) -> FolderIndex[S] | None:
        if (status := self._status(request)) is None or status.directory is None:
            return None
        key = request.kind, request.root
        if key not in _open_builds or _open_builds[key][0] != status.directory:
            if (opened := Catalogue.open(status.directory, self._open_segment)) is None:
                return None
            _open_builds[key] = status.directory, opened
        catalogue: Catalogue[S] = _open_builds[key][1]
        changed = [
            *status.changed,
            *set(catalogue.excluded).symmetric_difference(excluded),
            *catalogue.paths(lambda segment: segment.entries_of_kind(UNREADABLE)),
        ]
        parents = {path.rpartition("/")[0] for path in (*changed, *catalogue.paths(self._special))}
        stale = {each for parent in map(fold, parents) for each in (parent, *ancestors(parent))}
        return FolderIndex(catalogue, status, frozenset(map(fold, changed)), frozenset(stale))


def path_in_folder(node: VirtualPath) -> str:
    """The path of a node in the index of its folder, of which its mount may show only a part."""
    source = node.mount and node.mount.source
    return join(source.subtree, node.inner) if isinstance(source, FolderSource) else node.inner


def file_below(top: VirtualPath, path: str) -> VirtualPath:
    """The view's file for a path of the index, which is at or below the covered node `top`."""
    rest = below(path, path_in_folder(top))
    if not rest:
        return top
    return VirtualPath(
        top.tree, posixpath.join(top.path, rest), Kind.FILE, top.mount, join(top.inner, rest)
    )


def _stamp(node: VirtualPath) -> int | None:
    try:
        return stamp_of(os.lstat(node.host_path or ""))
    except OSError:
        return None
