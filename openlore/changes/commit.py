"""Checks changes and commits them in groups. It blocks, so it runs in a writing thread."""

import errno
import os
import secrets
import time
from collections.abc import Callable, Iterable, Sequence

from attrs import asdict, frozen
from sqlalchemy import Connection
from twisted.logger import Logger

from openlore.base.config.limits import Limits
from openlore.base.errors import Refusal
from openlore.changes.conflicts import RememberedConflict, resolve_conflicts
from openlore.changes.locks import FolderLocks
from openlore.changes.paths import PathResolver, Target
from openlore.changes.plan import Step, StepOrder, check_content, check_size, plan_step
from openlore.changes.rules import required_capabilities
from openlore.changes.syncing import DeferredCleanup
from openlore.changes.transaction import Files, LocalFiles, Postponed, Transaction
from openlore.db import contents, records, seen
from openlore.db.database import Database
from openlore.db.errors import Unavailable
from openlore.db.journal import lineage
from openlore.db.seen import Kind, Seen
from openlore.vfs.errors import failure
from openlore.vfs.writing import Action, Edit

log = Logger()

#: Once a group has taken this many seconds, its other changes wait for the next.
_GROUP_TIME = 0.05


@frozen
class Outcome:
    """What became of a change: committed, held for approval, or neither if it changes nothing."""

    steps: Sequence[Step]
    #: Set if the change is held for approval, or was carried out by one.
    request: records.Request | None = None
    #: The handle of its staged files, if it was committed.
    staged: object = None

    @property
    def committed(self) -> bool:
        return self.staged is not None

    @property
    def path(self) -> str:
        """The target of the first step, as the caller sees it."""
        return self.steps[0].target.path

    @property
    def notice(self) -> str | None:
        """What the author must be told although nothing failed."""
        if self.request is None or self.committed:
            return None
        requires = ", ".join(self.request.requires)
        return f"pending approval as {self.request.id} (requires {requires})"


#: Adds one change to a transaction. Raises `OSError` or `Refusal` before it writes anything.
Work = Callable[[Transaction], Outcome]
#: For each `Work` of a group: its outcome, its error, or `Postponed`.
Result = Outcome | Exception


def new_change_id() -> str:
    return secrets.token_hex(6)


class Committer:
    """Commits changes to a SQLite database and to the served folders."""

    def __init__(self, database: Database, limits: Limits) -> None:
        self.database = database
        self.limits = limits
        self.folder_locks = FolderLocks()
        self.cleanup = DeferredCleanup()

    def commit(self, group: Sequence[Work], reads: Sequence[Seen] = ()) -> list[Result]:
        """Record `reads`, then run a group in one transaction, which is durable on return.

        A change that is refused does not affect the others. Raises `OSError` if all have failed.
        """
        try:
            files, results = self._run_transaction(group, reads)
        except Unavailable:
            raise
        except Exception as error:
            if len(group) + bool(reads) < 2:
                raise
            # One name that the database cannot hold must not fail everybody's changes.
            log.warn("a group of changes failed, and is tried one by one: {error}", error=error)
            self._commit_alone([], reads)
            return [result for work in group for result in self._commit_alone([work], ())]
        errors = files.carry_out()
        return [
            self._failed(result, errors[result.staged])
            if isinstance(result, Outcome) and result.staged in errors
            else result
            for result in results
        ]

    def dry_run(self, resolver: PathResolver, edits: Sequence[Edit]) -> list[Step]:
        """The steps of a change. Raises what committing it would raise now, and writes nothing."""
        with self.database.transaction() as connection:
            return _plan(connection, resolver, edits, _permit(resolver, edits), dry_run=True)

    def change(self, resolver: PathResolver, edits: Sequence[Edit], change: str, note: str) -> Work:
        """The work that carries out the edits as one change, or holds them for approval."""

        def work(transaction: Transaction) -> Outcome:
            connection, targets = transaction.connection, _permit(resolver, edits)
            transaction.lock([target for pair in targets for target in pair if target])
            try:
                steps = _plan(connection, resolver, edits, targets)
            except RememberedConflict as conflict:
                seen.add(connection, [conflict.row])
                raise
            effective = [step for step in steps if not step.changes_nothing]
            if requires := required_capabilities(resolver, effective):
                return Outcome(effective, _hold(transaction, resolver, effective, requires))
            touched = [step for step in steps if step.action is Action.TOUCH and step.before.exists]
            if touched and not required_capabilities(resolver, touched):
                for step in touched:
                    os.utime(step.target.host_path)
            staged = transaction.add(steps, resolver.caller, change, note)
            return Outcome(effective or steps, staged=staged)

        return work

    def _run_transaction(
        self, group: Sequence[Work], reads: Sequence[Seen]
    ) -> tuple[Files, list[Result]]:
        files, data_dir = None, str(self.database.data_dir)
        try:
            with self.database.transaction(write=True, concurrent=True) as connection:
                seen.add(connection, reads)
                files = self._files(connection)
                transaction = Transaction(connection, self.limits, data_dir, files)
                results = list(_run(group, transaction))
                transaction.quotas.save()
                files.prepare_commit()
        except BaseException:
            if files:
                files.abort()
            raise
        return files, results

    def _commit_alone(self, group: Sequence[Work], reads: Sequence[Seen]) -> list[Result]:
        try:
            return self.commit(group, reads)
        except Exception as error:
            return [error] * len(group)

    def _files(self, connection: Connection) -> Files:
        return LocalFiles(self.database, self.folder_locks, self.cleanup)

    def _failed(self, outcome: Outcome, error: OSError) -> OSError:
        if outcome.request:
            with self.database.transaction(write=True) as connection:
                records.reopen_request(connection, outcome.request.id)
        return error


