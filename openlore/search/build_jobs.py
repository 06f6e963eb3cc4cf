"""What a kind of index must provide, and what its builder is given."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import attrs

from openlore.vfs.folder import FolderSource
from openlore.vfs.source import Kind


@attrs.frozen
class IndexKind:
    name: str
    #: `module:function`. It is called with a `Job` in a process of its own, so the daemon never
    #: imports it.
    builder: str
    #: Raise it when the format changes: what an older builder left in the cache is then not used.
    version: int = 1


@attrs.frozen
class Entry:
    """A file, directory or link of the folder. Links are not followed."""

    path: str
    kind: Kind
    size: int = 0
    #: Differs whenever the file does. Zero if it changed too recently for its times to tell.
    stamp: int = 0
    #: False for a directory that could not be listed.
    readable: bool = True


@attrs.frozen
class Job:
    source: FolderSource
    #: All that `source` has, in the order of a walk, beginning with the root.
    entries: Sequence[Entry]
    #: An empty directory to fill. Nothing in it may change afterwards.
    target: Path
    #: An intact earlier build for this folder, to take unchanged files from.
    previous: Path | None


def read_file(source: FolderSource, entry: Entry, largest: int) -> bytes | None:
    """None if the file is too large, unreadable, or has gone."""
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
