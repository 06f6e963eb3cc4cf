"""Approving the session that `openlore login` asks for."""

from attrs import frozen

from openlore.access.credentials import logins
from openlore.web.signin.addresses import form_target
from openlore.web.signin.browser_auth import SignedInRequest
from openlore.web.signin.forms import Form, FormResult
from openlore.web.signin.router import Page, PageRouter


@frozen
class CliLoginPages:
    """`/cli-login/ID`, and its two answers."""

    router: PageRouter

    def add_routes(self) -> None:
        self.router.page("/cli-login/<login_id>", self.show)
        for act in (self.approve, self.deny):
            rule = f"/cli-login/<login_id>/{act.__name__}"
            self.router.form(rule, act, self.show, token_field="approveToken")

    async def show(self, viewer: SignedInRequest, login_id: str) -> Page:
        login = await self.router.database.read(logins.pending, login_id)
        values = {"login": login, "forms_lead_to": form_target(login.callback_url)}
        return Page("cli_login.html", values, at=None)

    async def approve(self, viewer: SignedInRequest, form: Form, login_id: str) -> FormResult:
        # `logins.begin` has made sure that the callback is on the browser's own machine.
        callback = await self.router.database.write(logins.approve, login_id, viewer.principal)
        return FormResult("Approved a login of the command line.", callback)

    async def deny(self, viewer: SignedInRequest, form: Form, login_id: str) -> FormResult:
        callback = await self.router.database.write(logins.deny, login_id)
        return FormResult("Denied a login of the command line.", callback)
