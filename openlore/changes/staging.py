"""Swapping files so that a crash at any moment loses nothing and tears nothing.

A change first puts a staged file beside its target and syncs it. Then the journal commits. Then
one rename carries it out and uses the staged name up. So after a crash, a staged file with a
journal entry is a change to finish, and one without is litter; a change whose staged file is gone
was done, and is never replayed over what an operator has written since.
"""

import errno
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress

from attrs import frozen

from openlore.changes.disk_state import DiskState, is_current
from openlore.vfs.filters import STAGING_PREFIX
from openlore.vfs.writing import Action, Conflict

# A removal stages an empty marker, and renames its target to the marker's name plus this.
_GONE = ".gone"
_UNSEARCHED = (".git", "node_modules")


@frozen
class Staged:
    path: str
    target: str
    removes: bool

    @property
    def batch(self) -> str:
        return batch_of(self.path)

    def swap(self, expected: DiskState) -> None:
        if not is_current(expected, self.target):
            raise Conflict(errno.EAGAIN, "file changed concurrently: it was just edited on disk")
        if self.removes:
            os.rename(self.target, self.path + _GONE)
            discard(self.path)
        else:
            _make_parents(self.target)
            os.replace(self.path, self.target)


def stage(target: str, action: Action, content: bytes) -> Staged:
    folder = os.path.dirname(target)
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    path = os.path.join(folder, STAGING_PREFIX + secrets.token_hex(12))
    try:
        if action is Action.MKDIR:
            _make_directory(path)
            _sync_directory(folder)
        else:
            _write(path, content, like=None if action.removes else target)
    except BaseException:
        discard(path)
        raise
    return Staged(path, target, action.removes)


def discard(path: str) -> None:
    """The marker goes first: were it left alone, its removal would be carried out again."""
    for each in (path, path + _GONE):
        with suppress(OSError):
            if stat.S_ISDIR(os.lstat(each).st_mode):
                shutil.rmtree(each)
            else:
                os.unlink(each)


def batch_of(path: str) -> str:
    return os.path.basename(path).removeprefix(STAGING_PREFIX)


def is_unfinished(path: str) -> bool:
    return os.path.lexists(path) and not os.path.lexists(path + _GONE)


def leftovers(root: str) -> Iterator[str]:
    """The staged paths that an earlier run left below `root`."""
    for folder, folders, files in os.walk(root):
        staged = {name for name in (*folders, *files) if name.startswith(STAGING_PREFIX)}
        folders[:] = (name for name in folders if name not in staged and name not in _UNSEARCHED)
        for name in {name.removesuffix(_GONE) for name in staged}:
            yield os.path.join(folder, name)


def _write(path: str, content: bytes, like: str | None) -> None:
    with open(path, "xb") as file:
        new = os.fstat(file.fileno())
        old = os.stat(like) if like and os.path.exists(like) else None
        # Said outright, since twistd runs with a umask of 077.
        if (mode := old.st_mode & 0o777 if old else 0o644) != new.st_mode & 0o777:
            os.chmod(path, mode)
        if old and (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            with suppress(OSError, AttributeError):
                os.chown(path, old.st_uid, old.st_gid)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _make_directory(path: str) -> None:
    os.mkdir(path)
    os.chmod(path, 0o755)


def _make_parents(path: str) -> None:
    parent = os.path.dirname(path)
    if not os.path.isdir(parent):
        _make_parents(parent)
        _make_directory(parent)


def _sync_directory(path: str) -> None:
    if hasattr(os, "O_DIRECTORY"):
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