def _run(group: Sequence[Work], transaction: Transaction) -> Iterable[Result]:
    deadline = time.monotonic() + _GROUP_TIME
    for index, work in enumerate(group):
        try:
            yield Postponed() if index and time.monotonic() > deadline else work(transaction)
        except (OSError, Refusal, Postponed) as error:
            yield error


def _permit(resolver: PathResolver, edits: Sequence[Edit]) -> list[tuple[Target, Target | None]]:
    """The target of each edit, and the source of each move."""
    if not edits or any((edit.source is None) == (edit.action is Action.MOVE) for edit in edits):
        raise failure(errno.EINVAL)
    pairs, removed = [], dict[str, Target]()
    for edit in edits:
        source = None if edit.source is None else resolver.permit(Action.REMOVE_TREE, edit.source)
        # A path below a file cannot be looked up, although the file is about to go.
        gone = next((removed[each] for each in lineage(edit.path)[:-1] if each in removed), None)
        if gone:
            pairs.append((resolver.permit_below(gone, edit.action, edit.path), source))
        else:
            pairs.append((resolver.permit(edit.action, edit.path), source))
        if edit.action.removes:
            removed[edit.path] = pairs[-1][0]
    return pairs


def _plan(
    connection: Connection,
    resolver: PathResolver,
    edits: Sequence[Edit],
    targets: Sequence[tuple[Target, Target | None]],
    dry_run: bool = False,
) -> list[Step]:
    limits, order, steps = resolver.settings.limits, StepOrder(), []
    if sum(len(edit.content) for edit in edits) > max(limits.change_size, limits.file_size):
        raise failure(errno.EFBIG, limits.message("change_size"))
    for edit, (target, source) in zip(edits, targets, strict=True):
        cleared = order.admit(edit.action, target, source)
        step = plan_step(resolver, limits, edit.action, target, edit.content, source, cleared)
        try:
            step = step if cleared else resolve_conflicts(connection, resolver, step, edit)
        except RememberedConflict as conflict:
            if not dry_run or conflict.row.kind != Kind.GONE:
                raise
        if step.unmerged is not None:
            check_size(target, edit.action, step.size, limits)
        # A dry run without content asks only whether the file may be written.
        if not dry_run or step.content != b"":
            check_content(resolver, step)
        steps.append(step)
    return steps


def _hold(
    transaction: Transaction, resolver: PathResolver, steps: Sequence[Step], requires: list[str]
) -> records.Request:
    connection, limits, proposer = transaction.connection, transaction.limits, resolver.caller
    proposer_id = proposer.principal.id if proposer.principal else ""
    if records.count_pending(connection, proposer_id) >= limits.pending_requests:
        raise failure(errno.EDQUOT, limits.message("pending_requests"))
    transaction.check_room(steps, proposer)
    for step in steps:
        old, new = step.before.content, step.moved.content if step.source else step.content
        if new is not None:
            previous = None if old is None else contents.keep(connection, old)
            contents.add(connection, new, step.digest or "", previous, old)
    main = next(step for step in steps if required_capabilities(resolver, [step]))
    held, now = _held(main), time.time()
    request = records.Request(
        id=records.new_id("req"),
        status=records.PENDING,
        store=held.store,
        path=held.path,
        target=main.target.path,
        action=held.action,
        proposer_id=proposer_id,
        proposer=proposer.to_json(),
        requires=requires,
        base=held.base,
        proposed=held.proposed,
        manifest=held.manifest,
        created=now,
        updated=now,
        steps=[asdict(_held(step)) for step in steps],
    )
    records.add_request(connection, request)
    return request


def _held(step: Step) -> records.HeldStep:
    file, source = step.target.file, step.source
    return records.HeldStep(
        *(step.action.value, file.store, file.path, step.before.digest, step.digest),
        manifest=step.before.files if step.action.removes else step.moved.files,
        source=[source.file.store, source.file.path, step.moved.digest] if source else None,
    )
