"""Removes from the cache all that could hold content which was purged from the history."""

import contextlib
import os
import shutil
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from openlore.access.policy.layout import Layout
from openlore.base.config.settings import Settings
from openlore.documents import cache as text_forms
from openlore.indexing import cache
from openlore.indexing.vector_files import erase_vectors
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
                erase_vectors(directory, partial(_is_unchanged, root))
                for build in cache.builds(directory):
                    shutil.rmtree(build, ignore_errors=True)
    text_forms.TextFormCache(cache_folder / text_forms.FOLDER_NAME).prune(0)


def _is_unchanged(root: str, path: str, stamp: int) -> bool:
    try:
        return stamp_of(os.lstat(os.path.join(root, path))) == stamp
    except OSError:
        return False
