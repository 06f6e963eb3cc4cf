"""Bearer tokens: those of the projects that a person manages, and their own."""

import time
from typing import Any

from attrs import frozen
from sqlalchemy import Connection

from openlore.access.accounts import accounts, projects
from openlore.access.accounts.model import MEMBER, InvalidField
from openlore.access.credentials import inbox_tokens, project_tokens, scopes
from openlore.base.errors import NotFound
from openlore.db import tokens as stored
from openlore.web.signin.browser_auth import SignedInRequest
from openlore.web.signin.forms import Form, FormResult
from openlore.web.signin.router import Page, PageRouter

_TOKENS = "/account/tokens"
_DAY = 86400
_LIFETIMES = {"30 days": 30 * _DAY, "90 days": 90 * _DAY, "1 year": 365 * _DAY, "Never": None}


@frozen
class TokenPages:
    """`/account/tokens`, and its forms."""

    router: PageRouter

    def add_routes(self) -> None:
        self.router.page(_TOKENS, self.show)
        self.router.form(f"{_TOKENS}/revoke", self.revoke, self.show)
        self.router.form(f"{_TOKENS}/revoke-inbox", self.revoke_inbox_token, self.show)
        if self.router.web.settings.workspaces.enabled:
            self.router.form(f"{_TOKENS}/create", self.create, self.show, keep=True)

    async def show(self, viewer: SignedInRequest) -> Page:
        values = await self.router.database.read(_overview, viewer)
        choices = {
            "grantable": project_tokens.GRANTABLE,
            "usual": scopes.TOKEN,
            "lifetimes": _LIFETIMES,
        }
        return Page("tokens.html", values | choices | {"now": time.time()}, at=None)

    async def create(self, viewer: SignedInRequest, form: Form) -> FormResult:
        if form["lifetime"] not in _LIFETIMES:
            raise InvalidField("choose when the token expires", "lifetime")
        made, secret = await self.router.as_actor(
            viewer,
            project_tokens.create,
            form["project"],
            form.every("scope"),
            viewer.principal.name if form["acts_as"] == "me" else None,
            form["label"],
            _LIFETIMES[form["lifetime"]],
        )
        return FormResult(f"Made the token {made.token.id} for {made.project.slug}.", secret=secret)

    async def revoke(self, viewer: SignedInRequest, form: Form) -> FormResult:
        def revoke(connection: Connection) -> None:
            if all(token.id != form["id"] for token, _ in _visible(connection, viewer)):
                raise NotFound("there is no such token")
            stored.revoke(connection, form["id"])

        await self.router.database.write(revoke)
        return FormResult(f"Revoked the token {form['id']}.", _TOKENS)

    async def revoke_inbox_token(self, viewer: SignedInRequest, form: Form) -> FormResult:
        def revoke(connection: Connection) -> None:
            token = inbox_tokens.by_id(connection, form["id"])
            if token is None or token.principal_id != viewer.principal.id:
                raise NotFound("there is no such token")
            inbox_tokens.revoke(connection, token)

        await self.router.database.write(revoke)
        return FormResult(f"Revoked the inbox token {form['id']}.", _TOKENS)


def _overview(connection: Connection, viewer: SignedInRequest) -> dict[str, Any]:
    managed = []
    if viewer.workspace.account:
        actor = accounts.acting(connection, viewer.principal)
        known = projects.visible(connection, actor)
        managed = [each for each in known if projects.authority(connection, actor, each) != MEMBER]
    for_inboxes = inbox_tokens.live(connection, viewer.principal.id)
    return {"tokens": _visible(connection, viewer), "managed": managed, "for_inboxes": for_inboxes}


def _visible(
    connection: Connection, viewer: SignedInRequest
) -> list[tuple[stored.Token, project_tokens.ProjectToken | None]]:
    """The tokens that the viewer may see, newest first, each with its project's limits if any."""
    limited = {}
    if viewer.workspace.account:
        actor = accounts.acting(connection, viewer.principal)
        limited = {each.token.id: each for each in project_tokens.visible(connection, actor)}
    return [
        (token, limited.get(token.id) or project_tokens.limited(connection, token))
        for token in reversed(stored.all_tokens(connection))
        if token.id in limited or token.principal_id == viewer.principal.id
    ]
