"""Signing in through an OpenID Connect provider, and linking an identity there to an account."""

import secrets
from urllib.parse import urlsplit

from sqlalchemy import Connection
from twisted.web.server import Request

from openlore.access.accounts import accounts
from openlore.access.accounts.model import Actor
from openlore.access.credentials import account_keys, browsers, links, tickets
from openlore.access.credentials.browsers import VerifiedLogin
from openlore.access.principal import Caller, Principal
from openlore.base.errors import Forbidden, Refusal, Unauthenticated
from openlore.base.text import printable
from openlore.web.locations import READER
from openlore.web.responses import argument, redirect
from openlore.web.signin.addresses import own_path
from openlore.web.signin.browser_auth import Form, SignedInRequest
from openlore.web.signin.oidc import Provider
from openlore.web.signin.router import PageRouter
from openlore.web.signin.steps import end_step, follow, start_step
from openlore.web.throttling import address_of

_STATE = tickets.Kind("oidc", "this sign-in", Refusal)


class OidcRoutes:
    def __init__(self, desk: PageRouter) -> None:
        self._desk = desk
        self._settings = settings = desk.web.settings.oidc
        self._provider = Provider(settings, desk.web.sessions.reactor)
        #: What buttons call the provider.
        self.label = settings.provider
        if settings.provider == "oidc":
            self.label = str(urlsplit(settings.issuer).hostname)

    def add_routes(self) -> None:
        self._desk.route("/auth/login", self._login)
        self._desk.route("/auth/callback", self._callback)
        self._desk.route(f"{links.INVITATION.path}/<secret>/oidc", self._accept, "POST")

    async def link_own(self, visit: SignedInRequest, form: Form) -> bytes:
        async with self._desk.visits.attempt(visit.request, free_if_good=False):
            url = await self._start(visit.request, "/account", session=visit.session.id)
        return self._go_on(visit.request, url)

    async def _login(self, request: Request) -> bytes:
        async with self._desk.visits.attempt(request, free_if_good=False):
            url = await self._start(request, own_path(argument(request, "redirect")))
        return redirect(request, url)

    async def _accept(self, request: Request, secret: str) -> bytes:
        async with self._desk.visits.attempt(request, free_if_good=False):
            Form(request, self._desk.visits.browser(request))
            await follow(self._desk, links.INVITATION, secret)
            sealed = self._desk.visits.seal(request).encrypt(secret.encode()).decode()
            url = await self._start(request, READER, invitation=sealed)
        return self._go_on(request, url)

    async def _start(self, request: Request, target: str, **intent: str) -> str:
        callback = f"{self._desk.web.origins.advertised(request)}/auth/callback"
        nonce, verifier = secrets.token_urlsafe(32), secrets.token_urlsafe(48)
        flow = {"callback": callback, "nonce": nonce, "verifier": verifier}
        state = await start_step(self._desk, request, _STATE, flow=flow, target=target, **intent)
        return await self._provider.authorization_url(state=state, **flow)

    def _go_on(self, request: Request, url: str) -> bytes:
        """Not a redirect: after a form, our content policy would have to allow each hop."""
        request.setHeader("Refresh", f"0; url={url}")
        values = {"url": url, "provider": self.label, "login_url": None}
        return self._desk.web.pages.render(request, "onward.html", 200, **values)

    async def _callback(self, request: Request) -> bytes:
        desk = self._desk
        async with desk.visits.attempt(request):
            step = await end_step(desk, request, _STATE, argument(request, "state"))
            code = printable(argument(request, "code"))
            if not code:
                reason = argument(request, "error")[:100] or "it sent no code"
                raise Unauthenticated(f"the provider did not sign you in: {reason}")
            claims = await self._provider.claims(code=code, **step["flow"])
            identity = {"provider": self._settings.provider, "issuer": claims["iss"]}
            identity |= {"subject": claims["sub"]}
            await self._link(request, step, identity, str(claims.get("email") or ""))
            account = await desk.database.read(account_keys.web_identity_holder, **identity)
            if account is None:
                raise Forbidden(
                    f"no account here is linked to {claims['sub']!r} at {self.label}; "
                    "ask an owner for an invitation"
                )
            holder, lifetime = Principal(account.id, account.login), self._settings.session_ttl
            if "session" not in step:
                await desk.visits.begin(
                    request, VerifiedLogin(holder, browsers.OIDC, identity, lifetime)
                )
        return redirect(request, step["target"])

    async def _link(
        self, request: Request, step: tickets.Details, identity: dict[str, str], email: str
    ) -> None:
        """Only where the sign-in was started for that, from an invitation or the account page."""
        desk, secret = self._desk, None
        if "invitation" in step:
            secret = desk.visits.seal(request).decrypt(step["invitation"]).decode()
            holder = (await follow(desk, links.INVITATION, secret)).holder
        elif "session" in step:
            visit = await desk.visits.require(request)
            if visit.session.id != step["session"]:
                raise Forbidden("this sign-in was started in another browser session")
            holder = visit.principal
        else:
            return
        await desk.database.write(_keep_link, holder, secret, identity, email)
        caller = Caller(holder, "web", address=address_of(request))
        news = f"Linked {identity['subject']} at {self.label}."
        desk.web.sessions.access.audit.record("account", caller, action=news)
        if secret is None:
            desk.visits.announce(request, news)


def _keep_link(
    connection: Connection,
    holder: Principal,
    invitation: str | None,
    identity: dict[str, str],
    email: str,
) -> None:
    account = accounts.by_id(connection, holder.id)
    if invitation is not None:
        maker = links.INVITATION.peek(connection, invitation).maker
        links.INVITATION.kind.spend(connection, invitation)
        if account is None and maker is None:
            # A web identity belongs to an account, and the operator has vouched for this one.
            account = accounts.adopt(connection, accounts.ensure_tenant(connection), holder.name)
    if account is None:
        raise Forbidden(f"'{holder.name}' has no account; ask the operator for an invitation")
    if account_keys.web_identity_holder(connection, **identity) != account:
        actor = Actor(accounts.tenant_of(connection, account), account)
        account_keys.link_web_identity(connection, actor, account.login, email=email, **identity)
