"""The OAuth routes that programs call: metadata, registration, tokens and revocation.

None of them reads a cookie, so pages of any origin may call them.
"""

import re
from collections.abc import Awaitable, Callable
from functools import partial

from klein import Klein
from sqlalchemy import Connection
from twisted.web.server import Request

from openlore.access.credentials import attempts, oauth, oauth_clients
from openlore.access.credentials.oauth import FULL, READ
from openlore.access.credentials.oauth_clients import InvalidMetadata
from openlore.access.principal import Caller
from openlore.base.errors import Busy, NotFound, Refusal
from openlore.db.threads import ThreadedDatabase
from openlore.web.context import Web
from openlore.web.errors import as_http_error
from openlore.web.oauth import workloads
from openlore.web.oauth.addresses import (
    AUTHORIZE,
    REGISTER,
    RESOURCE_METADATA,
    REVOKE,
    SERVER_METADATA,
    TOKEN,
    OAuthAddresses,
)
from openlore.web.oauth.server import (
    AUTH_METHODS,
    KNOWN_SCOPES,
    AuthorizationServer,
    OAuthRequest,
    Parameters,
    Reply,
    scope_of,
)
from openlore.web.responses import HttpError, add_route, header, send_json
from openlore.web.signin.forms import json_object, small_body
from openlore.web.signin.issuers import InvalidToken
from openlore.web.throttling import address_of, client_of

_LARGEST_REGISTRATION = 16 * 1024
_GRANT_TYPES = ["authorization_code", "refresh_token"]


