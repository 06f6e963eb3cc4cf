"""The pages made from the audit log: what agents did, and what the docs lack."""

import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import closing
from typing import Any, TypeVar

from sqlalchemy import Connection
from twisted.internet.defer import DeferredLock
from twisted.web.server import Request

from openlore.access.audit import audit_folder
from openlore.access.shared_audit import newest_lines
from openlore.access.usage import count_usage
from openlore.base.text import timestamp
from openlore.changes.paths import PathResolver
from openlore.db import records
from openlore.web.console import activity_log
from openlore.web.console.activity_log import ActivityFilter, ActivityList
from openlore.web.console.audit_view import AuditView
from openlore.web.console.requests import state_of
from openlore.web.insights import as_csv, insights_for
from openlore.web.responses import argument, send
from openlore.web.signin.browser_auth import SignedInRequest
from openlore.web.signin.router import Page, PageRouter

T = TypeVar("T")

_PERIODS = (1, 7, 30, 90)
_USUAL_PERIOD = 30
_MOST_OPEN_PAGES = 256
#: Seconds by which another node's lines may arrive late.
_LATE_LINES = 10


class ActivityPages:
    """`/activity` and `/insights`."""

    def __init__(self, router: PageRouter) -> None:
        self._router = router
        # Reading the log is slow, and must leave the database's other threads free.
        self._turn = DeferredLock()
        #: For each open page, when it was last made and what it showed.
        self._shown: dict[Hashable, tuple[float, ActivityList]] = {}

    def add_routes(self) -> None:
        self._router.page("/activity", self.activity)
        self._router.page("/insights", self.insights)
        self._router.route("/insights.csv", self.export)

    async def activity(self, viewer: SignedInRequest) -> Page:
        """A live page's refresh reads only the lines that are new since it was last made."""
        names = ("who", "agent", "kind", "before")
        wanted = ActivityFilter(*(argument(viewer.request, name) for name in names))
        key, now = (viewer.session.id, viewer.rights, wanted), time.time()
        made, earlier = self._shown.pop(key, (0, None))
        since = timestamp(made - _LATE_LINES)[:-1] if earlier and viewer.is_refresh else ""
        found = await self._read_log(
            viewer, lambda lines, view: activity_log.recent(lines, view, wanted, since)
        )
        found = activity_log.joined(found, earlier, since) if earlier and since else found
        self._shown[key] = (now, found)
        if len(self._shown) > _MOST_OPEN_PAGES:
            del self._shown[next(iter(self._shown))]
        resolver = await self._router.writer.resolver(viewer.caller, viewer.rights)
        states = await self._router.database.read(_request_states, resolver, found)
        values = {"found": found, "states": states, "wanted": wanted, "kinds": activity_log.KINDS}
        return Page("activity.html", values)

    async def insights(self, viewer: SignedInRequest) -> Page:
        days = _days(viewer.request)
        values = {"report": await self._report(viewer, days), "days": days, "periods": _PERIODS}
        return Page("insights.html", values)

    async def export(self, request: Request) -> bytes:
        report = await self._report(await self._router.auth.require(request), _days(request))
        request.setHeader("Content-Disposition", 'attachment; filename="insights.csv"')
        return send(request, as_csv(report).encode(), "text/csv; charset=utf-8")

    async def _report(self, viewer: SignedInRequest, days: int) -> dict[str, Any]:
        since = time.time() - days * 86400
        usage = await self._read_log(
            viewer, lambda lines, view: count_usage(lines, since, view.redacted)
        )
        return await insights_for(self._router.web, viewer.caller, usage)

    async def _read_log(
        self, viewer: SignedInRequest, read: Callable[[Iterator[bytes], AuditView], T]
    ) -> T:
        """Call `read` in a thread, with the log's lines, newest first, and the viewer's rule."""
        web = self._router.web
        resolver = await self._router.writer.resolver(viewer.caller, viewer.rights)
        identities = web.sessions.access.policy.identities

        def run(connection: Connection) -> T:
            with closing(newest_lines(connection, audit_folder(web.settings.data_dir))) as lines:
                return read(lines, AuditView(connection, resolver, identities))

        async with self._turn:
            return await self._router.database.read(run)


def _request_states(
    connection: Connection, resolver: PathResolver, found: ActivityList
) -> dict[str, str]:
    """The present state of each request among the entries that is still kept."""
    names = {entry.request for entry in found.entries if entry.request}
    requests = filter(None, (records.find_request(connection, name) for name in names))
    return {request.id: state_of(connection, resolver, request) for request in requests}


def _days(request: Request) -> int:
    asked = argument(request, "days")
    return next((days for days in _PERIODS if str(days) == asked), _USUAL_PERIOD)
