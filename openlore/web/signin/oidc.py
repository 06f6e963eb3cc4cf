"""An OpenID Connect client: discovery, the code flow with PKCE, and the checks on an ID token."""

import base64
import hashlib
import json
import re
from typing import Any
from urllib.parse import quote, urlencode

import treq
from joserfc import jwt
from joserfc.errors import InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry
from treq.client import HTTPClient
from twisted.internet.defer import Deferred
from twisted.logger import Logger
from twisted.web.client import Agent
from twisted.web.http_headers import Headers

from openlore.base.config.settings import OidcSettings
from openlore.base.errors import ConfigError, Refusal, Unauthenticated
from openlore.web.origins import Origin
from openlore.web.signin.addresses import is_secure

log = Logger()

Json = dict[str, Any]

# No `none`, and no HMAC, whose key would be the provider's public one.
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512"]
_ALGORITHMS += ["EdDSA", "Ed25519"]
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")
_TIMEOUT = 15
_LARGEST_REPLY = 1024 * 1024
_REMEMBERED = 600
_CLOCK_SKEW = 60


class ProviderFailed(Refusal):
    status = 502


class Provider:
    """Making one raises `ConfigError`. It first calls the provider when somebody signs in."""

    def __init__(self, settings: OidcSettings, reactor: Any) -> None:
        if not (settings.issuer and settings.client_id):
            raise ConfigError("oidc needs both issuer and client_id")
        if not _is_safe(settings.issuer):
            raise ConfigError(f"oidc.issuer: {settings.issuer!r} is not an https URL")
        if "openid" not in settings.scope.split():
            raise ConfigError("oidc.scope must include openid")
        self.settings = settings
        self._reactor = reactor
        self._client = HTTPClient(Agent(reactor))
        self._documents: dict[str, tuple[float, Json]] = {}

    async def authorization_url(self, callback: str, state: str, nonce: str, verifier: str) -> str:
        digest = hashlib.sha256(verifier.encode()).digest()
        query = {
            "response_type": "code",
            "client_id": self.settings.client_id,
            "redirect_uri": callback,
            "scope": self.settings.scope,
            "state": state,
            "nonce": nonce,
            "code_challenge": base64.urlsafe_b64encode(digest).decode().rstrip("="),
            "code_challenge_method": "S256",
        }
        endpoint: str = (await self._metadata())["authorization_endpoint"]
        return endpoint + ("&" if "?" in endpoint else "?") + urlencode(query)

    async def claims(self, callback: str, code: str, nonce: str, verifier: str) -> Json:
        """Those of the ID token that `code` buys, once it has passed every check."""
        metadata = await self._metadata()
        token = await self._exchange(metadata, callback, code, verifier)
        issuer, client_id = metadata["issuer"], self.settings.client_id
        try:
            try:
                claims = _decoded(token, await self._document(metadata["jwks_uri"]))
            except InvalidKeyIdError:
                # The provider may have changed its keys since we read them.
                claims = _decoded(token, await self._document(metadata["jwks_uri"], fresh=True))
            jwt.JWTClaimsRegistry(
                leeway=_CLOCK_SKEW,
                iss={"essential": True, "value": issuer},
                aud={"essential": True, "value": client_id},
                nonce={"essential": True, "value": nonce},
                azp={"value": client_id},
                sub={"essential": True},
                exp={"essential": True},
            ).validate(claims)
        except (JoseError, ValueError, TypeError, KeyError) as error:
            self._documents.pop(metadata["jwks_uri"], None)
            raise Unauthenticated(f"the provider's ID token was refused: {error}") from None
        if not isinstance(claims["sub"], str) or claims["sub"] != claims["sub"].strip():
            raise Unauthenticated("the provider's ID token has no usable subject")
        return claims

    async def _exchange(self, metadata: Json, callback: str, code: str, verifier: str) -> str:
        client_id, secret = self.settings.client_id, self.settings.client_secret
        form = {"grant_type": "authorization_code", "code": code, "redirect_uri": callback}
        form |= {"code_verifier": verifier}
        options: Json = {}
        methods = metadata.get("token_endpoint_auth_methods_supported") or ["client_secret_basic"]
        if secret and "client_secret_basic" in methods:
            options["auth"] = (quote(client_id, safe=""), quote(secret, safe=""))
        else:
            form |= {"client_id": client_id} | ({"client_secret": secret} if secret else {})
        status, reply = await self._call("POST", metadata["token_endpoint"], data=form, **options)
        token = reply.get("id_token")
        if status != 200 or not isinstance(token, str):
            reason = reply.get("error_description") or reply.get("error") or "no ID token came"
            raise Unauthenticated(f"the provider refused the code: {str(reason)[:200]}")
        return token

    async def _metadata(self) -> Json:
        issuer = self.settings.issuer.rstrip("/")
        metadata = await self._document(f"{issuer}/.well-known/openid-configuration")
        if str(metadata.get("issuer")).rstrip("/") != issuer:
            raise ProviderFailed("the provider calls itself by another issuer than oidc.issuer")
        for name in _ENDPOINTS:
            if not _is_safe(metadata.get(name)):
                raise ProviderFailed(f"the provider's {name} is not an https URL")
        return metadata

    async def _document(self, url: str, fresh: bool = False) -> Json:
        until, document = self._documents.get(url, (0, {}))
        if fresh or until < self._reactor.seconds():
            status, document = await self._call("GET", url)
            if status != 200:
                raise ProviderFailed(f"the provider answered {status} at {url}")
            self._documents[url] = (self._reactor.seconds() + _REMEMBERED, document)
        return document

    async def _call(self, method: str, url: str, **options: Any) -> tuple[int, Json]:
        fetching = Deferred.fromCoroutine(self._fetch(method, url, options))
        try:
            status, data = await fetching.addTimeout(_TIMEOUT, self._reactor)
        except Exception as error:
            log.warn("cannot reach the OIDC provider at {url}: {error!r}", url=url, error=error)
            raise ProviderFailed(f"the provider cannot be reached at {url}") from None
        try:
            reply = json.loads(data)
        except (ValueError, RecursionError):
            reply = None
        if not isinstance(reply, dict):
            raise ProviderFailed(f"the provider answered {status}, and not with JSON, at {url}")
        return status, reply

    async def _fetch(self, method: str, url: str, options: Json) -> tuple[int, bytes]:
        data = bytearray()

        def keep(chunk: bytes) -> None:
            data.extend(chunk)
            if len(data) > _LARGEST_REPLY:
                raise ValueError("the reply is too large")

        headers = Headers({"Accept": ["application/json"], "User-Agent": ["openlore"]})
        response = await self._client.request(
            method, url, headers=headers, allow_redirects=False, unbuffered=True, **options
        )
        await treq.collect(response, keep)
        return response.code, bytes(data)


def _decoded(token: str, keys: Any) -> Json:
    # Providers add header fields of their own.
    registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
    return jwt.decode(token, KeySet.import_key_set(keys), _ALGORITHMS, registry).claims


def _is_safe(url: object) -> bool:
    origin = Origin.parse(url) if isinstance(url, str) and re.fullmatch("[!-~]+", url) else None
    return origin is not None and is_secure(origin)
