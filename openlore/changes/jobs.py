"""Runs `spawn` jobs: a command on the host, whose output is written to a file as a change."""

import time
from contextlib import suppress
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
HEARTBEAT_SECONDS = 2
#: A job whose node has been silent for this long has failed.
_SILENCE_SECONDS = 12


class Jobs:
    """This node's jobs. `max_jobs` run at once, and the others wait."""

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
        self._unfinished: dict[str, Deferred[None]] = {}
        self._stopping = False

    async def spawn(self, caller: Caller, path: str, script: str, append: bool) -> records.Job:
        """Queue a job. Raises `Refusal`, or the `OSError` that the write would raise now."""
        await self._authorise(caller)
        edit = Edit(Action.APPEND if append else Action.WRITE, path)
        (step,) = await self._writer.dry_run(caller, edit)
        if not append and step.target.holding.docset.conflict_policy == "hash":
            edit = evolve(edit, expect=step.before.digest)
        if self._accepted >= self._most:
            raise Refusal(f"{self._limits.message('queued_jobs')}; try again later")
        assert caller.principal is not None
        job = records.Job(
            *(records.new_id("job"), records.RUNNING, self._node, caller.principal.id),
            *(caller.name, step.target.path, printable(script), time.time()),
        )
        self._accepted += 1
        try:
            await self._writer.database.write(records.add_job, job)
        except OSError:
            self._accepted -= 1
            raise
        running = Deferred.fromCoroutine(self._run(job, caller, script, edit))
        self._unfinished[job.id] = running
        running.addBoth(self._forget, job.id)
        return job

    async def heartbeat(self) -> None:
        """Confirm this node's jobs, and fail those of a node that no longer confirms its own."""
        database = self._writer.database
        # The follower reports a database that is away.
        with suppress(OSError):
            if self._unfinished:
                await database.write(records.confirm_jobs, list(self._unfinished))
            if lost := await database.read(
                records.unconfirmed_jobs, time.time() - _SILENCE_SECONDS
            ):
                await database.write(records.fail_jobs, lost, "stopped: its node no longer answers")

    async def stop(self) -> None:
        """Give running jobs a few seconds, then kill them."""
        self._stopping = True
        deadline = self._clock.seconds() + _SHUTDOWN_WAIT
        while self._unfinished and self._clock.seconds() < deadline:
            await deferLater(self._clock, 0.05)
        self._programs.stop_all()
        await DeferredList(list(self._unfinished.values()))

    def _forget(self, result: object, job_id: str) -> None:
        del self._unfinished[job_id]

    async def _authorise(self, caller: Caller) -> None:
        rights = await self._writer.access.rights(caller)
        if "spawn" not in rights.capabilities or not rights.writes:
            raise Refusal("this needs the spawn capability and a write grant")

    async def _run(self, job: records.Job, caller: Caller, script: str, edit: Edit) -> None:
        state = records.FAILED
        try:
            async with self._slots:
                detail = await self._work(job, caller, script, edit)
            state = records.DONE
        except Refusal as refusal:
            detail = str(refusal)
        except OSError as error:
            detail = f"{job.target}: {describe(error).splitlines()[0]}"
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
            raise Refusal(f"{ran.fault}: {ran.stderr}" if ran.stderr else ran.fault)
        outcome = await self._writer.apply(caller, evolve(edit, content=ran.stdout), note=job.id)
        return outcome.notice or f"wrote {len(ran.stdout)} bytes to {job.target}"
