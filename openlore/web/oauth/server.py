"""Authlib's authorization server over our tables. It blocks: use it in a database thread."""

import hmac
import time
from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import parse_qs

from attrs import frozen
from authlib.oauth2 import OAuth2Error, rfc6749, rfc7009, rfc7636, rfc9207
from authlib.oauth2.rfc6749.requests import OAuth2Payload
from sqlalchemy import Connection

from openlore.access.accounts import accounts, projects
from openlore.access.accounts.model import new_id
from openlore.access.credentials import oauth, oauth_clients
from openlore.access.credentials.oauth import FULL, READ, Grant, IssuedToken, TokenKind
from openlore.access.credentials.oauth_clients import OAuthClient
from openlore.access.policy.model import IDENTITY_PREFIX
from openlore.access.principal import Principal
from openlore.base.config.settings import TokenSettings
from openlore.db.tokens import hash_secret
from openlore.web.oauth.addresses import OAuthAddresses
from openlore.web.oauth.client_documents import is_document_url

AUTH_METHODS = ["none", "client_secret_basic", "client_secret_post"]
#: Clients ask for `offline_access` to get a refresh token, which ours always include.
KNOWN_SCOPES = [*oauth.SCOPES, "offline_access"]

_CODE_SECONDS = 60


class InvalidTargetError(OAuth2Error):
    """The error of RFC 8707."""

    error = "invalid_target"
    description = "The resource is not this server."


@frozen
class Reply:
    """Authlib's answer to a request."""

    status: int
    body: dict[str, Any]
    headers: dict[str, str]


@frozen
class Consent:
    """What a person has agreed to. It is Authlib's `user` at the authorization endpoint."""

    principal: Principal
    scope: str = FULL
    project_id: str | None = None
    with_capabilities: bool = False


class Parameters(OAuth2Payload):
    """The parameters of a query string or a form. An empty one counts as absent."""

    def __init__(self, encoded: bytes) -> None:
        self._lists = parse_qs(encoded.decode("utf-8", "replace"))

    @property
    def data(self) -> dict[str, str]:
        return {name: values[0] for name, values in self._lists.items()}

    @property
    def datalist(self) -> dict[str, list[str]]:
        return self._lists


class OAuthRequest(rfc6749.OAuth2Request[Any, Any]):
    """A request to one of the endpoints, apart from Twisted's own object."""

    def __init__(self, url: str, parameters: Parameters, authorization: str | None = None) -> None:
        headers = {"Authorization": authorization} if authorization else {}
        super().__init__("POST", url, headers=headers)
        self.payload = parameters

    @property
    def form(self) -> Mapping[str, str]:
        return self.payload.data


def scope_of(requested: str | None) -> str:
    """The one scope that a `scope` parameter comes to. Without `read` or `full` it is `full`."""
    names = (requested or "").split()
    return READ if READ in names and FULL not in names else FULL


