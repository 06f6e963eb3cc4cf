"""The accounts of a tenant."""

from typing import Any

from attrs import frozen
from sqlalchemy import Connection

from openlore.access.accounts import accounts, projects
from openlore.access.accounts.model import MEMBER, ROLES, Account, Actor
from openlore.access.accounts.removal import remove_account
from openlore.access.credentials import links
from openlore.access.principal import Principal
from openlore.web.signin.browser_auth import SignedInRequest
from openlore.web.signin.forms import Form, FormResult
from openlore.web.signin.router import Page, PageRouter

_MEMBERS = "/members"


@frozen
class MemberPages:
    """`/members`, and its forms."""

    router: PageRouter

    def add_routes(self) -> None:
        self.router.page(_MEMBERS, self.show)
        self.router.form(f"{_MEMBERS}/add", self.add, self.show, keep=True)
        for act in (self.invite, self.role, self.signout, self.remove):
            self.router.form(f"{_MEMBERS}/{act.__name__}", act, self.show)

    async def show(self, viewer: SignedInRequest) -> Page:
        return Page("members.html", await self.router.database.read(_overview, viewer), at=None)

    async def add(self, viewer: SignedInRequest, form: Form) -> FormResult:
        def add(connection: Connection, actor: Actor) -> str:
            role = form["role"] or MEMBER
            account = accounts.add(connection, actor, form["login"].strip(), form["name"], role)
            for slug in form.every("project"):
                projects.set_member(connection, actor, slug, account.login)
            return _invitation(connection, viewer, account)

        path = await self.router.as_actor(viewer, add)
        return FormResult(f"Added {form['login'].strip()}.", secret=viewer.origin + path)

    async def invite(self, viewer: SignedInRequest, form: Form) -> FormResult:
        def invite(connection: Connection, actor: Actor) -> str:
            return _invitation(connection, viewer, accounts.named(connection, actor, form["login"]))

        path = await self.router.as_actor(viewer, invite)
        return FormResult(f"Made an invitation for {form['login']}.", secret=viewer.origin + path)

    async def role(self, viewer: SignedInRequest, form: Form) -> FormResult:
        account = await self.router.as_actor(viewer, accounts.set_role, form["login"], form["role"])
        return FormResult(f"The role of {account.login} is now {account.role}.", _MEMBERS)

    async def signout(self, viewer: SignedInRequest, form: Form) -> FormResult:
        def sign_out(connection: Connection, actor: Actor) -> None:
            account = accounts.named(connection, actor, form["login"])
            actor.require_over(account)
            links.sign_out(connection, account.id)

        await self.router.as_actor(viewer, sign_out)
        return FormResult(f"Signed {form['login']} out of every browser.", _MEMBERS)

    async def remove(self, viewer: SignedInRequest, form: Form) -> FormResult:
        account = await self.router.as_actor(viewer, remove_account, form["login"])
        notice = f"Removed {account.login}, and revoked the tokens that they held or made."
        return FormResult(f"{notice} Their files and history stay.", _MEMBERS)


def _overview(connection: Connection, viewer: SignedInRequest) -> dict[str, Any]:
    actor = accounts.acting(connection, viewer.principal)
    known = projects.visible(connection, actor)
    ids = {each.id for each in known}
    members = [
        (account, [each for each in projects.joined_by(connection, account.id) if each.id in ids])
        for account in accounts.members(connection, actor)
    ]
    return {"actor": actor, "members": members, "projects": known, "roles": ROLES}


def _invitation(connection: Connection, viewer: SignedInRequest, account: Account) -> str:
    # A link for another outlasts this browser session. One for oneself must not prolong it.
    maker = viewer.principal
    if account.id != maker.id:
        maker = Principal(maker.id, maker.name)
    link = links.Link(Principal(account.id, account.login), maker=maker)
    links.require_authority(connection, link, viewer.rights.capabilities)
    return links.INVITATION.issue(connection, link)
