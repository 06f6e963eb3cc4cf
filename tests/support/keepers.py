"""A writable /docs without a daemon."""

import errno
from hashlib import sha256
from pathlib import Path

from openlore.vfs.folder import UNFILTERED, FolderSource
from openlore.vfs.source import Mount
from openlore.vfs.view import View
from openlore.vfs.writing import ABSENT, Action, Conflict


class FolderKeeper:
    """Writes edits to a folder. `rival` runs just before the first; `notice` holds them all."""

    def __init__(self, folder, rival=None, notice=None):
        self.folder, self.rival, self.notice = Path(folder), rival, notice
        self.edits = []

    def view(self):
        mount = Mount("/docs", FolderSource(str(self.folder), UNFILTERED), writable=True)
        return View([mount], sink=self)

    def apply(self, edits, reads):
        (edit,) = edits
        rival, self.rival = self.rival, None
        if rival:
            rival()
        path = self.folder / edit.path.removeprefix("/docs/")
        digest = sha256(path.read_bytes()).hexdigest() if path.exists() else ABSENT
        if edit.expect not in (None, digest):
            raise Conflict(errno.EAGAIN, "file changed concurrently")
        self.edits.append(edit)
        if self.notice is None and edit.action is Action.REMOVE:
            path.unlink()
        elif self.notice is None:
            path.write_bytes(edit.content)
        return self.notice
