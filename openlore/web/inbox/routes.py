"""`POST /inbox/DOCSET`, and the routes with which a caller manages its own inbox tokens."""

from collections.abc import Callable
from typing import Any, TypeVar

from klein import Klein
from sqlalchemy import Connection
from twisted.internet.threads import deferToThreadPool
from twisted.web.server import Request

from openlore.access.credentials import inbox_tokens, oauth
from openlore.access.credentials.inbox_tokens import InboxToken
from openlore.access.policy.docsets import Rights
from openlore.access.principal import Caller, CredentialKind, Principal
from openlore.base.errors import Forbidden, NotFound, Refusal, Unauthenticated
from openlore.base.text import timestamp
from openlore.changes.writer import ChangeService
from openlore.vfs.writing import ABSENT, Action, Edit
from openlore.web.context import Web
from openlore.web.inbox.signatures import Signature
from openlore.web.inbox.uploads import parse_upload, stored_files
from openlore.web.responses import (
    HttpError,
    add_route,
    argument,
    body,
    header,
    send_json,
    send_text,
)
from openlore.web.signin.forms import json_object
from openlore.web.throttling import address_of

T = TypeVar("T")

_PREFIX, _TOKENS = "/inbox/", "/inbox/tokens"


class InboxRoutes:
    """A section of the site. An upload is an ordinary change: grants, filters and rules apply."""

    def __init__(self, writer: ChangeService, web: Web) -> None:
        self._writer = writer
        self._database = writer.database
        self._web = web
        self._access = web.sessions.access
        web.json_prefixes.append(_PREFIX)
        web.body_limits[_PREFIX] = web.settings.inbox.max_upload_size

    def add_routes(self, app: Klein) -> None:
        add_route(app, _TOKENS, self._list_tokens)
        add_route(app, _TOKENS, self._create_token, "POST")
        add_route(app, f"{_TOKENS}/<token_id>", self._revoke_token, "DELETE")
        add_route(app, f"{_PREFIX}<path:docset>", self._upload, "POST")

    async def _upload(self, request: Request, docset: str) -> bytes:
        content_type, name = header(request, "content-type") or "", argument(request, "name")
        address, data = address_of(request), await self._in_thread(body, request)
        try:
            token, signature = await self._authenticate(request, content_type, data)
        except Unauthenticated as denial:
            caller = Caller(door="api", address=address)
            self._access.audit.record("denial", caller, action="inbox", reason=str(denial))
            raise
        caller = Caller(token.principal, "api", address=address)
        rights = await self._access.rights(caller)
        if signature:
            _check_coverage(signature, token, rights)
            await self._database.write(inbox_tokens.spend_signature, token, signature.digest)
        folder = _inbox(rights, token, docset)
        allowed = self._web.settings.inbox.allowed_types
        upload = await self._in_thread(parse_upload, data, content_type, name, allowed)
        edits, paths = [], []
        for file in upload.files:
            for stored_name, content in stored_files(upload, file, caller.name).items():
                edits.append(Edit(Action.PUBLISH, f"{folder}/{stored_name}", content, ABSENT))
            paths.append(edits[-1].path)
        outcome = await self._writer.apply(caller, *edits)
        if outcome.request:
            return send_json(request, {"ref": outcome.request.id}, 202)
        return send_json(request, {"paths": paths}, 201)

    async def _authenticate(
        self, request: Request, content_type: str, data: bytes
    ) -> tuple[InboxToken, Signature | None]:
        """The token that the request proves, by its secret or by a signature."""
        scheme, _, secret = (header(request, "authorization") or "").partition(" ")
        if scheme.lower() == "bearer":
            token = await self._database.read(inbox_tokens.by_secret, secret.strip())
            if token is None:
                raise Unauthenticated("the bearer token is not an inbox token of this server")
            return token, None
        token_id = header(request, "x-openlore-token-id")
        if token_id is None:
            raise Unauthenticated("send an inbox token as a bearer, or its ID and a signature")
        signature = Signature.parse(header(request, "x-openlore-signature") or "")
        message = signature.message(request.uri, content_type.encode("latin-1"), data)
        token = await self._database.read(inbox_tokens.by_id, token_id)
        if token is None or not await self._in_thread(token.has_signed, message, signature.digest):
            raise Unauthenticated("the signature does not match")
        return token, signature

    async def _create_token(self, request: Request) -> bytes:
        caller, grant = await self._manager(request)
        fields = json_object(request)
        label, ttl, docset = (_text(fields, name) for name in ("label", "ttl", "docset"))
        holder = Principal(grant.principal_id, grant.principal_name)
        token, secret = await self._database.write(
            inbox_tokens.create, holder, label, ttl, docset or None, grant.id
        )
        self._access.audit.record("account", caller, action=f"Made the inbox token {token.id}.")
        return send_json(request, {**_describe(token), "token": secret}, 201)

    async def _list_tokens(self, request: Request) -> bytes:
        _, grant = await self._manager(request)
        own = await self._database.read(inbox_tokens.live, grant.principal_id)
        return send_json(request, [_describe(token) for token in own])

    async def _revoke_token(self, request: Request, token_id: str) -> bytes:
        caller, grant = await self._manager(request)

        def revoke(connection: Connection) -> None:
            token = inbox_tokens.by_id(connection, token_id)
            if token is None or token.principal_id != grant.principal_id or token.revoked:
                raise NotFound("there is no such inbox token")
            inbox_tokens.revoke(connection, token)

        await self._database.write(revoke)
        self._access.audit.record("account", caller, action=f"Revoked the inbox token {token_id}.")
        return send_text(request, "", 204)

    async def _manager(self, request: Request) -> tuple[Caller, oauth.Grant]:
        """The caller and its grant, if it has an OAuth token that may write everywhere."""
        caller = await self._web.caller(request, "api", anonymous=False)
        principal = caller.principal
        assert principal is not None
        await self._access.rights(caller)
        if principal.credential.kind is CredentialKind.OAUTH:
            limits = await self._database.read(oauth.check, principal)
            grant = await self._database.read(oauth.grant_of, principal.credential)
            if grant and limits.allows("project:write") and not limits.confined:
                return caller, grant
        challenge = {"WWW-Authenticate": 'Bearer error="insufficient_scope", scope="full"'}
        raise HttpError(403, "This needs an OAuth token with the scope full.", challenge)

    async def _in_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        reactor = self._web.sessions.reactor
        result: T = await deferToThreadPool(reactor, reactor.getThreadPool(), work, *arguments)
        return result


