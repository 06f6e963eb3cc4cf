"""Removes embeddings from the cache, since an embedding tells much about its text."""

from collections.abc import Callable
from pathlib import Path

from openlore.indexing import cache
from openlore.search.catalogue import Catalogue


def erase_vectors(index: Path, is_kept: Callable[[str, int], bool]) -> None:
    """Erase those of every file that fails `is_kept`, given its path and its stamp in a segment.

    Call it while the index's builds are still there: without them, nothing can be kept.
    """
    if not (files := _files(index)):
        return
    from openlore.search.ranked.shard import RankedSegment
    from openlore.search.ranked.vectors import Vectors

    kept = {}
    for build in cache.builds(index):
        catalogue = Catalogue.open(str(build), RankedSegment)
        for segment in catalogue.current if catalogue else ():
            verdicts = enumerate(map(is_kept, segment.paths, segment.stamps))
            kept[segment.name] = segment.passages_of((n, n + 1) for n, keep in verdicts if keep)
    for file in files:
        try:
            Vectors(file, writable=True).erase(~kept[file.name])
        except (OSError, LookupError, ValueError):
            file.unlink(missing_ok=True)


def delete_unused_vectors(index: Path) -> None:
    """Delete the embeddings of the segments that no build of this index has."""
    files = _files(index)
    used = {file.name for build in cache.builds(index) for file in build.glob("*.segment")}
    for file in files:
        if file.name not in used:
            file.unlink(missing_ok=True)


def _files(index: Path) -> list[Path]:
    return list(index.glob(f"{cache.VECTORS_PREFIX}*/*.segment"))
