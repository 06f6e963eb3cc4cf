"""Follows docsets' folders on the disk, so that losing one never widens who reads its files."""

import os
import resource
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from twisted.logger import Logger

from openlore.access.policy.docsets import Docset, DocsetPath
from openlore.access.policy.model import Displacement
from openlore.vfs.source import below

log = Logger()

# A directory that changes twice within one tick of the disk's clock keeps its times.
_FINE_TICK, _COARSE_TICK = 50_000_000, 2_000_000_000
_MOST_IN_SHORT_LOOK = 500
_DELETED = " (deleted)"


class FolderTracker:
    """Notices when a folder or file that a docset names is moved, removed or relinked.

    A check costs a `stat` for each parent directory of those. Where /proc is at hand, each is
    held open, which tells where it has gone.
    """

    def __init__(self) -> None:
        self.displacement = Displacement()
        self._places: list[tuple[str, DocsetPath]] = []
        #: Open descriptors of what was found at each place, by its path as written.
        self._held: dict[str, list[int]] = {}
        #: Those that now lie elsewhere, with where.
        self._moved: dict[int, str | None] = {}
        self._paths: list[str] = []
        self._identities: list[tuple[int, ...]] = []
        self._parents: list[str] = []
        self._stamps: list[tuple[int, ...]] | None = None

    def follow(self, docsets: Iterable[Docset]) -> None:
        """Track these docsets from now on. What is known of places that stay is kept."""
        self._places = [
            (docset.name, place)
            for docset in docsets
            for place in docset.places
            if place.subtree and not place.store.managed
        ]
        for path in self._held.keys() - {place.host_path for _, place in self._places}:
            for descriptor in self._held.pop(path):
                os.close(descriptor)
        self._locate()

    def is_surely_unchanged(self) -> bool:
        """Whether a short look shows that `has_changed` would be false."""
        return (
            len(self._parents) <= _MOST_IN_SHORT_LOOK
            and list(map(_stamp, self._parents)) == self._stamps
            and self._moved_have_stayed()
        )

    def has_changed(self) -> bool:
        """Whether any place has changed since the last call. Updates `displacement`."""
        if self._moved_have_stayed():
            stamps = list(map(_stamp, self._parents))
            if stamps == self._stamps:
                return False
            self._stamps = stamps if all(map(_is_settled, stamps)) else None
            if list(map(_identity, self._paths)) == self._identities:
                return False
        before = self.displacement
        self._locate()
        _report(before, self.displacement)
        return True

    def _moved_have_stayed(self) -> bool:
        return all(_location(descriptor) == where for descriptor, where in self._moved.items())

    def _locate(self) -> None:
        real = [place.real() for _, place in self._places]
        paths = {
            path for place in (*real, *(each for _, each in self._places)) for path in _way(place)
        }
        self._paths = list(paths)
        self._parents = list({os.path.dirname(path) for path in paths} & paths)
        # A served folder that is a link is swapped in the directory above it.
        self._parents += {os.path.dirname(path) for path in paths if os.path.islink(path)}
        self._identities, self._stamps = list(map(_identity, self._paths)), None
        self._moved, lost = {}, []
        can_hold = len(self._places) < resource.getrlimit(resource.RLIMIT_NOFILE)[1] // 4
        for (name, written), place in zip(self._places, real, strict=True):
            moved = self._moves(written.host_path, place, can_hold)
            self._moved |= moved
            if not moved and not os.path.exists(written.host_path):
                lost.append((name, place.host_path))
        moved_to = tuple(sorted(filter(None, self._moved.values())))
        self.displacement = Displacement(moved_to, tuple(lost))

    def _moves(self, written: str, place: DocsetPath, can_hold: bool) -> dict[int, str]:
        """Where in the served folder the things are that were once at this place."""
        moved, present = {}, []
        for descriptor in self._held.pop(written, ()):
            where = _location(descriptor)
            if where == place.host_path:
                present.append(descriptor)
            elif where and below(where, place.store.root):
                moved[descriptor] = where
            else:
                os.close(descriptor)
        if not present and can_hold and hasattr(os, "O_PATH"):
            with suppress(OSError):
                present.append(_hold(place.host_path))
        self._held[written] = [*present, *moved]
        return moved


def _hold(host_path: str) -> int:
    """Open `host_path`, raising the limit on open files so that half stays free for clients."""
    descriptor = os.open(host_path, os.O_PATH)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if descriptor > soft // 2:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, soft * 2), hard))
    return descriptor


def _report(before: Displacement, now: Displacement) -> None:
    for where in set(now.moved_to) - set(before.moved_to):
        log.error(
            "a docset was moved to {where}, which stays hidden; update lore.json", where=where
        )
    for name, where in set(now.lost) - set(before.lost):
        log.error(
            "{where}, of the docset {name}, is gone: the docsets around it are closed to those "
            "who may not read it, until it is back or lore.json is updated",
            name=name,
            where=where,
        )


def _way(place: DocsetPath) -> Iterator[str]:
    """The host paths from the served folder down to `place`."""
    path = place.store.root
    yield path
    for name in filter(None, place.subtree.split("/")):
        yield (path := os.path.join(path, name))


def _location(descriptor: int) -> str | None:
    try:
        where = os.readlink(f"/proc/self/fd/{descriptor}")
    except OSError:
        return None
    return None if where.endswith(_DELETED) and not os.path.lexists(where) else where


def _identity(host_path: str) -> tuple[int, ...]:
    try:
        found = os.lstat(host_path)
    except OSError:
        return ()
    # A new link can get the old one's inode, but not its time.
    is_link = stat.S_ISLNK(found.st_mode)
    return found.st_dev, found.st_ino, found.st_ctime_ns * is_link


def _stamp(host_path: str) -> tuple[int, ...]:
    try:
        found = os.stat(host_path)
    except OSError:
        return ()
    return found.st_ino, found.st_ctime_ns


def _is_settled(stamp: tuple[int, ...]) -> bool:
    changed = stamp[-1] if stamp else 0
    return abs(time.time_ns() - changed) > (_FINE_TICK if changed % 10**9 else _COARSE_TICK)
