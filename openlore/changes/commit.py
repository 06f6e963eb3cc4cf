"""The change path. It blocks, and runs in the store's one writing thread."""

import errno
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from attrs import evolve, frozen
from sqlalchemy import Connection
from twisted.logger import Logger

from openlore.access.principal import Caller
from openlore.base.config.limits import Limits
from openlore.changes import staging
from openlore.changes.disk_state import LINK, read_file, take_snapshot, under
from openlore.changes.paths import PathResolver
from openlore.changes.plan import DeletedSinceRead, Plan, check_precondition, make_plan
from openlore.changes.rules import required_capabilities
from openlore.db import journal, records
from openlore.db.database import Database
from openlore.db.journal import Entry, FileId
from openlore.vfs.errors import failure
from openlore.vfs.source import join
from openlore.vfs.writing import ABSENT, Action, Edit

log = Logger()

_REPLACING = (Action.WRITE, Action.PUBLISH, Action.RESTORE)


@frozen
class Outcome:
    plan: Plan
    #: Set if the change is held for approval, or was carried out by one.
    request: records.Request | None = None
    committed: bool = False

    @property
    def notice(self) -> str | None:
        if self.request is None or self.committed:
            return None
        requires = ", ".join(self.request.requires)
        return f"pending approval as {self.request.id} (requires {requires})"


class Transaction:
    """A database transaction, and the swap that follows if it commits."""

    def __init__(self, connection: Connection, limits: Limits) -> None:
        self.connection = connection
        self.staged: list[tuple[staging.Staged, Plan]] = []
        self._limits = limits

    def carry_out(self, plan: Plan, author: Caller, note: str = "") -> None:
        staged = staging.stage(plan.target.host_path, plan.action, plan.content or b"")
        self.staged.append((staged, plan))
        self.record(plan, author, note, staged.batch)

    def record(self, plan: Plan, author: Caller, note: str, batch: str) -> None:
        file, before = plan.target.file, plan.before
        entry = Entry(
            *(file.store, file.path, plan.action.value, time.time(), before.digest),
            identity=author.name,
            agent=author.agent_name,
            note=note,
            batch=batch,
        )
        for path in sorted(before.entries.keys() - {""}):
            if path in before.files or before.entries[path] == LINK:
                inside = evolve(entry, path=join(file.path, path), action=Action.REMOVE.value)
                self._record(plan, path, evolve(inside, base=before.entries[path]), author)
        if plan.content is not None:
            digest = journal.keep(self.connection, plan.content)
            entry = evolve(entry, hash=digest, size=len(plan.content))
        # The target's own entry comes last, which is where recovery looks for it.
        self._record(plan, "", entry, author)

    def note_seen(self, plan: Plan, author: Caller, file: FileId) -> None:
        """Replacing a file is seeing it; an append or an edit only keeps a current record so."""
        known = plan.action in _REPLACING or plan.action.removes or not plan.before.exists
        if known or journal.last_seen(self.connection, author.agent, file) == plan.before.digest:
            journal.note_seen(self.connection, author.agent, file, plan.digest)

    def _record(self, plan: Plan, path: str, entry: Entry, author: Caller) -> None:
        host_path = under(plan.target.host_path, path)
        last = journal.latest(self.connection, entry.file)
        version = last.version if last else 0
        if path in plan.before.files and (last is None or last.hash != entry.base):
            version += 1
            self._record_outside(host_path, entry.file, version, last)
        if plan.before.entries.get(path) == LINK:
            entry = evolve(entry, note=f"a link {entry.note}".strip())
        journal.append(self.connection, evolve(entry, version=version + 1))
        self.note_seen(plan, author, entry.file)

    def _record_outside(
        self, host_path: str, file: FileId, version: int, last: Entry | None
    ) -> None:
        data = read_file(host_path, self._limits.file_size)
        found = Entry(
            *(file.store, file.path, journal.OUTSIDE, os.path.getmtime(host_path)),
            base=(last and last.hash) or ABSENT,
            hash=journal.keep(self.connection, data),
            size=len(data),
            version=version,
        )
        # An old time would have retention drop the version before this one too soon.
        journal.append(self.connection, evolve(found, time=time.time()) if last else found)


