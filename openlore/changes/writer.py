"""The API for changing docsets, with hooks, metrics, the audit log and notice to the indexes."""

from collections.abc import Awaitable, Callable, Sequence
from hashlib import sha256
from inspect import isawaitable
from typing import Any

from twisted.internet.task import deferLater

from openlore.access.control import Access
from openlore.access.policy.docsets import Rights
from openlore.access.principal import Caller
from openlore.base.errors import Refusal, StateConflict
from openlore.base.metrics import Metrics
from openlore.changes import approvals, reverting
from openlore.changes.commit import Committer, Outcome, new_change_id
from openlore.changes.hooks import Hooks
from openlore.changes.paths import PathResolver
from openlore.changes.plan import Step
from openlore.changes.queue import CommitQueue
from openlore.commands.changing.requests import Reverted
from openlore.db.threads import ThreadedDatabase
from openlore.vfs.errors import describe
from openlore.vfs.reads import FileRead
from openlore.vfs.writing import Action, Conflict, Edit

#: Told the files and trees of the host that a change touched, before its success is reported.
#: A large change is told in several calls.
Observer = Callable[[list[str]], Awaitable[None] | None]

_STEPS_IN_A_TURN = 200


class ChangeService:
    """Every protocol and command changes docsets through this. Use it on the reactor."""

    def __init__(
        self,
        access: Access,
        database: ThreadedDatabase,
        committer: Committer,
        hooks: Hooks,
        metrics: Metrics,
        clock: Any,
    ) -> None:
        self.access = access
        self.database = database
        self.observers: list[Observer] = []
        self.queue = CommitQueue(database, committer, access.layout, clock)
        self._committer = committer
        self._hooks = hooks
        self._metrics = metrics
        self._clock = clock

    async def resolver(self, caller: Caller, rights: Rights | None = None) -> PathResolver:
        """Maps the caller's paths by `rights`, or by its own. Raises `Unauthenticated`."""
        if rights is None:
            rights = await self.access.rights(caller)
        else:
            # Other docsets' boundaries still come from the policy.
            await self.access.current_policy()
        return PathResolver(self.access, caller, rights, await self.access.current_mounts(rights))

    async def apply(
        self,
        caller: Caller,
        *edits: Edit,
        note: str = "",
        command: str = "",
        rights: Rights | None = None,
    ) -> Outcome:
        """Carry out the edits as one change, or hold them for approval.

        An agent's changes with the same `command` share an id, and are undone together. `rights`
        replace the caller's. Raises `OSError` or `Unauthenticated`, and then nothing has changed.
        """
        change = sha256(f"{caller.agent}\0{command}".encode(errors="replace")).hexdigest()[:12]
        try:
            if self._hooks.has("pre_commit"):
                for step in await self.dry_run(caller, *edits, rights=rights):
                    for path, _, details in _events(step):
                        await self._hooks.fire("pre_commit", caller, path, **details)
            resolver = await self.resolver(caller, rights)
            work = self._committer.change(
                resolver, edits, change if command else new_change_id(), note
            )
            # A lane only helps to group changes, so a large one's first paths will do.
            first = edits[:_STEPS_IN_A_TURN]
            paths = (path for edit in first for path in (edit.path, edit.source) if path)
            outcome = await self.queue.submit(work, lane=frozenset(map(resolver.mount_top, paths)))
        except OSError as error:
            self._record_refusal(caller, edits, error)
            raise
        await self._announce(caller, outcome)
        return outcome

    async def dry_run(
        self, caller: Caller, *edits: Edit, rights: Rights | None = None
    ) -> list[Step]:
        """The steps that `apply` would take now. Raises what it would raise; changes nothing."""
        resolver = await self.resolver(caller, rights)
        await self.queue.flush()
        return await self.database.as_writer(
            lambda: self._committer.dry_run(resolver, edits), concurrent=True
        )

    async def record_reads(self, caller: Caller, reads: Sequence[FileRead]) -> None:
        """Make these versions the caller's bases. It neither fails nor waits for a writer."""
        if reads:
            await self.queue.record((caller, reads))

    async def approve(self, caller: Caller, request_id: str) -> Outcome:
        """Carry out a held change. Raises `Refusal`."""
        work = approvals.approve(await self.resolver(caller), request_id)
        try:
            try:
                outcome = await self.queue.submit(work, lane=request_id)
            except OSError as error:
                raise StateConflict(f"{request_id}: {describe(error)}") from None
        except Refusal as refusal:
            self.access.audit.record("denial", caller, action="approve", reason=str(refusal))
            raise
        assert outcome.request is not None
        self.access.audit.record("change", caller, action="approve", request=request_id)
        await self._announce(Caller.from_json(outcome.request.proposer), outcome)
        return outcome

    async def reject(self, caller: Caller, request_id: str) -> None:
        """Turn a held change down. Raises `Refusal`."""
        try:
            await self.database.write(approvals.reject, await self.resolver(caller), request_id)
        except Refusal as refusal:
            self.access.audit.record("denial", caller, action="reject", reason=str(refusal))
            raise
        self.access.audit.record("change", caller, action="reject", request=request_id)

    async def restore_folder(
        self, caller: Caller, path: str, at: float, dry_run: bool = False
    ) -> Reverted:
        """Bring a folder or a file back to its state at a time. Raises `Refusal` or `OSError`."""
        resolver, limits = await self.resolver(caller), self._committer.limits
        edits = await self.database.read(reverting.edits_to_restore, resolver, limits, path, at)
        return await self._revert(caller, edits, reverting.restore_note(at), dry_run)

    async def undo(self, caller: Caller, change: str, dry_run: bool = False) -> Reverted:
        """Reverse the changes of one command. Raises `Refusal` or `OSError`."""
        resolver, limits = await self.resolver(caller), self._committer.limits
        edits = await self.database.read(reverting.edits_to_undo, resolver, limits, change)
        return await self._revert(caller, edits, f"undoes {change}", dry_run)

    async def _revert(
        self, caller: Caller, edits: Sequence[Edit], note: str, dry_run: bool
    ) -> Reverted:
        notice = None
        if edits and dry_run:
            await self.dry_run(caller, *edits)
        elif edits:
            notice = (await self.apply(caller, *edits, note=note)).notice
        names = {Action.RESTORE: "restore", Action.EDIT: "restore", Action.MKDIR: "mkdir"}
        return Reverted([(names.get(edit.action, "remove"), edit.path) for edit in edits], notice)

    def _record_refusal(self, caller: Caller, edits: Sequence[Edit], error: OSError) -> None:
        result = "conflict" if isinstance(error, Conflict) else "refused"
        # A conflict's further lines quote the file.
        reason = describe(error).partition("\n")[0]
        for edit in edits[:1]:
            action = edit.action.value
            self._metrics.changes.labels(action, result).inc()
            self.access.audit.record("denial", caller, action=action, path=edit.path, reason=reason)

    async def _announce(self, author: Caller, outcome: Outcome) -> None:
        request = outcome.request
        result = "committed" if outcome.committed else "pending" if request else "unchanged"
        for start in range(0, len(outcome.steps), _STEPS_IN_A_TURN):
            if start:
                await deferLater(self._clock, 0)
            steps = outcome.steps[start : start + _STEPS_IN_A_TURN]
            for step in steps:
                self._metrics.changes.labels(step.action.value, result).inc()
                self.access.audit.record(
                    "change",
                    author,
                    action=step.action.value,
                    path=step.target.path,
                    outcome=result,
                    hash=step.digest,
                    request=request and request.id,
                )
            host_paths = [each.host_path for step in steps for each in step.targets]
            for observer in self.observers if outcome.committed else ():
                if isawaitable(waiting := observer(host_paths)):
                    await waiting
        if outcome.committed:
            for step in outcome.steps if self._hooks.has("post_write", "post_delete") else ():
                for path, event, details in _events(step):
                    digest = step.digest if event == "post_write" else None
                    await self._hooks.fire(event, author, path, **details, HASH=digest or "")
        elif request:
            step = next(each for each in outcome.steps if each.target.file == request.file)
            await self._hooks.fire(
                "approval_pending",
                author,
                step.target.path,
                **_events(step)[-1][2],
                EXTRA_request_id=request.id,
                EXTRA_capability=",".join(request.requires),
            )


def _events(step: Step) -> list[tuple[str, str, dict[str, object]]]:
    """The path, later event and variables of each hook call. A move is a removal and a write."""
    is_named = step.action.removes or step.action in (Action.MKDIR, Action.MOVE)
    action = step.action.value if is_named else "write"
    event = "post_delete" if step.action.removes else "post_write"
    events: list[tuple[str, str, dict[str, object]]] = []
    if step.source:
        events.append((step.source.path, "post_delete", {"ACTION": action, "BYTES": 0}))
    return [*events, (step.target.path, event, {"ACTION": action, "BYTES": step.size})]
