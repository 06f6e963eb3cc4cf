"""What the sections of the site share, and how a request becomes a session."""

import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable

import attrs
from twisted.web.server import Request

from openlore.access.principal import Caller, Principal
from openlore.base.config.settings import Settings
from openlore.base.errors import Unauthenticated
from openlore.session.session import Session
from openlore.session.sessions import Sessions
from openlore.web.origins import Origins
from openlore.web.pages import Pages
from openlore.web.reader.freshness import PageCache
from openlore.web.responses import HttpError, header
from openlore.web.throttling import address_of

Recogniser = Callable[[Request], Awaitable[Principal | None]]
"""Finds a principal in a request for a page, as from a cookie. It may raise `HttpError`."""
Diversion = Callable[[Request, HttpError], str | None]
"""Gives a URL to redirect to instead of showing an error, such as the sign-in page."""

#: The package of the reader's worker functions. The daemon never imports it.
CONTENT = "openlore.web.reader.content"

_BAD_TOKEN = {"WWW-Authenticate": 'Bearer error="invalid_token"'}


@attrs.frozen
class Web:
    """The site's shared state. Sections add to its lists and dicts before the first request."""

    settings: Settings
    sessions: Sessions
    origins: Origins
    pages: Pages = attrs.field(factory=Pages)
    #: Asked in turn when a request for a page has no token. MCP and the API take only tokens.
    recognisers: list[Recogniser] = attrs.field(factory=list)
    diversions: list[Diversion] = attrs.field(factory=list)
    #: Errors under these path prefixes are sent as `{"error": ...}`, not as pages.
    json_prefixes: list[str] = attrs.field(factory=list)
    #: Any origin may call these path prefixes, so their routes must read no cookie.
    cors_prefixes: list[str] = attrs.field(factory=list)
    #: The largest body in bytes by path prefix, in place of `limits.http_body`.
    body_limits: dict[str, int] = attrs.field(factory=dict)
    #: Each gives further parameters for the `WWW-Authenticate: Bearer` header of a 401.
    challenge_parameters: list[Callable[[Request], dict[str, str]]] = attrs.field(factory=list)
    page_cache: PageCache = attrs.field(factory=lambda: PageCache(time.monotonic))

    def admits_anonymous(self, protocol: str = "web") -> bool:
        """Whether a caller of `web`, `mcp` or `api` is served without a credential."""
        if protocol != "web" and self.settings.mcp.require_auth:
            return False
        return self.sessions.access.allow_keyless

    async def caller(
        self, request: Request, protocol: str = "web", *, anonymous: bool = True
    ) -> Caller:
        """Who sent the request. Raises 401 for a bad token, or for none when one is needed."""
        await self.sessions.access.current_policy()
        principal = await self._principal(request, protocol)
        caller = Caller(principal, protocol, address=address_of(request))
        if principal is None and not (anonymous and self.admits_anonymous(protocol)):
            message = "This server does not admit anonymous callers. Send a bearer token."
            self.sessions.access.audit.record("denial", caller, reason=message)
            raise HttpError(401, message)
        return caller

    @contextlib.asynccontextmanager
    async def session(self, request: Request, protocol: str = "web") -> AsyncIterator[Session]:
        """A session for the sender of the request."""
        async with self.checked_session(await self.caller(request, protocol)) as session:
            yield session

    @contextlib.asynccontextmanager
    async def checked_session(self, caller: Caller) -> AsyncIterator[Session]:
        """A session for `caller`. Raises 401 if its credential has expired or been revoked."""
        with self.sessions.open(caller) as session:
            try:
                await session.rights()
            except Unauthenticated as denial:
                raise HttpError(401, f"Access denied: {denial}.", _BAD_TOKEN) from None
            yield session

    async def recognise(self, request: Request) -> Principal | None:
        """The principal that a browser has signed in as, if any."""
        for recognise in self.recognisers:
            if principal := await recognise(request):
                return principal
        return None

    async def _principal(self, request: Request, protocol: str) -> Principal | None:
        # Other schemes are ignored: a proxy in front may use Basic.
        scheme, _, token = (header(request, "authorization") or "").partition(" ")
        if scheme.lower() == "bearer":
            return await self._token_holder(request, protocol, token.strip())
        return await self.recognise(request) if protocol == "web" else None

    async def _token_holder(self, request: Request, protocol: str, token: str) -> Principal:
        reason = "The bearer token is not valid."
        try:
            if principal := await self.sessions.access.identify_token(token):
                return principal
        except Unauthenticated as denial:
            reason = str(denial)
        caller = Caller(None, protocol, address=address_of(request))
        self.sessions.access.audit.record("denial", caller, reason=reason)
        raise HttpError(401, reason, _BAD_TOKEN)
