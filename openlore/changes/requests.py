"""What a worker may ask of the change path. Who is asking comes from the session alone."""

import re
from typing import Any

from attrs import frozen

from openlore.changes import history
from openlore.changes.jobs import Jobs
from openlore.changes.writer import ChangeService
from openlore.session.session import Session
from openlore.session.sessions import Sessions
from openlore.vfs.writing import Action, Edit

Answer = tuple[Any, bytes]

_HASH = re.compile(r"[0-9a-f]{64}")
_MOST_HISTORY = 50_000


@frozen
class Verbs:
    writer: ChangeService
    jobs: Jobs

    def add_to(self, sessions: Sessions) -> None:
        for verb in (self.change, self.saw, self.approve, self.reject, self.spawn):
            sessions.add_verb(verb.__name__, verb)
        sessions.add_verb("history", self.history)
        sessions.add_verb("old_version", self.old_version)

    async def change(self, session: Session, payload: Any, body: bytes) -> Answer:
        action, path, expect = payload
        outcome = await self.writer.apply(session.caller, Edit(Action(action), path, body, expect))
        return outcome.notice, b""

    async def saw(self, session: Session, payload: Any, body: bytes) -> Answer:
        path, digest = payload
        if _HASH.fullmatch(digest):
            await self.writer.saw(session.caller, path, digest)
        return None, b""

    async def approve(self, session: Session, request_id: Any, body: bytes) -> Answer:
        return (await self.writer.approve(session.caller, request_id)).plan.target.path, b""

    async def reject(self, session: Session, request_id: Any, body: bytes) -> Answer:
        await self.writer.reject(session.caller, request_id)
        return None, b""

    async def spawn(self, session: Session, payload: Any, body: bytes) -> Answer:
        job = await self.jobs.spawn(session.caller, *payload)
        return [job.id, job.target], b""

    async def history(self, session: Session, payload: Any, body: bytes) -> Answer:
        path, most = payload
        reach = await self.writer.reach(session.caller)
        most = min(most, _MOST_HISTORY)
        return await self.writer.database.read(history.history, reach, path, most), b""

    async def old_version(self, session: Session, payload: Any, body: bytes) -> Answer:
        reach = await self.writer.reach(session.caller)
        return await self.writer.database.read(history.old_version, reach, *payload)
