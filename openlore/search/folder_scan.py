"""Lists a folder, with enough about each file to tell whether an index of it is current."""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Iterator, Sequence

from openlore.base.text import encode
from openlore.search.build_jobs import Entry
from openlore.search.exact.pack import stamp_of
from openlore.vfs.folder import FolderSource
from openlore.vfs.source import Kind, join

_SECOND = 1_000_000_000
# Two writes within one tick of the filesystem's clock leave the same times behind.
_FINE_TICK = _SECOND // 20
_COARSE_TICK = 2 * _SECOND


def survey(source: FolderSource) -> Iterator[Entry]:
    pending = [("", Kind.DIRECTORY)]
    while pending:
        path, kind = pending.pop()
        if kind is not Kind.DIRECTORY:
            yield _describe(source, path, kind)
            continue
        try:
            kinds = source.list(path)
        except OSError:
            yield Entry(path, kind, readable=False)
            continue
        yield Entry(path, kind)
        names = sorted(kinds, key=encode, reverse=True)
        pending += [(join(path, name), kinds[name]) for name in names]


def _describe(source: FolderSource, path: str, kind: Kind) -> Entry:
    try:
        status = os.lstat(source.host_path(path))
    except OSError:
        return Entry(path, kind, stamp=1)
    tick = _FINE_TICK if status.st_ctime_ns % _SECOND else _COARSE_TICK
    settled = abs(time.time_ns() - status.st_ctime_ns) > tick
    return Entry(path, kind, status.st_size, stamp_of(status) if settled else 0)


def fingerprint(entries: Sequence[Entry]) -> str:
    """The same for two surveys only if nothing changed between them."""
    digest = hashlib.sha256()
    for entry in entries:
        digest.update(encode(f"{entry.path}\0{entry.kind.value}{entry.stamp}{entry.readable}\0"))
        if entry.kind is Kind.FILE and not entry.stamp:
            digest.update(os.urandom(16))
    return digest.hexdigest()[:24]
