"""A person's own passkeys, web identities, SSH keys and sessions."""

from typing import Any

from attrs import frozen
from sqlalchemy import Connection

from openlore.access.accounts import accounts, projects
from openlore.access.credentials import account_keys, browsers, passkeys, ssh_sessions
from openlore.access.policy.model import IDENTITY_PREFIX
from openlore.access.principal import Principal
from openlore.base.errors import NotFound
from openlore.web.signin.browser_auth import SignedInRequest
from openlore.web.signin.forms import Form, FormResult
from openlore.web.signin.pages import SignInPages
from openlore.web.signin.router import Page, PageRouter

_ACCOUNT, _KEYS, _SESSIONS = "/account", "/account/keys", "/account/sessions"


@frozen
class AccountPages:
    """`/account`, and its pages of keys and sessions."""

    router: PageRouter
    sign_in: SignInPages

    def add_routes(self) -> None:
        router = self.router
        router.page(_ACCOUNT, self.methods)
        router.form(f"{_ACCOUNT}/passkeys/revoke", self.revoke_passkey, self.methods)
        router.form(f"{_ACCOUNT}/identities/unlink", self.unlink, self.methods)
        if self.sign_in.oidc:
            router.route(f"{_ACCOUNT}/identities/link", self.sign_in.oidc.link_own, "POST")
        router.page(_KEYS, self.ssh_keys)
        if router.web.settings.workspaces.enabled:
            router.form(f"{_KEYS}/add", self.add_key, self.ssh_keys, keep=True)
            router.form(f"{_KEYS}/remove", self.remove_key, self.ssh_keys)
        router.page(_SESSIONS, self.sessions)
        router.form(f"{_SESSIONS}/end-browser", self.end_browser, self.sessions)
        router.form(f"{_SESSIONS}/end-ssh", self.end_ssh, self.sessions)

    async def methods(self, viewer: SignedInRequest) -> Page:
        values = await self.router.database.read(_methods, viewer.principal)
        return Page("account.html", values | self.sign_in.method_values(viewer.request), at=None)

    async def revoke_passkey(self, viewer: SignedInRequest, form: Form) -> FormResult:
        def revoke(connection: Connection) -> str:
            passkey = passkeys.named(passkeys.live(connection, viewer.principal.id), form["id"])
            passkeys.revoke(connection, passkey)
            return passkey.label

        return FormResult(
            f"Revoked the passkey {await self.router.database.write(revoke)}.", _ACCOUNT
        )

    async def unlink(self, viewer: SignedInRequest, form: Form) -> FormResult:
        identity = (form["provider"], form["issuer"], form["subject"])
        await self.router.as_actor(viewer, account_keys.unlink_web_identity, *identity)
        return FormResult(f"Unlinked {form['subject']}.", _ACCOUNT)

    async def ssh_keys(self, viewer: SignedInRequest) -> Page:
        identities, me = self.router.web.sessions.access.policy.identities, viewer.principal
        identity = identities.get(me.name) if me.id.startswith(IDENTITY_PREFIX) else None
        stored = await self.router.database.read(_keys, me) if viewer.workspace.account else None
        return Page("keys.html", {"stored": stored, "fixed": identity and identity.key}, at=None)

    async def add_key(self, viewer: SignedInRequest, form: Form) -> FormResult:
        line, label = form["key"].strip(), form["label"]
        key = await self.router.as_actor(
            viewer, account_keys.add_key, viewer.principal.name, line, label
        )
        return FormResult(f"Added the key {key.fingerprint}.", _KEYS)

    async def remove_key(self, viewer: SignedInRequest, form: Form) -> FormResult:
        await self.router.as_actor(viewer, account_keys.remove_key, form["fingerprint"])
        return FormResult(f"Removed the key {form['fingerprint']}.", _KEYS)

    async def sessions(self, viewer: SignedInRequest) -> Page:
        values = await self.router.database.read(_sessions, viewer.principal)
        return Page("sessions.html", values, at=None)

    async def end_browser(self, viewer: SignedInRequest, form: Form) -> FormResult:
        def end(connection: Connection) -> None:
            own = {each.id: each for each in browsers.live(connection, viewer.principal.id)}
            if form["id"] not in own:
                raise NotFound("there is no such session")
            browsers.end(connection, own[form["id"]])

        await self.router.database.write(end)
        return FormResult("Ended a browser session.", _SESSIONS)

    async def end_ssh(self, viewer: SignedInRequest, form: Form) -> FormResult:
        def end(connection: Connection) -> None:
            known = {each.username: each for each in _ssh_sessions(connection, viewer.principal)}
            if form["username"] not in known:
                raise NotFound("there is no such session")
            ssh_sessions.end(connection, known[form["username"]])

        await self.router.database.write(end)
        return FormResult(f"Ended the session {form['username']}.", _SESSIONS)


def _methods(connection: Connection, me: Principal) -> dict[str, Any]:
    identities = None
    if accounts.by_id(connection, me.id):
        identities = account_keys.web_identities_of(
            connection, accounts.acting(connection, me), me.name
        )
    return {"passkeys": passkeys.live(connection, me.id), "identities": identities}


def _keys(connection: Connection, me: Principal) -> list[account_keys.SshKey]:
    return account_keys.keys_of(connection, accounts.acting(connection, me), me.name)


def _sessions(connection: Connection, me: Principal) -> dict[str, Any]:
    temporary = _ssh_sessions(connection, me)
    return {
        "browsers": browsers.live(connection, me.id),
        "temporary": [(each, projects.by_id(connection, each.project_id)) for each in temporary],
    }


def _ssh_sessions(connection: Connection, me: Principal) -> list[ssh_sessions.SshSession]:
    """The live ones: one's own, and those of the accounts that one manages."""
    if accounts.by_id(connection, me.id):
        found = ssh_sessions.visible(connection, accounts.acting(connection, me))
    else:
        found = ssh_sessions.held_by(connection, me.id)
    return [session for session in found if not ssh_sessions.invalid_reason(connection, session)]
