"""The background process that embeds the passages of ranked builds.

The files of embeddings are also the cache: a passage whose text any of them has is copied.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy

from openlore.base.children import end_with_parent
from openlore.base.embedding.models import ModelUnavailable
from openlore.base.files import locked
from openlore.indexing import child
from openlore.indexing.vector_files import delete_unused_vectors
from openlore.search.catalogue import Catalogue
from openlore.search.ranked.collection import Mask
from openlore.search.ranked.passages import passage_text
from openlore.search.ranked.shard import RankedSegment
from openlore.search.ranked.vectors import Vectors

if TYPE_CHECKING:
    from openlore.base.embedding.embedder import Embedder

_MOST_THREADS = 4
_BATCH = 16
_LOCK_FILE = ".lock"


class _Target:
    """A segment, and the file that is to hold the embeddings of its current passages."""

    def __init__(self, segment: RankedSegment, wanted: Mask, path: Path, size: int) -> None:
        self.segment = segment
        self.path = path
        self._wanted = wanted
        with contextlib.suppress(FileExistsError):
            if not path.exists():
                Vectors.create(path, segment.passage_keys, size)
        try:
            self.vectors = Vectors(path, writable=True)
        except ValueError:
            path.unlink()
            Vectors.create(path, segment.passage_keys, size)
            self.vectors = Vectors(path, writable=True)

    def missing(self) -> Mask:
        return self._wanted & ~self.vectors.filled()

    def copy_from(self, paths: list[Path]) -> None:
        """Take what these other files have."""
        for path in paths:
            if not len(missing := numpy.flatnonzero(self.missing())):
                return
            with contextlib.suppress(OSError, ValueError):
                source = Vectors(path)
                filled = numpy.flatnonzero(source.filled())
                filled = filled[source.keys[filled].argsort()]
                keys, wanted = source.keys[filled], self.segment.passage_keys[missing]
                at = keys.searchsorted(wanted)
                found = keys.searchsorted(wanted, "right") > at
                self.vectors.copy(missing[found], source, filled[at[found]])

    def texts(self) -> Iterator[tuple[int, str]]:
        """The key and the text of each distinct passage that is missing."""
        segment, missing = self.segment, numpy.flatnonzero(self.missing())
        missing = numpy.sort(missing[numpy.unique(segment.passage_keys[missing], True)[1]])
        last = None
        for passage in missing.tolist():
            entry = int(segment.first_passages.searchsorted(passage, "right")) - 1
            if entry != last:
                last, file = entry, segment.file(entry)
                text, rows = file.text, file.rows.tolist()
            first, stop = file.passages[passage - segment.first_passages[entry], :2].tolist()
            yield segment.passage_keys[passage], passage_text(text, rows, file.notes, first, stop)


def embed_builds(
    builds: Mapping[Path, Path], others: Callable[[], list[Path]], model: Path, size: int
) -> None:
    """Embed each build's passages into the directory that it maps to.

    `others` lists the files of this model to copy from. The model is loaded only if it is needed.
    """
    targets, complete = [], []
    for build, directory in builds.items():
        if (catalogue := Catalogue.open(str(build), RankedSegment)) is None:
            continue
        directory.mkdir(mode=0o700, exist_ok=True)
        complete += [] if catalogue.pending else [directory]
        for segment, ranges in catalogue.current.items():
            if len(segment.passage_keys):
                wanted = segment.passages_of(ranges)
                targets.append(_Target(segment, wanted, directory / segment.name, size))
    for target in targets:
        target.copy_from(others())
    for directory in complete:
        delete_unused_vectors(directory.parent)
    load = cache(lambda: _load(model))
    # The smallest first: they hold the latest edits.
    for target in sorted(targets, key=lambda each: int(each.missing().sum())):
        if target.missing().any():
            # Another server on the same folder may be doing the same work.
            with locked(target.path.with_name(_LOCK_FILE)):
                target.copy_from(others())
                _embed(target, load)


def _embed(target: _Target, load: Callable[[], Embedder]) -> None:
    texts = target.texts()
    with ThreadPoolExecutor(min(max((os.cpu_count() or 1) // 2, 1), _MOST_THREADS)) as threads:
        while batch := dict(islice(texts, _BATCH)):
            for key, vector in zip(batch, threads.map(load().embed, batch.values()), strict=True):
                # By the file's own keys, which a purge erases.
                target.vectors.put(numpy.flatnonzero(target.vectors.keys == key), vector)


def _load(model: Path) -> Embedder:
    from openlore.base.embedding.embedder import Embedder

    return Embedder(model)


def _run(order: dict[str, Any]) -> None:
    end_with_parent()
    folder, name = Path(order["cache"]), order["vectors"]
    embed_builds(
        {Path(build): Path(build).with_name(name) for build in order["builds"]},
        lambda: list(folder.glob(f"*/{name}/*.segment")),
        Path(order["model"]),
        order["size"],
    )


if __name__ == "__main__":
    child.run(_run, ModelUnavailable)
