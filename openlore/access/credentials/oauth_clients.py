"""OAuth clients: the checks on their metadata and redirects, and the store of registered ones."""

import re
import secrets
import time
from typing import Any

from attrs import asdict, evolve, frozen
from sqlalchemy import Connection, delete, insert, select

from openlore.access.accounts.model import first, searchable
from openlore.base.errors import Refusal
from openlore.db.account_schema import oauth_clients, oauth_grants
from openlore.db.tokens import hash_secret

_MOST_REDIRECTS = 20
_LONGEST_REDIRECT = 2000
_LONGEST_NAME = 80
#: Some clients register anew for each connection, so one without a grant is soon deleted.
_UNUSED_KEPT = 2 * 24 * 3600

# Matched whole, and not parsed: browsers and libraries disagree on where an odd URL leads.
_PATH = r"[\w.~%!$&'()*+,;=:@/?-]*"
_LOOPBACK = re.compile(
    rf"http://(127\.0\.0\.1|\[::1\]|localhost)(?::\d{{1,5}})?((?:[/?]{_PATH})?)", re.A
)
_HTTPS = re.compile(rf"https://([\w.-]+|\[[0-9a-fA-F:]+\])(?::\d{{1,5}})?(?:[/?]{_PATH})?", re.A)
_APP = re.compile(rf"([a-z][a-z0-9+.-]*):{_PATH}", re.A)
#: Schemes that a browser handles itself, and that therefore name no application.
_BROWSER_SCHEMES = frozenset(
    [
        "about",
        "blob",
        "chrome",
        "data",
        "file",
        "filesystem",
        "ftp",
        "http",
        "https",
        "intent",
        "javascript",
        "vbscript",
        "view-source",
        "ws",
        "wss",
    ]
)


class InvalidMetadata(Refusal):
    """A client's metadata is refused. `code` is the error of RFC 7591."""

    def __init__(self, message: str, code: str = "invalid_client_metadata") -> None:
        super().__init__(message)
        self.code = code


@frozen
class OAuthClient:
    """A program that asks people for access."""

    #: `olc_…` for a registered client; otherwise the URL of its metadata document.
    id: str
    #: The client's own claim, which nobody has checked.
    name: str
    redirect_uris: list[str]
    #: None for a public client.
    secret_hash: str | None = None
    created: float = 0

    def allows_redirect(self, uri: str) -> bool:
        """Whether `uri` is one of the client's own. On loopback any port will do (RFC 8252)."""
        if wanted := _LOOPBACK.fullmatch(uri):
            own = filter(None, map(_LOOPBACK.fullmatch, self.redirect_uris))
            return any(each.groups() == wanted.groups() for each in own)
        return uri in self.redirect_uris


@frozen
class RedirectTarget:
    """Where a redirect leads, for the person who must agree to it."""

    #: A host name, or the scheme of an application.
    host: str
    #: Whether it is a program on the browser's machine, where any other could listen in its place.
    is_local: bool


def redirect_target(uri: str) -> RedirectTarget | None:
    """None unless `uri` is HTTPS, HTTP on loopback or an application's scheme, with no fragment."""
    if len(uri) > _LONGEST_REDIRECT:
        return None
    if found := _LOOPBACK.fullmatch(uri):
        return RedirectTarget(found[1], is_local=True)
    if found := _HTTPS.fullmatch(uri):
        return RedirectTarget(found[1].lower(), is_local=False)
    if (found := _APP.fullmatch(uri)) and found[1] not in _BROWSER_SCHEMES:
        return RedirectTarget(f"{found[1]}://", is_local=True)
    return None


def from_metadata(client_id: str, metadata: dict[str, Any]) -> OAuthClient:
    """The public client that RFC 7591 metadata describes. Unknown fields are ignored."""
    uris, name = metadata.get("redirect_uris"), metadata.get("client_name") or ""
    if not isinstance(uris, list) or not 0 < len(uris) <= _MOST_REDIRECTS:
        message = f"redirect_uris must be a list of 1 to {_MOST_REDIRECTS} URIs"
        raise InvalidMetadata(message, "invalid_redirect_uri")
    if not all(isinstance(uri, str) and redirect_target(uri) for uri in uris):
        raise InvalidMetadata(
            "a redirect URI must be https, http on loopback or an application's own scheme, "
            "with no user name and no fragment",
            "invalid_redirect_uri",
        )
    if not isinstance(name, str):
        raise InvalidMetadata("client_name must be a string")
    for key, needed in (("grant_types", "authorization_code"), ("response_types", "code")):
        listed = metadata.get(key) or [needed]
        if not isinstance(listed, list) or needed not in listed:
            raise InvalidMetadata(f"{key} must include {needed}")
    name = " ".join("".join(filter(str.isprintable, name)).split())[:_LONGEST_NAME]
    return OAuthClient(client_id, name or "An unnamed client", uris)


def register(
    connection: Connection, metadata: dict[str, Any], confidential: bool
) -> tuple[OAuthClient, str | None]:
    """Store a new client. Returns it with its secret, which only a confidential one has."""
    described = from_metadata(f"olc_{secrets.token_hex(16)}", metadata)
    secret = secrets.token_urlsafe(32) if confidential else None
    client = evolve(described, secret_hash=secret and hash_secret(secret), created=time.time())
    connection.execute(insert(oauth_clients), asdict(client))
    return client, secret


def find(connection: Connection, client_id: str) -> OAuthClient | None:
    query = select(oauth_clients).where(oauth_clients.c.id == searchable(client_id))
    return first(connection, OAuthClient, query)


def prune(connection: Connection, now: float) -> None:
    unused = oauth_clients.c.id.not_in(select(oauth_grants.c.client_id))
    old = oauth_clients.c.created < now - _UNUSED_KEPT
    connection.execute(delete(oauth_clients).where(unused, old))
