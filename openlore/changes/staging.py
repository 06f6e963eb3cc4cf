"""Changes files on disk so that a crash at any moment loses nothing and tears nothing.

A step first puts a staged file beside its target: the new content, or an empty marker. Then the
journal commits. Then the step is carried out, which uses the staged name up. So after a crash, a
staged file with a journal entry is a step to finish, and one without is litter. A step whose staged
file is gone was done, and is never replayed over what an operator has written since.

A new file's content and staged name are both synced before the commit. Recovery can then repeat a
rename that a power loss undid, so the writer need not wait for that rename to be synced.
"""

import errno
import fcntl
import os
import secrets
import shutil
import signal
import stat
from collections.abc import Iterator
from contextlib import suppress

from openlore.base.files import TEMPORARY_PREFIX
from openlore.changes.disk_state import DiskState, is_current, scan, under
from openlore.changes.syncing import start_writeback
from openlore.vfs.streams import CHUNK
from openlore.vfs.writing import Conflict

# A removal renames its target to the marker's name plus this.
_GONE = ".gone"
#: Recovery does not look in these.
_UNSEARCHED = frozenset({".git", "node_modules"})


class Staged:
    """One operation on `target`, which had the state `before`. `path` is its staged file."""

    def __init__(self, target: str, before: DiskState | None, path: str | None = None) -> None:
        self.target = target
        #: None if an earlier step of the change clears the way.
        self.before = before
        #: Where the staged file lies.
        self.folder = os.path.dirname(path) if path else existing_parent(target)
        self.path = path or os.path.join(self.folder, TEMPORARY_PREFIX + secrets.token_hex(12))
        #: Whether recovery can repeat it after a power loss, if `changed` was not yet synced.
        self.is_repeatable = False
        #: The files and folders that it has changed, which must be synced.
        self.changed: set[str] = set()
        #: An open descriptor of the file that it has replaced, for the caller to close.
        self.replaced: int | None = None

    @property
    def batch(self) -> str:
        return batch_of(self.path)

    def prepare(self) -> None:
        """Create the staged file."""
        os.close(os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))

    def staged_paths(self) -> list[str]:
        """What must be synced before the journal commits."""
        return []

    def verify(self) -> None:
        """Raise `Conflict` if another program has touched the target since it was read."""
        if self.before is not None and not is_current(self.before, self.target):
            raise _edited_on_disk()

    def carry_out(self) -> None:
        self._rename_to_target(self.path)

    def finish(self) -> None:
        """Clean up, once all is synced."""

    def _rename_to_target(self, path: str) -> None:
        missing = []
        parent = os.path.dirname(self.target)
        while not os.path.isdir(parent):
            missing.append(parent)
            parent = os.path.dirname(parent)
        for folder in reversed(missing):
            _make_directory(folder)
        os.replace(path, self.target)
        self.changed = {*missing, parent, os.path.dirname(path)}


class NewFolder(Staged):
    """Makes a folder."""

    def prepare(self) -> None:
        _make_directory(self.path)