def _check_coverage(signature: Signature, token: InboxToken, rights: Rights) -> None:
    """Refuse a signature that leaves the docset open, where the token could reach several."""
    inboxes = [each for each in rights.holdings if each.writes and each.docset.inbox]
    if not signature.covers_target and token.docset is None and len(inboxes) > 1:
        raise Unauthenticated(
            "a v1 signature does not say which of this token's inboxes is meant; "
            "sign with v2, or make a token for one docset"
        )


def _inbox(rights: Rights, token: InboxToken, name: str) -> str:
    """The folder to write to. A docset that the caller cannot read does not exist for it."""
    holding = next((each for each in rights.holdings if each.docset.name == name), None)
    if holding is None or holding.docset.inbox is None:
        raise NotFound(f"there is no docset {name[:80]!r} with an inbox")
    if not holding.writes or token.docset not in (None, name):
        raise Forbidden(f"this token may not write to the inbox of {name!r}")
    return holding.docset.inbox.rstrip("/")


def _text(fields: dict[str, Any], name: str) -> str:
    value = fields.get(name) or ""
    if not isinstance(value, str):
        raise Refusal(f"the field {name} must be a string")
    return value


def _describe(token: InboxToken) -> dict[str, Any]:
    return {
        "id": token.id,
        "identity": token.principal_name,
        "label": token.label,
        "docset": token.docset,
        "created_at": timestamp(token.created),
        "expires_at": token.expires and timestamp(token.expires),
    }
