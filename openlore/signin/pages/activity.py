"""What agents have searched, read and written."""

from attrs import field, frozen
from twisted.internet.defer import DeferredLock

from openlore.access.audit import audit_folder
from openlore.signin import trail
from openlore.signin.pages.desk import Desk, Page
from openlore.signin.visits import Visit
from openlore.web.responses import argument


@frozen
class ActivityPage:
    desk: Desk
    #: Reading the log is slow, and must leave the database's other threads to the doors.
    _turn: DeferredLock = field(factory=DeferredLock)

    def add_routes(self) -> None:
        self.desk.page("/activity", self.show)

    async def show(self, visit: Visit) -> Page:
        names = ("who", "agent", "kind", "before")
        wanted = trail.Wanted(*(argument(visit.request, name) for name in names))
        reach = await self.desk.writer.reach(visit.caller)
        folder = audit_folder(self.desk.web.settings.data_dir)
        async with self._turn:
            found = await self.desk.database.read(trail.recent, folder, reach, wanted)
        return Page("activity.html", {"found": found, "wanted": wanted, "kinds": trail.KINDS})
