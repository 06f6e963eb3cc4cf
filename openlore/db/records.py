"""Requests for approval, and jobs."""

import threading
import time
from typing import Any

from attrs import asdict, frozen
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
    """Counts down with time, so that a listing in name order has the newest first."""
    global _last_tick
    with _tick_lock:
        _last_tick = max(_last_tick + 1, int((time.time() - _YEAR_2020) * _TICKS_A_SECOND))
        return f"{prefix}_{16**12 - 1 - _last_tick:012x}"


@frozen
class Request:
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

    @property
    def file(self) -> FileId:
        return FileId(self.store, self.path)


@frozen
class Job:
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


def add_request(connection: Connection, request: Request) -> None:
    connection.execute(insert(requests), asdict(request))


def find_request(connection: Connection, request_id: str) -> Request | None:
    row = connection.execute(select(requests).where(requests.c.id == request_id)).first()
    return Request(**row._asdict()) if row else None


def all_requests(connection: Connection) -> list[Request]:
    rows = connection.execute(select(requests).order_by(requests.c.id))
    return [Request(**row._asdict()) for row in rows]


def count_pending(connection: Connection, proposer_id: str) -> int:
    waiting = (requests.c.proposer_id == proposer_id, requests.c.status == PENDING)
    return connection.scalar(select(func.count()).select_from(requests).where(*waiting)) or 0


def settle_request(
    connection: Connection,
    request_id: str,
    status: str,
    decided_by: str | None = None,
    error: str | None = None,
) -> None:
    values = {"status": status, "decided_by": decided_by, "error": error, "updated": time.time()}
    connection.execute(update(requests).where(requests.c.id == request_id).values(values))


def add_job(connection: Connection, job: Job) -> None:
    connection.execute(insert(jobs), asdict(job))


def jobs_of(connection: Connection, owner_id: str, job_id: str | None = None) -> list[Job]:
    query = select(jobs).where(jobs.c.owner_id == owner_id).order_by(jobs.c.id)
    rows = connection.execute(query if job_id is None else query.where(jobs.c.id == job_id))
    return [Job(**row._asdict()) for row in rows]


def end_job(connection: Connection, job_id: str, state: str, detail: str) -> None:
    values = {"state": state, "detail": detail, "ended": time.time()}
    connection.execute(update(jobs).where(jobs.c.id == job_id).values(values))


def fail_running_jobs(connection: Connection, node: str, detail: str) -> None:
    values = {"state": FAILED, "detail": detail, "ended": time.time()}
    running = (jobs.c.node == node, jobs.c.state == RUNNING)
    connection.execute(update(jobs).where(*running).values(values))


def prune(connection: Connection, before: float) -> None:
    settled = (requests.c.status != PENDING, requests.c.updated < before)
    connection.execute(delete(requests).where(*settled))
    connection.execute(delete(jobs).where(jobs.c.ended < before))
