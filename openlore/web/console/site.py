"""Adds the sign-in routes and the console to the site."""

import re
from urllib.parse import urlencode

from klein import Klein
from twisted.web.server import Request

from openlore.access.accounts.model import Project
from openlore.access.policy.docsets import Rights
from openlore.changes.writer import ChangeService
from openlore.web.console import filters
from openlore.web.console.account import AccountPages
from openlore.web.console.activity import ActivityPages
from openlore.web.console.clients import ClientPages
from openlore.web.console.history import HistoryPages
from openlore.web.console.members import MemberPages
from openlore.web.console.projects import ProjectPages
from openlore.web.console.requests import RequestPages
from openlore.web.console.sources import SourcesPage
from openlore.web.console.tokens import TokenPages
from openlore.web.context import Web
from openlore.web.locations import READER, unquoted
from openlore.web.oauth.addresses import oauth_addresses
from openlore.web.oauth.consent import ConsentPage
from openlore.web.responses import HttpError, header
from openlore.web.signin.addresses import PasskeySite
from openlore.web.signin.browser_auth import (
    SESSION_COOKIE,
    BrowserAuth,
    SessionEnded,
    SignedInRequest,
    cookie,
)
from openlore.web.signin.cli_login import CliLoginPages
from openlore.web.signin.pages import SignInPages
from openlore.web.signin.router import PageRouter

# Fetched by programs, which could do nothing with a page for signing in.
_NOT_PAGES = (b"/tree", b"/llms.txt", b"/auth/callback")
_PROJECT = re.compile(r"(?:/lore|/history)?/projects/([^/]+)")
_PROJECT_COOKIE = "openlore_project"


class SignedInSite:
    """The section of the site that holds sign-in and the console."""

    def __init__(self, web: Web, writer: ChangeService, passkey_site: PasskeySite | None) -> None:
        self._web = web
        self._writer = writer
        self._auth = BrowserAuth(web, writer.database)
        self._passkey_site = passkey_site
        self._login = "/passkey/login" if passkey_site else "/login"
        web.recognisers.append(self._auth.recognise)
        web.diversions.append(self._to_login)
        web.pages.add_package("openlore.web.signin")
        web.pages.add_package("openlore.web.console")
        web.pages.filters.update(filters.ALL)
        web.pages.decorators.append(self._template_values)

    def add_routes(self, app: Klein) -> None:
        router = PageRouter(app, self._web, self._writer, self._auth)
        sign_in = SignInPages(router, self._passkey_site)
        sign_in.add_routes()
        AccountPages(router, sign_in).add_routes()
        TokenPages(router).add_routes()
        addresses = oauth_addresses(self._web)
        ClientPages(router, addresses).add_routes()
        if addresses:
            ConsentPage(router, addresses).add_routes()
        HistoryPages(router).add_routes()
        RequestPages(router).add_routes()
        ActivityPages(router).add_routes()
        SourcesPage(router).add_routes()
        if self._web.settings.workspaces.enabled:
            CliLoginPages(router).add_routes()
            MemberPages(router).add_routes()
            ProjectPages(router).add_routes()

    def _to_login(self, request: Request, error: HttpError) -> str | None:
        """The sign-in page, for a browser that was refused a page because it is not signed in."""
        if request.method != b"GET" or request.path in _NOT_PAGES or _has_token(request):
            return None
        # A stranger's browser is asked to sign in whether the file exists or not.
        hidden = (
            error.status == 404
            and request.path.startswith(f"{READER}/".encode())
            and "text/html" in (header(request, "accept") or "")
            and not self._auth.known(request)
        )
        if error.status != 401 and not hidden:
            return None
        return self._login_url(request, error.reason if isinstance(error, SessionEnded) else "")

    def _login_url(self, request: Request, reason: str = "") -> str:
        query = {"redirect": request.uri} if request.method == b"GET" else {}
        query = {} if request.path == b"/" else query
        asked = urlencode({**query, **({"reason": reason} if reason else {})})
        return f"{self._login}?{asked}" if asked else self._login

    def _template_values(self, request: Request) -> dict[str, object]:
        """What the top bar and the sidebar need."""
        viewer, settings = self._auth.known(request), self._web.settings
        here = unquoted(request.path)
        stranger = not (viewer or cookie(request, SESSION_COOKIE))
        at_a_page = request.path.startswith((READER.encode(), b"/search"))
        return {
            "viewer": viewer,
            "login_url": stranger and (self._login_url(request) if at_a_page else self._login),
            "here": here,
            "shown_project": viewer and self._project_of(viewer, here),
            "workspaces": settings.workspaces.enabled,
            "has_sources": viewer and _has_sources(viewer.rights),
            "takes_writes": settings.takes_writes,
        }

    def _project_of(self, viewer: SignedInRequest, here: str) -> Project | None:
        """The project that the page is about, or else the last one that the viewer opened."""
        joined = {project.slug: project for project in viewer.workspace.readable}
        named, last = _PROJECT.match(here), cookie(viewer.request, _PROJECT_COOKIE)
        if named and named[1] in joined and named[1] != last:
            last = named[1]
            self._auth.set_cookie(viewer.request, _PROJECT_COOKIE, last)
        return joined.get(last, viewer.workspace.current)


def _has_sources(rights: Rights) -> bool:
    return any(holding.docset.name.startswith("sources/") for holding in rights.holdings)


def _has_token(request: Request) -> bool:
    return (header(request, "authorization") or "").lower().startswith("bearer")
