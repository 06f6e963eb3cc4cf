"""File locks that keep two writable servers away from one folder or one `data_dir`."""

import fcntl
import os
import struct
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO

from openlore.base.errors import ConfigError
from openlore.base.files import try_lock

#: Linux's `struct flock`: type, whence, start, length and process.
_LOCK = struct.Struct("hhqqi0q")
_WRITTEN_HERE = int.from_bytes(b"lore")
_WRITTEN_BELOW = _WRITTEN_HERE + 1


def lock_data_dir(data_dir: Path) -> IO[bytes]:
    """Lock it until the returned file is closed. Raises `ConfigError` if a server has it."""
    file = (data_dir / "lock").open("wb")
    if not try_lock(file):
        file.close()
        raise ConfigError(f"another server is writing to {data_dir}; stop that one first")
    return file


class FolderLocks:
    """Marks the folders that this server writes to, so that other servers keep out of them.

    A mark is a read lock on one byte of the folder itself. It leaves no file behind, ends with the
    process, and holds up no program that runs `flock` on a folder.
    """

    def __init__(self) -> None:
        self._roots: set[str] = set()
        self._descriptors: dict[Path, int] = {}

    def take(self, root: str) -> bool:
        """Mark the folder with this real path. False if a server writes in, below or around it."""
        if root in self._roots:
            return True
        top, is_free = Path(root), True
        for folder in (top, *top.parents):
            # A folder above may be unreadable, and some filesystems have no locks.
            with suppress(OSError):
                if folder not in self._descriptors:
                    self._descriptors[folder] = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
                is_free &= _mark(self._descriptors[folder], is_top=folder == top)
        if is_free:
            self._roots.add(root)
            return True
        # A mark that stayed would keep the other server from starting again.
        held = self._roots.copy()
        self.release()
        for each in held:
            self.take(each)
        return False

    def release(self) -> None:
        self._roots.clear()
        while self._descriptors:
            os.close(self._descriptors.popitem()[1])


def _mark(descriptor: int, is_top: bool) -> bool:
    """Mark a folder as written here or below. False if another server's mark is in the way."""
    if sys.platform != "linux":
        return not is_top or try_lock(descriptor)
    offset = _WRITTEN_HERE if is_top else _WRITTEN_BELOW
    fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, _LOCK.pack(fcntl.F_RDLCK, os.SEEK_SET, offset, 1, 0))
    query = _LOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, _WRITTEN_HERE, 2 if is_top else 1, 0)
    found: int = _LOCK.unpack(fcntl.fcntl(descriptor, fcntl.F_OFD_GETLK, query))[0]
    return found == fcntl.F_UNLCK
