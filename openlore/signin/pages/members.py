"""The accounts of a tenant."""

from typing import Any

from attrs import frozen
from sqlalchemy import Connection

from openlore.access.principal import Principal
from openlore.signin import links
from openlore.signin.pages.desk import Desk, Done, Page
from openlore.signin.visits import Form, Visit
from openlore.workspace import people, projects
from openlore.workspace.model import MEMBER, ROLES, Account, Actor

_MEMBERS = "/members"


@frozen
class MemberPages:
    desk: Desk

    def add_routes(self) -> None:
        self.desk.page(_MEMBERS, self.show)
        for act in (self.add, self.invite, self.role, self.signout, self.remove):
            self.desk.form(f"{_MEMBERS}/{act.__name__}", act, self.show)

    async def show(self, visit: Visit) -> Page:
        return Page("members.html", await self.desk.database.read(_overview, visit), at=None)

    async def add(self, visit: Visit, form: Form) -> Done:
        def add(connection: Connection, actor: Actor) -> str:
            role = form["role"] or MEMBER
            account = people.add(connection, actor, form["login"].strip(), form["name"], role)
            for slug in form.every("project"):
                projects.set_member(connection, actor, slug, account.login)
            return _invitation(connection, visit, account)

        path = await self.desk.as_actor(visit, add)
        return self._with_link(visit, f"Added {form['login'].strip()}.", path)

    async def invite(self, visit: Visit, form: Form) -> Done:
        def invite(connection: Connection, actor: Actor) -> str:
            return _invitation(connection, visit, people.named(connection, actor, form["login"]))

        path = await self.desk.as_actor(visit, invite)
        return self._with_link(visit, f"Made an invitation for {form['login']}.", path)

    async def role(self, visit: Visit, form: Form) -> Done:
        account = await self.desk.as_actor(visit, people.set_role, form["login"], form["role"])
        return Done(f"The role of {account.login} is now {account.role}.", _MEMBERS)

    async def signout(self, visit: Visit, form: Form) -> Done:
        def sign_out(connection: Connection, actor: Actor) -> None:
            account = people.named(connection, actor, form["login"])
            actor.require_over(account)
            links.sign_out(connection, account.id)

        await self.desk.as_actor(visit, sign_out)
        return Done(f"Signed {form['login']} out of every browser.", _MEMBERS)

    async def remove(self, visit: Visit, form: Form) -> Done:
        account = await self.desk.as_actor(visit, people.remove, form["login"])
        return Done(f"Removed {account.login}. Their files and history stay.", _MEMBERS)

    def _with_link(self, visit: Visit, news: str, path: str) -> Done:
        return Done(news, secret=f"{self.desk.web.origins.advertised(visit.request)}{path}")


def _overview(connection: Connection, visit: Visit) -> dict[str, Any]:
    actor = people.acting(connection, visit.principal)
    known = projects.visible(connection, actor)
    members = [
        (account, [each for each in projects.joined_by(connection, account.id) if each in known])
        for account in people.members(connection, actor)
    ]
    return {"actor": actor, "members": members, "projects": known, "roles": ROLES}


def _invitation(connection: Connection, visit: Visit, account: Account) -> str:
    # A link for another outlasts this browser session. One for oneself must not prolong it.
    maker = visit.principal
    if account.id != maker.id:
        maker = Principal(maker.id, maker.name)
    link = links.Link(Principal(account.id, account.login), maker=maker)
    links.require_authority(connection, link, visit.rights.capabilities)
    return links.INVITATION.issue(connection, link)
