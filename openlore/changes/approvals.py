"""Who may see and decide a held change, what it would do, and carrying it out."""

from collections.abc import Iterator

from attrs import evolve, frozen
from sqlalchemy import Connection

from openlore.access.principal import Caller
from openlore.base.errors import StateConflict
from openlore.changes.commit import Outcome, Work, new_change_id
from openlore.changes.paths import PathResolver, Target, check_names
from openlore.changes.plan import Step, StepOrder, plan_step
from openlore.changes.transaction import Transaction
from openlore.db import contents, records
from openlore.db.journal import FileId
from openlore.db.records import HeldStep, Request
from openlore.vfs.source import join
from openlore.vfs.writing import Action

_OUTDATED = "the target changed after it was proposed"


@frozen
class ProposedStep:
    """One step of a held change, as one caller may see it."""

    #: `write`, `delete`, `move` or `mkdir`.
    action: str
    path: str
    #: Where a move comes from.
    source: str | None
    #: The file before and after; None if the step gives no file, or the caller may not see it.
    old: bytes | None
    new: bytes | None
    #: What a removal or a move takes: each file's path and hash.
    files: dict[str, str]


def is_own(resolver: PathResolver, request: Request) -> bool:
    principal = resolver.caller.principal
    return principal is not None and principal.id == request.proposer_id


def may_decide(resolver: PathResolver, request: Request) -> bool:
    """Whether the caller has the capabilities, some write grant, and a view of all it changes."""
    rights = resolver.rights
    if not rights.writes or not rights.capabilities.issuperset(request.requires):
        return False
    return all(
        (target := resolver.find(file)) and target.source.admits(target.inner, is_folder)
        for step in request.held_steps
        for file, is_folder in _touched(step)
    )


def may_see(resolver: PathResolver, request: Request) -> bool:
    own = is_own(resolver, request) and resolver.find(request.file) is not None
    return own or may_decide(resolver, request)


def visible_requests(connection: Connection, resolver: PathResolver) -> list[Request]:
    """The requests that the caller may see, newest first."""
    return [request for request in records.all_requests(connection) if may_see(resolver, request)]


def proposed_steps(
    connection: Connection, resolver: PathResolver, request: Request
) -> list[ProposedStep]:
    """What a request would do. Once it is decided, only writers of a file see its content."""
    described = []
    for step in request.held_steps:
        target, source = resolver.find(step.file), _source_of(resolver, step)
        if target is None or (step.source and source is None):
            continue
        action = Action(step.action)
        named = action in (Action.MOVE, Action.MKDIR)
        name = action.value if named else "delete" if action.removes else "write"
        old = new = None
        if step.proposed and (request.status == records.PENDING or target.is_writable):
            old, new = (contents.read(connection, each) for each in (step.base, step.proposed))
        top = (source or target).path
        files = {join(top, path): digest for path, digest in sorted(step.manifest.items())}
        described.append(
            ProposedStep(name, target.path, source.path if source else None, old, new, files)
        )
    return described


def is_outdated(connection: Connection, resolver: PathResolver, request: Request) -> bool:
    """Whether approving a pending request would find it stale now. It writes nothing."""
    return _plan(connection, resolver, request) is None


def approve(resolver: PathResolver, request_id: str) -> Work:
    """The work that carries out a held change. It raises `StateConflict` or `OSError`."""

    def work(transaction: Transaction) -> Outcome:
        connection, approver = transaction.connection, resolver.caller.name
        request = _decidable(connection, resolver, request_id)
        if is_own(resolver, request):
            raise StateConflict(f"{request_id}: you proposed this, so someone else must approve it")
        pairs = _targets(resolver, request)
        transaction.lock([target for pair in pairs for target in pair if target])
        steps = _plan(connection, resolver, request)
        if steps is None:
            _decide(connection, request_id, records.STALE, error=_OUTDATED)
            advice = "so nothing was applied; propose it anew"
            raise StateConflict(f"{request_id} is STALE: {_OUTDATED}, {advice}")
        _decide(connection, request_id, records.APPROVED, approver)
        author, note = Caller.from_json(request.proposer), f"approved by {approver} as {request_id}"
        try:
            return Outcome(steps, request, transaction.add(steps, author, new_change_id(), note))
        except OSError:
            records.reopen_request(connection, request_id)
            raise

    return work


def reject(connection: Connection, resolver: PathResolver, request_id: str) -> None:
    """Turn a held change down. Raises `StateConflict`."""
    _decidable(connection, resolver, request_id)
    _decide(connection, request_id, records.REJECTED, resolver.caller.name)


def _decide(
    connection: Connection,
    request_id: str,
    status: str,
    by: str | None = None,
    error: str | None = None,
) -> None:
    if not records.decide_request(connection, request_id, status, by, error):
        raise StateConflict(f"{request_id} is already decided")


def _decidable(connection: Connection, resolver: PathResolver, request_id: str) -> Request:
    request = records.find_request(connection, request_id) if request_id.isprintable() else None
    if request is None or not may_see(resolver, request):
        raise StateConflict(f"{request_id}: no such request")
    if not may_decide(resolver, request):
        needed = ", ".join(request.requires)
        raise StateConflict(f"{request_id}: deciding it needs {needed} and a write grant")
    if request.status != records.PENDING:
        raise StateConflict(f"{request_id} is already {request.status}")
    return request


def _touched(step: HeldStep) -> Iterator[tuple[FileId, bool]]:
    """Each thing that a step changes, and whether it may be a folder."""
    for top in (step.file, *([FileId(*step.source[:2])] if step.source else [])):
        yield top, step.proposed is None
        yield from ((FileId(top.store, join(top.path, path)), False) for path in step.manifest)


def _source_of(resolver: PathResolver, step: HeldStep) -> Target | None:
    return resolver.find(FileId(*step.source[:2])) if step.source else None


def _targets(resolver: PathResolver, request: Request) -> list[tuple[Target | None, Target | None]]:
    return [(resolver.find(step.file), _source_of(resolver, step)) for step in request.held_steps]


def _plan(connection: Connection, resolver: PathResolver, request: Request) -> list[Step] | None:
    """The request's steps, or None if any file is no longer what it was when they were proposed."""
    order, limits, steps = StepOrder(), resolver.settings.limits, []
    for each, (target, source) in zip(request.held_steps, _targets(resolver, request), strict=True):
        if target is None or (each.source and source is None):
            return None
        action = Action(each.action)
        content = contents.read(connection, each.proposed or "")
        try:
            check_names(target, is_directory=each.proposed is None or source is not None)
            cleared = order.admit(action, target, source)
            # What was proposed is the whole new file, also for an append.
            as_planned = Action.WRITE if action in (Action.APPEND, Action.TOUCH) else action
            step = plan_step(resolver, limits, as_planned, target, content or b"", source, cleared)
        except OSError:
            return None
        has_moved = each.source is not None and step.moved.digest != each.source[2]
        if step.before.digest != each.base or step.digest != each.proposed or has_moved:
            return None
        steps.append(evolve(step, action=action))
    return steps
