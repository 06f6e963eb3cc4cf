"""The routes for signing in, and the pages that it opens. Each module adds a few to a `Desk`."""

import re
from urllib.parse import urlencode

from klein import Klein
from twisted.web.server import Request

from openlore.changes.writer import Writer
from openlore.signin.addresses import PasskeySite
from openlore.signin.pages import filters
from openlore.signin.pages.account import AccountPages
from openlore.signin.pages.activity import ActivityPage
from openlore.signin.pages.cli_login import CliLoginPages
from openlore.signin.pages.desk import Desk
from openlore.signin.pages.entrance import Entrance
from openlore.signin.pages.history import HistoryPages
from openlore.signin.pages.members import MemberPages
from openlore.signin.pages.projects import ProjectPages
from openlore.signin.pages.requests import RequestPages
from openlore.signin.pages.tokens import TokenPages
from openlore.signin.visits import SESSION_COOKIE, SessionEnded, Visit, Visits, cookie
from openlore.web.context import Web
from openlore.web.locations import READER, unquoted
from openlore.web.responses import HttpError, header
from openlore.workspace.model import Project

# Fetched by programs, which could do nothing with a page for signing in.
_NOT_PAGES = (b"/tree", b"/llms.txt", b"/auth/callback")
_PROJECT = re.compile(r"(?:/lore|/history)?/projects/([^/]+)")
_PROJECT_COOKIE = "openlore_project"


class SignedInSite:
    def __init__(self, web: Web, writer: Writer, passkey_site: PasskeySite | None) -> None:
        self._web = web
        self._writer = writer
        self._visits = Visits(web, writer.database)
        self._passkey_site = passkey_site
        self._login = "/passkey/login" if passkey_site else "/login"
        web.recognisers.append(self._visits.recognise)
        web.diversions.append(self._to_login)
        web.pages.add_package("openlore.signin")
        web.pages.filters.update(filters.ALL)
        web.pages.decorators.append(self._frame)

    def add_routes(self, app: Klein) -> None:
        desk = Desk(app, self._web, self._writer, self._visits)
        entrance = Entrance(desk, self._passkey_site)
        entrance.add_routes()
        AccountPages(desk, entrance).add_routes()
        TokenPages(desk).add_routes()
        HistoryPages(desk).add_routes()
        RequestPages(desk).add_routes()
        ActivityPage(desk).add_routes()
        if self._web.settings.workspaces.enabled:
            CliLoginPages(desk).add_routes()
            MemberPages(desk).add_routes()
            ProjectPages(desk).add_routes()

    def _to_login(self, request: Request, error: HttpError) -> str | None:
        if request.method != b"GET" or request.path in _NOT_PAGES or _has_token(request):
            return None
        # A stranger's browser is asked to sign in whether the file exists or not.
        hidden = (
            error.status == 404
            and request.path.startswith(f"{READER}/".encode())
            and "text/html" in (header(request, "accept") or "")
            and not self._visits.known(request)
        )
        if error.status != 401 and not hidden:
            return None
        return self._login_url(request, error.fault if isinstance(error, SessionEnded) else "")

    def _login_url(self, request: Request, reason: str = "") -> str:
        query = {"redirect": request.uri} if request.method == b"GET" else {}
        query = {} if request.path == b"/" else query
        asked = urlencode({**query, **({"reason": reason} if reason else {})})
        return f"{self._login}?{asked}" if asked else self._login

    def _frame(self, request: Request) -> dict[str, object]:
        """What the top bar and the sidebar need."""
        visit, settings = self._visits.known(request), self._web.settings
        here = unquoted(request.path)
        stranger = not (visit or cookie(request, SESSION_COOKIE))
        at_a_page = request.path.startswith((READER.encode(), b"/search"))
        return {
            "visit": visit,
            "login_url": stranger and (self._login_url(request) if at_a_page else self._login),
            "here": here,
            "shown_project": visit and self._project_of(visit, here),
            "workspaces": settings.workspaces.enabled,
            "takes_writes": settings.takes_writes,
        }

    def _project_of(self, visit: Visit, here: str) -> Project | None:
        """The one that the page is about, or else the last one that was."""
        joined = {project.slug: project for project in visit.standing.readable}
        named, last = _PROJECT.match(here), cookie(visit.request, _PROJECT_COOKIE)
        if named and named[1] in joined and named[1] != last:
            last = named[1]
            self._visits.set_cookie(visit.request, _PROJECT_COOKIE, last)
        return joined.get(last, visit.standing.current)


def _has_token(request: Request) -> bool:
    return (header(request, "authorization") or "").lower().startswith("bearer")
