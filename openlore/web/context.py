"""What every section of the site is given, and the one way from a request to a session."""

import contextlib
import errno
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator

import attrs
from twisted.web.server import Request

from openlore.access.principal import Caller, Principal
from openlore.base.config.settings import Settings
from openlore.base.errors import Unauthenticated
from openlore.session.session import CallFailed, Session
from openlore.session.sessions import Sessions
from openlore.vfs.errors import describe
from openlore.web.origins import Origins
from openlore.web.pages import Pages
from openlore.web.responses import HttpError, header

Recogniser = Callable[[Request], Awaitable[Principal | None]]
"""Finds a principal in a request for a page, as from a cookie. It may raise `HttpError`."""
Diversion = Callable[[Request, HttpError], str | None]
"""Names a page to go to in place of showing an error, such as one for signing in."""

#: Named and not imported: the daemon has no use for a Markdown parser of its own.
CONTENT = "openlore.web.reader.content"

_BAD_TOKEN = 'Bearer error="invalid_token"'
_MISSING = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG)


@attrs.frozen
class Web:
    settings: Settings
    sessions: Sessions
    origins: Origins
    pages: Pages = attrs.field(factory=Pages)
    #: Asked in turn when a request for a page has no token. MCP and the API take only tokens.
    recognisers: list[Recogniser] = attrs.field(factory=list)
    diversions: list[Diversion] = attrs.field(factory=list)

    def admits_anonymous(self) -> bool:
        return self.sessions.access.allow_keyless

    async def caller(self, request: Request, door: str = "web") -> Caller:
        """Who sent this. Raises 401 for a bad token, or for none when one is needed."""
        with as_http_errors():
            caller = Caller(await self._principal(request, door), door, address=_address(request))
        if caller.principal is None and not self.admits_anonymous():
            message = "This server does not admit anonymous callers. Send a bearer token."
            raise self._refusal(caller, message, "Bearer")
        return caller

    @contextlib.asynccontextmanager
    async def session(self, request: Request, door: str = "web") -> AsyncIterator[Session]:
        with self.session_for(await self.caller(request, door)) as session:
            try:
                await session.rights()
            except Unauthenticated as denial:
                # A credential that is known, but has expired or been revoked.
                challenge = {"WWW-Authenticate": _BAD_TOKEN}
                raise HttpError(401, f"Access denied: {denial}.", challenge) from None
            yield session

    @contextlib.contextmanager
    def session_for(self, caller: Caller) -> Iterator[Session]:
        """A session whose failures become the HTTP errors that fit them."""
        with as_http_errors(), self.sessions.open(caller) as session:
            yield session

    async def recognise(self, request: Request) -> Principal | None:
        for recognise in self.recognisers:
            if principal := await recognise(request):
                return principal
        return None

    async def _principal(self, request: Request, door: str) -> Principal | None:
        # Another scheme is not for us: a proxy in front may well use Basic.
        scheme, _, token = (header(request, "authorization") or "").partition(" ")
        if scheme.lower() == "bearer":
            return await self._token_holder(request, door, token.strip())
        return await self.recognise(request) if door == "web" else None

    async def _token_holder(self, request: Request, door: str, token: str) -> Principal:
        reason = "The bearer token is not valid."
        try:
            if principal := await self.sessions.access.identify_token(token):
                return principal
        except Unauthenticated as denial:
            reason = str(denial)
        caller = Caller(None, door, address=_address(request))
        raise self._refusal(caller, reason, _BAD_TOKEN)

    def _refusal(self, caller: Caller, reason: str, challenge: str) -> HttpError:
        self.sessions.access.audit.record("denial", caller, reason=reason)
        return HttpError(401, reason, {"WWW-Authenticate": challenge})


def _address(request: Request) -> str:
    return getattr(request.getClientAddress(), "host", "")


@contextlib.contextmanager
def as_http_errors() -> Iterator[None]:
    try:
        yield
    except Unauthenticated as denial:
        raise HttpError(403, f"Access denied: {denial}.") from None
    except CallFailed as failure:
        raise HttpError(503 if failure.busy else 500, f"This failed: {failure}.") from None
    except OSError as error:
        if error.errno in _MISSING:
            raise HttpError(404, "There is no such file or folder.") from None
        status = 403 if isinstance(error, PermissionError) else 503
        raise HttpError(status, f"This cannot be read: {describe(error)}.") from None
