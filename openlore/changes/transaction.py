"""One database transaction for a group of changes, and the work on disk that follows its commit."""

import errno
import os
from collections.abc import Sequence
from typing import Protocol

from attrs import define, field
from sqlalchemy import Connection

from openlore.access.principal import Caller
from openlore.base.config.limits import Limits
from openlore.changes import staging
from openlore.changes.locks import FolderLocks
from openlore.changes.paths import Target
from openlore.changes.plan import Step
from openlore.changes.recording import Recording
from openlore.changes.storage import DiskSpace, Quotas
from openlore.changes.syncing import DeferredCleanup, sync_all
from openlore.db import journal, seen, usage
from openlore.db.database import Database
from openlore.db.journal import lineage
from openlore.vfs.errors import failure
from openlore.vfs.writing import Action, Conflict


class Postponed(Exception):
    """A change must wait for the next transaction, as when an earlier one touches its files."""


class Files(Protocol):
    """The part of a transaction that concerns the files. It differs by the kind of database."""

    def lock(self, targets: Sequence[Target]) -> None:
        """Keep other writers away from the targets. May raise `Postponed` or `OSError`."""

    def stage(self, steps: Sequence[Step], recording: Recording) -> object:
        """Prepare one change and record its steps. Returns a handle for `carry_out`'s result."""

    def prepare_commit(self) -> None:
        """Called just before the database commits."""

    def abort(self) -> None:
        """Called instead of `carry_out` if the database did not commit."""

    def carry_out(self) -> dict[object, OSError]:
        """Change the files, after the commit. Returns the errors of the changes that failed."""


class Transaction:
    """Takes the changes of one group. None of them may touch what an earlier one has touched."""

    def __init__(self, connection: Connection, limits: Limits, data_dir: str, files: Files) -> None:
        self.connection = connection
        self.limits = limits
        self.files = files
        self.quotas = Quotas(connection, limits)
        self._space = DiskSpace(limits, data_dir)
        self._claimed: set[str] = set()
        self._around_claimed: set[str] = set()

    def lock(self, targets: Sequence[Target]) -> None:
        """Call it before reading the targets. Raises `Postponed` or `OSError`."""
        self.files.lock(targets)
        for path in map(_footprint, targets) if self._claimed else ():
            if path in self._around_claimed or not self._claimed.isdisjoint(lineage(path)):
                raise Postponed

    def check_room(self, steps: Sequence[Step], author: Caller) -> None:
        """Raise `OSError` if the steps would pass a quota or fill a disk."""
        self._space.reserve(steps)
        self.quotas.check(author, steps)

    def add(self, steps: Sequence[Step], author: Caller, change: str, note: str) -> object:
        """Stage and journal one change. Returns the handle of `Files.stage`; raises `OSError`."""
        recording = Recording(self.connection, self.limits, author, change, note)
        effective = [step for step in steps if not step.changes_nothing]
        self.check_room(effective, author)
        handle = self.files.stage(effective, recording) if effective else None
        for step in (step for step in steps if step.changes_nothing):
            recording.note_unchanged(step)
        journal.append(self.connection, *recording.entries)
        seen.delete(self.connection, recording.superseded)
        seen.add(self.connection, recording.seen)
        self.quotas.add(recording.growth)
        for path in {_footprint(target) for step in effective for target in step.targets}:
            self._claimed.add(path)
            self._around_claimed.update(lineage(path))
        return handle


def _footprint(target: Target) -> str:
    """The host path of the target, or of the outermost folder that would be made for it."""
    path = target.host_path
    while not os.path.isdir(parent := os.path.dirname(path)):
        path = parent
    return path.casefold()


@define(eq=False)
class _StagedChange:
    operations: list[staging.Staged] = field(factory=list)


