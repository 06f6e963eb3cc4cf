"""Which revision of the protocol a request speaks, and whether it keeps that revision's rules.

Up to 2025-11-25 a client starts with `initialize`. From 2026-07-28 there is no handshake: each
request names its revision in `_meta`, and over HTTP repeats its routing facts in headers.
"""

import base64
from collections.abc import Mapping

from openlore.mcp.jsonrpc import Code, Message, RpcError

HANDSHAKE_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
STATELESS_VERSIONS = ("2026-07-28",)
VERSIONS = STATELESS_VERSIONS + HANDSHAKE_VERSIONS
# Later revisions dropped JSON-RPC batches. They also added the header, so None is an early one.
BATCHING_VERSIONS = (None, "2025-03-26", "2024-11-05")

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
SERVER_INFO_KEY = "io.modelcontextprotocol/serverInfo"
VERSION_HEADER = "mcp-protocol-version"
# The parameter that the Mcp-Name header repeats.
_NAMED_BY = {"tools/call": "name", "resources/read": "uri"}

Headers = Mapping[str, str]
"""HTTP headers under lower-case names."""


def is_stateless(request: Message, headers: Headers | None) -> bool:
    """Whether a request is of a revision with no handshake. Raises RpcError if it fits none."""
    meta = request.params.get("_meta")
    meta = meta if isinstance(meta, dict) else {}
    announced = (headers or {}).get(VERSION_HEADER)
    if VERSION_KEY not in meta and announced not in STATELESS_VERSIONS:
        if announced is not None and announced not in HANDSHAKE_VERSIONS:
            raise _unsupported(announced)
        if request.method != "server/discover":
            return False

    version = meta.get(VERSION_KEY)
    if not isinstance(version, str):
        raise RpcError(Code.INVALID_PARAMS, f'params._meta needs the string "{VERSION_KEY}"')
    if not isinstance(meta.get(CAPABILITIES_KEY), dict):
        raise RpcError(Code.INVALID_PARAMS, f'params._meta needs the object "{CAPABILITIES_KEY}"')
    if headers is not None:
        _check_headers(request, version, headers)
    if version not in STATELESS_VERSIONS:
        raise _unsupported(version)
    return True


def _check_headers(request: Message, version: str, headers: Headers) -> None:
    pairs: list[tuple[str, str | None, object]] = [
        ("MCP-Protocol-Version", headers.get(VERSION_HEADER), version),
        ("Mcp-Method", headers.get("mcp-method"), request.method),
    ]
    if key := _NAMED_BY.get(request.method):
        pairs.append(("Mcp-Name", _unwrap(headers.get("mcp-name")), request.params.get(key)))
    for name, in_header, in_body in pairs:
        if in_header != in_body:
            fault = "is missing" if in_header is None else "does not match the request's body"
            raise RpcError(Code.HEADER_MISMATCH, f"the {name} header {fault}")


def _unwrap(value: str | None) -> str | None:
    """Undo the `=?base64?…?=` form in which a header carries text that is not plain ASCII."""
    if value is None or not (value.startswith("=?base64?") and value.endswith("?=")):
        return value
    try:
        return base64.b64decode(value[len("=?base64?") : -len("?=")], validate=True).decode()
    except ValueError:
        raise RpcError(Code.HEADER_MISMATCH, "the Mcp-Name header is not valid base64") from None


def _unsupported(version: str) -> RpcError:
    data = {"supported": list(VERSIONS), "requested": version}
    return RpcError(Code.UNSUPPORTED_VERSION, "Unsupported protocol version", data=data)
