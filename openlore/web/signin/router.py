"""Adds routes that check the session and the CSRF token, and show errors."""

from collections.abc import Awaitable, Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from attrs import evolve, frozen
from klein import Klein
from sqlalchemy import Connection
from twisted.web.server import Request

from openlore.access.accounts import accounts
from openlore.access.accounts.model import Actor, InvalidField
from openlore.access.audit import Audit
from openlore.base.errors import Refusal
from openlore.changes.writer import ChangeService
from openlore.db.threads import ThreadedDatabase
from openlore.web.context import CONTENT, Web
from openlore.web.responses import add_route, redirect, sentence
from openlore.web.signin.browser_auth import (
    SESSION_COOKIE,
    BrowserAuth,
    SignedInRequest,
    cookie,
)
from openlore.web.signin.forms import Form, FormResult, Submissions

P = ParamSpec("P")
T = TypeVar("T")

#: What templates are told of a form when none was sent.
_NO_OUTCOME = {"notice": "", "problem": "", "secret": "", "entered": None, "wrong_field": ""}


@frozen
class Page:
    """A template and its values."""

    template: str
    values: dict[str, Any]
    status: int = 200
    #: The file or folder at which the sidebar's tree is open. None for a page without a sidebar.
    at: str | None = ""


Show = Callable[..., Awaitable[Page]]
Act = Callable[..., Awaitable[FormResult]]


@frozen
class PageRouter:
    """What every group of sign-in or console pages adds its routes to."""

    app: Klein
    web: Web
    writer: ChangeService
    auth: BrowserAuth

    @property
    def database(self) -> ThreadedDatabase:
        return self.writer.database

    @property
    def audit(self) -> Audit:
        return self.web.sessions.access.audit

    def route(self, rule: str, handler: Callable[..., Awaitable[bytes]], *methods: str) -> None:
        """Add a route that anybody may call. `handler` takes the request."""
        add_route(self.app, rule, handler, *methods)

    def page(self, rule: str, show: Show) -> None:
        """Add a page for somebody who is signed in. `show` takes the `SignedInRequest`."""

        async def answer(request: Request, **variables: str) -> bytes:
            viewer = await self.auth.require(request)
            page = await show(viewer, **variables)
            # A live page's refresh must not take the notice that another tab is about to show.
            notice = "" if viewer.is_refresh else self.auth.take_notice(request)
            return await self.render(viewer, page, notice=notice)

        self.route(rule, answer)

    def form(
        self, rule: str, act: Act, show: Show, *, keep: bool = False, token_field: str = "csrf"
    ) -> None:
        """Add a form for somebody who is signed in. `act` takes the viewer and the `Form`.

        A refusal is shown on the page that `show` makes; with `keep`, its fields are filled in
        again. Sending the same form twice acts once.
        """
        submissions = Submissions(self.database, self.web.sessions.reactor)

        async def answer(request: Request, **variables: str) -> bytes:
            viewer, form = await self.read_form(request, token_field)

            async def work() -> FormResult:
                result = await act(viewer, form, **variables)
                if result.audited:
                    self.audit.record("account", viewer.caller, action=result.notice)
                return result

            submission = f"{request.uri!r} {form.text}"
            try:
                result = await submissions.once(cookie(request, SESSION_COOKIE), submission, work)
            except Refusal as refusal:
                self.audit.record("denial", viewer.caller, action=rule, reason=str(refusal))
                page = evolve(await show(viewer, **variables), status=refusal.status)
                return await self.render(
                    viewer,
                    page,
                    problem=sentence(str(refusal)),
                    entered=form if keep else None,
                    wrong_field=refusal.field if isinstance(refusal, InvalidField) else "",
                )
            if result.secret:
                page = await show(viewer, **variables)
                return await self.render(viewer, page, notice=result.notice, secret=result.secret)
            if result.location.startswith("/"):
                self.auth.announce(request, result.notice)
            return redirect(request, result.location, 303)

        self.route(rule, answer, "POST")

    async def read_form(
        self, request: Request, token_field: str = "csrf"
    ) -> tuple[SignedInRequest, Form]:
        """Who posted a form, and its fields. Raises unless it has their session's CSRF token."""
        viewer = await self.auth.require(request)
        try:
            return viewer, Form(request, viewer.csrf, token_field)
        except Refusal as refusal:
            self.audit.record("denial", viewer.caller, reason=str(refusal))
            raise

    async def as_actor(
        self,
        viewer: SignedInRequest,
        operation: Callable[Concatenate[Connection, Actor, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Run a workspace operation in a transaction, with the viewer's role at that moment."""

        def run(connection: Connection) -> T:
            actor = accounts.acting(connection, viewer.principal)
            return operation(connection, actor, *args, **kwargs)

        return await self.database.write(run)

    async def in_worker(self, viewer: SignedInRequest, function: str, *arguments: Any) -> Any:
        """Call a function of the reader's content package in a worker, on the viewer's view."""
        with self.web.sessions.open(viewer.caller) as session:
            return await session.call(f"{CONTENT}:{function}", *arguments)

    async def render(self, viewer: SignedInRequest, page: Page, **outcome: object) -> bytes:
        """The page's HTML. `outcome` tells it what became of a form."""
        values = {**_NO_OUTCOME, **page.values, **outcome}
        if page.at is not None:
            values["tree"] = await self.in_worker(viewer, "branch", "/", page.at)
        return self.web.pages.render(viewer.request, page.template, page.status, **values)