class OAuthEndpoints:
    """A section of the site. Making one raises `ConfigError`."""

    def __init__(self, database: ThreadedDatabase, addresses: OAuthAddresses, web: Web) -> None:
        self._database = database
        self._addresses = addresses
        self._web = web
        self._access = web.sessions.access
        self._workloads = workloads.WorkloadIssuers(web.settings, web.sessions.reactor)
        self._exchanges = web.sessions.traffic.throttle("login_attempts")
        web.cors_prefixes.extend(["/.well-known/oauth-", REGISTER, TOKEN, REVOKE])
        web.json_prefixes.append("/.well-known/oauth-")
        if web.settings.signs_in:
            web.challenge_parameters.append(self._challenge)

    def add_routes(self, app: Klein) -> None:
        add_route(app, SERVER_METADATA, self._server_metadata)
        add_route(app, RESOURCE_METADATA, self._resource_metadata)
        add_route(app, f"{RESOURCE_METADATA}/<path:path>", self._resource_metadata)
        add_route(app, TOKEN, partial(self._serve, self._token), "POST")
        add_route(app, REVOKE, partial(self._serve, self._revoke), "POST")
        if self._web.settings.signs_in:
            add_route(app, REGISTER, partial(self._serve, self._register), "POST")

    def _challenge(self, request: Request) -> dict[str, str]:
        """What a 401 tells a client about where to sign in."""
        path = request.path.decode("latin-1")
        path = path if path.rstrip("/") in self._addresses.paths[1:] else ""
        return {
            "resource_metadata": self._origin(request) + RESOURCE_METADATA + path,
            "scope": FULL,
        }

    def _origin(self, request: Request) -> str:
        """The address that the client used, if it is ours: a client compares it with its own."""
        addressed = self._web.origins.addressed(request)
        # A proxy may have rewritten Host to the loopback address behind it.
        known = self._web.origins.configured or self._addresses.origins
        return str(addressed) if addressed in known else self._addresses.issuer

    def _resource_metadata(self, request: Request, path: str = "") -> bytes:
        """RFC 9728."""
        path = path and f"/{path}"
        if path.rstrip("/") not in self._addresses.paths:
            raise NotFound("there is no such resource")
        metadata = {
            "resource": self._origin(request) + path,
            "resource_name": "OpenLore",
            "authorization_servers": [self._addresses.issuer],
            "scopes_supported": oauth.SCOPES,
            "bearer_methods_supported": ["header"],
        }
        return send_json(request, metadata)

    def _server_metadata(self, request: Request) -> bytes:
        """RFC 8414."""
        issuer, settings = self._addresses.issuer, self._web.settings
        for_people = {
            "authorization_endpoint": issuer + AUTHORIZE,
            "registration_endpoint": issuer + REGISTER,
            "code_challenge_methods_supported": ["S256"],
            "client_id_metadata_document_supported": True,
            "authorization_response_iss_parameter_supported": True,
        }
        metadata = {
            "issuer": issuer,
            "token_endpoint": issuer + TOKEN,
            "revocation_endpoint": issuer + REVOKE,
            **(for_people if settings.signs_in else {}),
            "response_types_supported": ["code"] if settings.signs_in else [],
            "grant_types_supported": [
                *(_GRANT_TYPES if settings.signs_in else []),
                *([workloads.GRANT_TYPE] if settings.oidc_issuers else []),
            ],
            "scopes_supported": KNOWN_SCOPES,
            "token_endpoint_auth_methods_supported": AUTH_METHODS,
            "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
        }
        return send_json(request, metadata)

    async def _serve(
        self, answer: Callable[[Request], Awaitable[Reply]], request: Request
    ) -> bytes:
        """Send a route's reply, and any failure in OAuth's form."""
        try:
            reply = await answer(request)
        except (Refusal, HttpError, OSError) as failure:
            error = as_http_error(failure)
            assert error is not None
            retry = error.status == 429 or error.status >= 500
            code = "temporarily_unavailable" if retry else "invalid_request"
            reply = _error(code, str(error), error.status, error.headers)
        if "error" in reply.body and reply.status != 429:
            reason = f"{reply.body['error']}: {reply.body.get('error_description', '')}"
            caller = Caller(door="api", address=address_of(request))
            self._access.audit.record("denial", caller, action="oauth", reason=reason)
        for name, value in reply.headers.items():
            request.setHeader(name, value)
        return send_json(request, reply.body, reply.status)

    async def _register(self, request: Request) -> Reply:
        """RFC 7591."""
        allowance = (f"register:{client_of(request)}", self._web.settings.limits.login_attempts)
        # Looking first keeps a flood away from the one thread that writes.
        wait = await self._database.read(attempts.wait, *allowance)
        if wait := wait or await self._database.write(attempts.spend, *allowance):
            raise Busy(self._web.sessions.traffic.hit("login_attempts"), wait, too_often=True)
        try:
            metadata = json_object(request, _LARGEST_REGISTRATION)
            method = metadata.get("token_endpoint_auth_method")
            method = method if method in AUTH_METHODS else "none"
            client, secret = await self._database.write(
                oauth_clients.register, metadata, method != "none"
            )
        except InvalidMetadata as refusal:
            return _error(refusal.code, str(refusal))
        except Refusal as refusal:
            return _error("invalid_client_metadata", str(refusal))
        registered = {
            "client_id": client.id,
            "client_id_issued_at": int(client.created),
            **({"client_secret": secret, "client_secret_expires_at": 0} if secret else {}),
            "client_name": client.name,
            "redirect_uris": client.redirect_uris,
            "token_endpoint_auth_method": method,
            "grant_types": _GRANT_TYPES,
            "response_types": ["code"],
        }
        return Reply(201, registered, {})

    async def _token(self, request: Request) -> Reply:
        parameters = Parameters(small_body(request))
        if parameters.grant_type == workloads.GRANT_TYPE and self._web.settings.oidc_issuers:
            return await self._exchange(request, parameters)
        return await self._run(request, parameters, AuthorizationServer.create_token_response)

    async def _revoke(self, request: Request) -> Reply:
        """RFC 7009."""
        return await self._run(
            request,
            Parameters(small_body(request)),
            lambda server, asked: server.create_endpoint_response("revocation", asked),
        )

    async def _run(
        self,
        request: Request,
        parameters: Parameters,
        respond: Callable[[AuthorizationServer, OAuthRequest], Reply],
    ) -> Reply:
        asked = OAuthRequest(self._addresses.issuer, parameters, header(request, "authorization"))
        identities, address = (await self._access.current_policy()).identities, address_of(request)

        def run(connection: Connection) -> tuple[Reply, list[tuple[oauth.Grant, str]]]:
            settings = self._web.settings.tokens
            server = AuthorizationServer(connection, self._addresses, settings, identities)
            return respond(server, asked), server.events

        reply, events = await self._database.write(run)
        for grant, notice in events:
            caller = Caller(grant.principal(), "api", address=address)
            self._access.audit.record("account", caller, action=notice)
        return reply

    async def _exchange(self, request: Request, parameters: Parameters) -> Reply:
        """Give a workload an access token for its issuer's JWT."""
        assertion, audience = parameters.data.get("assertion"), self._addresses.audience
        client, address = client_of(request), address_of(request)
        if assertion is None:
            return _error("invalid_request", "assertion is missing")
        if not set((parameters.scope or "").split()) <= set(KNOWN_SCOPES):
            return _error("invalid_scope", "the scopes are read and full")
        if not all(map(self._addresses.is_resource, parameters.datalist.get("resource", []))):
            return _error("invalid_target", "the resource is not this server")
        self._exchanges.spend(client)
        try:
            claims = await self._workloads.verify(assertion.strip(), audience)
        except InvalidToken as error:
            return _error("invalid_grant", f"the assertion for {audience} was refused: {error}")
        policy = await self._access.current_policy()
        matched = workloads.first_match(policy.identities.values(), claims)
        if matched is None:
            return _error("invalid_grant", f"no identity's rule matches {claims['sub']}", 403)
        self._exchanges.refund(client)
        identity, rule = matched
        scope = scope_of(parameters.scope) if rule.scope == FULL else READ
        seconds = workloads.lifetime(rule, claims, self._web.settings.tokens.access_ttl)
        grant, secret = await self._database.write(
            workloads.issue, identity.name, claims, scope, seconds, audience
        )
        caller = Caller(grant.principal(), "api", address=address)
        self._access.audit.record("login", caller, method="workload", issuer=claims["iss"])
        token = {"access_token": secret, "token_type": "Bearer"}
        return Reply(200, {**token, "expires_in": seconds, "scope": scope}, {})


def _error(
    code: str, description: str, status: int = 400, headers: dict[str, str] | None = None
) -> Reply:
    # RFC 6749 allows only these characters in a description.
    description = re.sub(r"[^ !#-\[\]-~]", "?", description[:500])
    return Reply(status, {"error": code, "error_description": description}, headers or {})