class LocalFiles:
    """`Files` on SQLite, where the disk holds the current version and the journal follows it."""

    def __init__(self, database: Database, locks: FolderLocks, cleanup: DeferredCleanup) -> None:
        self._database = database
        self._locks = locks
        self._cleanup = cleanup
        self._changes: list[_StagedChange] = []

    def lock(self, targets: Sequence[Target]) -> None:
        for store in {target.store for target in targets}:
            if not store.managed and not self._locks.take(store.root):
                raise failure(errno.EROFS, "read-only filesystem: another server writes here")

    def stage(self, steps: Sequence[Step], recording: Recording) -> object:
        change = _StagedChange()
        try:
            for step in steps:
                operations = _operations(step)
                for operation in operations:
                    change.operations.append(operation)
                    operation.prepare()
                recording.add(step, operations[0].batch, operations[-1].batch)
        except BaseException:
            _discard(change.operations)
            raise
        self._changes.append(change)
        return change

    def prepare_commit(self) -> None:
        operations = [operation for change in self._changes for operation in change.operations]
        if not all(operation.is_repeatable for operation in operations):
            # A folder must not move while recovery may still look in it for a staged file.
            self._cleanup.flush()
        # After a power loss, recovery must find all steps of a change or none.
        folders = {
            operation.folder
            for change in self._changes
            for operation in change.operations
            if operation.is_repeatable or len(change.operations) > 1
        }
        sync_all([*(path for each in operations for path in each.staged_paths()), *folders])

    def abort(self) -> None:
        for change in self._changes:
            _discard(change.operations)

    def carry_out(self) -> dict[object, OSError]:
        errors: dict[object, OSError] = {
            change: error for change in self._changes if (error := self._swap(change))
        }
        operations = [operation for change in self._changes for operation in change.operations]
        urgent = set[str]()
        for operation in operations:
            can_wait = {operation.folder} if operation.is_repeatable else set()
            urgent |= operation.changed - can_wait
        sync_all(urgent)
        for operation in operations:
            operation.finish()
        return errors

    def _swap(self, change: _StagedChange) -> OSError | None:
        done = 0
        try:
            for operation in change.operations:
                operation.verify()
            for operation in change.operations:
                self._carry_out(operation)
                done += 1
        except OSError as error:
            _discard(change.operations[done:])
            with self._database.transaction(write=True) as connection:
                for operation in change.operations[done:]:
                    journal.retract(connection, operation.batch)
                usage.invalidate(connection)
            if done:
                return failure(errno.EIO, f"done only in part ({error.strerror}); see lore history")
            return error
        return None

    def _carry_out(self, operation: staging.Staged) -> None:
        try:
            operation.carry_out()
        finally:
            folders = [operation.folder] if operation.is_repeatable else []
            self._cleanup.add(folders, [] if operation.replaced is None else [operation.replaced])


def _operations(step: Step) -> list[staging.Staged]:
    target, before, content = step.target.host_path, step.before, step.content
    if step.action.removes:
        return [staging.Removal(target, before)]
    if step.action is Action.APPEND and before.is_file and os.access(target, os.W_OK):
        return [staging.Append(target, (content or b"")[len(before.content or b"") :])]
    if before.is_file and staging.is_open_for_writing(target):
        reason = "a program on the server has it open for writing, and would lose what it writes"
        raise Conflict(errno.EAGAIN, f"file changed concurrently: {reason}; append, or try later")
    if step.source:
        source = step.source.host_path
        devices = (os.stat(staging.existing_parent(each)).st_dev for each in (source, target))
        # Two stores may be bind mounts of one device, between which a rename fails too.
        if step.source.store == step.target.store and len(set(devices)) == 1:
            return [staging.Rename(source, step.moved, target, before)]
        return [staging.Copy(source, target, before), staging.Removal(source, step.moved)]
    expected = None if step.follows_removal else before
    if content is None:
        return [staging.NewFolder(target, expected)]
    return [staging.NewFile(target, expected, content)]


def _discard(operations: Sequence[staging.Staged]) -> None:
    for operation in operations:
        staging.discard(operation.path)
