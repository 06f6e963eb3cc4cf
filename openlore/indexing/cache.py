"""Indexes in the user's cache folder, shared safely between processes.

    indexes/SHELF/root                  the folder that this shelf is about
    indexes/SHELF/FINGERPRINT-RANDOM/   one build, with a `manifest` of its files

A build is never changed. Whoever makes or uses one holds a shared lock on its directory, and a
build is deleted only under the exclusive lock.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import shutil
import sys
import time
import zlib
from pathlib import Path
from typing import Any

_MANIFEST = "manifest"
_ROOT = "root"
_UNUSED_SECONDS = 30 * 24 * 3600
# A finished build is unlocked for a moment, between its builder and the daemon.
_HANDOVER_SECONDS = 60


def shelf_for(cache: Path, identity: Any) -> Path:
    return cache / hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24]


def _lock(directory: Path, *, exclusive: bool) -> int:
    """A descriptor that holds the lock until it is closed. Raises `OSError`."""
    if sys.platform == "win32":
        return os.open(directory / "held", os.O_CREAT | os.O_RDONLY)
    import fcntl

    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


class Build:
    """A held build. Raises `OSError` if it has gone."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._manifest: dict[str, list[int]] = {}
        self._lock = _lock(directory, exclusive=False)

    def release(self) -> None:
        os.close(self._lock)

    def seal(self) -> None:
        # Libraries leave empty lock files behind, which readers may touch.
        files = [
            path for path in self.directory.rglob("*") if path.is_file() and path.stat().st_size
        ]
        facts = {str(f.relative_to(self.directory)): [*_outline(f), _checksum(f)] for f in files}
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


def _outline(path: Path | str) -> list[int]:
    status = os.stat(path)
    return [status.st_size, status.st_mtime_ns]


def _checksum(path: Path | str) -> int:
    checksum = 0
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def open_shelf(shelf: Path, root: str) -> list[Path]:
    """Its builds, the newest first."""
    shelf.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    shelf.mkdir(mode=0o700, exist_ok=True)
    (shelf / _ROOT).write_bytes(os.fsencode(root))
    return sorted(_builds(shelf), key=_age)


def discard(directory: Path) -> None:
    """Delete a build, unless somebody holds it."""
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            # Fails while anybody has a file open inside it.
            shutil.rmtree(directory.rename(directory.with_name(f"discarded-{directory.name}")))
            return
        lock = _lock(directory, exclusive=True)
        try:
            shutil.rmtree(directory)
        finally:
            os.close(lock)


def tidy(shelf: Path) -> None:
    """Drop this shelf's idle builds, and the shelves of folders that are gone or long unused."""
    for build in _builds(shelf):
        if _age(build) > _HANDOVER_SECONDS:
            discard(build)
    for other in shelf.parent.iterdir():
        with contextlib.suppress(OSError):
            root = (other / _ROOT).read_bytes()
            if root and (not os.path.isdir(root) or _age(other / _ROOT) > _UNUSED_SECONDS):
                for build in _builds(other):
                    discard(build)
                if not _builds(other):
                    shutil.rmtree(other)


def _builds(shelf: Path) -> list[Path]:
    return [path for path in shelf.iterdir() if path.is_dir()]


def _age(path: Path) -> float:
    try:
        return time.time() - path.stat().st_mtime
    except OSError:
        return float("inf")
