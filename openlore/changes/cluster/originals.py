"""The folders that were imported. They are never written, and no longer served."""

import os
import stat
from collections.abc import Callable

from openlore.changes.cluster.folders import Folder
from openlore.changes.disk_state import Stamp, digest_of, stamp_of


class Original:
    def __init__(self, folder: Folder, imported: float) -> None:
        self.folder = folder
        self._imported = imported
        self._stamps: dict[str, Stamp] = {}

    def edits_since_import(self, is_kept: Callable[[str], bool]) -> list[str]:
        """Host paths. A fresh checkout has new times, so the content decides."""
        files = self._files()
        self._stamps = {path: stamp_of(found) for path, found in files.items()}
        newer = (path for path, found in files.items() if found.st_ctime > self._imported)
        return [path for path in newer if not is_kept(digest_of(path))]

    def new_edits(self) -> list[str]:
        before = self._stamps
        now = self._stamps = {path: stamp_of(found) for path, found in self._files().items()}
        return sorted(path for path in {*before, *now} if before.get(path) != now.get(path))

    def _files(self) -> dict[str, os.stat_result]:
        files = ((path, found) for path, found in self.folder.walk() if stat.S_ISREG(found.st_mode))
        return {self.folder.host_path(path): found for path, found in files}
