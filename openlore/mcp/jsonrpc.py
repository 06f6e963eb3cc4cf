"""JSON-RPC 2.0 messages as MCP restricts them."""

import json
from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import Any, NoReturn

import attrs

from openlore.mcp.spool import LongText

Json = dict[str, Any]
RequestId = str | int

# From this revision of MCP on, an error's id may be absent but not null.
_NO_NULL_ID_SINCE = "2025-11-25"
_PIECE = 64 * 1024


class Code(IntEnum):
    """The error codes of JSON-RPC, and those that MCP adds."""

    PARSE_ERROR = -32700
    INVALID_REQUEST = -32600
    METHOD_NOT_FOUND = -32601
    INVALID_PARAMS = -32602
    INTERNAL_ERROR = -32603
    RESOURCE_NOT_FOUND = -32002
    HEADER_MISMATCH = -32020
    UNSUPPORTED_VERSION = -32022
    CANCELLED = -32800


class RpcError(Exception):
    """A message cannot be answered. `status` is what HTTP reports beside the error."""

    def __init__(self, code: Code, message: str, *, status: int = 400, data: Json | None = None):
        super().__init__(message)
        self.code = code
        self.status = status
        self.data = data

    def response(self, request_id: RequestId | None = None, version: str | None = None) -> Json:
        """The error as a message. `version` is the revision that the client speaks, if known."""
        error: Json = {"code": int(self.code), "message": str(self)}
        if self.data is not None:
            error["data"] = self.data
        if request_id is None and version is not None and version >= _NO_NULL_ID_SINCE:
            return {"jsonrpc": "2.0", "error": error}
        return {"jsonrpc": "2.0", "id": request_id, "error": error}


@attrs.frozen
class Message:
    """A request, or a notification if it has no id."""

    method: str
    params: Mapping[str, Any]
    id: RequestId | None


def loads(data: bytes) -> object:
    """Parse strict JSON; raise ValueError with the cause."""
    try:
        return json.loads(data.decode("utf-8-sig"), parse_constant=_refuse_constant)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def dumps(value: object) -> bytes:
    """Serialise on one line. A lone surrogate comes out as its JSON escape."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default="".join)
    return text.encode("utf-8", "backslashreplace")


def is_long(value: object) -> bool:
    """Whether `value` holds a string that is too long to serialise in one step."""
    if isinstance(value, dict | list):
        return any(map(is_long, value.values() if isinstance(value, dict) else value))
    return isinstance(value, LongText) or (isinstance(value, str) and len(value) > 4 * _PIECE)


def encode(value: Any) -> Iterator[bytes]:
    """What `dumps` gives, in pieces that are each quick to make."""
    if not is_long(value):
        yield dumps(value)
    elif isinstance(value, dict):
        for index, (key, item) in enumerate(value.items()):
            yield (b"," if index else b"{") + dumps(key) + b":"
            yield from encode(item)
        yield b"}"
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield b"," if index else b"["
            yield from encode(item)
        yield b"]"
    else:
        yield b'"'
        for text in [value] if isinstance(value, str) else value:
            for start in range(0, len(text), _PIECE):
                yield dumps(text[start : start + _PIECE])[1:-1]
        yield b'"'


def as_id(value: object) -> RequestId | None:
    """`value` if it can be a request's id, or else None."""
    return value if isinstance(value, str | int) and not isinstance(value, bool) else None


def id_of(value: object) -> RequestId | None:
    """The id to answer under, even when the rest of the message is wrong."""
    return as_id(value.get("id")) if isinstance(value, dict) else None


def read_message(value: object) -> Message | None:
    """Check a message's shape. A response gives None, as we never ask the client anything."""
    if not isinstance(value, dict):
        raise RpcError(Code.INVALID_REQUEST, "a message must be a JSON object")
    if value.get("jsonrpc") != "2.0":
        raise RpcError(Code.INVALID_REQUEST, '"jsonrpc" must be "2.0"')
    if "method" not in value and ("result" in value or "error" in value):
        return None
    if not isinstance(value.get("method"), str):
        raise RpcError(Code.INVALID_REQUEST, '"method" must be a string')
    if "id" in value and id_of(value) is None:
        raise RpcError(Code.INVALID_REQUEST, '"id" must be a string or an integer')
    params = value.get("params")
    if params is not None and not isinstance(params, dict):
        code = Code.INVALID_PARAMS if isinstance(params, list) else Code.INVALID_REQUEST
        raise RpcError(code, '"params" must be an object')
    return Message(value["method"], params or {}, id_of(value))


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")
