"""The accounts of a tenant."""

from typing import Any

from attrs import frozen
from sqlalchemy import Connection

from openlore.access.accounts import accounts, projects
from openlore.access.accounts.model import MEMBER, ROLES, Account, Actor
from openlore.access.credentials import links
from openlore.access.principal import Principal
from openlore.web.signin.browser_auth import Form, SignedInRequest
from openlore.web.signin.router import FormResult, Page, PageRouter

_MEMBERS = "/members"


@frozen
class MemberPages:
    desk: PageRouter

    def add_routes(self) -> None:
        self.desk.page(_MEMBERS, self.show)
        for act in (self.add, self.invite, self.role, self.signout, self.remove):
            self.desk.form(f"{_MEMBERS}/{act.__name__}", act, self.show)

    async def show(self, visit: SignedInRequest) -> Page:
        return Page("members.html", await self.desk.database.read(_overview, visit), at=None)

    async def add(self, visit: SignedInRequest, form: Form) -> FormResult:
        def add(connection: Connection, actor: Actor) -> str:
            role = form["role"] or MEMBER
            account = accounts.add(connection, actor, form["login"].strip(), form["name"], role)
            for slug in form.every("project"):
                projects.set_member(connection, actor, slug, account.login)
            return _invitation(connection, visit, account)

        path = await self.desk.as_actor(visit, add)
        return self._with_link(visit, f"Added {form['login'].strip()}.", path)

    async def invite(self, visit: SignedInRequest, form: Form) -> FormResult:
        def invite(connection: Connection, actor: Actor) -> str:
            return _invitation(connection, visit, accounts.named(connection, actor, form["login"]))

        path = await self.desk.as_actor(visit, invite)
        return self._with_link(visit, f"Made an invitation for {form['login']}.", path)

    async def role(self, visit: SignedInRequest, form: Form) -> FormResult:
        account = await self.desk.as_actor(visit, accounts.set_role, form["login"], form["role"])
        return FormResult(f"The role of {account.login} is now {account.role}.", _MEMBERS)

    async def signout(self, visit: SignedInRequest, form: Form) -> FormResult:
        def sign_out(connection: Connection, actor: Actor) -> None:
            account = accounts.named(connection, actor, form["login"])
            actor.require_over(account)
            links.sign_out(connection, account.id)

        await self.desk.as_actor(visit, sign_out)
        return FormResult(f"Signed {form['login']} out of every browser.", _MEMBERS)

    async def remove(self, visit: SignedInRequest, form: Form) -> FormResult:
        account = await self.desk.as_actor(visit, accounts.remove, form["login"])
        return FormResult(f"Removed {account.login}. Their files and history stay.", _MEMBERS)

    def _with_link(self, visit: SignedInRequest, news: str, path: str) -> FormResult:
        return FormResult(news, secret=f"{self.desk.web.origins.advertised(visit.request)}{path}")


def _overview(connection: Connection, visit: SignedInRequest) -> dict[str, Any]:
    actor = accounts.acting(connection, visit.principal)
    known = projects.visible(connection, actor)
    members = [
        (account, [each for each in projects.joined_by(connection, account.id) if each in known])
        for account in accounts.members(connection, actor)
    ]
    return {"actor": actor, "members": members, "projects": known, "roles": ROLES}


def _invitation(connection: Connection, visit: SignedInRequest, account: Account) -> str:
    # A link for another outlasts this browser session. One for oneself must not prolong it.
    maker = visit.principal
    if account.id != maker.id:
        maker = Principal(maker.id, maker.name)
    link = links.Link(Principal(account.id, account.login), maker=maker)
    links.require_authority(connection, link, visit.rights.capabilities)
    return links.INVITATION.issue(connection, link)
