"""Helpers for routes: reading a request, and sending text, JSON, redirects and errors."""

from collections.abc import Awaitable, Callable
from typing import Any

from klein import Klein
from twisted.web.server import Request

from openlore.base.text import printable
from openlore.mcp import jsonrpc


class HttpError(Exception):
    """Ends a request. The site shows `message` as a page or as JSON, as suits the route."""

    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers or {}


def sentence(text: str) -> str:
    """A message as a sentence. One that starts with an ID or a path keeps its letter case."""
    text = printable(text)
    if text.partition(" ")[0].rstrip(":,;").isalpha():
        text = text[0].upper() + text[1:]
    return text if text.endswith((".", "?", "!")) else f"{text}."


def add_route(
    app: Klein, rule: str, handler: Callable[..., bytes | Awaitable[bytes]], *methods: str
) -> None:
    """`handler` takes the request and the rule's variables. The default method is GET."""

    # Klein wants a plain function, on which it can set attributes.
    def endpoint(request: Any, **variables: str) -> Any:
        return handler(request, **variables)

    app.route(rule, methods=methods or ["GET"], endpoint=f"{methods} {rule}")(endpoint)


def header(request: Request, name: str) -> str | None:
    """A request header. Repeats are joined, so that no check sees only one of them."""
    values = request.requestHeaders.getRawHeaders(name.encode())
    return b", ".join(values).decode("latin-1") if values else None


def argument(request: Request, name: str, default: str = "") -> str:
    """An argument of the query string."""
    values = (request.args or {}).get(name.encode())
    return values[0].decode("utf-8", "surrogateescape") if values else default


def number(request: Request, name: str, default: int) -> int:
    """An argument of the query string that is a natural number, or else `default`."""
    text = argument(request, name)
    return int(text) if text.isdecimal() and len(text) < 10 else default


def body(request: Request) -> bytes:
    """The request's whole body. It can be read only once."""
    assert request.content is not None
    data: bytes = request.content.read()
    return data


def send(request: Request, content: bytes, content_type: str, status: int = 200) -> bytes:
    """Set the status, type and length, and return `content` for the route to return."""
    request.setResponseCode(status)
    request.setHeader("Content-Type", content_type)
    request.setHeader("Content-Length", str(len(content)))
    return content


def send_text(request: Request, text: str, status: int = 200) -> bytes:
    return send(request, text.encode("utf-8", "replace"), "text/plain; charset=utf-8", status)


def send_json(request: Request, value: object, status: int = 200) -> bytes:
    return send(request, jsonrpc.dumps(value), "application/json", status)


def redirect(request: Request, location: str, status: int = 302) -> bytes:
    request.setHeader("Location", location)
    return send_text(request, "", status)