class Committer:
    def __init__(self, database: Database, limits: Limits) -> None:
        self.database = database
        self.limits = limits

    def apply(self, reach: PathResolver, edit: Edit, note: str = "") -> Outcome:
        """Raises `OSError`, with a reason fit for the caller, and then nothing has changed."""
        target = reach.permit(edit.action, edit.path)
        try:
            with self.transaction() as transaction:
                connection = transaction.connection
                plan = make_plan(reach.view, target, edit, self.limits)
                check_precondition(connection, reach.caller, plan, edit)
                gated = edit.action is not Action.MKDIR
                requires = required_capabilities(reach, plan.host_paths) if gated else []
                if plan.changes_nothing:
                    transaction.note_seen(plan, reach.caller, target.file)
                    if edit.action is Action.TOUCH and not requires:
                        os.utime(target.host_path)
                    return Outcome(plan)
                if requires:
                    return Outcome(plan, self._hold(connection, reach.caller, plan, requires))
                transaction.carry_out(plan, reach.caller, note)
        except DeletedSinceRead:
            with self.database.transaction(write=True) as connection:
                journal.note_seen(connection, reach.caller.agent, target.file, None)
            raise
        return Outcome(plan, committed=True)

    def rehearse(self, reach: PathResolver, edit: Edit) -> Plan:
        """Raise what `apply` would raise now, changing nothing."""
        plan = make_plan(reach.view, reach.permit(edit.action, edit.path), edit, self.limits)
        with self.database.transaction() as connection, suppress(DeletedSinceRead):
            check_precondition(connection, reach.caller, plan, edit)
        return plan

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        transaction = None
        try:
            with self.database.transaction(write=True) as connection:
                transaction = Transaction(connection, self.limits)
                yield transaction
        except BaseException:
            for staged, _ in transaction.staged if transaction else ():
                staging.discard(staged.path)
            raise
        for staged, plan in transaction.staged:
            try:
                staged.swap(plan.before)
            except OSError:
                staging.discard(staged.path)
                with self.database.transaction(write=True) as connection:
                    journal.retract(connection, staged.batch)
                raise

    def recover(self, roots: Mapping[str, str]) -> None:
        """Finish or drop what a crash left staged. `roots` are the stores' folders, by name."""
        for path in {path for root in roots.values() for path in staging.leftovers(root)}:
            with self.database.transaction() as connection:
                entry = journal.last_of_batch(connection, staging.batch_of(path))
            if entry and entry.store in roots and staging.is_unfinished(path):
                self._finish(entry, path, under(roots[entry.store], entry.path))
            staging.discard(path)

    def _finish(self, entry: Entry, staged_path: str, host_path: str) -> None:
        removes = Action(entry.action).removes
        try:
            now = take_snapshot(host_path, deep=removes)
            if now.digest != entry.base:
                raise failure(errno.EAGAIN, "it was edited on disk since")
            staging.Staged(staged_path, host_path, removes).swap(now)
        except OSError as error:
            log.warn(
                "an interrupted change to {path} stays in the history only: {cause}",
                path=host_path,
                cause=error.strerror,
            )

    def _hold(
        self, connection: Connection, proposer: Caller, plan: Plan, requires: list[str]
    ) -> records.Request:
        proposer_id = proposer.principal.id if proposer.principal else ""
        if records.count_pending(connection, proposer_id) >= self.limits.pending_requests:
            raise failure(errno.EDQUOT, self.limits.message("pending_requests"))
        target, now = plan.target, time.time()
        if plan.content is not None:
            journal.keep(connection, plan.content)
            if plan.before.is_file:
                journal.keep(connection, read_file(target.host_path, self.limits.file_size))
        request = records.Request(
            id=records.new_id("req"),
            status=records.PENDING,
            store=target.file.store,
            path=target.file.path,
            target=target.path,
            action=plan.action.value,
            proposer_id=proposer_id,
            proposer=proposer.to_json(),
            requires=requires,
            base=plan.before.digest,
            proposed=plan.digest,
            manifest=plan.before.files if plan.action.removes else {},
            created=now,
            updated=now,
        )
        records.add_request(connection, request)
        return request
