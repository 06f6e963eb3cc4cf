"""The generated folders /requests and /jobs."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache

from sqlalchemy import Connection

from openlore.access.principal import Caller
from openlore.base.text import decode, printable, timestamp
from openlore.changes.approvals import ProposedStep, may_see, proposed_steps, visible_requests
from openlore.changes.merging import hunks
from openlore.changes.paths import PathResolver
from openlore.db import records
from openlore.db.database import Database
from openlore.db.records import Job, Request
from openlore.vfs.generated import GeneratedFolder
from openlore.vfs.writing import ABSENT


class RequestFolder(GeneratedFolder):
    """A file for each held change that the caller may see."""

    def __init__(
        self, database: Database, resolver: Callable[[], PathResolver], mtime: float
    ) -> None:
        super().__init__(mtime)
        self._database = database
        self._resolver = cache(resolver)

    def names(self) -> Iterable[str]:
        with self._database.transaction() as connection:
            return [request.id for request in visible_requests(connection, self._resolver())]

    def generate(self, name: str) -> tuple[bytes, float] | None:
        with self._database.transaction() as connection:
            request = records.find_request(connection, name)
            if request is None or not may_see(self._resolver(), request):
                return None
            return describe_request(connection, self._resolver(), request).encode(), request.updated


class JobFolder(GeneratedFolder):
    """A file for each job of one principal."""

    def __init__(self, database: Database, owner_id: str, mtime: float) -> None:
        super().__init__(mtime)
        self._database = database
        self._owner_id = owner_id

    def names(self) -> Iterable[str]:
        with self._database.transaction() as connection:
            return [job.id for job in records.jobs_of(connection, self._owner_id)]

    def generate(self, name: str) -> tuple[bytes, float] | None:
        with self._database.transaction() as connection:
            jobs = records.jobs_of(connection, self._owner_id, name)
        return next(((_describe_job(job).encode(), job.ended or job.started) for job in jobs), None)


def describe_request(connection: Connection, resolver: PathResolver, request: Request) -> str:
    """The text of a request's file: its state, then what each step does."""
    steps = proposed_steps(connection, resolver, request)
    target = resolver.find(request.file)
    path = target.path if target else request.target
    base = request.base.removeprefix("tree:")
    decision = "approved_by" if request.status == records.APPROVED else "rejected_by"
    heading = _aligned(
        {
            "request": request.id,
            "status": request.status,
            "target": path,
            "action": ", ".join(dict.fromkeys(step.action for step in steps)),
            "proposer": Caller.from_json(request.proposer).name,
            "requires": ", ".join(request.requires),
            "base": "new file" if base == ABSENT else f"existing (hash {base[:12]})",
            "proposed": request.proposed and f"hash {request.proposed[:12]}",
            "created": timestamp(request.created),
            "updated": timestamp(request.updated),
            decision: request.decided_by,
            "error": request.error,
        }
    )
    lines = [line for step in steps for line in _describe_step(step, len(steps) > 1)]
    return heading + "\n" + "".join(printable(line, keep="\t") + "\n" for line in lines)


def _describe_step(step: ProposedStep, with_path: bool) -> Iterator[str]:
    if step.action == "mkdir":
        yield f"Folder to make: {step.path}"
    elif step.action != "write":
        yield (
            f"Files to move from {step.source} to {step.path}:"
            if step.source
            else "Files to delete:"
        )
        yield from (f"- {path} (hash {digest[:12]})" for path, digest in step.files.items())
    if step.new is not None:
        yield f"Proposed change to {step.path}:" if with_path else "Proposed change:"
        yield from _difference(_lines(step.old or b""), _lines(step.new))


def _describe_job(job: Job) -> str:
    return _aligned(
        {
            "job": job.id,
            "state": job.state,
            "identity": job.identity,
            "target": job.target,
            "command": job.command,
            "started": timestamp(job.started),
            "ended": None if job.ended is None else timestamp(job.ended),
            "detail": job.detail,
        }
    )


def _aligned(fields: Mapping[str, str | None]) -> str:
    given = {f"{key}:": value for key, value in fields.items() if value}
    width = max(map(len, given))
    return "".join(f"{key:<{width}} {printable(value)}\n" for key, value in given.items())


def _lines(content: bytes) -> list[bytes]:
    *whole, last = content.split(b"\n")
    return [*whole, last + b" (no newline at the end)"] if last else whole


def _difference(old: list[bytes], new: list[bytes]) -> Iterator[str]:
    """Every line of both versions, marked as kept, removed or added."""
    at = 0
    for hunk in hunks(old, new):
        yield from (f"  {decode(line)}" for line in old[at : hunk.start])
        yield from (f"- {decode(line)}" for line in old[hunk.start : hunk.end])
        yield from (f"+ {decode(line)}" for line in hunk.items)
        at = hunk.end
    yield from (f"  {decode(line)}" for line in old[at:])
