"""Getting a temporary session, from a person's approval or from a token."""

import base64
import hashlib
import re
import sys
from collections.abc import Callable
from typing import Any

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from openlore.base.config.hosts import is_loopback
from openlore.base.errors import ConfigError
from openlore.cli.client import saved
from openlore.cli.client.hosts import host_of
from openlore.cli.client.remote import post
from openlore.cli.client.route import PINNED_AS, route_to
from openlore.cli.client.target import Target, is_project

_APPROVAL_TIME = 300
_USERNAME = re.compile(r"sess_[0-9a-f]{16}")
_HOST_KEY = re.compile(r"[a-z0-9-]+ [A-Za-z0-9+/=]+")
_LOGIN_URL = re.compile(r"https?://[!-~]+")


class Login:
    """One login. It makes a key pair, and saves it only once the server has accepted it."""

    def __init__(self, target: Target, lifetime: int | None, scopes: list[str] | None) -> None:
        self._target = target
        self._route = route_to(target)
        self._origin = self._route.viewer_origin
        self._key = Ed25519PrivateKey.generate()
        self._public_key = (
            self._key.public_key()
            .public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
            .decode()
        )
        self._request = {
            "publicKey": self._public_key,
            "project": target.project,
            "agent": target.agent,
            "ttlSeconds": lifetime,
            "scopes": scopes,
        }
        if self._origin.startswith("http:") and not is_loopback(host_of(self._origin)):
            warning = f"{self._origin} is not HTTPS, so the network can read and alter this login"
            print(f"openlore: warning: {warning}", file=sys.stderr)

    @property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(base64.b64decode(self._public_key.split()[1])).digest()
        return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")

    def with_token(self, token: str) -> dict[str, Any]:
        """Trade an API token for a session, and return the session."""
        if not re.fullmatch("[!-~]+", token):
            raise ConfigError("the token is not valid: expected one word, as dssh_…")
        return self._save(post(self._origin, "/api/ssh-sessions", self._request, token), True)

    def in_browser(self, show: Callable[[str], None]) -> dict[str, Any]:
        """Wait for a person to approve at the URL that `show` is given; return the session."""
        from openlore.cli.client.callback import Callback

        with Callback() as callback:
            fields = {**self._request, "callbackUrl": callback.url, "state": callback.state}
            begun = post(self._origin, "/api/cli-login/requests", fields)
            url = begun.get("loginUrl") if isinstance(begun, dict) else None
            if not isinstance(url, str) or not _LOGIN_URL.fullmatch(url):
                raise self._bad_reply()
            show(url)
            proof = {"request": begun.get("id"), "code": callback.wait_for_code(_APPROVAL_TIME)}
        return self._save(post(self._origin, "/api/cli-login/exchange", proof), False)

    def _save(self, reply: Any, by_project: bool) -> dict[str, Any]:
        try:
            session, host_key = dict(reply["session"]), reply["ssh"]["hostKey"]
            username, port = session["username"], int(reply["ssh"]["port"])
            project = session["project"] if by_project else None
            logout = {
                "viewerOrigin": self._origin,
                "username": username,
                "logoutToken": reply["logoutToken"],
                "expiresAt": session["expiresAt"],
            }
            plain = _USERNAME.fullmatch(username) and _HOST_KEY.fullmatch(host_key)
            if not plain or (by_project and not is_project(project or "")):
                raise self._bad_reply()
        except (KeyError, TypeError, ValueError):
            raise self._bad_reply() from None
        folder = saved.folder_for(self._target, project)
        session |= {
            "host": self._target.host,
            "server": self._target.host,
            "viewerOrigin": self._origin,
            "identityFile": str(folder / saved.KEY),
            "sshCommand": self._route.ssh_command(folder, username, port),
        }
        private = self._key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.OpenSSH,
            serialization.NoEncryption(),
        )
        files = {
            saved.KEY: private.decode(),
            f"{saved.KEY}.pub": f"{self._public_key}\n",
            saved.KNOWN_HOSTS: f"{PINNED_AS} {host_key}\n",
        }
        saved.save(folder, session, logout, files)
        return session

    def _bad_reply(self) -> ConfigError:
        return ConfigError(f"the reply of {self._origin} is not that of an OpenLore server")
