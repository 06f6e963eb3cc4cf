"""Lets a worker open a tantivy index, although it may write no file.

To open an index, tantivy opens a lock file for writing, which Landlock refuses. Our indexes never
change and need no lock, so that file is a link to a pipe of whichever process follows it.
"""

import os
import sys
from functools import cache
from pathlib import Path

_LOCK_FILE = ".tantivy-meta.lock"
_DESCRIPTOR = 1000


def redirect_locks(index: Path) -> None:
    """For each shard of `index`. Call it again after a copy that does not keep links."""
    if sys.platform == "linux" and os.path.isdir("/proc/self/fd"):
        for lock in (meta.with_name(_LOCK_FILE) for meta in index.glob("*/meta.json")):
            if not lock.is_symlink():
                lock.unlink(missing_ok=True)
                lock.symlink_to(f"/proc/self/fd/{_DESCRIPTOR}")


@cache
def provide_lock() -> None:
    """Raises `OSError` if the descriptor is taken."""
    if sys.platform == "linux":
        import fcntl

        ends = os.pipe()
        try:
            descriptor = fcntl.fcntl(ends[0], fcntl.F_DUPFD_CLOEXEC, _DESCRIPTOR)
        finally:
            for end in ends:
                os.close(end)
        if descriptor != _DESCRIPTOR:
            os.close(descriptor)
            raise OSError(f"descriptor {_DESCRIPTOR} is in use")
