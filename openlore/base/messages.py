"""Typed requests from a worker to the daemon, and their encoding.

A feature declares a frozen attrs class that derives from `Request[ReplyType]`, registers a
handler with `Sessions.add_handler`, and sends instances with `Host.request`:

    @frozen
    class ReadVersion(Request[bytes]):
        path: str
        version: int

Fields and replies may be None, bool, int, float, str, bytes, enums, literals, attrs classes, and
lists, tuples, sets, optionals and dicts of those. A worker interprets clients'
text, so the daemon checks each field's type and attrs validators before a handler sees it.
"""

from functools import cache
from typing import Any, Generic, Protocol, TypeVar, get_args, get_origin

import msgpack
import msgspec

from openlore.base.errors import Refusal

Reply = TypeVar("Reply")
_Message = TypeVar("_Message")

_BIG_INTEGER = 1


class Request(Generic[Reply]):
    """Base class of requests. The type argument is the type of the daemon's reply."""

    __slots__ = ()


class WriteRequest(Request[Reply]):
    """A request that changes stored state.

    No timeout, limit or Ctrl-C stops a command while it waits for the reply, and none lets it
    send another, so the command's status tells whether the change was made.
    """

    __slots__ = ()


class Send(Protocol):
    """Sends a request and waits for the reply. Raises `Refusal` or `OSError`."""

    def __call__(self, request: Request[Reply], /) -> Reply: ...


def request_name(kind: type[Request[Any]]) -> str:
    """The name that identifies a request class on the wire."""
    return f"{kind.__module__}.{kind.__qualname__}"


@cache
def reply_type(kind: type[Request[Any]]) -> Any:
    """The type argument with which `kind` derives from `Request`."""
    bases = getattr(kind, "__orig_bases__", ())
    return next(get_args(base)[0] for base in bases if get_origin(base) in (Request, WriteRequest))


def to_plain(message: object) -> Any:
    """Turn a request or a reply into values that `pack` accepts."""
    return msgspec.to_builtins(message, builtin_types=(bytes, bytearray), str_keys=True)


def from_plain(plain: object, kind: type[_Message]) -> _Message:
    """Rebuild a value of type `kind`. Raises `Refusal` if `plain` does not fit that type."""
    try:
        return msgspec.convert(plain, kind, builtin_types=(bytes, bytearray), str_keys=True)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise Refusal(f"invalid request: {error}") from None


def pack(plain: object) -> bytes:
    """Encode as MessagePack. Strings may hold the surrogates that stand for non-UTF-8 bytes."""
    return msgpack.packb(plain, unicode_errors="surrogatepass", default=_pack_other) or b""


def unpack(data: bytes | memoryview) -> Any:
    """The inverse of `pack`. Raises `ValueError` for malformed data."""
    return msgpack.unpackb(data, unicode_errors="surrogatepass", ext_hook=_unpack_other)


def _pack_other(value: object) -> object:
    if isinstance(value, int):
        # A client can type a number that does not fit MessagePack's 64 bits.
        return msgpack.ExtType(_BIG_INTEGER, hex(value).encode())
    raise TypeError(f"cannot send a {type(value).__name__}")


def _unpack_other(code: int, data: bytes) -> int:
    return int(data, 16)
