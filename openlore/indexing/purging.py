"""Removes from the cache all that could hold content which was purged from the history."""

import contextlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from openlore.access.policy.layout import Layout
from openlore.base.config.settings import Settings
from openlore.documents import cache as text_forms
from openlore.indexing import cache
from openlore.search.catalogue import Catalogue
from openlore.search.folder_scan import stamp_of
from openlore.vfs.source import below


def discard_stored(settings: Settings) -> None:
    """As `discard`, for the folders of a server with these settings, whether or not it runs."""
    layout = Layout(settings)
    discard(cache.usual_folder(), [layout.managed.root, *(p.store.root for p in layout.served)])


def discard(cache_folder: Path, roots: Iterable[str]) -> None:
    """Delete the builds that cover these folders, and all text forms. It blocks.

    Embeddings take long to make, so those of files that are unchanged on the disk are kept. A
    server that is running notices the loss, and builds anew.
    """
    roots = list(map(os.path.realpath, roots))
    for directory, root in cache.indexed_roots(cache_folder).items():
        overlaps = any(below(a, b) is not None for r in roots for a, b in ((r, root), (root, r)))
        if overlaps or not os.path.isdir(root):
            with contextlib.suppress(FileNotFoundError):
                _erase_vectors(directory, root)
                for build in cache.builds(directory):
                    shutil.rmtree(build, ignore_errors=True)
    text_forms.TextFormCache(cache_folder / text_forms.FOLDER_NAME).prune(0)


def _erase_vectors(directory: Path, root: str) -> None:
    if not (files := list(directory.glob(f"{cache.VECTORS_PREFIX}*/*.segment"))):
        return
    from openlore.search.ranked.shard import RankedSegment
    from openlore.search.ranked.vectors import Vectors

    kept = {}
    for build in cache.builds(directory):
        catalogue = Catalogue.open(str(build), RankedSegment)
        for segment in catalogue.current if catalogue else ():
            stamps = (_stamp(os.path.join(root, path)) for path in segment.paths)
            same = [(n, n + 1) for n, stamp in enumerate(stamps) if stamp == segment.stamps[n]]
            kept[segment.name] = segment.passages_of(same)
    for file in files:
        try:
            Vectors(file, writable=True).erase(~kept[file.name])
        except (OSError, LookupError, ValueError):
            file.unlink(missing_ok=True)


def _stamp(path: str) -> int | None:
    try:
        return stamp_of(os.lstat(path))
    except OSError:
        return None
