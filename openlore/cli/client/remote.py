"""Calls to the server's login routes."""

from typing import Any

from openlore.base.errors import ConfigError
from openlore.base.http import RequestFailed, Response, request
from openlore.base.text import printable

_SECONDS = 15
_MAX_REPLY = 1 << 20


def post(origin: str, path: str, fields: dict[str, Any], token: str | None = None) -> Any:
    """Send the fields that are not None, and return the JSON reply. Raises `ConfigError`."""
    try:
        response = request(
            origin + path,
            {key: value for key, value in fields.items() if value is not None},
            headers={"Authorization": f"Bearer {token}"} if token else {},
            seconds=_SECONDS,
            retry_on=[429],
            max_bytes=_MAX_REPLY,
        )
    except RequestFailed as error:
        raise ConfigError(f"{error}; see --viewer-origin") from None
    if response.status >= 300:
        raise ConfigError(_reason(origin, path, response))
    if (reply := response.json()) is None:
        raise ConfigError(f"{origin} did not answer in JSON; is it the viewer's origin?")
    return reply


def _reason(origin: str, path: str, response: Response) -> str:
    if response.status in (404, 405) and path in ("/api/cli-login/requests", "/api/ssh-sessions"):
        return f"{origin} offers no logins; is it an OpenLore server with --workspaces?"
    if location := response.headers.get("location"):
        return f"{origin} redirects to {printable(location)}; give that as --viewer-origin"
    match response.json():
        case {"error": reason}:
            return printable(str(reason))
    return f"{origin} answered with status {response.status}"
