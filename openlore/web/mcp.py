"""MCP's Streamable HTTP transport, and the plain JSON API onto the same two tools."""

import secrets

import attrs
from klein import Klein
from twisted.web.server import Request

from openlore.mcp import jsonrpc
from openlore.mcp.handler import Running
from openlore.mcp.shell_tools import ShellTools, docs_handler
from openlore.mcp.tools import ToolError
from openlore.web.context import Web
from openlore.web.responses import HttpError, add_route, body, header, send_json, send_text

_PROTOCOL_HEADERS = ("mcp-protocol-version", "mcp-method", "mcp-name")
_SESSION_HEADER = "Mcp-Session-Id"


@attrs.frozen
class Mcp:
    web: Web
    _running: Running = attrs.field(factory=Running)

    def add_routes(self, app: Klein) -> None:
        path = self.web.settings.mcp.path
        for rule in (path, f"{path}/"):
            add_route(app, rule, self.post, "POST")

    async def post(self, request: Request) -> bytes:
        headers = {name: value for name in _PROTOCOL_HEADERS if (value := header(request, name))}
        async with self.web.session(request, "mcp") as session:
            # Clients all count their requests from 0 or 1. The session id is only there to tell
            # whose request a cancellation means; without one, hanging up is the way to cancel.
            peer = (session.caller.principal, header(request, _SESSION_HEADER) or object())
            handler = attrs.evolve(await docs_handler(session), running=self._running)
            reply = await handler.handle(body(request), headers=headers, peer=peer)
        if reply.initialized:
            request.setHeader(_SESSION_HEADER, secrets.token_urlsafe(18))
        if reply.body is None:
            return send_text(request, "", reply.status)
        return send_json(request, reply.body, reply.status)


@attrs.frozen
class Api:
    web: Web

    def add_routes(self, app: Klein) -> None:
        path = self.web.settings.api.path
        add_route(app, f"{path}/shell", self.shell, "POST")
        add_route(app, f"{path}/commands", self.commands)

    async def shell(self, request: Request) -> bytes:
        async with self.web.session(request, "api") as session:
            try:
                result = await ShellTools(session).shell({"command": _command_in(body(request))})
            except ToolError as error:
                raise HttpError(400, str(error)) from None
        fields = result.structured or {}
        return send_json(request, {"output": result.text, "is_error": False, **fields})

    async def commands(self, request: Request) -> bytes:
        async with self.web.session(request, "api") as session:
            result = await ShellTools(session).list_commands({})
        return send_json(request, {"output": result.text, "is_error": False})


def _command_in(data: bytes) -> str:
    try:
        value = jsonrpc.loads(data)
    except ValueError as error:
        raise HttpError(400, f"The body is not JSON: {error}") from None
    command = value.get("command") if isinstance(value, dict) else None
    if not isinstance(command, str):
        raise HttpError(400, 'The body must be an object with the string "command".')
    return command
