"""How routes are added, so that none can forget its session, its CSRF token or its refusals."""

from collections.abc import Awaitable, Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from attrs import evolve, field, frozen
from klein import Klein
from sqlalchemy import Connection
from twisted.web.server import Request

from openlore.access.accounts import accounts
from openlore.access.accounts.model import Actor
from openlore.base.errors import Busy, Refusal
from openlore.changes.writer import ChangeService
from openlore.db.database import Unavailable
from openlore.db.threads import ThreadedDatabase
from openlore.web.context import CONTENT, Web, as_http_errors
from openlore.web.responses import HttpError, add_route, redirect
from openlore.web.signin.browser_auth import BrowserAuth, Form, SignedInRequest, sentence

P = ParamSpec("P")
T = TypeVar("T")


@frozen
class Page:
    template: str
    values: dict[str, Any]
    status: int = 200
    #: The file or folder at which the sidebar's tree is open. None for a page without a sidebar.
    at: str | None = ""


@frozen
class FormResult:
    """What a form has brought about."""

    notice: str
    #: The page to go on to.
    location: str = ""
    #: A secret to show once, on the form's own page.
    secret: str = field(default="", repr=False)
    #: Whether `notice` belongs in the audit log; the change path records its own.
    audited: bool = True


Show = Callable[..., Awaitable[Page]]
Act = Callable[..., Awaitable[FormResult | bytes]]


@frozen
class PageRouter:
    app: Klein
    web: Web
    writer: ChangeService
    auth: BrowserAuth

    @property
    def database(self) -> ThreadedDatabase:
        return self.writer.database

    def route(self, rule: str, handler: Callable[..., Awaitable[bytes]], *methods: str) -> None:
        """For anybody. `handler` takes the request."""

        async def answer(request: Request, **variables: str) -> bytes:
            with as_http_errors():
                try:
                    return await handler(request, **variables)
                except Busy:
                    raise
                except Refusal as refusal:
                    raise HttpError(refusal.status, sentence(str(refusal))) from None
                except Unavailable as error:
                    raise HttpError(503, sentence(str(error.strerror))) from None

        add_route(self.app, rule, answer, *methods)

    def page(self, rule: str, show: Show) -> None:
        """For somebody who is signed in. `show` takes the `SignedInRequest`."""

        async def answer(request: Request, **variables: str) -> bytes:
            viewer = await self.auth.require(request)
            page = await show(viewer, **variables)
            return await self._render(viewer, page, notice=self.auth.take_notice(request))

        self.route(rule, answer)

    def form(self, rule: str, act: Act, show: Show, token_field: str = "csrf") -> None:
        """`act` takes the request and the `Form`. A refusal is shown on the page of `show`."""

        async def answer(request: Request, **variables: str) -> bytes:
            viewer, form = await self.auth.require(request), None
            audit = self.web.sessions.access.audit
            try:
                form = Form(request, viewer.csrf, token_field)
                done = await act(viewer, form, **variables)
            except Busy:
                raise
            except Refusal as refusal:
                audit.record("denial", viewer.caller, action=rule, reason=str(refusal))
                if form is None:
                    raise
                page = evolve(await show(viewer, **variables), status=refusal.status)
                return await self._render(viewer, page, problem=_told(refusal), entered=form)
            if isinstance(done, bytes):
                return done
            if done.audited:
                audit.record("account", viewer.caller, action=done.notice)
            if done.secret:
                page = await show(viewer, **variables)
                return await self._render(viewer, page, notice=done.notice, secret=done.secret)
            self.auth.announce(request, done.notice)
            return redirect(request, done.location, 303)

        self.route(rule, answer, "POST")

    async def as_actor(
        self,
        viewer: SignedInRequest,
        operation: Callable[Concatenate[Connection, Actor, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """One of the workspace's operations, with the visitor's role as it is in that moment."""

        def run(connection: Connection) -> T:
            actor = accounts.acting(connection, viewer.principal)
            return operation(connection, actor, *args, **kwargs)

        return await self.database.write(run)

    async def in_worker(self, viewer: SignedInRequest, function: str, *arguments: Any) -> Any:
        with self.web.session_for(viewer.caller) as session:
            return await session.call(f"{CONTENT}:{function}", *arguments)

    async def _render(self, viewer: SignedInRequest, page: Page, **told: object) -> bytes:
        values = {"notice": "", "problem": "", "secret": "", "entered": {}, **page.values, **told}
        if page.at is not None:
            values["tree"] = await self.in_worker(viewer, "branch", "/", page.at)
        return self.web.pages.render(viewer.request, page.template, page.status, **values)


def _told(refusal: Exception) -> str:
    """The change path's messages start with an ID or a path, whose case must stay."""
    text = str(refusal)
    return sentence(text) if text.partition(" ")[0].isalpha() else f"{text.rstrip('.')}."
