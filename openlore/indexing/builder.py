"""The background process: finds a current build of one index, or makes one, and prints its path.

Its order is one line of JSON on stdin, which then stays open for as long as the daemon lives.
"""

from __future__ import annotations

import json
import os
import pkgutil
import sys
import tempfile
from pathlib import Path

import attrs

from openlore.base.children import end_with_parent
from openlore.indexing import cache
from openlore.search.build_jobs import IndexKind, Job
from openlore.search.folder_scan import fingerprint, survey
from openlore.search.reports import rules_as_json
from openlore.vfs.folder import FolderSource
from openlore.vfs.spec import FolderMount

_NICENESS = 10


def obtain(kind: IndexKind, source: FolderSource, cache_folder: Path, held: str = "") -> Path:
    """`held` is the daemon's present build, which was read in full when it was taken."""
    root = source.root.path
    identity = [attrs.astuple(kind), root, rules_as_json(source.rules), source.excluded]
    shelf = cache.shelf_for(cache_folder, identity)
    candidates = cache.open_shelf(shelf, root)
    entries = list(survey(source))
    name = fingerprint(entries)
    candidates.sort(key=lambda directory: not directory.name.startswith(name))
    previous = next(filter(None, (_hold_if_intact(each, held) for each in candidates)), None)
    try:
        if previous and previous.directory.name.startswith(name):
            os.utime(previous.directory)
            return previous.directory
        build = cache.Build(Path(tempfile.mkdtemp(prefix=f"{name}-", dir=shelf)))
        try:
            job = Job(source, entries, build.directory, previous.directory if previous else None)
            pkgutil.resolve_name(kind.builder)(job)
            build.seal()
        except BaseException:
            build.release()
            cache.discard(build.directory)
            raise
        build.release()
        return build.directory
    finally:
        if previous:
            previous.release()
        cache.tidy(shelf)


def _hold_if_intact(directory: Path, held: str) -> cache.Build | None:
    try:
        build = cache.Build(directory)
    except OSError:
        return None
    if build.is_intact(thoroughly=str(directory) != held):
        return build
    build.release()
    return None


def main() -> None:
    if hasattr(os, "setpgid"):
        # Ctrl-C at the daemon's terminal is the daemon's to handle.
        os.setpgid(0, 0)
        os.nice(_NICENESS)
    kind, folder, cache_folder, held = json.loads(sys.stdin.readline())
    end_with_parent()
    source = FolderMount.from_json(folder).open().source
    assert isinstance(source, FolderSource)
    try:
        print(json.dumps(str(obtain(IndexKind(*kind), source, Path(cache_folder), held))))
    except OSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
