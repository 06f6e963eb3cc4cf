"""How many files are served, for the start-up banner."""

import os
import time
from collections.abc import Iterable

from attrs import frozen

from openlore.vfs.folder import FolderSource
from openlore.vfs.source import join
from openlore.vfs.spec import FolderMount

_PATIENCE = 0.5


@frozen
class FileCount:
    served: int
    left_out: int
    #: False if counting was given up, so that a huge folder does not delay start-up.
    complete: bool


def count_files(folders: Iterable[FolderMount]) -> FileCount:
    deadline = time.monotonic() + _PATIENCE
    counts = {True: 0, False: 0}
    sources = (FolderSource(each.root, each.rules, each.subtree, each.excluded) for each in folders)
    # Shown folders are counted first: an ignored node_modules can hold far more.
    pending: dict[bool, list[tuple[FolderSource, str]]] = {
        True: [(source, "") for source in sources],
        False: [],
    }
    while (pending[True] or pending[False]) and time.monotonic() < deadline:
        parent_shown = bool(pending[True])
        source, folder = pending[parent_shown].pop()
        try:
            entries = list(os.scandir(source.host_path(folder)))
        except OSError:
            continue
        for entry in entries:
            path, is_folder = join(folder, entry.name), entry.is_dir(follow_symlinks=False)
            shown = parent_shown and source.admits(path, is_folder)
            if is_folder:
                pending[shown].append((source, path))
            elif not entry.is_symlink():
                counts[shown] += 1
    return FileCount(counts[True], counts[False], not pending[True] and not pending[False])
