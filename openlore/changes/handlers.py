"""Answers the requests that workers and SFTP send about changes. The session names the caller."""

from attrs import frozen

from openlore.changes import history
from openlore.changes.jobs import Jobs
from openlore.changes.writer import ChangeService
from openlore.commands.changing.requests import (
    Approve,
    HistoryEntry,
    ListHistory,
    ReadVersion,
    Reject,
    RestoreFolder,
    Reverted,
    Spawn,
    Undo,
)
from openlore.session.session import Session
from openlore.session.sessions import Sessions
from openlore.vfs.reads import RecordReads
from openlore.vfs.writing import ApplyChange, CheckChange

_MOST_HISTORY = 50_000


@frozen
class ChangeHandlers:
    """One method for each request class, whose docstring says what it does."""

    writer: ChangeService
    jobs: Jobs

    def add_to(self, sessions: Sessions) -> None:
        sessions.add_handler(ApplyChange, self._apply)
        sessions.add_handler(CheckChange, self._check)
        sessions.add_handler(RecordReads, self._record_reads)
        sessions.add_handler(Approve, self._approve)
        sessions.add_handler(Reject, self._reject)
        sessions.add_handler(Spawn, self._spawn)
        sessions.add_handler(ListHistory, self._list_history)
        sessions.add_handler(ReadVersion, self._read_version)
        sessions.add_handler(RestoreFolder, self._restore_folder)
        sessions.add_handler(Undo, self._undo)

    async def _apply(self, session: Session, request: ApplyChange) -> str | None:
        await self.writer.record_reads(session.caller, request.reads)
        outcome = await self.writer.apply(session.caller, *request.edits, command=request.command)
        return outcome.notice

    async def _check(self, session: Session, request: CheckChange) -> None:
        await self.writer.dry_run(session.caller, request.edit)

    async def _record_reads(self, session: Session, request: RecordReads) -> None:
        await self.writer.record_reads(session.caller, request.reads)

    async def _approve(self, session: Session, request: Approve) -> str:
        return (await self.writer.approve(session.caller, request.request_id)).path

    async def _reject(self, session: Session, request: Reject) -> None:
        await self.writer.reject(session.caller, request.request_id)

    async def _spawn(self, session: Session, request: Spawn) -> tuple[str, str]:
        job = await self.jobs.spawn(session.caller, request.path, request.script, request.append)
        return job.id, job.target

    async def _list_history(self, session: Session, request: ListHistory) -> list[HistoryEntry]:
        resolver = await self.writer.resolver(session.caller)
        most = max(0, min(request.most, _MOST_HISTORY))
        return await self.writer.database.read(history.history, resolver, request.path, most)

    async def _read_version(self, session: Session, request: ReadVersion) -> tuple[int, bytes]:
        resolver = await self.writer.resolver(session.caller)
        read = self.writer.database.read
        return await read(history.old_version, resolver, request.path, request.version)

    async def _restore_folder(self, session: Session, request: RestoreFolder) -> Reverted:
        caller = session.caller
        return await self.writer.restore_folder(caller, request.path, request.at, request.dry_run)

    async def _undo(self, session: Session, request: Undo) -> Reverted:
        return await self.writer.undo(session.caller, request.change, request.dry_run)
