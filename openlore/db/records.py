"""Queries on the requests that are held for approval, and on jobs."""

import threading
import time
from collections.abc import Collection, Sequence
from typing import Any

from attrs import asdict, field, frozen
from sqlalchemy import Connection, delete, func, insert, select, update

from openlore.db.journal import FileId
from openlore.db.schema import jobs, requests

PENDING, APPROVED, REJECTED, STALE = "PENDING", "APPROVED", "REJECTED", "STALE"
RUNNING, DONE, FAILED = "running", "done", "failed"

_YEAR_2020 = 1_577_836_800
_TICKS_A_SECOND = 50_000
_tick_lock = threading.Lock()
_last_tick = 0


def new_id(prefix: str) -> str:
    """A new id. Ids count down with time, so that a listing in name order has the newest first."""
    global _last_tick
    with _tick_lock:
        _last_tick = max(_last_tick + 1, int((time.time() - _YEAR_2020) * _TICKS_A_SECOND))
        return f"{prefix}_{16**12 - 1 - _last_tick:012x}"


@frozen
class HeldStep:
    """One step of a held change."""

    action: str
    store: str
    path: str
    #: The digest of what was there when it was proposed.
    base: str
    #: The hash of the new content; None if the step has none.
    proposed: str | None = None
    #: For a removal or a move, each file's path below the top and its hash.
    manifest: dict[str, str] = field(factory=dict)
    #: For a move: the store, path and digest of what is moved.
    source: Sequence[str] | None = None

    @property
    def file(self) -> FileId:
        return FileId(self.store, self.path)


@frozen
class Request:
    """A change that is held for approval. Its own fields describe the first step that needs it."""

    id: str
    status: str
    store: str
    path: str
    #: The path as the proposer sees it.
    target: str
    action: str
    proposer_id: str
    #: A `Caller`, as JSON.
    proposer: dict[str, Any]
    requires: list[str]
    #: The digest of what was there when it was proposed.
    base: str
    #: The hash of the new content; None for a removal.
    proposed: str | None
    #: For a removal, each file's path below the target and its hash.
    manifest: dict[str, str]
    created: float
    updated: float
    decided_by: str | None = None
    error: str | None = None
    #: Each `HeldStep` as JSON. Empty in a request from before changes had steps.
    steps: list[dict[str, Any]] = field(factory=list)

    @property
    def file(self) -> FileId:
        return FileId(self.store, self.path)

    @property
    def held_steps(self) -> list[HeldStep]:
        """All that an approval would carry out, in order."""
        only = HeldStep(self.action, self.store, self.path, self.base, self.proposed, self.manifest)
        return [HeldStep(**step) for step in self.steps] or [only]


@frozen
class Job:
    """A command that `spawn` runs on a node's host."""

    id: str
    state: str
    node: str
    owner_id: str
    identity: str
    target: str
    command: str
    started: float
    ended: float | None = None
    detail: str | None = None
    #: When its node last confirmed that it is still queued or running.
    heartbeat: float | None = None


def add_request(connection: Connection, request: Request) -> None:
    connection.execute(insert(requests), asdict(request))


def find_request(connection: Connection, request_id: str) -> Request | None:
    row = connection.execute(select(requests).where(requests.c.id == request_id)).first()
    return Request(**row._asdict()) if row else None


def all_requests(connection: Connection) -> list[Request]:
    """Every request, newest first."""
    rows = connection.execute(select(requests).order_by(requests.c.id))
    return [Request(**row._asdict()) for row in rows]


def count_pending(connection: Connection, proposer_id: str) -> int:
    waiting = (requests.c.proposer_id == proposer_id, requests.c.status == PENDING)
    return connection.scalar(select(func.count()).select_from(requests).where(*waiting)) or 0


def decide_request(
    connection: Connection,
    request_id: str,
    status: str,
    decided_by: str | None = None,
    error: str | None = None,
) -> bool:
    """Give a pending request its final status. False if it is no longer pending."""
    values = {"status": status, "decided_by": decided_by, "error": error, "updated": time.time()}
    pending = (requests.c.id == request_id, requests.c.status == PENDING)
    return bool(connection.execute(update(requests).where(*pending).values(values)).rowcount)


def reopen_request(connection: Connection, request_id: str) -> None:
    """Make a request pending again, after its approval could not be carried out."""
    values = {"status": PENDING, "decided_by": None}
    connection.execute(update(requests).where(requests.c.id == request_id).values(values))


def delete_request(connection: Connection, request_id: str) -> None:
    connection.execute(delete(requests).where(requests.c.id == request_id))


def add_job(connection: Connection, job: Job) -> None:
    connection.execute(insert(jobs), asdict(job))


def jobs_of(connection: Connection, owner_id: str, job_id: str | None = None) -> list[Job]:
    """A principal's jobs, newest first; with `job_id`, that one alone."""
    query = select(jobs).where(jobs.c.owner_id == owner_id).order_by(jobs.c.id)
    rows = connection.execute(query if job_id is None else query.where(jobs.c.id == job_id))
    return [Job(**row._asdict()) for row in rows]


def end_job(connection: Connection, job_id: str, state: str, detail: str) -> None:
    values = {"state": state, "detail": detail, "ended": time.time()}
    connection.execute(update(jobs).where(jobs.c.id == job_id).values(values))


def confirm_jobs(connection: Connection, job_ids: Collection[str]) -> None:
    """Record that these jobs' node is alive."""
    connection.execute(update(jobs).where(jobs.c.id.in_(job_ids)).values(heartbeat=time.time()))


def unconfirmed_jobs(connection: Connection, since: float) -> list[str]:
    """The ids of the running jobs whose node has not confirmed them since that time."""
    silent = func.coalesce(jobs.c.heartbeat, jobs.c.started) < since
    return list(connection.scalars(select(jobs.c.id).where(jobs.c.state == RUNNING, silent)))


def fail_jobs(connection: Connection, job_ids: Collection[str], detail: str) -> None:
    """Mark those of these jobs that are still running as failed."""
    values = {"state": FAILED, "detail": detail, "ended": time.time()}
    running = (jobs.c.id.in_(job_ids), jobs.c.state == RUNNING)
    connection.execute(update(jobs).where(*running).values(values))


def fail_running_jobs(connection: Connection, node: str, detail: str) -> None:
    """Mark the running jobs of one node as failed."""
    running = select(jobs.c.id).where(jobs.c.node == node, jobs.c.state == RUNNING)
    fail_jobs(connection, list(connection.scalars(running)), detail)


def prune(connection: Connection, before: float) -> None:
    """Delete the requests that were decided, and the jobs that ended, before that time."""
    decided = (requests.c.status != PENDING, requests.c.updated < before)
    connection.execute(delete(requests).where(*decided))
    connection.execute(delete(jobs).where(jobs.c.ended < before))
