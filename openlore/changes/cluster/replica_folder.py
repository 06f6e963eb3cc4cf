"""A node's copy of one store: a folder that is kept equal to the journal.

Nothing here is synced to disk. After a crash the copy is checked against the journal anyway.
"""

import os
import secrets
import shutil
import stat
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from attrs import frozen

from openlore.access.policy.docsets import StorageRoot
from openlore.base.files import TEMPORARY_PREFIX
from openlore.changes import staging
from openlore.changes.cluster.folders import Folder
from openlore.changes.disk_state import DIRECTORY, Stamp, digest_of, stamp_of
from openlore.db.journal import IMPLIED, Entry
from openlore.vfs.source import join

#: A content, by its hash.
Fetch = Callable[[str], bytes]
#: A removed tree with more files than this is deleted in the background.
_LARGE_TREE = 100


@frozen
class OutsideEdit:
    """An edit on disk, and where what it left was put; nowhere, if it was a removal."""

    host_path: str
    kept_at: Path | None


class ReplicaFolder:
    """Writes the journal's files into a folder, and undoes other edits there. Not thread-safe."""

    def __init__(self, store: StorageRoot, aside: Path) -> None:
        self.store = store
        #: Both grow until their reader empties them.
        self.touched: list[str] = []
        self.outside_edits: list[OutsideEdit] = []
        #: Told of each new folder before anything is put in it.
        self.on_folder: Callable[[str], object] = lambda path: None
        self._folder = Folder(store)
        self._aside = aside / store.name
        #: By path: a hash or `DIRECTORY`, and the time of its entry.
        self._wanted: dict[str, tuple[str, float]] = {}
        #: By path: what we put there, and how it looked then.
        self._placed: dict[str, tuple[str, Stamp]] = {}

    def adopt(self, is_kept: Callable[[str], bool]) -> None:
        """Accept the files that an earlier run left, as far as the database has their content."""
        os.makedirs(self.store.root, exist_ok=True)
        for name in os.listdir(self.store.root):
            if name.startswith(TEMPORARY_PREFIX):
                staging.discard(self._folder.host_path(name))
        for path, found in self._folder.walk():
            if stat.S_ISDIR(found.st_mode):
                self._placed[path] = DIRECTORY, stamp_of(found)
            elif (digest := self._hash(path, found)) and is_kept(digest):
                self._placed[path] = digest, stamp_of(found)

    def follow(self, entries: Iterable[Entry], fetch: Fetch) -> None:
        """Apply the newest entry of each of some paths. Safe to repeat after a failure."""
        ordered = sorted(entries, key=lambda entry: entry.path)
        for entry in ordered:
            if entry.leaves_nothing:
                self._wanted.pop(entry.path, None)
            else:
                self._wanted[entry.path] = entry.hash or DIRECTORY, entry.time
        # Every operation on this node waits meanwhile, so a whole tree takes one rename.
        moved, removed = self._rename_folders(ordered), set[str]()
        for entry in ordered:
            path = entry.path
            if not entry.leaves_nothing:
                if path not in moved or self._placed.get(path, [None])[0] != self.holds(path):
                    self._place(path, fetch)
            elif path.rpartition("/")[0] in removed:
                removed.add(path)
            else:
                self._remove(path)
                removed.add(path)

    def holds(self, path: str) -> str | None:
        """What the journal has at a path: a hash, `DIRECTORY`, or None."""
        return self._wanted[path][0] if path in self._wanted else None

    def is_in_order(self, path: str) -> bool:
        """Whether the disk has at a path what the journal has."""
        return self._is_in_order(path, self._status(path))

    def differing_paths(self) -> list[str]:
        """The paths that are not as they should be, parents first. Any thread may ask."""
        found = dict(self._folder.walk())
        paths = sorted({*found, *self._wanted.copy()})
        return [path for path in paths if not self._is_in_order(path, found.get(path))]

    def evict(self, paths: Iterable[str]) -> None:
        """Stop serving what we did not put there. This needs no database."""
        for path in paths:
            found = self._status(path)
            if found is None:
                if self._placed.pop(path, None):
                    self._note(OutsideEdit(self._folder.host_path(path), None))
            elif self._is_in_order(path, found):
                continue
            elif stat.S_ISDIR(found.st_mode) and self._may_be_folder(path):
                self._make_folder(path)
            elif path in self._placed and self._hash(path, found) == self._placed[path][0]:
                self._placed[path] = self._placed[path][0], stamp_of(found)
            elif path not in self._wanted or not self._is_ours(path, found):
                self._remove(path)

    def refill(self, paths: Iterable[str], fetch: Fetch) -> None:
        """Put the journal's files back at paths that were evicted."""
        for path in paths:
            if path in self._wanted:
                self._place(path, fetch)

    def _rename_folders(self, entries: Sequence[Entry]) -> set[str]:
        """Carry out moves of folders as renames. Returns the new paths of all that they held."""
        moved = set()
        for entry in entries:
            old, new = entry.peer_path or "", entry.path
            is_move = entry.leaves_folder and entry.peer_store == entry.store
            if not is_move or entry.note == IMPLIED or old in self._wanted or self._status(new):
                continue
            inside, found = self._placed_inside(old), self._status(old)
            # All that moves along must be something that the other entries bring up to date.
            is_whole = all(join(new, path) in self._wanted for path in inside)
            if found and is_whole and self._is_ours(old, found):
                self._make_folder(new.rpartition("/")[0])
                os.rename(self._folder.host_path(old), self._folder.host_path(new))
                self.touched += map(self._folder.host_path, (old, new))
                for path in inside:
                    placed = self._placed[join(new, path)] = self._placed.pop(join(old, path))
                    moved.add(join(new, path))
                    if placed[0] == DIRECTORY:
                        self.on_folder(join(new, path))
        return moved

    def _placed_inside(self, top: str) -> list[str]:
        """The paths that were put at or below `top`, relative to it."""
        prefix = f"{top}/"
        return [
            path[len(prefix) :] for path in self._placed if path == top or path.startswith(prefix)
        ]

    def _is_in_order(self, path: str, found: os.stat_result | None) -> bool:
        wanted = self.holds(path)
        if found is None:
            return wanted is None and bool(path)
        if stat.S_ISDIR(found.st_mode):
            return not path or (self._may_be_folder(path) and self._is_ours(path, found))
        return self._placed.get(path) == (wanted, stamp_of(found))

    def _may_be_folder(self, path: str) -> bool:
        # Each node makes the folders of homes and projects itself, when it first needs them.
        return self.holds(path) == DIRECTORY or (self.store.managed and path not in self._wanted)

    def _is_ours(self, path: str, found: os.stat_result) -> bool:
        return path in self._placed and self._placed[path][1] == stamp_of(found)

    def _place(self, path: str, fetch: Fetch) -> None:
        self._make_folder(path.rpartition("/")[0])
        digest, mtime = self._wanted[path]
        if digest == DIRECTORY:
            self._make_folder(path)
            return
        found = self._status(path)
        if self._is_in_order(path, found):
            return
        draft, host_path = self._scratch(), self._folder.host_path(path)
        try:
            with open(draft, "xb") as file:
                file.write(fetch(digest))
                file.flush()
                os.utime(draft, (mtime, mtime))
                if found and (stat.S_ISDIR(found.st_mode) or not self._is_ours(path, found)):
                    self._remove(path)
                os.replace(draft, host_path)
                self._placed[path] = digest, stamp_of(os.fstat(file.fileno()))
        except BaseException:
            staging.discard(draft)
            raise
        self.touched.append(host_path)

    def _make_folder(self, path: str) -> None:
        found = self._status(path)
        is_there = found is not None and stat.S_ISDIR(found.st_mode)
        if found and is_there and self._is_ours(path, found):
            return
        if path:
            self._make_folder(path.rpartition("/")[0])
            if not is_there:
                self._remove(path)
        host_path = self._folder.host_path(path)
        os.makedirs(host_path, exist_ok=True)
        self._placed[path] = DIRECTORY, stamp_of(os.lstat(host_path))
        self.on_folder(path)
        if not is_there:
            self.touched.append(host_path.rstrip("/"))

    def _remove(self, path: str) -> None:
        found, host_path = self._status(path), self._folder.host_path(path)
        if found and stat.S_ISDIR(found.st_mode):
            os.rename(host_path, gone := self._scratch())
            ours = {
                inner: self._placed.pop(join(path, inner))[1] for inner in self._placed_inside(path)
            }
            if len(ours) > _LARGE_TREE:
                threading.Thread(target=self._delete_tree, args=(path, gone, ours)).start()
            else:
                self._delete_tree(path, gone, ours)
        elif found and self._is_ours(path, found):
            os.unlink(host_path)
        elif found:
            self._set_aside(path, host_path)
        self._placed.pop(path, None)
        if found:
            self.touched.append(host_path)

    def _delete_tree(self, path: str, gone: str, ours: Mapping[str, Stamp]) -> None:
        """Delete the tree that was at `path`, but keep the files that someone else put in it."""
        for inner, found in Folder(StorageRoot("", gone)).walk():
            if not stat.S_ISDIR(found.st_mode) and ours.get(inner) != stamp_of(found):
                self._set_aside(join(path, inner), os.path.join(gone, inner))
        staging.discard(gone)

    def _set_aside(self, path: str, host_path: str) -> None:
        moment = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        kept_at = self._aside / f"{moment}-{secrets.token_hex(3)}" / path
        kept_at.parent.mkdir(parents=True)
        shutil.move(host_path, kept_at)
        self._note(OutsideEdit(self._folder.host_path(path), kept_at))

    def _note(self, edit: OutsideEdit) -> None:
        self.outside_edits.append(edit)
        self.touched.append(edit.host_path)

    def _status(self, path: str) -> os.stat_result | None:
        """None as well for what lies behind a link, which is not ours to touch."""
        host_path = self._folder.host_path(path)
        parent = os.path.dirname(host_path)
        try:
            found = os.lstat(host_path)
            return found if os.path.realpath(parent) == parent else None
        except (FileNotFoundError, NotADirectoryError):
            return None

    def _hash(self, path: str, found: os.stat_result) -> str | None:
        if not stat.S_ISREG(found.st_mode):
            return None
        return digest_of(self._folder.host_path(path))

    def _scratch(self) -> str:
        return self._folder.host_path(TEMPORARY_PREFIX + secrets.token_hex(12))
