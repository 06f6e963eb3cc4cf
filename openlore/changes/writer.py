"""The change path as the reactor uses it: with hooks, the audit log and announcements."""

from collections.abc import Awaitable, Callable
from inspect import isawaitable

from twisted.logger import Logger

from openlore.access.control import Access
from openlore.access.principal import Caller
from openlore.base.errors import Refusal
from openlore.base.metrics import Metrics
from openlore.changes import approvals
from openlore.changes.commit import Committer, Outcome
from openlore.changes.hooks import Hooks
from openlore.changes.paths import PathResolver
from openlore.changes.plan import Plan
from openlore.db import journal
from openlore.db.threads import ThreadedDatabase
from openlore.vfs.errors import describe
from openlore.vfs.writing import Action, Conflict, Edit

log = Logger()

#: Told the host paths that a change touched, before its success is reported.
Observer = Callable[[list[str]], Awaitable[None] | None]


class ChangeService:
    """Every door and verb that changes a docset calls this."""

    def __init__(
        self,
        access: Access,
        database: ThreadedDatabase,
        path: Committer,
        hooks: Hooks,
        metrics: Metrics,
    ) -> None:
        self.access = access
        self.database = database
        self.path = path
        self.observers: list[Observer] = []
        self._hooks = hooks
        self._metrics = metrics

    async def reach(self, caller: Caller) -> PathResolver:
        return await PathResolver.of(self.access, caller)

    async def apply(self, caller: Caller, edit: Edit, note: str = "") -> Outcome:
        """Raises `OSError` or `Unauthenticated`, and then nothing has changed."""
        try:
            if self._hooks.has("pre_commit"):
                plan = await self.rehearse(caller, edit)
                await self._hooks.fire("pre_commit", caller, plan.target.path, **_about(plan))
            reach = await self.reach(caller)
            outcome = await self.database.as_writer(lambda: self.path.apply(reach, edit, note))
        except OSError as error:
            result = "conflict" if isinstance(error, Conflict) else "refused"
            self._metrics.changes.labels(edit.action.value, result).inc()
            self.access.audit.record(
                "denial", caller, action=edit.action.value, path=edit.path, reason=describe(error)
            )
            raise
        await self._announce(caller, outcome)
        return outcome

    async def rehearse(self, caller: Caller, edit: Edit) -> Plan:
        reach = await self.reach(caller)
        return await self.database.as_writer(lambda: self.path.rehearse(reach, edit))

    async def approve(self, caller: Caller, request_id: str) -> Outcome:
        """Raises `Refusal`."""
        reach = await self.reach(caller)
        try:
            outcome = await self.database.as_writer(
                lambda: approvals.approve(self.path, reach, request_id)
            )
        except Refusal as refusal:
            self.access.audit.record("denial", caller, action="approve", reason=str(refusal))
            raise
        assert outcome.request is not None
        self.access.audit.record("change", caller, action="approve", request=request_id)
        await self._announce(Caller.from_json(outcome.request.proposer), outcome)
        return outcome

    async def reject(self, caller: Caller, request_id: str) -> None:
        try:
            await self.database.write(approvals.reject, await self.reach(caller), request_id)
        except Refusal as refusal:
            self.access.audit.record("denial", caller, action="reject", reason=str(refusal))
            raise
        self.access.audit.record("change", caller, action="reject", request=request_id)

    async def saw(self, caller: Caller, path: str, digest: str) -> None:
        """Remember that the caller was shown this version. Reading goes on if that fails."""
        try:
            file = (await self.reach(caller)).locate(path).file
            if await self.database.read(journal.last_seen, caller.agent, file) != digest:
                await self.database.write(journal.note_seen, caller.agent, file, digest)
        except (OSError, UnicodeError) as error:
            log.warn("cannot remember a read of {path!r}: {error}", path=path, error=error)

    async def _announce(self, author: Caller, outcome: Outcome) -> None:
        plan, request = outcome.plan, outcome.request
        path = plan.target.path
        result = "committed" if outcome.committed else "pending" if request else "unchanged"
        self._metrics.changes.labels(plan.action.value, result).inc()
        self.access.audit.record(
            "change",
            author,
            action=plan.action.value,
            path=path,
            outcome=result,
            hash=plan.digest,
            request=request and request.id,
        )
        if outcome.committed:
            for observer in self.observers:
                if isawaitable(waiting := observer(plan.host_paths)):
                    await waiting
            event = "post_delete" if plan.action.removes else "post_write"
            await self._hooks.fire(event, author, path, **_about(plan), HASH=plan.digest or "")
        elif request:
            await self._hooks.fire(
                "approval_pending",
                author,
                path,
                **_about(plan),
                EXTRA_request_id=request.id,
                EXTRA_capability=",".join(request.requires),
            )


def _about(plan: Plan) -> dict[str, object]:
    named = plan.action.removes or plan.action is Action.MKDIR
    return {"ACTION": plan.action.value if named else "write", "BYTES": len(plan.content or b"")}
