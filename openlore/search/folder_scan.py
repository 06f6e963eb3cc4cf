"""Lists a folder, with enough about each file to tell whether an index of it is current."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator

import attrs

from openlore.base.text import encode
from openlore.vfs.folder import FolderSource
from openlore.vfs.source import Kind, join

_SECOND = 1_000_000_000
# Two writes within one tick of the filesystem's clock leave the same times behind.
_FINE_TICK = _SECOND // 20
_COARSE_TICK = 2 * _SECOND


@attrs.frozen
class FolderEntry:
    """A file, directory or link of a folder. Links are not followed."""

    path: str
    kind: Kind
    size: int = 0
    #: Differs whenever the file does. Zero if it changed too recently for its times to tell.
    stamp: int = 0
    #: False for a directory that could not be listed.
    readable: bool = True


def stamp_of(status: os.stat_result) -> int:
    """Differs whenever the file does; unlike the time of modification, it cannot be set back."""
    return hash((status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino))


def scan_folder(source: FolderSource, top: str = "") -> Iterator[FolderEntry]:
    """What `source` shows at and below `top`, in the order of a walk."""
    try:
        pending = [(top, source.stat(top).kind if top else Kind.DIRECTORY)]
    except OSError:
        return
    while pending:
        path, kind = pending.pop()
        if kind is not Kind.DIRECTORY:
            yield _describe(source, path, kind)
            continue
        try:
            kinds = source.list(path)
        except OSError:
            yield FolderEntry(path, kind, readable=False)
            continue
        yield FolderEntry(path, kind)
        names = sorted(kinds, key=encode, reverse=True)
        pending += [(join(path, name), kinds[name]) for name in names]


def read_file(source: FolderSource, entry: FolderEntry, largest: int) -> bytes | None:
    """None if the file is larger than `largest`, is unreadable, or has gone."""
    if entry.size > largest:
        return None
    try:
        # A directory on the way may have been swapped for a link since it was listed.
        host_path = source.host_path(entry.path)
        with source.open(entry.path) as reader:
            directory = os.path.dirname(host_path)
            if (reader.size or 0) > largest or os.path.realpath(directory) != directory:
                return None
            return reader.read_all()
    except OSError:
        return None


def _describe(source: FolderSource, path: str, kind: Kind) -> FolderEntry:
    try:
        status = os.lstat(source.host_path(path))
    except OSError:
        return FolderEntry(path, kind, stamp=1)
    tick = _FINE_TICK if status.st_ctime_ns % _SECOND else _COARSE_TICK
    settled = abs(time.time_ns() - status.st_ctime_ns) > tick
    return FolderEntry(path, kind, status.st_size, stamp_of(status) if settled else 0)
