"""Indexes in the user's cache folder, shared safely between processes.

    indexes/KIND-HASH/root                    the path of the folder that is indexed here
    indexes/KIND-HASH/build-VERSION-RANDOM/   one build, with a `manifest` of its files
    indexes/KIND-HASH/vectors-MODEL/SEGMENT   the embeddings of a ranked segment

A build is never changed. Whoever makes or uses one holds a shared lock on its directory, and a
build is deleted only under the exclusive lock, or by a purge.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import shutil
import time
import zlib
from pathlib import Path

from platformdirs import user_cache_path

from openlore.base.files import try_lock

VECTORS_PREFIX = "vectors-"

_MANIFEST = "manifest"
_ROOT = "root"
_INDEX_NAME = re.compile(r"[a-z]+-[0-9a-f]{24}")
_UNUSED_SECONDS = 30 * 24 * 3600
# The embeddings of a folder that has gone are kept so long, since it may only have moved.
_MOVED_SECONDS = 24 * 3600
# A finished build is unlocked for a moment, between its builder and the daemon.
_HANDOVER_SECONDS = 60


def usual_folder() -> Path:
    """Where all indexes are, unless it cannot be written."""
    return user_cache_path("openlore") / "indexes"


def index_directory(cache: Path, kind: str, root: str) -> Path:
    """Where one kind of index of the folder `root` is kept."""
    return cache / f"{kind}-{hashlib.sha256(os.fsencode(root)).hexdigest()[:24]}"


class Build:
    """A build that this process holds. Raises `OSError` if it has gone."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._manifest: dict[str, list[int]] = {}
        self._lock = _lock(directory, shared=True)

    def release(self) -> None:
        os.close(self._lock)

    def seal(self, previous: Build | None = None) -> None:
        """Write the manifest. Files that were taken over from `previous` are not read again."""
        known = previous._manifest if previous else {}
        facts = {}
        for file in self.directory.iterdir():
            outline = _outline(file)
            is_same = known.get(file.name, [])[:-1] == outline and file.stat().st_nlink > 1
            facts[file.name] = known[file.name] if is_same else [*outline, _checksum(file)]
        (self.directory / _MANIFEST).write_text(json.dumps(facts))

    def is_intact(self, *, thoroughly: bool) -> bool:
        """By sizes and times, or else by reading every byte too."""
        try:
            if not self._manifest:
                self._manifest = json.loads((self.directory / _MANIFEST).read_bytes())
            for name, (*outline, checksum) in self._manifest.items():
                # Not a `Path`, which takes longer to make than the `stat`: each search comes here.
                path = f"{self.directory}/{name}"
                if _outline(path) != outline or (thoroughly and _checksum(path) != checksum):
                    return False
        except (OSError, ValueError, TypeError, AttributeError):
            return False
        return bool(self._manifest)


def open_index(directory: Path, root: str) -> list[Path]:
    """Create an index's directory if need be, mark it as used, and give its newest build first."""
    directory.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    directory.mkdir(mode=0o700, exist_ok=True)
    (directory / _ROOT).write_bytes(os.fsencode(root))
    return sorted(builds(directory), key=_age)


def builds(directory: Path) -> list[Path]:
    """Those of one index, finished or not."""
    inside = directory.iterdir()
    return [path for path in inside if path.is_dir() and not path.name.startswith(VECTORS_PREFIX)]


def indexed_roots(cache: Path) -> dict[Path, str]:
    """By the directory of each index in the cache, the path of its folder."""
    roots = {}
    for file in cache.glob(f"*/{_ROOT}"):
        with contextlib.suppress(OSError):
            roots[file.parent] = os.fsdecode(file.read_bytes())
    return {directory: root for directory, root in roots.items() if root}


def discard(build: Path) -> None:
    """Delete a build, unless somebody holds it."""
    with contextlib.suppress(OSError):
        lock = _lock(build, shared=False)
        try:
            shutil.rmtree(build)
        finally:
            os.close(lock)


def tidy(directory: Path) -> None:
    """Delete this index's idle builds, and the indexes that are unused or whose folder has gone."""
    for build in builds(directory):
        if _age(build) > _HANDOVER_SECONDS:
            discard(build)
    for other, root in indexed_roots(directory.parent).items():
        unused_for = _age(other / _ROOT)
        if (
            _INDEX_NAME.fullmatch(other.name)
            and os.path.isdir(root)
            and unused_for < _UNUSED_SECONDS
        ):
            continue
        with contextlib.suppress(OSError):
            for build in builds(other):
                discard(build)
            may_have_moved = unused_for < _MOVED_SECONDS and any(other.glob(f"{VECTORS_PREFIX}*"))
            if not builds(other) and not may_have_moved:
                shutil.rmtree(other)


def _lock(directory: Path, *, shared: bool) -> int:
    """A descriptor that holds the lock until it is closed. Raises `OSError`."""
    descriptor = os.open(directory, os.O_RDONLY)
    if not try_lock(descriptor, shared=shared):
        os.close(descriptor)
        raise BlockingIOError("the build is locked")
    return descriptor


def _outline(path: Path | str) -> list[int]:
    status = os.stat(path)
    return [status.st_size, status.st_mtime_ns]


def _checksum(path: Path | str) -> int:
    checksum = 0
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _age(path: Path) -> float:
    try:
        return time.time() - path.stat().st_mtime
    except OSError:
        return float("inf")
