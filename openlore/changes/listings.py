"""/requests and /jobs."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import SequenceMatcher

from sqlalchemy import Connection

from openlore.access.principal import Caller
from openlore.base.text import decode, printable, timestamp
from openlore.changes.approvals import may_see, visible_requests
from openlore.changes.paths import PathResolver
from openlore.db import journal, records
from openlore.db.database import Database
from openlore.db.records import Job, Request
from openlore.vfs.generated import GeneratedFolder
from openlore.vfs.writing import ABSENT

# Matching is quadratic. Beyond this many differing lines, all of them show as replaced.
_MOST_MATCHED = 2000


class RequestFolder(GeneratedFolder):
    def __init__(self, database: Database, reach: PathResolver, mtime: float) -> None:
        super().__init__(mtime)
        self._database = database
        self._reach = reach

    def names(self) -> Iterable[str]:
        with self._database.transaction() as connection:
            return [request.id for request in visible_requests(connection, self._reach)]

    def generate(self, name: str) -> tuple[bytes, float] | None:
        with self._database.transaction() as connection:
            request = records.find_request(connection, name)
            if request is None or not may_see(self._reach, request):
                return None
            return describe_request(connection, self._reach, request).encode(), request.updated


class JobFolder(GeneratedFolder):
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


def describe_request(connection: Connection, reach: PathResolver, request: Request) -> str:
    target = reach.find(request.file)
    path = target.path if target else request.target
    base = request.base.removeprefix("tree:")
    decision = "approved_by" if request.status == records.APPROVED else "rejected_by"
    heading = _aligned(
        {
            "request": request.id,
            "status": request.status,
            "target": path,
            "action": "delete" if request.proposed is None else "write",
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
    if request.proposed is None:
        files = sorted(request.manifest.items())
        lines = ["Files to delete:"]
        lines += (f"- {f'{path}/{inner}'.rstrip('/')} (hash {at[:12]})" for inner, at in files)
    else:
        old, new = (journal.content(connection, each) or b"" for each in (base, request.proposed))
        lines = ["Proposed change:", *_difference(_lines(old), _lines(new))]
    return heading + "\n" + "".join(printable(line, keep="\t") + "\n" for line in lines)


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


def _lines(content: bytes) -> list[str]:
    *whole, last = decode(content).split("\n")
    return [*whole, f"{last} (no newline at the end)"] if last else whole


def _difference(old: list[str], new: list[str]) -> Iterator[str]:
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    gone, come = old[head : len(old) - tail], new[head : len(new) - tail]
    steps = [("replace", 0, len(gone), 0, len(come))]
    if len(gone) + len(come) <= _MOST_MATCHED:
        steps = [*SequenceMatcher(None, gone, come).get_opcodes()]
    yield from (f"  {line}" for line in old[:head])
    for kind, old_start, old_end, new_start, new_end in steps:
        mark = " " if kind == "equal" else "-"
        yield from (f"{mark} {line}" for line in gone[old_start:old_end])
        if kind != "equal":
            yield from (f"+ {line}" for line in come[new_start:new_end])
    yield from (f"  {line}" for line in old[len(old) - tail :])


def _shared(first: list[str], second: list[str]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (one, other) in pairs if one != other), min(len(first), len(second)))
