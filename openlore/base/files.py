"""Host files: replacing one atomically, and locking one against other processes.

Hooks import this module at every prompt, so it imports only light parts of the standard library.
"""

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

HostPath = str | os.PathLike[str]

#: How the name of an unfinished file starts. No view shows such a file.
TEMPORARY_PREFIX = ".openlore-staged-"


@contextmanager
def atomic_file(
    path: HostPath, *, mode: int | None = None, overwrite: bool = True
) -> Iterator[IO[bytes]]:
    """Give a file to write, which takes the place of `path` when the block ends without an error.

    Content and name are synced to disk. A link at `path` is followed. The permissions are `mode`,
    else those of the file that is replaced, else the umask's. Without `overwrite`, an existing
    file stays and `FileExistsError` is raised.
    """
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    if mode is None:
        with suppress(FileNotFoundError):
            mode = stat.S_IMODE(os.stat(target).st_mode)
    temporary = os.path.join(folder, TEMPORARY_PREFIX + os.urandom(8).hex())
    flags = os.O_RDWR | os.O_CREAT | os.O_EXCL
    try:
        with open(os.open(temporary, flags, 0o666 if mode is None else 0o600), "w+b") as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        (os.replace if overwrite else os.link)(temporary, target)
    finally:
        with suppress(FileNotFoundError, NotADirectoryError):
            os.unlink(temporary)
    sync_folder(folder)


def write_atomically(
    path: HostPath, content: bytes, *, mode: int | None = None, overwrite: bool = True
) -> None:
    """Write `content` as the file `path`, by the rules of `atomic_file`."""
    with atomic_file(path, mode=mode, overwrite=overwrite) as file:
        file.write(content)


def sync_folder(path: HostPath) -> None:
    """Make the names in a folder durable, so that a rename in it survives a power loss."""
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def try_lock(file: int | IO[bytes], *, shared: bool = False) -> bool:
    """Lock an open file or folder until it is closed. False if another holder is in the way."""
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def locked(path: HostPath, *, wait: bool = True) -> Iterator[None]:
    """Hold an exclusive lock on `path`, which is created if need be, for the length of the block.

    Without `wait`, raises `BlockingIOError` if another process holds it.
    """
    with open(path, "ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
