"""Approving the session that `openlore login` asks for."""

from attrs import frozen

from openlore.access.credentials import logins
from openlore.web.origins import Origin
from openlore.web.responses import redirect
from openlore.web.signin.browser_auth import Form, SignedInRequest
from openlore.web.signin.router import Page, PageRouter


@frozen
class CliLoginPages:
    router: PageRouter

    def add_routes(self) -> None:
        self.router.page("/cli-login/<login_id>", self.show)
        for act in (self.approve, self.deny):
            rule = f"/cli-login/<login_id>/{act.__name__}"
            self.router.form(rule, act, self.show, token_field="approveToken")

    async def show(self, viewer: SignedInRequest, login_id: str) -> Page:
        login = await self.router.database.read(logins.pending, login_id)
        callback = Origin.parse(login.callback_url.partition("?")[0])
        # A policy cannot spell an IPv6 address.
        leads_to = "http:" if callback is None or ":" in callback.host else str(callback)
        return Page("cli_login.html", {"login": login, "forms_lead_to": leads_to}, at=None)

    async def approve(self, viewer: SignedInRequest, form: Form, login_id: str) -> bytes:
        callback = await self.router.database.write(logins.approve, login_id, viewer.principal)
        return self._answer(viewer, "Approved", callback)

    async def deny(self, viewer: SignedInRequest, form: Form, login_id: str) -> bytes:
        return self._answer(
            viewer, "Denied", await self.router.database.write(logins.deny, login_id)
        )

    def _answer(self, viewer: SignedInRequest, verdict: str, callback: str) -> bytes:
        """`logins.begin` has made sure that the callback is on the browser's own machine."""
        audit = self.router.web.sessions.access.audit
        audit.record("account", viewer.caller, action=f"{verdict} a login of the command line.")
        return redirect(viewer.request, callback, 303)
