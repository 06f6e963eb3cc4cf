"""Changes that are held for approval, and jobs."""

from typing import Any

from attrs import frozen
from sqlalchemy import Connection

from openlore.access.accounts.model import searchable
from openlore.access.principal import Caller
from openlore.base.errors import NotFound
from openlore.changes import approvals
from openlore.changes.paths import PathResolver
from openlore.db import journal, records
from openlore.web.console.differences import difference
from openlore.web.signin.browser_auth import SignedInRequest
from openlore.web.signin.forms import Form, FormResult
from openlore.web.signin.router import Page, PageRouter

_MOST_SETTLED = 100
_MOST_JOBS = 200


@frozen
class RequestPages:
    router: PageRouter

    def add_routes(self) -> None:
        self.router.page("/requests", self.listing)
        self.router.page("/requests/<request_id>", self.show)
        self.router.form("/requests/<request_id>/approve", self.approve, self.show)
        self.router.form("/requests/<request_id>/reject", self.reject, self.show)
        self.router.page("/jobs", self.jobs)

    async def listing(self, viewer: SignedInRequest) -> Page:
        reach = await self.router.writer.reach(viewer.caller)
        return Page("requests.html", await self.router.database.read(_listing, reach))

    async def show(self, viewer: SignedInRequest, request_id: str) -> Page:
        reach = await self.router.writer.reach(viewer.caller)
        values, old, new = await self.router.database.read(_one, reach, request_id)
        values["difference"] = (
            None if new is None else await difference(self.router, viewer, old, new)
        )
        return Page("request.html", values)

    async def approve(self, viewer: SignedInRequest, form: Form, request_id: str) -> FormResult:
        outcome = await self.router.writer.approve(viewer.caller, request_id)
        notice = f"Approved, and committed {outcome.plan.target.path}."
        return FormResult(notice, f"/requests/{request_id}", audited=False)

    async def reject(self, viewer: SignedInRequest, form: Form, request_id: str) -> FormResult:
        await self.router.writer.reject(viewer.caller, request_id)
        return FormResult(
            "Rejected. Nothing was changed.", f"/requests/{request_id}", audited=False
        )

    async def jobs(self, viewer: SignedInRequest) -> Page:
        jobs = await self.router.database.read(records.jobs_of, viewer.principal.id)
        return Page("jobs.html", {"jobs": jobs[:_MOST_JOBS]})


def _listing(connection: Connection, reach: PathResolver) -> dict[str, Any]:
    found = approvals.visible_requests(connection, reach)
    settled = [each for each in found if each.status != records.PENDING][:_MOST_SETTLED]
    return {
        "pending": [_about(reach, each) for each in found if each.status == records.PENDING],
        "settled": [_about(reach, each) for each in settled],
    }


def _one(
    connection: Connection, reach: PathResolver, request_id: str
) -> tuple[dict[str, Any], bytes, bytes | None]:
    """With the content before and after; None after a removal."""
    request = records.find_request(connection, searchable(request_id))
    if request is None or not approvals.may_see(reach, request):
        raise NotFound("there is no such request")
    values = _about(reach, request)
    values |= {"decides": approvals.may_decide(reach, request)}
    values |= {"own": approvals.is_own(reach, request)}
    if request.proposed is None:
        return values, b"", None
    old, new = (journal.content(connection, at) or b"" for at in (request.base, request.proposed))
    return values, old, new


def _about(reach: PathResolver, request: records.Request) -> dict[str, Any]:
    target = reach.find(request.file)
    path = target.path if target else request.target
    return {"held": request, "path": path, "proposer": Caller.from_json(request.proposer)}
