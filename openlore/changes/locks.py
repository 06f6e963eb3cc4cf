"""File locks that keep two writable servers away from one folder or one `data_dir`."""

import os
from contextlib import suppress
from pathlib import Path
from typing import IO

from openlore.base.errors import ConfigError
from openlore.base.files import try_lock


def lock_data_dir(data_dir: Path) -> IO[bytes]:
    """Lock it until the returned file is closed. Raises `ConfigError` if a server has it."""
    file = (data_dir / "lock").open("wb")
    if not try_lock(file):
        file.close()
        raise ConfigError(f"another server is writing to {data_dir}; stop that one first")
    return file


class FolderLocks:
    """Locks on the folders that this server writes to. They leave no file behind.

    A folder is locked exclusively and those around it shared, so a server of a folder inside or
    around it is kept out too.
    """

    def __init__(self) -> None:
        self._held: dict[str, list[int]] = {}

    def take(self, root: str) -> bool:
        """Lock the folder with this real path. False if another server has it."""
        if root in self._held:
            return True
        descriptors: list[int] = []
        for folder in (Path(root), *Path(root).parents):
            # A folder above may be unreadable, and some filesystems have no locks.
            with suppress(OSError):
                descriptors.append(os.open(folder, os.O_RDONLY | os.O_DIRECTORY))
                is_ours = str(folder) in self._held
                if not is_ours and not try_lock(descriptors[-1], shared=folder != Path(root)):
                    _close(descriptors)
                    return False
        self._held[root] = descriptors
        return True

    def release(self) -> None:
        while self._held:
            _close(self._held.popitem()[1])


def _close(descriptors: list[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)