class AuthorizationServer(rfc6749.AuthorizationServer[Any, Any, Reply]):
    """Serves one request, inside one transaction."""

    def __init__(
        self,
        connection: Connection,
        addresses: OAuthAddresses,
        settings: TokenSettings,
        identities: Collection[str],
        described: OAuthClient | None = None,
    ) -> None:
        """`identities` are the names in lore.json; `described` is from a metadata document."""
        super().__init__(KNOWN_SCOPES)
        self.connection = connection
        self.addresses = addresses
        #: What happened to which grant, for the audit log.
        self.events: list[tuple[Grant, str]] = []
        self._settings = settings
        self._identities = identities
        self._described = described
        self.register_grant(_CodeGrant, [_S256Only()])
        self.register_grant(_RefreshGrant)
        self.register_endpoint(_Revocation(self))
        self.register_extension(_IssuerParameter(addresses.issuer))
        self.register_token_generator("default", self._new_tokens)

    def query_client(self, client_id: str) -> "_Client | None":
        if self._described and self._described.id == client_id:
            return _Client(self._described)
        if is_document_url(client_id):
            # Its code or token proves that its document was read, so that is not fetched again.
            return _Client(OAuthClient(client_id, "", []))
        client = oauth_clients.find(self.connection, client_id)
        return _Client(client) if client else None

    def save_token(self, token: dict[str, Any], request: Any) -> None:
        grant, settings = request.user, self._settings
        access, refresh = token["access_token"], token["refresh_token"]
        oauth.add_token(self.connection, grant, access, token["scope"], settings.access_ttl)
        oauth.add_token(self.connection, grant, refresh, grant.scope, settings.refresh_ttl)
        oauth.record_use(self.connection, grant.id)

    def create_oauth2_request(self, request: OAuthRequest) -> OAuthRequest:
        return request

    def handle_response(self, status: int | None, body: Any, headers: Any) -> Reply:
        return Reply(status or 200, body or {}, dict(headers))

    def send_signal(self, name: str, *args: Any, **kwargs: Any) -> None:
        """Nothing listens to Authlib's signals."""

    def check_resource(self, request: Any) -> str:
        """The resource that a request names, or else the default one. Raises `invalid_target`."""
        named: list[str] = request.payload.datalist.get("resource", [])
        if not all(map(self.addresses.is_resource, named)):
            raise InvalidTargetError
        return named[0] if named else self.addresses.audience

    def usable(self, kind: TokenKind, secret: str) -> "_Token | None":
        """A code or a refresh token that can be exchanged now."""
        found = oauth.find_token(self.connection, kind, secret)
        if found is None:
            return None
        token, grant = found
        if token.used is not None or token.expires <= time.time() or grant.invalid_reason():
            return None
        return _Token(token, grant) if self._still_reaches(grant) else None

    def spend(self, held: "_Token") -> None:
        if not oauth.spend(self.connection, held.token):
            raise rfc6749.InvalidGrantError

    def revoke_if_replayed(self, kind: TokenKind, secret: str, client: "_Client") -> None:
        """End the grant of a secret that is used twice, since one of its users has stolen it."""
        token, grant = oauth.find_token(self.connection, kind, secret) or (None, None)
        if token and grant and token.used and grant.client_id == client.record.id:
            self.revoke(grant, "Revoked a client's access, since a secret of it was used twice.")

    def revoke(self, grant: Grant, notice: str) -> None:
        if grant.revoked is None:
            oauth.revoke(self.connection, grant)
            self.events.append((grant, notice))

    def _still_reaches(self, grant: Grant) -> bool:
        """Whether the grant's principal still exists, and is a member of its project."""
        if grant.project_id is not None:
            joined = projects.joined_by(self.connection, grant.principal_id)
            if all(project.id != grant.project_id for project in joined):
                return False
        if grant.principal_id.startswith(IDENTITY_PREFIX):
            return grant.principal_name in self._identities
        return accounts.by_id(self.connection, grant.principal_id) is not None

    def _new_tokens(self, *, user: Grant, scope: str | None, **_: Any) -> dict[str, Any]:
        return {
            "token_type": "Bearer",
            "access_token": oauth.new_secret(TokenKind.ACCESS),
            "refresh_token": oauth.new_secret(TokenKind.REFRESH),
            "expires_in": int(self._settings.access_ttl),
            "scope": scope_of(scope) if user.scope == FULL else READ,
        }


@frozen
class _Client(rfc6749.ClientMixin):
    record: OAuthClient

    def get_client_id(self) -> str:
        return self.record.id

    def get_default_redirect_uri(self) -> None:
        return None

    def get_allowed_scope(self, scope: str | None) -> str:
        return scope_of(scope)

    def check_redirect_uri(self, redirect_uri: str) -> bool:
        return self.record.allows_redirect(redirect_uri)

    def check_client_secret(self, client_secret: str) -> bool:
        return hmac.compare_digest(self.record.secret_hash or "", hash_secret(client_secret))

    def check_endpoint_auth_method(self, method: str, endpoint: str) -> bool:
        return (method == "none") == (self.record.secret_hash is None)

    def check_response_type(self, response_type: str) -> bool:
        return response_type == "code"

    def check_grant_type(self, grant_type: str) -> bool:
        return True


