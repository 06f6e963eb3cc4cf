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
from openlore.web.signin.checks import end_step, start_step, valid_link
from openlore.web.signin.forms import Form
from openlore.web.signin.oidc import Provider
from openlore.web.signin.router import PageRouter
from openlore.web.throttling import address_of

_STATE = tickets.Kind("oidc", "this sign-in", Refusal)


class OidcRoutes:
    """`/auth/login` and `/auth/callback`. Making one raises `ConfigError`."""

    def __init__(self, router: PageRouter) -> None:
        self._router = router
        self._settings = settings = router.web.settings.oidc
        self._provider = Provider(settings, router.web.sessions.reactor)
        #: What buttons call the provider.
        self.label = settings.provider
        if settings.provider == "oidc":
            self.label = str(urlsplit(settings.issuer).hostname)

    def add_routes(self) -> None:
        self._router.route("/auth/login", self._login)
        self._router.route("/auth/callback", self._callback)
        self._router.route(f"{links.INVITATION.path}/<secret>/oidc", self._accept, "POST")

    async def link_own(self, request: Request) -> bytes:
        """Start linking an identity to the account of the person who is signed in."""
        viewer, _ = await self._router.read_form(request)
        async with self._router.auth.attempt(request, free_if_good=False):
            url = await self._start(request, "/account", session=viewer.session.id)
        return self._to_provider(request, url)

    async def _login(self, request: Request) -> bytes:
        async with self._router.auth.attempt(request, free_if_good=False):
            url = await self._start(request, own_path(argument(request, "redirect")))
        return redirect(request, url)

    async def _accept(self, request: Request, secret: str) -> bytes:
        async with self._router.auth.attempt(request, free_if_good=False):
            Form(request, self._router.auth.browser(request))
            await valid_link(self._router, links.INVITATION, secret)
            sealed = self._router.auth.cipher(request).encrypt(secret.encode()).decode()
            url = await self._start(request, READER, invitation=sealed)
        return self._to_provider(request, url)

    async def _start(self, request: Request, target: str, **intent: str) -> str:
        callback = f"{self._router.web.origins.advertised(request)}/auth/callback"
        nonce, verifier = secrets.token_urlsafe(32), secrets.token_urlsafe(48)
        flow = {"callback": callback, "nonce": nonce, "verifier": verifier}
        state = await start_step(self._router, request, _STATE, flow=flow, target=target, **intent)
        return await self._provider.authorization_url(state=state, **flow)

    def _to_provider(self, request: Request, url: str) -> bytes:
        """A page that refreshes to `url`. A form's redirects would each need a CSP entry."""
        request.setHeader("Refresh", f"0; url={url}")
        values = {"url": url, "provider": self.label, "login_url": None}
        return self._router.web.pages.render(request, "to_provider.html", 200, **values)

    async def _callback(self, request: Request) -> bytes:
        router = self._router
        async with router.auth.attempt(request):
            step = await end_step(router, request, _STATE, argument(request, "state"))
            code = printable(argument(request, "code"))
            if not code:
                reason = argument(request, "error")[:100] or "it sent no code"
                raise Unauthenticated(f"the provider did not sign you in: {reason}")
            claims = await self._provider.claims(code=code, **step["flow"])
            identity = {"provider": self._settings.provider, "issuer": claims["iss"]}
            identity |= {"subject": claims["sub"]}
            await self._link(request, step, identity, str(claims.get("email") or ""))
            account = await router.database.read(account_keys.web_identity_holder, **identity)
            if account is None:
                raise Forbidden(
                    f"no account here is linked to {claims['sub']!r} at {self.label}; "
                    "ask an owner for an invitation"
                )
            holder, lifetime = Principal(account.id, account.login), self._settings.session_ttl
            if "session" not in step:
                await router.auth.begin(
                    request, VerifiedLogin(holder, browsers.OIDC, identity, lifetime)
                )
        return redirect(request, step["target"])

    async def _link(
        self, request: Request, step: tickets.Details, identity: dict[str, str], email: str
    ) -> None:
        """Link the identity, if the sign-in was started from an invitation or the account page."""
        router, secret = self._router, None
        if "invitation" in step:
            secret = router.auth.cipher(request).decrypt(step["invitation"]).decode()
            holder = (await valid_link(router, links.INVITATION, secret)).holder
        elif "session" in step:
            viewer = await router.auth.require(request)
            if viewer.session.id != step["session"]:
                raise Forbidden("this sign-in was started in another browser session")
            holder = viewer.principal
        else:
            return
        await router.database.write(_keep_link, holder, secret, identity, email)
        caller = Caller(holder, "web", address=address_of(request))
        notice = f"Linked {identity['subject']} at {self.label}."
        router.web.sessions.access.audit.record("account", caller, action=notice)
        if secret is None:
            router.auth.announce(request, notice)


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
