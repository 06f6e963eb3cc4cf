"""Bearer tokens: those of the projects that a person manages, and their own."""

import time
from typing import Any

from attrs import frozen
from sqlalchemy import Connection

from openlore.signin.pages.desk import Desk, Done, Page
from openlore.signin.visits import Form, Visit
from openlore.store import tokens as stored
from openlore.workspace import people, projects, scopes, tokens
from openlore.workspace.errors import Missing, Refusal
from openlore.workspace.model import MEMBER

_TOKENS = "/account/tokens"
_DAY = 86400
_LIFETIMES = {"30 days": 30 * _DAY, "90 days": 90 * _DAY, "1 year": 365 * _DAY, "Never": None}


@frozen
class TokenPages:
    desk: Desk

    def add_routes(self) -> None:
        self.desk.page(_TOKENS, self.show)
        self.desk.form(f"{_TOKENS}/revoke", self.revoke, self.show)
        if self.desk.web.settings.workspaces.enabled:
            self.desk.form(f"{_TOKENS}/create", self.create, self.show)

    async def show(self, visit: Visit) -> Page:
        values = await self.desk.database.read(_overview, visit)
        choices = {"grantable": tokens.GRANTABLE, "usual": scopes.TOKEN, "lifetimes": _LIFETIMES}
        return Page("tokens.html", values | choices | {"now": time.time()}, at=None)

    async def create(self, visit: Visit, form: Form) -> Done:
        if form["lifetime"] not in _LIFETIMES:
            raise Refusal("choose when the token expires")
        made, secret = await self.desk.as_actor(
            visit,
            tokens.create,
            form["project"],
            form.every("scope"),
            visit.principal.name if form["acts_as"] == "me" else None,
            form["label"],
            _LIFETIMES[form["lifetime"]],
        )
        return Done(f"Made the token {made.token.id} for {made.project.slug}.", secret=secret)

    async def revoke(self, visit: Visit, form: Form) -> Done:
        def revoke(connection: Connection) -> None:
            if all(token.id != form["id"] for token, _ in _visible(connection, visit)):
                raise Missing("there is no such token")
            stored.revoke(connection, form["id"])

        await self.desk.database.write(revoke)
        return Done(f"Revoked the token {form['id']}.", _TOKENS)


def _overview(connection: Connection, visit: Visit) -> dict[str, Any]:
    managed = []
    if visit.standing.account:
        actor = people.acting(connection, visit.principal)
        known = projects.visible(connection, actor)
        managed = [each for each in known if projects.authority(connection, actor, each) != MEMBER]
    return {"tokens": _visible(connection, visit), "managed": managed}


def _visible(
    connection: Connection, visit: Visit
) -> list[tuple[stored.Token, tokens.ProjectToken | None]]:
    """Newest first. One without limits has all the rights of a lore.json identity."""
    limited = {}
    if visit.standing.account:
        actor = people.acting(connection, visit.principal)
        limited = {each.token.id: each for each in tokens.visible(connection, actor)}
    return [
        (token, limited.get(token.id) or tokens.limited(connection, token))
        for token in reversed(stored.all_tokens(connection))
        if token.id in limited or token.principal_id == visit.principal.id
    ]
