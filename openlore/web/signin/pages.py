"""The sign-in page, the pages of one-time links, and signing out."""

from functools import partial
from typing import TYPE_CHECKING

from twisted.web.server import Request

from openlore.access.credentials import browsers, links
from openlore.access.credentials.browsers import VerifiedLogin
from openlore.web.locations import READER
from openlore.web.responses import argument, redirect, send_json, sentence
from openlore.web.signin.addresses import PasskeySite, own_path
from openlore.web.signin.browser_auth import SessionEnded, SignedInRequest
from openlore.web.signin.checks import valid_link
from openlore.web.signin.forms import Form
from openlore.web.signin.router import Page, PageRouter

if TYPE_CHECKING:
    from openlore.web.signin.oidc_routes import OidcRoutes
    from openlore.web.signin.passkey_routes import PasskeyRoutes


class SignInPages:
    """Adds the routes of every sign-in method that is on."""

    def __init__(self, router: PageRouter, site: PasskeySite | None) -> None:
        self._router = router
        self._settings = router.web.settings
        self.site = site
        self.passkeys: PasskeyRoutes | None = None
        self.oidc: OidcRoutes | None = None
        # Each brings libraries that a server without it should not have to load.
        if site:
            from openlore.web.signin import passkey_routes

            self.passkeys = passkey_routes.PasskeyRoutes(router, site)
        if self._settings.oidc.enabled:
            from openlore.web.signin import oidc_routes

            self.oidc = oidc_routes.OidcRoutes(router)

    def add_routes(self) -> None:
        router = self._router
        router.route("/login", self._login)
        router.page("/auth/logout", self._confirm_sign_out)
        router.route("/auth/logout", self._sign_out, "POST")
        router.route(f"{links.INVITATION.path}/<secret>", partial(self._link, links.INVITATION))
        router.route(f"{links.INVITATION.path}/<secret>/enter", self._enter_once, "POST")
        if self.passkeys:
            rule = f"{links.REGISTRATION.path}/<secret>"
            router.route("/passkey/login", self._login)
            router.route(rule, partial(self._link, links.REGISTRATION))
            router.route(f"{rule}/info", self._link_info)
            self.passkeys.add_routes()
        if self.oidc:
            self.oidc.add_routes()

    def method_values(self, request: Request) -> dict[str, object]:
        """For a template: which sign-in methods work here, and at which origins passkeys do."""
        origins, site = self._router.web.origins, self.site
        here = origins.addressed(request)
        # Behind a proxy, Host may not be what the browser shows; the page's script checks.
        wrong_origin = site and not origins.configured and here not in site.origins
        return {
            "passkey_origins": [str(origin) for origin in site.origins] if site else [],
            "wrong_origin": bool(wrong_origin),
            "provider": self.oidc and self.oidc.label,
        }

    async def _login(self, request: Request) -> bytes:
        target = own_path(argument(request, "redirect"))
        ended_by = argument(request, "reason")
        try:
            if await self._router.auth.recognise(request):
                return redirect(request, target)
        except SessionEnded as ended:
            ended_by = ended.reason
        reason = browsers.END_REASONS.get(ended_by)
        await self._router.web.sessions.access.current_policy()
        return self._router.web.pages.render(
            request,
            "login.html",
            200,
            target=target,
            reason=reason and sentence(reason),
            keyless=self._router.web.admits_anonymous(),
            login_url=None,
            uri=request.uri.decode("latin-1"),
            **self.method_values(request),
        )

    async def _link(self, purpose: links.Purpose, request: Request, secret: str) -> bytes:
        """Show a link without using it up, since mail and chat programs open links for previews."""
        async with self._router.auth.attempt(request):
            link = await valid_link(self._router, purpose, secret)
        return self._router.web.pages.render(
            request,
            "link.html",
            200,
            link=link,
            invited=purpose is links.INVITATION,
            uri=f"{purpose.path}/{secret}",
            csrf=self._router.auth.browser(request),
            login_url=None,
            **self.method_values(request),
        )

    async def _link_info(self, request: Request, secret: str) -> bytes:
        async with self._router.auth.attempt(request):
            link = await valid_link(self._router, links.REGISTRATION, secret)
        return send_json(request, {"identity": link.holder.name, "name": link.label or "default"})

    async def _enter_once(self, request: Request, secret: str) -> bytes:
        router = self._router
        async with router.auth.attempt(request):
            Form(request, router.auth.browser(request))
            link = await valid_link(router, links.INVITATION, secret)
            await router.database.write(links.INVITATION.kind.spend, secret)
            lifetime = self._settings.passkeys.session_ttl
            await router.auth.begin(
                request, VerifiedLogin(link.holder, browsers.LINK, {}, lifetime)
            )
        return redirect(request, READER, 303)

    async def _confirm_sign_out(self, viewer: SignedInRequest) -> Page:
        return Page("logout.html", {}, at=None)

    async def _sign_out(self, request: Request) -> bytes:
        await self._router.read_form(request)
        await self._router.auth.sign_out(request)
        return redirect(request, "/", 303)
