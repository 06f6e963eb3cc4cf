"""Registering a passkey and signing in with one. Bodies and answers are JSON."""

import time
from collections.abc import Awaitable, Callable
from functools import partial

from attrs import asdict
from sqlalchemy import Connection
from twisted.web.server import Request

from openlore.access.accounts.model import checked_text
from openlore.access.credentials import browsers, links, passkeys, tickets
from openlore.access.credentials.browsers import VerifiedLogin
from openlore.access.credentials.passkeys import Passkey
from openlore.access.principal import Caller, Principal
from openlore.base.errors import Forbidden, Refusal, Unauthenticated
from openlore.web.errors import as_http_error
from openlore.web.responses import HttpError, argument, send_json
from openlore.web.signin.addresses import PasskeySite, own_path
from openlore.web.signin.checks import end_step, start_step, valid_link
from openlore.web.signin.forms import Form, json_object
from openlore.web.signin.relying_party import Json, RelyingParty, challenge_in
from openlore.web.signin.router import PageRouter
from openlore.web.throttling import address_of

_CREATION = tickets.Kind("creation", "this challenge", Unauthenticated)
_ASSERTION = tickets.Kind("assertion", "this challenge", Unauthenticated)


class PasskeyRoutes:
    """A `finish` needs no CSRF token: its challenge is one, and is tied to the browser."""

    def __init__(self, router: PageRouter, site: PasskeySite) -> None:
        self._router = router
        self._relying_party = RelyingParty(site)

    def add_routes(self) -> None:
        self._router.route("/passkey/login/status", self._status)
        self._add("/passkey/login", self._begin_login, self._finish_login)
        self._add("/account/passkeys", self._begin_own, self._finish_own)
        for purpose in (links.REGISTRATION, links.INVITATION):
            steps = (partial(self._begin_linked, purpose), partial(self._finish_linked, purpose))
            self._add(f"{purpose.path}/<secret>", *steps)

    def _add(
        self,
        rule: str,
        begin: Callable[..., Awaitable[Json]],
        finish: Callable[..., Awaitable[Json]],
    ) -> None:
        self._router.route(f"{rule}/begin", partial(self._serve, begin, False), "POST")
        self._router.route(f"{rule}/finish", partial(self._serve, finish, True), "POST")

    async def _serve(
        self, step: Callable[..., Awaitable[Json]], free: bool, request: Request, **variables: str
    ) -> bytes:
        try:
            async with self._router.auth.attempt(request, free):
                return send_json(request, await step(request, **variables))
        except (Refusal, HttpError) as failure:
            # These paths hold a link's secret, so no prefix marks them as JSON for the site.
            error = as_http_error(failure)
            assert error is not None
            for name, value in error.headers.items():
                request.setHeader(name, value)
            return send_json(request, {"error": str(error)}, error.status)

    async def _status(self, request: Request) -> bytes:
        count = len(await self._router.database.read(passkeys.live))
        return send_json(request, {"count": count, "has_passkeys": count > 0})

    async def _begin_login(self, request: Request) -> Json:
        return self._relying_party.request_options(
            await start_step(self._router, request, _ASSERTION)
        )

    async def _finish_login(self, request: Request) -> Json:
        answer, database = json_object(request), self._router.database
        challenge = challenge_in(answer)
        await end_step(self._router, request, _ASSERTION, challenge)
        passkey = await database.read(passkeys.usable, str(answer.get("id")))
        count = self._relying_party.asserted(answer, challenge, passkey)
        await database.write(passkeys.record_use, passkey, count)
        return await self._sign_in(request, passkey)

    async def _begin_linked(self, purpose: links.Purpose, request: Request, secret: str) -> Json:
        link = await valid_link(self._router, purpose, secret)
        return await self._begin_creation(request, link.holder, link.label)

    async def _finish_linked(self, purpose: links.Purpose, request: Request, secret: str) -> Json:
        link = await valid_link(self._router, purpose, secret)
        passkey = await self._created(request, link.holder)

        def keep(connection: Connection) -> None:
            purpose.kind.spend(connection, secret)
            passkeys.add(connection, passkey)

        await self._router.database.write(keep)
        self._record(request, passkey)
        return await self._sign_in(request, passkey)

    async def _begin_own(self, request: Request) -> Json:
        viewer = await self._router.auth.require(request)
        Form(request, viewer.csrf)
        return await self._begin_creation(request, viewer.principal, "")

    async def _finish_own(self, request: Request) -> Json:
        viewer = await self._router.auth.require(request)
        passkey = await self._created(request, viewer.principal)
        await self._router.database.write(passkeys.add, passkey)
        self._record(request, passkey)
        self._router.auth.announce(request, f"Added the passkey {passkey.label}.")
        return {"redirect": "/account"}

    async def _begin_creation(self, request: Request, holder: Principal, label: str) -> Json:
        label = checked_text(argument(request, "label"), "a label") or label or "default"
        held = await self._router.database.read(passkeys.live, holder.id)
        challenge = await start_step(
            self._router, request, _CREATION, holder=asdict(holder), label=label
        )
        return self._relying_party.creation_options(holder, challenge, held)

    async def _created(self, request: Request, holder: Principal) -> Passkey:
        answer = json_object(request)
        challenge = challenge_in(answer)
        step = await end_step(self._router, request, _CREATION, challenge)
        if step["holder"] != asdict(holder):
            raise Forbidden("this challenge was made for somebody else")
        passkey_id, key, count = self._relying_party.created(answer, challenge)
        return Passkey(passkey_id, holder.id, holder.name, step["label"], key, count, time.time())

    async def _sign_in(self, request: Request, passkey: Passkey) -> Json:
        holder = Principal(passkey.principal_id, passkey.principal_name)
        lifetime = self._router.web.settings.passkeys.session_ttl
        entry = VerifiedLogin(holder, browsers.PASSKEY, {"id": passkey.id}, lifetime)
        await self._router.auth.begin(request, entry)
        return {"identity": holder.name, "redirect": own_path(argument(request, "redirect"))}

    def _record(self, request: Request, passkey: Passkey) -> None:
        holder = Principal(passkey.principal_id, passkey.principal_name)
        caller = Caller(holder, "web", address=address_of(request))
        audit = self._router.web.sessions.access.audit
        audit.record("account", caller, action=f"Added the passkey {passkey.label}.")
