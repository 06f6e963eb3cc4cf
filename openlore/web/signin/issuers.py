"""An OpenID Connect issuer: its discovery document, its keys, and the tokens that it signs."""

import re
from typing import Any

from joserfc import jwt
from joserfc.errors import InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry
from twisted.web.client import Agent

from openlore.base.errors import ConfigError
from openlore.web.origins import Origin
from openlore.web.signin.addresses import is_secure
from openlore.web.signin.json_client import FetchFailed, Json, JsonClient

# No `none`, and no HMAC, whose key would be the issuer's public one.
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512"]
_ALGORITHMS += ["EdDSA", "Ed25519"]
_TIMEOUT = 15
_LARGEST_REPLY = 1024 * 1024
_CACHE_SECONDS = 600
_CLOCK_SKEW = 60

_GOOGLE = "https://accounts.google.com"
_ENTRA_ANY_TENANT = re.compile(
    r"https://login\.microsoftonline\.\w+/(common|organizations)\b", re.I
)
_USE_TENANT = "it stands for every Entra tenant; put your tenant's ID in the URL"


class InvalidToken(ValueError):
    """A JWT is malformed, badly signed, expired, or for somebody else."""


class Issuer:
    """Verifies one issuer's tokens. It first calls the issuer when a token must be checked."""

    def __init__(self, url: str, key: str, reactor: Any) -> None:
        """Raises `ConfigError`, which names the setting `key`."""
        if not _is_safe(url):
            raise ConfigError(f"{key}: {url!r} is not an https URL")
        if _ENTRA_ANY_TENANT.match(url):
            raise ConfigError(f"{key}: {url} cannot be used, since {_USE_TENANT}")
        self.url = url.rstrip("/")
        self.client = JsonClient(reactor, Agent(reactor), _TIMEOUT, _LARGEST_REPLY)
        self._key = key
        self._reactor = reactor
        self._documents: dict[str, tuple[float, Json]] = {}

    def is_named(self, claim: object) -> bool:
        """Whether an `iss` claim means this issuer. Google also writes its own with no scheme."""
        if self.url == _GOOGLE and claim == "accounts.google.com":
            return True
        return isinstance(claim, str) and claim.rstrip("/") == self.url

    async def metadata(self, *endpoints: str) -> Json:
        """The discovery document, which must have these endpoints. Raises `FetchFailed`."""
        metadata = await self._document(f"{self.url}/.well-known/openid-configuration")
        if "{tenantid}" in str(metadata.get("issuer")):
            raise FetchFailed(f"{self._key} cannot be used, since {_USE_TENANT}")
        if not self.is_named(metadata.get("issuer")):
            raise FetchFailed(f"the provider calls itself by another issuer than {self._key}")
        for name in endpoints:
            if not _is_safe(metadata.get(name)):
                raise FetchFailed(f"the provider's {name} is not an https URL")
        return metadata

    async def verify(self, token: str, audience: str, **expected: Any) -> Json:
        """The claims of a valid token, with `iss` as `url`. `expected` are joserfc claim options.

        Raises `InvalidToken` or `FetchFailed`.
        """
        keys_url = (await self.metadata("jwks_uri"))["jwks_uri"]
        try:
            try:
                claims = _decoded(token, await self._document(keys_url))
            except InvalidKeyIdError:
                # The issuer may have changed its keys since we read them.
                claims = _decoded(token, await self._document(keys_url, fresh=True))
            jwt.JWTClaimsRegistry(
                leeway=_CLOCK_SKEW,
                aud={"essential": True, "value": audience},
                sub={"essential": True},
                exp={"essential": True},
                **expected,
            ).validate(claims)
        except (JoseError, ValueError, TypeError, KeyError) as error:
            self._documents.pop(keys_url, None)
            raise InvalidToken(str(error)) from None
        if not self.is_named(claims.get("iss")):
            raise InvalidToken("it is from another issuer")
        if not isinstance(claims["sub"], str) or claims["sub"] != claims["sub"].strip():
            raise InvalidToken("it has no usable subject")
        return {**claims, "iss": self.url}

    async def _document(self, url: str, fresh: bool = False) -> Json:
        until, document = self._documents.get(url, (0, {}))
        if fresh or until < self._reactor.seconds():
            reply = await self.client.request("GET", url)
            if reply.status != 200:
                raise FetchFailed(f"the provider answered {reply.status} at {url}")
            document = reply.document
            self._documents[url] = (self._reactor.seconds() + _CACHE_SECONDS, document)
        return document


def _decoded(token: str, keys: Any) -> Json:
    # Issuers add header fields of their own.
    registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
    return jwt.decode(token, KeySet.import_key_set(keys), _ALGORITHMS, registry).claims


def _is_safe(url: object) -> bool:
    origin = Origin.parse(url) if isinstance(url, str) and re.fullmatch("[!-~]+", url) else None
    return origin is not None and is_secure(origin)
