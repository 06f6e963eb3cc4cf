"""Makes files and folders durable with as little waiting for the disk as possible."""

import ctypes
import os
import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from twisted.logger import Logger

log = Logger()

#: While syncs are quicker than this, handing them to threads costs more than it saves.
_QUICK_SYNC = 0.002
_MOST_IN_TURN = 64
_MOST_OPEN = 64
_SYNC_FILE_RANGE_WRITE = 2

_syncers = ThreadPoolExecutor(16, "sync")
_cleaner = ThreadPoolExecutor(1, "cleanup")
_sync_file_range = getattr(ctypes.CDLL(None), "sync_file_range", None)
if _sync_file_range:
    _sync_file_range.argtypes = (ctypes.c_int, ctypes.c_int64, ctypes.c_int64, ctypes.c_uint)


def start_writeback(descriptor: int) -> None:
    """On Linux, start writing a file to the disk now, so that its sync has less to wait for."""
    if _sync_file_range:
        _sync_file_range(descriptor, 0, 0, _SYNC_FILE_RANGE_WRITE)


def sync_all(host_paths: Iterable[str]) -> None:
    """Sync files and folders in turn or, on a slow disk, in parallel to share its flushes."""
    waiting = list(host_paths)[::-1]
    is_quick = len(waiting) <= _MOST_IN_TURN
    while waiting and (is_quick or len(waiting) == 1):
        started = time.monotonic()
        _sync(waiting.pop())
        is_quick = time.monotonic() - started < _QUICK_SYNC
    if waiting:
        list(_syncers.map(_sync, waiting))


class DeferredCleanup:
    """Syncs folders and closes replaced files in a thread of its own. Any thread may use it.

    Closing a replaced file frees its blocks, which can take as long as the whole write.
    """

    def __init__(self) -> None:
        self._folders: set[str] = set()
        self._descriptors: list[int] = []
        self._is_due = False
        self._adding = threading.Lock()
        self._flushing = threading.Lock()

    def add(self, folders: Iterable[str], descriptors: Iterable[int]) -> None:
        with self._adding:
            self._folders.update(folders)
            self._descriptors += descriptors
            is_full = len(self._descriptors) > _MOST_OPEN
            if not self._is_due and (self._folders or self._descriptors):
                self._is_due = True
                _cleaner.submit(self._flush_as_due)
        if is_full:
            self.flush()

    def flush(self) -> None:
        """Do all that has been added, and wait for what another thread has begun."""
        with self._flushing:
            with self._adding:
                folders, descriptors = self._folders, self._descriptors
                self._folders, self._descriptors = set(), []
            try:
                sync_all(folders)
            except OSError as error:
                log.error("cannot sync a folder: {cause}", cause=error.strerror)
            for descriptor in descriptors:
                os.close(descriptor)

    def _flush_as_due(self) -> None:
        self._is_due = False
        self.flush()


def _sync(host_path: str) -> None:
    # What has gone since needs nothing.
    with suppress(FileNotFoundError, NotADirectoryError):
        descriptor = os.open(host_path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
