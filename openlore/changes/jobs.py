"""`spawn`: a command runs on the host, and its output goes through the change path."""

import time
from typing import Any

from attrs import evolve
from twisted.internet.defer import Deferred, DeferredList, DeferredSemaphore
from twisted.internet.task import deferLater
from twisted.logger import Logger

from openlore.access.principal import Caller
from openlore.base.config.settings import Settings
from openlore.base.errors import Refusal
from openlore.base.text import printable
from openlore.changes.programs import Programs
from openlore.changes.writer import ChangeService
from openlore.db import records
from openlore.vfs.errors import describe
from openlore.vfs.writing import Action, Edit

log = Logger()

_SHUTDOWN_WAIT = 5


class Jobs:
    def __init__(
        self, settings: Settings, clock: Any, writer: ChangeService, programs: Programs, node: str
    ) -> None:
        self._limits = settings.limits
        self._most = settings.max_jobs + settings.limits.queued_jobs
        self._clock = clock
        self._writer = writer
        self._programs = programs
        self._node = node
        self._slots = DeferredSemaphore(settings.max_jobs)
        self._accepted = 0
        self._unfinished: set[Deferred[None]] = set()
        self._stopping = False

    async def spawn(self, caller: Caller, path: str, script: str, append: bool) -> records.Job:
        """Raises `Refusal`, or the `OSError` that the write would raise now."""
        await self._authorise(caller)
        edit = Edit(Action.APPEND if append else Action.WRITE, path)
        plan = await self._writer.rehearse(caller, edit)
        if not append and plan.target.holding.docset.conflict_policy == "hash":
            edit = evolve(edit, expect=plan.before.digest)
        if self._accepted >= self._most:
            raise Refusal(f"{self._limits.message('queued_jobs')}; try again later")
        assert caller.principal is not None
        job = records.Job(
            *(records.new_id("job"), records.RUNNING, self._node, caller.principal.id),
            *(caller.name, plan.target.path, printable(script), time.time()),
        )
        self._accepted += 1
        try:
            await self._writer.database.write(records.add_job, job)
        except OSError:
            self._accepted -= 1
            raise
        running = Deferred.fromCoroutine(self._see_through(job, caller, script, edit))
        self._unfinished.add(running)
        running.addBoth(lambda _: self._unfinished.discard(running))
        return job

    async def stop(self) -> None:
        self._stopping = True
        deadline = self._clock.seconds() + _SHUTDOWN_WAIT
        while self._unfinished and self._clock.seconds() < deadline:
            await deferLater(self._clock, 0.05)
        self._programs.stop_all()
        await DeferredList(list(self._unfinished))

    async def _authorise(self, caller: Caller) -> None:
        rights = await self._writer.access.rights(caller)
        if "spawn" not in rights.capabilities or not rights.writes:
            raise Refusal("this needs the spawn capability and a write grant")

    async def _see_through(self, job: records.Job, caller: Caller, script: str, edit: Edit) -> None:
        state = records.FAILED
        try:
            async with self._slots:
                detail = await self._work(job, caller, script, edit)
            state = records.DONE
        except Refusal as refusal:
            detail = str(refusal)
        except OSError as error:
            detail = f"{job.target}: {describe(error)}"
        self._accepted -= 1
        try:
            await self._writer.database.write(records.end_job, job.id, state, detail)
        except OSError as error:
            log.error("cannot record the end of {job}: {cause}", job=job.id, cause=describe(error))

    async def _work(self, job: records.Job, caller: Caller, script: str, edit: Edit) -> str:
        if self._stopping:
            raise Refusal("not started: the server shut down")
        await self._authorise(caller)
        environment = {"OPENLORE_JOB_IDENTITY": job.identity, "OPENLORE_JOB_TARGET": job.target}
        ran = await self._programs.run(
            script, environment, self._limits.job_time, self._limits.file_size
        )
        if ran.fault:
            raise Refusal(f"{ran.fault}: {ran.complaint}" if ran.complaint else ran.fault)
        outcome = await self._writer.apply(caller, evolve(edit, content=ran.stdout), note=job.id)
        return outcome.notice or f"wrote {len(ran.stdout)} bytes to {job.target}"
