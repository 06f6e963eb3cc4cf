"""Calls to the server's login routes."""

import json
import time
import urllib.request
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError, URLError

from openlore.base.config.hosts import is_loopback
from openlore.base.errors import ConfigError
from openlore.base.text import printable
from openlore.cli.client.hosts import host_of

_TIMEOUT = 15
_LONGEST_REPLY = 1 << 20
_LONGEST_WAIT = 5


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would carry the token to another place."""

    def redirect_request(self, *arguments: Any, **options: Any) -> None:
        return None


def post(origin: str, path: str, fields: dict[str, Any], token: str | None = None) -> Any:
    """The JSON reply. Raises `ConfigError` with the server's own reason."""
    headers = {"Content-Type": "application/json"}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    given = {key: value for key, value in fields.items() if value is not None}
    request = urllib.request.Request(origin + path, json.dumps(given).encode(), headers)
    try:
        try:
            return _send(request)
        except HTTPError as error:
            wait = error.headers.get("Retry-After", "")
            if error.code != 429 or not wait.isdecimal() or int(wait) > _LONGEST_WAIT:
                raise
            time.sleep(int(wait))
            return _send(request)
    except HTTPError as error:
        raise ConfigError(_reason(origin, path, error)) from None
    except ValueError:
        raise ConfigError(f"{origin} did not answer in JSON; is it the viewer's origin?") from None
    except (OSError, HTTPException) as error:
        cause = error.reason if isinstance(error, URLError) else error
        text = printable(getattr(cause, "strerror", None) or str(cause).strip())
        raise ConfigError(f"cannot reach {origin}: {text}; see --viewer-origin") from None


def _send(request: urllib.request.Request) -> Any:
    proxies = urllib.request.ProxyHandler({} if is_loopback(host_of(request.full_url)) else None)
    with urllib.request.build_opener(proxies, _NoRedirects).open(request, None, _TIMEOUT) as reply:
        return json.loads(reply.read(_LONGEST_REPLY))


def _reason(origin: str, path: str, error: HTTPError) -> str:
    if error.code in (404, 405) and path in ("/api/cli-login/requests", "/api/ssh-sessions"):
        return f"{origin} offers no logins; is it an OpenLore server with --workspaces?"
    if location := error.headers.get("Location"):
        return f"{origin} redirects to {printable(location)}; give that as --viewer-origin"
    try:
        return printable(str(json.loads(error.read(_LONGEST_REPLY))["error"]))
    except (OSError, HTTPException, ValueError, TypeError, KeyError):
        return f"{origin} answered with status {error.code}"