class NewFile(Staged):
    """Puts a whole file in the target's place, with the old one's mode and owner."""

    def __init__(self, target: str, before: DiskState | None, content: bytes) -> None:
        super().__init__(target, before)
        self._content = content
        is_searched = _UNSEARCHED.isdisjoint(self.folder.split("/"))
        self.is_repeatable = is_searched and self.folder == os.path.dirname(target)

    def prepare(self) -> None:
        with open(self.path, "xb", buffering=CHUNK) as file:
            new = os.fstat(file.fileno())
            old = os.stat(self.target) if self.before and self.before.is_file else None
            # Set outright, since twistd runs with a umask of 077.
            if (mode := old.st_mode & 0o777 if old else 0o644) != new.st_mode & 0o777:
                os.fchmod(file.fileno(), mode)
            if old and (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
                with suppress(OSError):
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
            file.write(self._content)
            file.flush()
            start_writeback(file.fileno())

    def staged_paths(self) -> list[str]:
        return [self.path]

    def carry_out(self) -> None:
        if not self.before or not self.before.is_file:
            self._rename_to_target(self.path)
            return
        self.replaced = old = os.open(self.target, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        self.verify()
        self._rename_to_target(self.path)
        # Another program may have appended to the old file between those two calls.
        size = self.before.size_of("")
        if (added := os.fstat(old).st_size - size) > 0:
            _append(self.target, os.pread(old, added, size))
            self.changed.add(self.target)


class Append(Staged):
    """Appends in place, so that a program that has the file open goes on writing to it."""

    def __init__(self, target: str, tail: bytes, path: str | None = None) -> None:
        super().__init__(target, None, path)
        self._tail = tail

    def carry_out(self) -> None:
        _append(self.target, self._tail)
        self.changed = {self.target}
        os.unlink(self.path)


class Removal(Staged):
    """Takes a file or a whole tree away in one rename."""

    def carry_out(self) -> None:
        os.rename(self.target, self.path + _GONE)
        self.changed = {os.path.dirname(self.target)}

    def finish(self) -> None:
        discard(self.path)


class Rename(Staged):
    """Moves a file or a whole tree within one filesystem. Its marker lies beside the source."""

    def __init__(
        self, source: str, moved: DiskState, target: str, before: DiskState, path: str | None = None
    ) -> None:
        super().__init__(source, before, path)
        self.target = target
        self._source = source
        self._moved = moved

    def verify(self) -> None:
        super().verify()
        if not is_current(self._moved, self._source):
            raise _edited_on_disk()

    def carry_out(self) -> None:
        self._rename_to_target(self._source)
        os.unlink(self.path)


class Copy(Staged):
    """Puts a copy of a file or a tree from another filesystem in the target's place."""

    def __init__(self, source: str, target: str, before: DiskState) -> None:
        super().__init__(target, before)
        self._source = source

    def prepare(self) -> None:
        if os.path.isdir(self._source) and not os.path.islink(self._source):
            shutil.copytree(self._source, self.path, symlinks=True)
        else:
            shutil.copy2(self._source, self.path, follow_symlinks=False)

    def staged_paths(self) -> list[str]:
        found = scan(self.path, deep=True)
        return [under(self.path, path) for path, each in found if not stat.S_ISLNK(each.st_mode)]


def existing_parent(host_path: str) -> str:
    """The innermost folder around a path that exists."""
    folder = os.path.dirname(host_path)
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    return folder


def is_open_for_writing(host_path: str) -> bool:
    """Whether some program has the file open for writing, as far as Linux's leases tell."""
    if not hasattr(fcntl, "F_SETLEASE"):
        return False
    descriptor = os.open(host_path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        # An opener would otherwise send SIGIO, which ends this process. SIGURG is ignored.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        # Some network filesystems grant no lease at all, not even on a file that nobody has open.
        return error.errno == errno.EAGAIN and _grants_leases(os.path.dirname(host_path))
    finally:
        os.close(descriptor)
    return False


def discard(path: str) -> None:
    """Delete a staged file, and what a removal has renamed beside it."""
    # The marker goes first: were it left alone, its removal would be carried out again.
    for each in (path, path + _GONE):
        with suppress(OSError):
            if stat.S_ISDIR(os.lstat(each).st_mode):
                shutil.rmtree(each)
            else:
                os.unlink(each)


def batch_of(path: str) -> str:
    """The id that ties a staged file to its journal entries."""
    return os.path.basename(path).removeprefix(TEMPORARY_PREFIX)


def is_unfinished(path: str) -> bool:
    """Whether the step with this staged file is still to be carried out."""
    return os.path.lexists(path) and not os.path.lexists(path + _GONE)


def leftovers(root: str) -> Iterator[str]:
    """The staged paths that an earlier run left below `root`."""
    for folder, folders, files in os.walk(root):
        staged = {name for name in (*folders, *files) if name.startswith(TEMPORARY_PREFIX)}
        folders[:] = (name for name in folders if name not in staged and name not in _UNSEARCHED)
        for name in {name.removesuffix(_GONE) for name in staged}:
            yield os.path.join(folder, name)


def _grants_leases(folder: str) -> bool:
    probe = Staged(os.path.join(folder, "probe"), None)
    try:
        probe.prepare()
        with open(probe.path, "rb") as file:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError:
        return False
    finally:
        discard(probe.path)
    return True


def _append(host_path: str, data: bytes) -> None:
    """Append. If the disk fills, the part that was written is taken back."""
    descriptor = os.open(host_path, os.O_WRONLY | os.O_APPEND | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        if (written := os.write(descriptor, data)) < len(data):
            os.ftruncate(descriptor, os.lseek(descriptor, 0, os.SEEK_CUR) - written)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    finally:
        os.close(descriptor)


def _make_directory(path: str) -> None:
    os.mkdir(path)
    os.chmod(path, 0o755)


def _edited_on_disk() -> Conflict:
    return Conflict(errno.EAGAIN, "file changed concurrently: it was just edited on disk")
