"""The OAuth clients that a person has connected."""

from typing import Any

from attrs import frozen
from sqlalchemy import Connection

from openlore.access.accounts import accounts, projects
from openlore.access.credentials import oauth
from openlore.access.credentials.oauth_clients import redirect_target
from openlore.access.principal import Principal
from openlore.base.errors import NotFound
from openlore.web.oauth.addresses import OAuthAddresses
from openlore.web.signin.browser_auth import SignedInRequest
from openlore.web.signin.forms import Form, FormResult
from openlore.web.signin.router import Page, PageRouter

_CLIENTS = "/account/clients"


@frozen
class ClientPages:
    """`/account/clients`. Owners and admins also see those of the accounts that they manage."""

    router: PageRouter
    #: None where OAuth is off. Grants from before can still be revoked.
    addresses: OAuthAddresses | None

    def add_routes(self) -> None:
        self.router.page(_CLIENTS, self.show)
        self.router.form(f"{_CLIENTS}/revoke", self.revoke, self.show)

    async def show(self, viewer: SignedInRequest) -> Page:
        clients = await self.router.database.read(_clients, viewer.principal)
        return Page("clients.html", {"clients": clients, "mcp_url": self._mcp_url()}, at=None)

    async def revoke(self, viewer: SignedInRequest, form: Form) -> FormResult:
        def revoke(connection: Connection) -> oauth.Grant:
            grant = oauth.find_grant(connection, form["id"])
            if grant is None or grant.principal_id not in _managed(connection, viewer.principal):
                raise NotFound("there is no such client")
            oauth.revoke(connection, grant)
            return grant

        grant = await self.router.database.write(revoke)
        return FormResult(f"Revoked the access of {grant.client_name}.", _CLIENTS)

    def _mcp_url(self) -> str | None:
        """The URL at which a client is asked to sign in."""
        web = self.router.web
        if self.addresses is None or not web.settings.mcp.enabled:
            return None
        suffix = "/signin" if web.admits_anonymous("mcp") else ""
        return self.addresses.issuer + web.settings.mcp.path + suffix


def _clients(connection: Connection, me: Principal) -> list[tuple[oauth.Grant, Any, Any]]:
    """Each grant, with where its tokens went and its one project."""
    managed = _managed(connection, me)
    return [
        (
            grant,
            grant.redirect_uri and redirect_target(grant.redirect_uri),
            projects.by_id(connection, grant.project_id),
        )
        for grant in oauth.connected(connection)
        if grant.principal_id in managed
    ]


def _managed(connection: Connection, me: Principal) -> set[str]:
    """The principals whose clients `me` may see and revoke."""
    if accounts.by_id(connection, me.id) is None:
        return {me.id}
    actor = accounts.acting(connection, me)
    return {each.id for each in accounts.members(connection, actor) if actor.is_over(each)}
