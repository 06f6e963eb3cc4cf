"""Finishes or drops the steps that a crash left staged. `staging` explains the protocol."""

import errno
import os
from collections.abc import Mapping, Sequence

from twisted.logger import Logger

from openlore.changes import staging
from openlore.changes.disk_state import DiskState, take_snapshot, under
from openlore.changes.syncing import sync_all
from openlore.db import contents, journal
from openlore.db.database import Database
from openlore.db.journal import Entry, FileId
from openlore.vfs.errors import failure
from openlore.vfs.writing import Action

log = Logger()


def recover(database: Database, roots: Mapping[str, str]) -> None:
    """Run at start-up, before any request. `roots` are the stores' folders, by name."""
    leftovers = {path for root in roots.values() for path in staging.leftovers(root)}
    with database.transaction() as connection:
        batches = {path: journal.of_batch(connection, staging.batch_of(path)) for path in leftovers}
    unfinished = [path for path in leftovers if batches[path] and staging.is_unfinished(path)]
    failed: set[FileId] = set()
    for path in sorted(unfinished, key=lambda path: batches[path][-1].id or 0):
        entry = batches[path][-1]
        try:
            # The source of a move between filesystems stays if its copy could not be put in place.
            if entry.store not in roots or entry.peer in failed:
                raise failure(errno.ENOENT)
            staged = _staged(database, roots, path, batches[path])
            staged.carry_out()
            sync_all(staged.changed)
        except OSError as error:
            failed.add(entry.file)
            log.warn(
                "an interrupted change to {path} stays in the history only: {cause}",
                path=entry.path,
                cause=error.strerror,
            )
    for path in leftovers:
        staging.discard(path)


def _staged(
    database: Database, roots: Mapping[str, str], path: str, entries: Sequence[Entry]
) -> staging.Staged:
    """The operation that is left to do. Raises `OSError` if the files are not as it left them."""
    entry = entries[-1]
    target = under(roots[entry.store], entry.path)
    if entry.action == Action.APPEND.value and not os.path.getsize(path) and entry.size:
        with database.transaction() as connection:
            whole = contents.read(connection, entry.hash or "") or b""
            old = contents.read(connection, entry.base) or b""
        found = take_snapshot(target, deep=False, largest=len(whole)).content
        if found is None or not (whole.startswith(found) and found.startswith(old)):
            raise _edited()
        return staging.Append(target, whole[len(found) :], path)
    left = next((each for each in entries if each.file == entry.peer), None)
    if left is not None:
        source = under(roots[left.store], left.path)
        if not os.path.lexists(source):
            return _Done(target, None, path)
        moved = _unchanged(source, left.base)
        return staging.Rename(source, moved, target, _unchanged(target, entry.base), path)
    operation = staging.Removal if entry.leaves_nothing else staging.Staged
    return operation(target, _unchanged(target, entry.base), path)


class _Done(staging.Staged):
    def carry_out(self) -> None:
        pass


def _unchanged(host_path: str, digest: str) -> DiskState:
    now = take_snapshot(host_path, deep=True)
    if now.digest != digest:
        raise _edited()
    return now


def _edited() -> OSError:
    return failure(errno.EAGAIN, "it was edited on disk since")
