"""Client ID metadata documents: clients whose ID is the URL of their own description."""

import re
from collections.abc import Collection
from typing import Any

from openlore.access.credentials import oauth_clients
from openlore.access.credentials.oauth_clients import InvalidMetadata, OAuthClient
from openlore.web.oauth.public_addresses import public_agent
from openlore.web.signin.json_client import JsonClient, JsonReply

# Claude gives an endpoint 10 s to answer.
_TIMEOUT = 6
_LARGEST_DOCUMENT = 16 * 1024
_USUAL_CACHE_SECONDS, _LONGEST_CACHE_SECONDS = 300, 24 * 3600
_MOST_CACHED = 256

_URL = re.compile(
    r"https://(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::\d{1,5})?/[\w.~%!$&'()*+,;=:@/?-]{1,1000}", re.A
)
_DOT_SEGMENT = re.compile(r"/(\.|%2e){1,2}(/|\?|$)", re.I)


def is_document_url(client_id: str) -> bool:
    """Whether a client ID is an https URL with a path, and no user, fragment or dot segment."""
    return bool(_URL.fullmatch(client_id)) and not _DOT_SEGMENT.search(client_id)


class ClientDocuments:
    """Fetches documents from public addresses, and keeps them as long as their headers allow."""

    def __init__(self, reactor: Any, private_hosts: Collection[str] = ()) -> None:
        self._reactor = reactor
        agent = public_agent(reactor, {host.lower() for host in private_hosts})
        self._client = JsonClient(reactor, agent, _TIMEOUT, _LARGEST_DOCUMENT)
        self._cache: dict[str, tuple[float, OAuthClient]] = {}

    def cached(self, url: str) -> OAuthClient | None:
        until, client = self._cache.get(url, (0, None))
        return client if until > self._reactor.seconds() else None

    async def fetch(self, url: str) -> OAuthClient:
        """The client that the document at `url` describes. Raises a `Refusal` with the cause."""
        reply = await self._client.request("GET", url)
        client = _described(url, reply)
        if len(self._cache) >= _MOST_CACHED:
            del self._cache[next(iter(self._cache))]
        self._cache[url] = (self._reactor.seconds() + _cache_seconds(reply.cache_control), client)
        return client


def _described(url: str, reply: JsonReply) -> OAuthClient:
    document = reply.document
    if reply.status != 200:
        raise InvalidMetadata(f"its server answered {reply.status}")
    if document.get("client_id") != url:
        raise InvalidMetadata("its client_id is not its own URL")
    if not document.get("client_name"):
        raise InvalidMetadata("it has no client_name")
    # ChatGPT prefers private_key_jwt, and lists `none` among the methods that it also supports.
    also = document.get("token_endpoint_auth_methods_supported")
    methods = [document.get("token_endpoint_auth_method", "none")]
    if "none" not in methods + (also if isinstance(also, list) else []):
        raise InvalidMetadata("it does not allow the token endpoint authentication method none")
    return oauth_clients.from_metadata(url, document)


def _cache_seconds(cache_control: str) -> float:
    if "no-store" in cache_control or "no-cache" in cache_control:
        return 0
    age = re.search(r"\bmax-age=(\d{1,10})", cache_control)
    return min(int(age[1]), _LONGEST_CACHE_SECONDS) if age else _USUAL_CACHE_SECONDS
