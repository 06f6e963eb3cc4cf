"""Answer MCP messages, whichever transport brought them and whichever tools are offered."""

import contextlib
from collections.abc import Awaitable, Callable, Hashable, Sequence

import attrs
from twisted.internet.defer import CancelledError, Deferred
from twisted.logger import Logger

from openlore.base.errors import NotFound, Refusal
from openlore.base.version import VERSION
from openlore.mcp import jsonrpc, revisions
from openlore.mcp.errors import as_rpc_error
from openlore.mcp.jsonrpc import Code, Json, Message, RequestId, RpcError
from openlore.mcp.resources import Resources
from openlore.mcp.revisions import Headers
from openlore.mcp.tools import Tool

MAX_BATCH = 64
# Instructions and tools depend on who asks, so no shared cache may keep them.
CACHING: Json = {"ttlMs": 60_000, "cacheScope": "private"}

_log = Logger()


@attrs.frozen
class Reply:
    """What to send back (nothing, if `body` is None), and the status if it goes by HTTP."""

    body: Json | list[Json] | None
    status: int = 200
    cancelled: bool = False
    #: The revision that this reply to `initialize` agrees on.
    agreed_version: str | None = None


@attrs.define
class Running:
    """The requests in progress, so that a later notification can cancel one."""

    _requests: dict[tuple[Hashable, RequestId], Deferred[Json]] = attrs.field(factory=dict)

    async def track(self, peer: Hashable, request_id: RequestId, work: Deferred[Json]) -> Json:
        key = (peer, request_id)
        self._requests[key] = work
        try:
            return await work
        finally:
            if self._requests.get(key) is work:
                del self._requests[key]

    def cancel(self, peer: Hashable, request_id: RequestId) -> None:
        if (work := self._requests.get((peer, request_id))) is not None:
            work.cancel()


