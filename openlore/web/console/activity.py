"""What agents have searched, read and written."""

from attrs import field, frozen
from twisted.internet.defer import DeferredLock

from openlore.access.audit import audit_folder
from openlore.web.console import activity_log
from openlore.web.responses import argument
from openlore.web.signin.browser_auth import SignedInRequest
from openlore.web.signin.router import Page, PageRouter


@frozen
class ActivityPage:
    router: PageRouter
    #: Reading the log is slow, and must leave the database's other threads to the doors.
    _turn: DeferredLock = field(factory=DeferredLock)

    def add_routes(self) -> None:
        self.router.page("/activity", self.show)

    async def show(self, viewer: SignedInRequest) -> Page:
        names = ("who", "agent", "kind", "before")
        wanted = activity_log.ActivityFilter(*(argument(viewer.request, name) for name in names))
        reach = await self.router.writer.reach(viewer.caller)
        folder = audit_folder(self.router.web.settings.data_dir)
        async with self._turn:
            found = await self.router.database.read(activity_log.recent, folder, reach, wanted)
        return Page(
            "activity.html", {"found": found, "wanted": wanted, "kinds": activity_log.KINDS}
        )
