"""Deciding on held changes."""

from attrs import evolve
from sqlalchemy import Connection

from openlore.access.principal import Caller
from openlore.base.errors import StateConflict
from openlore.changes.commit import Committer, Outcome
from openlore.changes.disk_state import take_snapshot
from openlore.changes.paths import PathResolver, Target, check_names
from openlore.changes.plan import Plan
from openlore.db import journal, records
from openlore.db.records import Request
from openlore.vfs.errors import describe
from openlore.vfs.writing import Action

_MOVED = "the target changed after it was proposed"


def is_own(reach: PathResolver, request: Request) -> bool:
    principal = reach.caller.principal
    return principal is not None and principal.id == request.proposer_id


def may_decide(reach: PathResolver, request: Request) -> bool:
    """It takes the capabilities, some write grant, and a view of all that would change."""
    rights = reach.rights
    if not rights.writes or not rights.capabilities.issuperset(request.requires):
        return False
    target = reach.find(request.file)
    if target is None:
        return False
    paths = request.manifest if Action(request.action).removes else [""]
    files = (evolve(request.file, path=f"{request.path}/{path}".rstrip("/")) for path in paths)
    return all(
        (each := reach.find(file)) and each.source.admits(each.inner, False) for file in files
    )


def may_see(reach: PathResolver, request: Request) -> bool:
    own = is_own(reach, request) and reach.find(request.file) is not None
    return own or may_decide(reach, request)


def visible_requests(connection: Connection, reach: PathResolver) -> list[Request]:
    """Newest first."""
    return [request for request in records.all_requests(connection) if may_see(reach, request)]


def approve(path: Committer, reach: PathResolver, request_id: str) -> Outcome:
    """Raises `StateConflict`."""
    approver = reach.caller.name
    request = None
    try:
        with path.transaction() as transaction:
            connection = transaction.connection
            found, target = _decidable(connection, reach, request_id)
            if is_own(reach, found):
                raise StateConflict(
                    f"{request_id}: you proposed this, so someone else must approve it"
                )
            plan = _plan(connection, found, target)
            if plan is None:
                records.settle_request(connection, request_id, records.STALE, error=_MOVED)
            else:
                note = f"approved by {approver} as {request_id}"
                transaction.carry_out(plan, Caller.from_json(found.proposer), note)
                records.settle_request(connection, request_id, records.APPROVED, approver)
            request = found
    except OSError as error:
        if request is not None:
            # The swap failed after the commit. The request can be tried again.
            with path.database.transaction(write=True) as connection:
                records.settle_request(connection, request_id, records.PENDING)
        raise StateConflict(f"{request_id}: {describe(error)}") from None
    if plan is None:
        raise StateConflict(
            f"{request_id} is STALE: {_MOVED}, so nothing was applied; propose it anew"
        )
    return Outcome(plan, request, committed=True)


def reject(connection: Connection, reach: PathResolver, request_id: str) -> Request:
    request, _ = _decidable(connection, reach, request_id)
    records.settle_request(connection, request_id, records.REJECTED, reach.caller.name)
    return request


def _decidable(
    connection: Connection, reach: PathResolver, request_id: str
) -> tuple[Request, Target]:
    request = records.find_request(connection, request_id) if request_id.isprintable() else None
    target = reach.find(request.file) if request else None
    if request is None or target is None or not may_see(reach, request):
        raise StateConflict(f"{request_id}: no such request")
    if not may_decide(reach, request):
        needed = ", ".join(request.requires)
        raise StateConflict(f"{request_id}: deciding it needs {needed} and a write grant")
    if request.status != records.PENDING:
        raise StateConflict(f"{request_id} is already {request.status}")
    return request, target


def _plan(connection: Connection, request: Request, target: Target) -> Plan | None:
    """None if the target is no longer what the proposer had before them."""
    action = Action(request.action)
    try:
        check_names(target, is_directory=action.removes)
        before = take_snapshot(target.host_path, deep=action.removes)
    except (PermissionError, NotADirectoryError):
        return None
    if before.digest != request.base:
        return None
    content = None if request.proposed is None else journal.content(connection, request.proposed)
    return Plan(target, action, before, content)
