"""Browser sessions over HTTP: their cookies, and the limit on sign-in attempts."""

import hmac
import math
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import quote, unquote
from weakref import WeakKeyDictionary

from attrs import frozen
from cryptography.fernet import Fernet
from twisted.web.server import Request

from openlore.access.accounts.workspace_access import WorkspaceAccess
from openlore.access.credentials import attempts, browsers
from openlore.access.credentials.browsers import BrowserSession, VerifiedLogin
from openlore.access.policy.docsets import Rights
from openlore.access.principal import Caller, Principal
from openlore.base.errors import Busy, Forbidden, Refusal, Unauthenticated
from openlore.base.text import printable
from openlore.db.threads import ThreadedDatabase
from openlore.db.tokens import hash_secret
from openlore.web.context import Web
from openlore.web.responses import HttpError, header, sentence
from openlore.web.signin.forms import cipher_for
from openlore.web.throttling import address_of, client_of

SESSION_COOKIE = "openlore_session"
#: Ties the steps of signing in to one browser, so that nobody can sign in another's.
_BROWSER_COOKIE = "openlore_browser"
_NOTICE_COOKIE = "openlore_notice"


#: The fields of a `SignedInRequest`, after the request.
_Found = tuple[BrowserSession, Caller, Rights, str, str]


class SessionEnded(HttpError):
    """The cookie names a session that is no longer valid. `reason` is a key of `END_REASONS`."""

    def __init__(self, reason: str) -> None:
        super().__init__(401, sentence(f"{browsers.END_REASONS[reason]}; sign in again"))
        self.reason = reason


@frozen
class SignedInRequest:
    """A request of somebody who is signed in."""

    request: Request
    session: BrowserSession
    caller: Caller
    rights: Rights
    #: For the forms of the page that answers this request.
    csrf: str
    #: The address to print in links.
    origin: str

    @property
    def principal(self) -> Principal:
        return self.session.principal

    @property
    def is_refresh(self) -> bool:
        """Whether a live page's script sent it, to compare the answer with what is shown."""
        return header(self.request, "x-live") is not None

    @property
    def workspace(self) -> WorkspaceAccess:
        return self.rights.workspace or WorkspaceAccess()


class BrowserAuth:
    """Signs browsers in and out, and finds the person behind a request."""

    def __init__(self, web: Web, database: ThreadedDatabase) -> None:
        self._web = web
        self._database = database
        self._access = web.sessions.access
        # The values must not refer to the requests, or those would never be freed.
        self._known: WeakKeyDictionary[Request, _Found] = WeakKeyDictionary()

    def known(self, request: Request) -> SignedInRequest | None:
        """The viewer, if `recognise` has already found one for this request."""
        found = self._known.get(request)
        return SignedInRequest(request, *found) if found else None

    async def recognise(self, request: Request) -> Principal | None:
        """The principal of the request's cookie. Raises `SessionEnded`, and drops a dead cookie."""
        secret = cookie(request, SESSION_COOKIE)
        if secret and request not in self._known:
            try:
                self._known[request] = await self._look_up(request, secret)
            except SessionEnded:
                self.set_cookie(request, SESSION_COOKIE, "", 0)
                raise
        viewer = self.known(request)
        return viewer.principal if viewer else None

    async def require(self, request: Request) -> SignedInRequest:
        """The viewer. Raises 401, which for a page becomes a redirect to sign in."""
        await self.recognise(request)
        if viewer := self.known(request):
            return viewer
        raise HttpError(401, "Sign in first.")

    async def begin(self, request: Request, login: VerifiedLogin) -> None:
        """Sign the browser in, always with a new secret."""
        await self.rights_of(login.principal)
        await self.end(request)
        browser = printable(header(request, "user-agent") or "")[:300]
        session, secret = await self._database.write(
            browsers.begin, login, address_of(request), browser
        )
        self.set_cookie(request, SESSION_COOKIE, secret, login.lifetime)
        caller = Caller(session.principal, "web", address=session.address)
        self._access.audit.record("login", caller, method=login.method)

    async def end(self, request: Request) -> None:
        secret = cookie(request, SESSION_COOKIE)
        if secret and (session := await self._database.read(browsers.by_secret, secret)):
            await self._database.write(browsers.end, session)

    async def sign_out(self, request: Request) -> None:
        await self.end(request)
        self.set_cookie(request, SESSION_COOKIE, "", 0)

    async def rights_of(self, principal: Principal) -> Rights:
        try:
            return await self._access.rights(Caller(principal, "web"))
        except Unauthenticated as denial:
            raise Forbidden(str(denial)) from None

    def browser(self, request: Request) -> str:
        """A value that stands for this browser before it signs in. Call it once a request."""
        secret = cookie(request, _BROWSER_COOKIE)
        if not secret:
            secret = secrets.token_urlsafe(32)
            self.set_cookie(request, _BROWSER_COOKIE, secret)
        return hash_secret(secret)

    def cipher(self, request: Request) -> Fernet:
        """A cipher whose key only this browser's cookie gives, also before it signs in."""
        return cipher_for(cookie(request, _BROWSER_COOKIE))

    @asynccontextmanager
    async def attempt(self, request: Request, free_if_good: bool = True) -> AsyncIterator[None]:
        """Count a sign-in attempt, or raise 429. With `free_if_good`, a good one is refunded."""
        allowance = (client_of(request), self._web.settings.limits.login_attempts)
        # Looking first keeps a flood away from the one thread that writes.
        wait = await self._database.read(attempts.wait, *allowance)
        if wait := wait or await self._database.write(attempts.spend, *allowance):
            raise Busy(self._web.sessions.traffic.hit("login_attempts"), wait, too_often=True)
        try:
            yield
        except Refusal as refusal:
            caller = Caller(door="web", address=address_of(request))
            self._access.audit.record("denial", caller, reason=str(refusal))
            raise
        if free_if_good:
            await self._database.write(attempts.refund, *allowance)

    def announce(self, request: Request, notice: str) -> None:
        """Leave a notice for the page that follows a redirect."""
        self.set_cookie(request, _NOTICE_COOKIE, quote(printable(notice)[:300]), 60)

    def take_notice(self, request: Request) -> str:
        if notice := cookie(request, _NOTICE_COOKIE):
            self.set_cookie(request, _NOTICE_COOKIE, "", 0)
        return unquote(notice)

    async def _look_up(self, request: Request, secret: str) -> _Found:
        session = await self._database.read(browsers.by_secret, secret)
        if session is None:
            raise SessionEnded("unknown")
        caller = Caller(session.principal, "web", address=address_of(request))
        try:
            rights = await self._access.rights(caller)
        except Unauthenticated:
            reason = await self._database.read(browsers.invalid_reason, session)
            raise SessionEnded(reason or "removed") from None
        csrf = f"{hmac.digest(secret.encode(), b'csrf', 'sha256').hex()}.{secrets.token_hex(6)}"
        return session, caller, rights, csrf, str(self._web.origins.advertised(request))

    def set_cookie(
        self, request: Request, name: str, value: str, lifetime: float | None = None
    ) -> None:
        origins = self._web.origins
        here = origins.addressed(request)
        # A proxy that ends TLS may also rewrite Host.
        named = [each for each in origins.configured if each.host == here.host]
        public = [origins.public] if origins.public else []
        request.addCookie(
            name,
            value,
            path="/",
            max_age=None if lifetime is None else str(math.ceil(lifetime)),
            secure=(named or public or [here])[0].scheme == "https",
            httpOnly=True,
            sameSite="lax",
        )


def cookie(request: Request, name: str) -> str:
    return (request.getCookie(name.encode()) or b"").decode("latin-1")
