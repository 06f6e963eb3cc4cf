"""Changes that are held for approval, and jobs."""

from typing import Any

from attrs import frozen
from sqlalchemy import Connection

from openlore.access.accounts.model import searchable
from openlore.access.principal import Caller
from openlore.base.errors import NotFound
from openlore.changes import approvals
from openlore.changes.approvals import ProposedStep
from openlore.changes.paths import PathResolver
from openlore.db import records
from openlore.vfs.writing import Action
from openlore.web.console.differences import difference
from openlore.web.signin.browser_auth import SignedInRequest
from openlore.web.signin.forms import Form, FormResult
from openlore.web.signin.router import Page, PageRouter

_MOST_DECIDED = 100
_MOST_JOBS = 200
#: The steps of one request after these are listed without their differences.
_MOST_DIFFERENCES = 50


@frozen
class RequestPages:
    """`/requests` and `/jobs`."""

    router: PageRouter

    def add_routes(self) -> None:
        self.router.page("/requests", self.listing)
        self.router.page("/requests/<request_id>", self.show)
        self.router.form("/requests/<request_id>/approve", self.approve, self.show)
        self.router.form("/requests/<request_id>/reject", self.reject, self.show)
        self.router.page("/jobs", self.jobs)

    async def listing(self, viewer: SignedInRequest) -> Page:
        resolver = await self.router.writer.resolver(viewer.caller)
        return Page("requests.html", await self.router.database.read(_listing, resolver))

    async def show(self, viewer: SignedInRequest, request_id: str) -> Page:
        resolver = await self.router.writer.resolver(viewer.caller)
        # A refresh takes only the request's state from the page.
        values, steps = await self.router.database.read(
            _one, resolver, request_id, not viewer.is_refresh
        )
        values["steps"] = [
            (step, await self._difference(viewer, step) if number < _MOST_DIFFERENCES else None)
            for number, step in enumerate(steps)
        ]
        return Page("request.html", values)

    async def approve(self, viewer: SignedInRequest, form: Form, request_id: str) -> FormResult:
        outcome = await self.router.writer.approve(viewer.caller, request_id)
        notice = f"Approved, and committed {outcome.path}."
        return FormResult(notice, f"/requests/{request_id}", audited=False)

    async def reject(self, viewer: SignedInRequest, form: Form, request_id: str) -> FormResult:
        await self.router.writer.reject(viewer.caller, request_id)
        notice = "Rejected. Nothing was changed."
        return FormResult(notice, f"/requests/{request_id}", audited=False)

    async def jobs(self, viewer: SignedInRequest) -> Page:
        jobs = await self.router.database.read(records.jobs_of, viewer.principal.id)
        return Page("jobs.html", {"jobs": jobs[:_MOST_JOBS]})

    async def _difference(
        self, viewer: SignedInRequest, step: ProposedStep
    ) -> dict[str, Any] | None:
        if step.new is None:
            return None
        return await difference(self.router, viewer, step.old or b"", step.new)


def state_of(connection: Connection, resolver: PathResolver, request: records.Request) -> str:
    """A request's status, which is stale as soon as its files have changed. It blocks."""
    is_open = request.status == records.PENDING and approvals.may_see(resolver, request)
    if is_open and approvals.is_outdated(connection, resolver, request):
        return records.STALE
    return request.status


def _listing(connection: Connection, resolver: PathResolver) -> dict[str, Any]:
    found = approvals.visible_requests(connection, resolver)
    pending = [each for each in found if each.status == records.PENDING]
    decided = [each for each in found if each.status != records.PENDING][:_MOST_DECIDED]
    return {
        "pending": [_summary(connection, resolver, each) for each in pending],
        "decided": [_summary(connection, resolver, each) for each in decided],
    }


def _one(
    connection: Connection, resolver: PathResolver, request_id: str, with_steps: bool
) -> tuple[dict[str, Any], list[ProposedStep]]:
    request = records.find_request(connection, searchable(request_id))
    if request is None or not approvals.may_see(resolver, request):
        raise NotFound("there is no such request")
    values = _summary(connection, resolver, request)
    values |= {"decides": approvals.may_decide(resolver, request)}
    values |= {"own": approvals.is_own(resolver, request)}
    return values, approvals.proposed_steps(connection, resolver, request) if with_steps else []


def _summary(
    connection: Connection, resolver: PathResolver, request: records.Request
) -> dict[str, Any]:
    target, action = resolver.find(request.file), Action(request.action)
    verbs = {Action.MOVE: "Move to", Action.MKDIR: "Make the folder"}
    verb = "Delete" if action.removes else verbs.get(action, "Write")
    path, others = target.path if target else request.target, len(request.held_steps) - 1
    return {
        "held": request,
        "state": state_of(connection, resolver, request),
        "title": f"{verb} {path}" + (f", and {others} more" if others else ""),
        "proposer": Caller.from_json(request.proposer),
    }
