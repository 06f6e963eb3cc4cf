"""The one mapping from the errors of every layer to what an MCP client is told."""

from openlore.base.errors import Busy, Refusal
from openlore.mcp.jsonrpc import Code, RpcError


def message_of(error: Refusal | OSError) -> str:
    """The text for the client. An `OSError`'s file name is left out, since it may be the host's."""
    return (error.strerror or "the operation failed") if isinstance(error, OSError) else str(error)


def as_rpc_error(error: Refusal | OSError) -> RpcError:
    """The JSON-RPC error for a refusal outside a tool. A tool's is a result with `isError`."""
    data = {"retryAfter": error.retry_after} if isinstance(error, Busy) else None
    callers_fault = isinstance(error, Refusal) and error.status < 500
    code = Code.INVALID_PARAMS if callers_fault else Code.INTERNAL_ERROR
    return RpcError(code, message_of(error), status=200, data=data)
