"""The JSON routes that the command line logs in and out through. None of them reads a cookie."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from klein import Klein
from sqlalchemy import Connection
from twisted.web.server import Request

from openlore.access.accounts import accounts
from openlore.access.accounts.model import fingerprint_of
from openlore.access.accounts.workspace_access import workspace_access
from openlore.access.credentials import logins, ssh_sessions
from openlore.access.credentials.ssh_sessions import NewSession, SessionRequest
from openlore.access.principal import Caller
from openlore.base.errors import Busy, Refusal, Unauthenticated
from openlore.base.text import timestamp
from openlore.db.threads import ThreadedDatabase
from openlore.web.context import Web
from openlore.web.front import PublicHostKey
from openlore.web.responses import HttpError, add_route, header, send_json
from openlore.web.signin.forms import json_object
from openlore.web.throttling import address_of, client_of

Fields = dict[str, Any]

_KINDS = {str: "a string", int: "a whole number", list: "a list of strings"}


class LoginApi:
    """A section of the site: `/api/cli-login/…` and `/api/ssh-sessions/…`."""

    def __init__(self, database: ThreadedDatabase, host_key: PublicHostKey | None, web: Web):
        self._database = database
        self._host_key = host_key
        self._web = web
        self._attempts = web.sessions.traffic.throttle("login_attempts")
        self._new_sessions = web.sessions.traffic.throttle("new_sessions")
        web.json_prefixes.extend(["/api/cli-login/", "/api/ssh-sessions"])

    def add_routes(self, app: Klein) -> None:
        for rule, answer in (
            ("/api/cli-login/requests", self._begin),
            ("/api/cli-login/exchange", self._exchange),
            ("/api/ssh-sessions", self._from_token),
            ("/api/ssh-sessions/revoke", self._log_out),
            ("/api/ssh-sessions/projects", self._projects),
        ):
            add_route(app, rule, partial(self._serve, answer), "POST")

    async def _serve(
        self, answer: Callable[[Request, Fields], Awaitable[Fields]], request: Request
    ) -> bytes:
        """Run a route. Each call counts as a sign-in attempt, refunded if its secret was good."""
        client = client_of(request)
        self._attempts.spend(client)
        try:
            reply = await answer(request, json_object(request))
        except Busy:
            raise
        except Refusal as refusal:
            caller = Caller(door="api", address=address_of(request))
            self._web.sessions.access.audit.record("denial", caller, reason=str(refusal))
            # Not made a sentence: it may start with a field's name, and the client prints it.
            raise HttpError(refusal.status, str(refusal)) from None
        if answer != self._begin:
            self._attempts.refund(client)
        return send_json(request, reply)

    async def _begin(self, request: Request, fields: Fields) -> Fields:
        self._ssh()
        callback, state = _required(fields, "callbackUrl"), _required(fields, "state")
        begun = await self._database.write(
            logins.begin, _session_request(fields), callback, state, address_of(request)
        )
        return {
            "id": begun.id,
            "loginUrl": f"{self._web.origins.advertised(request)}/cli-login/{begun.id}",
            "expiresAt": timestamp(begun.expires),
        }

    async def _exchange(self, request: Request, fields: Fields) -> Fields:
        name, code = _required(fields, "request"), _required(fields, "code")
        return await self._describe(
            request, await self._database.write(logins.exchange, name, code)
        )

    async def _from_token(self, request: Request, fields: Fields) -> Fields:
        self._ssh()
        scheme, _, secret = (header(request, "authorization") or "").partition(" ")
        if scheme.lower() != "bearer":
            raise Unauthenticated("send a token, as Authorization: Bearer dssh_…")
        held = await self._database.read(ssh_sessions.usable_token, secret.strip())
        self._new_sessions.spend(held.token.id)
        return await self._describe(
            request,
            await self._database.write(
                ssh_sessions.open_with_token, secret.strip(), _session_request(fields)
            ),
        )

    async def _log_out(self, request: Request, fields: Fields) -> Fields:
        await self._database.write(ssh_sessions.log_out, *_proof(fields))
        return {"revoked": True}

    async def _projects(self, request: Request, fields: Fields) -> Fields:
        return {"projects": await self._database.read(_projects_of, *_proof(fields))}

    async def _describe(self, request: Request, opened: NewSession) -> Fields:
        session = opened.session
        caller = Caller(session.principal, "api", address=address_of(request))
        self._web.sessions.access.audit.record(
            "login",
            caller,
            method="token" if session.token_id else "browser",
            key=session.fingerprint,
        )
        return {
            "session": await self._database.read(ssh_sessions.describe, session),
            "logoutToken": opened.logout_token,
            "ssh": self._ssh(),
        }

    def _ssh(self) -> Fields:
        if self._host_key is None:
            raise Refusal("this server has no SSH port; use the token with its MCP endpoint")
        return {"port": self._web.sessions.facts.ssh_port, "hostKey": self._host_key.public_line}


def _projects_of(connection: Connection, username: str, logout_token: str) -> list[Fields]:
    session = ssh_sessions.authenticate(connection, username, logout_token)
    limits = ssh_sessions.check(connection, session.principal)
    workspace = workspace_access(
        connection, accounts.by_id(connection, session.principal_id), limits
    )
    return [
        {"slug": each.slug, "current": each == workspace.current} for each in workspace.projects
    ]


def _optional(fields: Fields, name: str, kind: type) -> Any:
    value = fields.get(name)
    if value is None:
        return None
    items = value if isinstance(value, list) else []
    if type(value) is not kind or not all(isinstance(item, str) for item in items):
        raise Refusal(f"{name} must be {_KINDS[kind]}")
    return value


def _required(fields: Fields, name: str) -> str:
    value: str | None = _optional(fields, name, str)
    if value is None:
        raise Refusal(f"{name} is missing")
    return value


def _proof(fields: Fields) -> tuple[str, str]:
    return _required(fields, "username"), _required(fields, "logoutToken")


def _session_request(fields: Fields) -> SessionRequest:
    lifetime = _optional(fields, "ttlSeconds", int)
    return SessionRequest(
        fingerprint_of(_required(fields, "publicKey")),
        _optional(fields, "project", str),
        ssh_sessions.DEFAULT_LIFETIME if lifetime is None else lifetime,
        _optional(fields, "agent", str) or "",
        _optional(fields, "scopes", list),
    )
