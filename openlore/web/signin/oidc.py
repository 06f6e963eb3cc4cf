"""An OpenID Connect client: the code flow with PKCE, and the checks on its ID token."""

from typing import Any
from urllib.parse import quote, urlencode

from authlib.oauth2.rfc7636 import create_s256_code_challenge

from openlore.base.config.settings import OidcSettings
from openlore.base.errors import ConfigError, Unauthenticated
from openlore.web.signin.issuers import InvalidToken, Issuer
from openlore.web.signin.json_client import Json

_BASIC, _POST = "client_secret_basic", "client_secret_post"


class Provider:
    """The provider at which people sign in. Making one raises `ConfigError`."""

    def __init__(self, settings: OidcSettings, reactor: Any) -> None:
        if not (settings.issuer and settings.client_id):
            raise ConfigError("oidc needs both issuer and client_id")
        self._issuer = Issuer(settings.issuer, "oidc.issuer", reactor)
        if "openid" not in settings.scope.split():
            raise ConfigError("oidc.scope must include openid")
        self._settings = settings

    async def authorization_url(self, callback: str, state: str, nonce: str, verifier: str) -> str:
        """Where to send the browser."""
        query = {
            "response_type": "code",
            "client_id": self._settings.client_id,
            "redirect_uri": callback,
            "scope": self._settings.scope,
            "state": state,
            "nonce": nonce,
            "code_challenge": create_s256_code_challenge(verifier),
            "code_challenge_method": "S256",
        }
        metadata = await self._issuer.metadata("authorization_endpoint")
        endpoint: str = metadata["authorization_endpoint"]
        return endpoint + ("&" if "?" in endpoint else "?") + urlencode(query)

    async def claims(self, callback: str, code: str, nonce: str, verifier: str) -> Json:
        """Exchange `code` for an ID token, and return its claims if it passes every check."""
        token, client_id = await self._exchange(callback, code, verifier), self._settings.client_id
        try:
            return await self._issuer.verify(
                token,
                client_id,
                nonce={"essential": True, "value": nonce},
                azp={"value": client_id},
            )
        except InvalidToken as error:
            raise Unauthenticated(f"the provider's ID token was refused: {error}") from None

    async def _exchange(self, callback: str, code: str, verifier: str) -> str:
        metadata = await self._issuer.metadata("token_endpoint")
        client_id, secret = self._settings.client_id, self._settings.client_secret
        form = {"grant_type": "authorization_code", "code": code, "redirect_uri": callback}
        form |= {"code_verifier": verifier}
        options: Json = {}
        offered = metadata.get("token_endpoint_auth_methods_supported") or [_BASIC]
        method = self._settings.token_auth_method or (_BASIC if _BASIC in offered else _POST)
        if secret and method == _BASIC:
            options["auth"] = (quote(client_id, safe=""), quote(secret, safe=""))
        else:
            form |= {"client_id": client_id} | ({"client_secret": secret} if secret else {})
        endpoint = metadata["token_endpoint"]
        reply = await self._issuer.client.request("POST", endpoint, data=form, **options)
        token = reply.document.get("id_token")
        if reply.status != 200 or not isinstance(token, str):
            reason = reply.document.get("error_description") or reply.document.get("error")
            reason = str(reason or "no ID token came")[:200]
            raise Unauthenticated(f"the provider refused the code: {reason}")
        return token
