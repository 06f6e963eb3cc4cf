"""Checks that an MCP server answers, by making the calls that an agent starts with."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from openlore.base.errors import ConfigError
from openlore.base.http import RequestFailed, Response, request
from openlore.base.text import printable
from openlore.base.version import VERSION

_SECONDS = 15
_START_SECONDS = 60
_INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "openlore-check", "version": VERSION},
    },
}
_INITIALIZED = {"jsonrpc": "2.0", "method": "notifications/initialized"}
_LIST_TOOLS = {"jsonrpc": "2.0", "id": 2, "method": "tools/list"}


class SignInNeeded(ConfigError):
    """The server answered 401. With `offers_oauth`, an agent can sign its user in by itself."""

    def __init__(self, url: str, offers_oauth: bool) -> None:
        super().__init__(f"{url} does not accept the token")
        self.offers_oauth = offers_oauth


def tools_at(url: str, token: str | None = None) -> list[str]:
    """The names of the tools of an HTTP server. Raises `SignInNeeded` or `ConfigError`."""
    headers = {"Accept": "application/json, text/event-stream"}
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    greeting = _post(url, _INITIALIZE, headers)
    if session := greeting.headers.get("mcp-session-id"):
        headers["Mcp-Session-Id"] = session
    return _tool_names(_post(url, _LIST_TOOLS, headers).json(), url)


def tools_of(command: Sequence[str], folder: str | Path) -> list[str]:
    """The names of the tools of a stdio server, started in `folder`. Raises `ConfigError`."""
    lines = "".join(json.dumps(each) + "\n" for each in (_INITIALIZE, _INITIALIZED, _LIST_TOOLS))
    try:
        done = subprocess.run(
            command, input=lines.encode(), cwd=folder, capture_output=True, timeout=_START_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ConfigError(f"the server does not start: {error}") from None
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ConfigError(f"the server does not start: {printable(reason)}")
    replies = [json.loads(line) for line in done.stdout.splitlines()]
    return _tool_names(next((x for x in replies if x.get("id") == 2), None), "the server")


def _post(url: str, message: object, headers: dict[str, str]) -> Response:
    try:
        response = request(url, message, headers=headers, seconds=_SECONDS, retry_on=(429, 503))
    except RequestFailed as error:
        raise ConfigError(f"{error}; is the server running?") from None
    if response.status == 401:
        raise SignInNeeded(url, "resource_metadata" in response.headers.get("www-authenticate", ""))
    if location := response.headers.get("location"):
        raise ConfigError(f"{url} redirects to {printable(location)}; connect to that")
    if response.status != 200:
        advice = "; give the address of the MCP endpoint" if response.status in (404, 405) else ""
        raise ConfigError(f"{url} answered with status {response.status}{advice}")
    return response


def _tool_names(reply: Any, origin: str) -> list[str]:
    try:
        return [printable(str(tool["name"])) for tool in reply["result"]["tools"]]
    except (TypeError, KeyError):
        raise ConfigError(f"{origin} does not answer as an MCP server of OpenLore does") from None