@attrs.frozen(kw_only=True)
class Handler:
    """An MCP server. It keeps nothing between messages but `running`, which handlers may share."""

    name: str
    tools: Sequence[Tool]
    instructions: str | Callable[[], Awaitable[str]] = ""
    resources: Resources | None = None
    version: str = VERSION
    running: Running = attrs.field(factory=Running)

    async def handle(
        self,
        data: bytes,
        *,
        headers: Headers | None = None,
        peer: Hashable = None,
        version: str | None = None,
    ) -> Reply:
        """Answer one message or batch. A `peer` can cancel only its own requests.

        `version` is the revision agreed earlier, for a transport that has no headers.
        """
        version = (headers or {}).get(revisions.VERSION_HEADER, version)
        try:
            value = jsonrpc.loads(data)
        except ValueError as error:
            fault = RpcError(Code.PARSE_ERROR, f"Parse error: {error}")
            return Reply(fault.response(None, version), 400)
        if isinstance(value, list):
            return await self._handle_batch(value, headers, peer, version)
        return await self._handle_one(value, headers, peer, version)

    async def _handle_batch(
        self, values: list[object], headers: Headers | None, peer: Hashable, version: str | None
    ) -> Reply:
        if version not in revisions.BATCHING_VERSIONS:
            fault = "this revision of the protocol has no batches"
        elif not 0 < len(values) <= MAX_BATCH:
            fault = f"a batch holds 1 to {MAX_BATCH} messages"
        else:
            bodies = []
            for value in values:
                reply = await self._handle_one(value, headers, peer, version)
                if reply.cancelled:
                    # It may be the connection that went away, so start nothing more.
                    break
                if isinstance(reply.body, dict):
                    bodies.append(reply.body)
            return Reply(bodies) if bodies else Reply(None, 202)
        return Reply(RpcError(Code.INVALID_REQUEST, fault).response(None, version), 400)

    async def _handle_one(
        self, value: object, headers: Headers | None, peer: Hashable, version: str | None
    ) -> Reply:
        request_id = jsonrpc.id_of(value)
        try:
            message = jsonrpc.read_message(value)
            if message is None or message.id is None:
                self._notice(message, peer)
                return Reply(None, 202)
            work = Deferred.fromCoroutine(self._answer(message, headers))
            result = await self.running.track(peer, message.id, work)
        except RpcError as error:
            return Reply(error.response(request_id, version), error.status)
        except (Refusal, OSError) as error:
            return Reply(as_rpc_error(error).response(request_id))
        except CancelledError:
            cancelled = RpcError(Code.CANCELLED, "Request cancelled")
            return Reply(cancelled.response(request_id), cancelled=True)
        except Exception:
            _log.failure("An MCP request failed")
            return Reply(RpcError(Code.INTERNAL_ERROR, "Internal error").response(request_id))
        response = {"jsonrpc": "2.0", "id": request_id, "result": result}
        agreed = result["protocolVersion"] if message.method == "initialize" else None
        return Reply(response, agreed_version=agreed)

    def _notice(self, notification: Message | None, peer: Hashable) -> None:
        if notification is not None and notification.method == "notifications/cancelled":
            request_id = jsonrpc.as_id(notification.params.get("requestId"))
            if request_id is not None:
                self.running.cancel(peer, request_id)

    async def _answer(self, request: Message, headers: Headers | None) -> Json:
        stateless = revisions.is_stateless(request, headers)
        match request.method, stateless:
            case "initialize", False:
                result = await self._initialize(request)
            case "ping", False:
                result = {}
            case "server/discover", True:
                versions = list(revisions.VERSIONS)
                result = {"supportedVersions": versions, **await self._offer(), **CACHING}
            case "tools/list", _:
                result = {"tools": [tool.describe() for tool in self.tools]}
                result |= CACHING if stateless else {}
            case "tools/call", _:
                result = await self._call_tool(request)
            case "resources/read", _:
                result = await self._read_resource(request, stateless)
                result |= (CACHING | {"ttlMs": 0}) if stateless else {}
            # Some clients ask for these lists unoffered, and take an error for a broken server.
            case (("resources/list" | "resources/templates/list" | "prompts/list"), _):
                result = await self._list(request) | (CACHING if stateless else {})
            case _:
                # To a client with a handshake, 404 would mean that its session has expired.
                status = 404 if stateless else 200
                message = f"Method not found: {request.method[:100]}"
                raise RpcError(Code.METHOD_NOT_FOUND, message, status=status)
        if stateless:
            result |= {"resultType": "complete", "_meta": {revisions.SERVER_INFO_KEY: self._info()}}
        return result

    async def _initialize(self, request: Message) -> Json:
        wanted = request.params.get("protocolVersion")
        if not isinstance(wanted, str):
            raise RpcError(Code.INVALID_PARAMS, '"protocolVersion" must be a string', status=200)
        known = revisions.HANDSHAKE_VERSIONS
        agreed = wanted if wanted in known else known[0]
        return {"protocolVersion": agreed, "serverInfo": self._info(), **await self._offer()}

    async def _offer(self) -> Json:
        source = self.instructions
        text = source if isinstance(source, str) else await source()
        offered = ("tools", "resources") if self.resources else ("tools",)
        capabilities = {name: {"listChanged": False} for name in offered}
        return {"capabilities": capabilities, **({"instructions": text} if text else {})}

    def _info(self) -> Json:
        return {"name": self.name, "version": self.version}

    async def _list(self, request: Message) -> Json:
        if request.method == "prompts/list":
            return {"prompts": []}
        if request.method == "resources/templates/list":
            return {"resourceTemplates": list(self.resources.templates) if self.resources else []}
        cursor = request.params.get("cursor")
        if cursor is not None and not isinstance(cursor, str):
            raise RpcError(Code.INVALID_PARAMS, '"cursor" must be a string', status=200)
        return await self.resources.list(cursor) if self.resources else {"resources": []}

    async def _read_resource(self, request: Message, stateless: bool) -> Json:
        uri = request.params.get("uri")
        if not isinstance(uri, str):
            raise RpcError(Code.INVALID_PARAMS, '"uri" must be a string', status=200)
        if self.resources:
            with contextlib.suppress(NotFound, FileNotFoundError, NotADirectoryError):
                return await self.resources.read(uri)
        code = Code.INVALID_PARAMS if stateless else Code.RESOURCE_NOT_FOUND
        raise RpcError(code, "Resource not found", status=200, data={"uri": uri})

    async def _call_tool(self, request: Message) -> Json:
        name, arguments = request.params.get("name"), request.params.get("arguments")
        tool = next((tool for tool in self.tools if tool.name == name), None)
        if tool is None:
            known = ", ".join(tool.name for tool in self.tools)
            message = f"Unknown tool: {str(name)[:100]} (the tools are {known})"
            raise RpcError(Code.INVALID_PARAMS, message, status=200)
        if arguments is not None and not isinstance(arguments, dict):
            raise RpcError(Code.INVALID_PARAMS, '"arguments" must be an object', status=200)
        return (await tool.call(arguments or {})).describe()