@frozen
class _Token(rfc6749.AuthorizationCodeMixin, rfc6749.TokenMixin):
    token: IssuedToken
    grant: Grant

    def get_redirect_uri(self) -> str | None:
        return self.grant.redirect_uri

    def get_scope(self) -> str:
        """All that a refresh may ask for."""
        return " ".join(each for each in KNOWN_SCOPES if each != FULL or self.token.scope == FULL)

    def check_client(self, client: _Client) -> bool:
        return client.record.id == self.grant.client_id


class _CodeGrant(rfc6749.AuthorizationCodeGrant[_Client, Any, _Token]):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS
    server: AuthorizationServer

    def validate_authorization_request_payload(self, redirect_uri: str) -> None:
        super().validate_authorization_request_payload(redirect_uri)
        self.server.check_resource(self.request)

    def generate_authorization_code(self) -> str:
        return oauth.new_secret(TokenKind.CODE)

    def save_authorization_code(self, code: str, request: Any) -> None:
        consent: Consent = request.user
        now, client = time.time(), request.client.record
        grant = Grant(
            id=new_id("oag"),
            principal_id=consent.principal.id,
            principal_name=consent.principal.name,
            client_id=client.id,
            client_name=client.name,
            redirect_uri=request.payload.redirect_uri,
            resource=self.server.check_resource(request),
            scope=consent.scope if request.scope == FULL else READ,
            project_id=consent.project_id,
            with_capabilities=consent.with_capabilities,
            created=now,
            expires=now,
        )
        challenge = request.payload.data["code_challenge"]
        oauth.add_grant(self.server.connection, grant)
        oauth.add_token(self.server.connection, grant, code, grant.scope, _CODE_SECONDS, challenge)

    def query_authorization_code(self, code: str, client: _Client) -> _Token | None:
        self.server.check_resource(self.request)
        held = self.server.usable(TokenKind.CODE, code)
        return held if held and held.check_client(client) else None

    def delete_authorization_code(self, authorization_code: _Token) -> None:
        self.server.spend(authorization_code)

    def revoke_authorization_code_tokens(self, code: str, client: _Client) -> None:
        self.server.revoke_if_replayed(TokenKind.CODE, code, client)

    def authenticate_user(self, authorization_code: _Token) -> Grant:
        return authorization_code.grant


class _RefreshGrant(rfc6749.RefreshTokenGrant[_Client, Grant, _Token]):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS
    INCLUDE_NEW_REFRESH_TOKEN = True
    server: AuthorizationServer

    def authenticate_refresh_token(self, refresh_token: str) -> _Token | None:
        self.server.check_resource(self.request)
        return self.server.usable(TokenKind.REFRESH, refresh_token)

    def authenticate_user(self, refresh_token: _Token) -> Grant:
        return refresh_token.grant

    def revoke_old_credential(self, refresh_token: _Token) -> None:
        self.server.spend(refresh_token)

    def revoke_refresh_token_tokens(self, refresh_token: str, client: _Client) -> None:
        self.server.revoke_if_replayed(TokenKind.REFRESH, refresh_token, client)


class _Revocation(rfc7009.RevocationEndpoint[_Client, Any, _Token]):
    """Revoking either kind of token ends its whole grant."""

    server: Any

    def query_token(self, token_string: str, token_type_hint: str) -> _Token | None:
        kind = TokenKind.REFRESH if token_type_hint == "refresh_token" else TokenKind.ACCESS
        found = oauth.find_token(self.server.connection, kind, token_string)
        return _Token(*found) if found else None

    def revoke_token(self, token: _Token, request: Any) -> None:
        self.server.revoke(token.grant, "A client gave up its access.")


class _S256Only(rfc7636.CodeChallenge):
    """Requires PKCE with S256 of every client."""

    SUPPORTED_CODE_CHALLENGE_METHOD = ["S256"]

    def is_code_challenge_required(self, request: Any) -> bool:
        return True

    def get_authorization_code_challenge(self, authorization_code: _Token) -> str | None:
        return authorization_code.token.code_challenge

    def get_authorization_code_challenge_method(self, authorization_code: _Token) -> str:
        return "S256"


@frozen
class _IssuerParameter(rfc9207.IssuerParameter):
    issuer: str

    def get_issuer(self) -> str:
        return self.issuer
