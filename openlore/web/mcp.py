"""MCP's Streamable HTTP transport, and the plain JSON API to the shell."""

import hashlib
import secrets
import time

import attrs
from klein import Klein
from twisted.web.server import Request

from openlore.access.principal import Caller
from openlore.mcp import jsonrpc
from openlore.mcp.docs_server import docs_handler
from openlore.mcp.handler import Running
from openlore.mcp.shell_tools import ShellTools
from openlore.mcp.spool import SpoolSpace
from openlore.web.context import Web
from openlore.web.locations import page_url
from openlore.web.responses import HttpError, add_route, body, header, send_json, send_text
from openlore.web.streaming import stream_json

#: Appended to `mcp.path`: the same endpoint, but it always asks anonymous callers to sign in.
SIGNED_IN = "/signin"

_PROTOCOL_HEADERS = ("mcp-protocol-version", "mcp-method", "mcp-name")
_SESSION_HEADER = "Mcp-Session-Id"


@attrs.frozen
class Mcp:
    """The MCP endpoint."""

    web: Web
    space: SpoolSpace
    _running: Running = attrs.field(factory=Running)

    def add_routes(self, app: Klein) -> None:
        path = self.web.settings.mcp.path
        for rule in (path, f"{path}/"):
            add_route(app, rule, self.post, "POST")
        # Clients start OAuth only on a 401, which a server that admits guests never sends.
        if self.web.challenge_parameters:
            add_route(app, path + SIGNED_IN, self.post_signed_in, "POST")

    async def post(self, request: Request) -> bytes:
        return await self._answer(request, await self.web.caller(request, "mcp"))

    async def post_signed_in(self, request: Request) -> bytes:
        return await self._answer(request, await self.web.caller(request, "mcp", anonymous=False))

    async def _answer(self, request: Request, caller: Caller) -> bytes:
        headers = {name: value for name in _PROTOCOL_HEADERS if (value := header(request, name))}
        session_id = header(request, _SESSION_HEADER)
        async with self.web.checked_session(_in_session(caller, session_id)) as session:
            # Clients all count their requests from 0 or 1, so the session id tells whose request
            # a cancellation means. Without one, hanging up is the way to cancel.
            peer = (caller.principal, session_id or object())
            origin = self.web.origins.advertised(request)
            handler = await docs_handler(
                session, space=self.space, page_url=lambda path: f"{origin}{page_url(path)}"
            )
            handler = attrs.evolve(handler, running=self._running)
            reply = await handler.handle(body(request), headers=headers, peer=peer)
        if reply.agreed_version:
            request.setHeader(_SESSION_HEADER, f"{secrets.token_urlsafe(18)}.{time.time_ns()}")
        if reply.body is None:
            return send_text(request, "", reply.status)
        return await stream_json(request, reply.body, reply.status)


@attrs.frozen
class Api:
    """The `shell` and `list_commands` tools as plain JSON over HTTP."""

    web: Web
    space: SpoolSpace

    def add_routes(self, app: Klein) -> None:
        path = self.web.settings.api.path
        add_route(app, f"{path}/shell", self.shell, "POST")
        add_route(app, f"{path}/commands", self.commands)

    async def shell(self, request: Request) -> bytes:
        async with self.web.session(request, "api") as session:
            result = await ShellTools(session, self.space).shell(_shell_arguments(body(request)))
        fields = result.structured or {}
        return await stream_json(request, {"output": result.text, "is_error": False, **fields})

    async def commands(self, request: Request) -> bytes:
        async with self.web.session(request, "api") as session:
            result = await ShellTools(session, self.space).list_commands({})
        return send_json(request, {"output": result.text, "is_error": False})


def _in_session(caller: Caller, session_id: str | None) -> Caller:
    """The caller as one MCP session, which has its own base for conflict checks.

    The id ends in its creation time, so that no node has to store anything about it.
    """
    if not session_id:
        return caller
    created = session_id.rpartition(".")[2]
    started = int(created) / 1e9 if created.isdecimal() and len(created) < 20 else 0.0
    name = hashlib.sha256(session_id.encode()).hexdigest()[:16]
    return attrs.evolve(caller, session=name, session_started=min(started, time.time()))


def _shell_arguments(data: bytes) -> jsonrpc.Json:
    try:
        value = jsonrpc.loads(data)
    except ValueError as error:
        raise HttpError(400, f"The body is not JSON: {error}") from None
    if not isinstance(value, dict) or not isinstance(value.get("command"), str):
        raise HttpError(400, 'The body must be an object with the string "command".')
    if not isinstance(value.get("stdin"), str | None):
        raise HttpError(400, '"stdin" must be a string.')
    return value
