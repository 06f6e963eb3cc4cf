"""`openlore auth`: tenants, accounts, their keys and their temporary sessions."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from openlore.base.config.files import read_text
from openlore.base.errors import ConfigError
from openlore.cli.subcommands._accounts import (
    ROLE,
    AdminContext,
    CommandResult,
    administers,
    load_identities,
    moment,
    user_option,
)
from openlore.cli.subcommands._client import session_options

if TYPE_CHECKING:
    from openlore.access.accounts.model import Account
    from openlore.access.credentials.account_keys import SshKey, WebIdentity


name_option = click.option("--name", "--display-name", "name", default="", help="What people see.")
capability_option = click.option(
    "--capability", "capabilities", multiple=True, help="Such as approve@oncall."
)
provider_option = click.option("--provider", default="oidc", show_default=True)
issuer_option = click.option("--issuer", required=True, metavar="URL")
subject_option = click.option("--subject", required=True, help="The `sub` claim.")


@click.group()
def command() -> None:
    """Manage accounts, in the server's directory. A running server follows at once."""


@command.command()
@click.option("--login", "--user", "login", default="owner", show_default=True)
@name_option
@administers
def init(admin: AdminContext, login: str, name: str) -> CommandResult:
    """Make a tenant, its default project and its first owner, where they are missing."""
    from openlore.access.accounts import accounts

    owner = accounts.ensure_owner(admin.connection, admin.tenant, login, name)
    record = {"tenant": admin.tenant, "project": "default", **_account(owner)}
    said = f"The tenant {admin.tenant} has the owner {owner.login}."
    return record, f"{said} {_inviting(admin, owner.login)}"


@command.command("list-tenants")
@administers
def list_tenants(admin: AdminContext) -> CommandResult:
    """List the tenants."""
    from openlore.access.accounts import accounts

    found = accounts.all_tenants(admin.connection)
    records = [{"slug": each.slug, "createdAt": moment(each.created)} for each in found]
    return records, "There are no tenants."


@command.command("add-user")
@click.argument("login")
@name_option
@click.option("--role", type=ROLE, default="member", show_default=True)
@click.option("--project", "slugs", multiple=True, default=["default"], show_default=True)
@capability_option
@administers
def add_user(
    admin: AdminContext, login: str, name: str, role: str, slugs: list[str], capabilities: list[str]
) -> CommandResult:
    """Add a person, as a member of each --project."""
    from openlore.access.accounts import accounts, projects

    if login.lower() in map(str.lower, load_identities(admin.settings)):
        raise ConfigError(f"'{login}' is a lore.json identity; use `projects add-member`")
    account = accounts.add(admin.connection, admin.actor, login, name, role)
    account = accounts.set_capabilities(admin.connection, account, capabilities)
    for slug in slugs:
        projects.set_member(admin.connection, admin.actor, slug, login)
    said = f"Added {login}, a member of {', '.join(slugs)}."
    return _account(account), f"{said} {_inviting(admin, login)}"


@command.command("update-user")
@click.argument("login")
@click.option("--role", type=ROLE, help="In the tenant.")
@capability_option
@administers
def update_user(
    admin: AdminContext, login: str, role: str | None, capabilities: list[str]
) -> CommandResult:
    """Change an account's role, or replace its capabilities ('' for none)."""
    from openlore.access.accounts import accounts

    if role is None and not capabilities:
        raise click.UsageError("give --role or --capability")
    account = admin.account(login)
    if role:
        account = accounts.set_role(admin.connection, admin.actor, login, role)
    if capabilities:
        account = accounts.set_capabilities(admin.connection, account, capabilities)
    return _account(account), f"Updated {login}"


@command.command("list-users")
@administers
def list_users(admin: AdminContext) -> CommandResult:
    """List the people and the service accounts."""
    from openlore.access.accounts import accounts

    found = accounts.members(admin.connection, admin.actor)
    return [_account(account) for account in found], "There are no accounts."


@command.command("remove-user")
@click.argument("login")
@administers
def remove_user(admin: AdminContext, login: str) -> CommandResult:
    """Remove an account, and end all its access. Its files and their history stay."""
    from openlore.access.accounts.removal import remove_account

    return _account(remove_account(admin.connection, admin.actor, login)), f"Removed {login}"


@command.command("add-ssh-key")
@click.argument("key")
@user_option
@click.option("--label", "--name", "label", default="", help="By default the key's comment.")
@administers
def add_ssh_key(admin: AdminContext, key: str, user: str | None, label: str) -> CommandResult:
    """Let KEY, a public key or its .pub file, log in as an account."""
    from openlore.access.credentials import account_keys

    login = admin.account(user).login
    added = account_keys.add_key(admin.connection, admin.actor, login, _key_line(key), label)
    return _key(added, login), f"Added the key {added.fingerprint} for {login}"


@command.command("list-ssh-keys")
@administers
def list_ssh_keys(admin: AdminContext) -> CommandResult:
    """List the stored SSH keys."""
    from openlore.access.accounts import accounts
    from openlore.access.credentials import account_keys

    records = [
        _key(key, account.login)
        for account in accounts.members(admin.connection, admin.actor)
        for key in account_keys.keys_of(admin.connection, admin.actor, account.login)
    ]
    return records, "There are no keys."


@command.command("remove-ssh-key")
@click.argument("fingerprint")
@administers
def remove_ssh_key(admin: AdminContext, fingerprint: str) -> CommandResult:
    """Remove a key, and close the connections that use it."""
    from openlore.access.credentials import account_keys

    login = account_keys.remove_key(admin.connection, admin.actor, fingerprint).login
    return {"fingerprint": fingerprint, "login": login}, f"Removed a key of {login}"


@command.command("add-web-identity")
@user_option
@provider_option
@issuer_option
@subject_option
@click.option("--email", default="", help="Only a note.")
@administers
def add_web_identity(admin: AdminContext, user: str | None, **identity: str) -> CommandResult:
    """Let somebody at an OIDC provider sign in as an account."""
    from openlore.access.credentials import account_keys

    login = admin.account(user).login
    linked = account_keys.link_web_identity(admin.connection, admin.actor, login, **identity)
    return _web_identity(linked, login), f"Linked {linked.subject} at {linked.issuer} to {login}"


@command.command("list-web-identities")
@administers
def list_web_identities(admin: AdminContext) -> CommandResult:
    """List the linked OIDC identities."""
    from openlore.access.accounts import accounts
    from openlore.access.credentials import account_keys

    records = [
        _web_identity(identity, account.login)
        for account in accounts.members(admin.connection, admin.actor)
        for identity in account_keys.web_identities_of(admin.connection, admin.actor, account.login)
    ]
    return records, "There are no web identities."


@command.command("remove-web-identity")
@provider_option
@issuer_option
@subject_option
@administers
def remove_web_identity(admin: AdminContext, **identity: str) -> CommandResult:
    """Unlink an OIDC identity."""
    from openlore.access.credentials import account_keys

    login = account_keys.unlink_web_identity(admin.connection, admin.actor, **identity).login
    return {**identity, "login": login}, f"Unlinked a web identity of {login}"


@command.command("create-ssh-session")
@click.argument("key")
@user_option
@click.option("--project", metavar="SLUG", help="Its current project.")
@click.option("--agent", default="", metavar="NAME", help="Keep it apart from other agents.")
@session_options
@administers
def create_ssh_session(
    admin: AdminContext,
    key: str,
    user: str | None,
    project: str | None,
    agent: str,
    ttl_seconds: int | None,
    scopes: list[str] | None,
) -> CommandResult:
    """Let KEY, a public key or its .pub file, log in for a while under a new user name."""
    from openlore.access.accounts.model import fingerprint_of
    from openlore.access.credentials import ssh_sessions

    account, lifetime = admin.account(user), ttl_seconds or ssh_sessions.DEFAULT_LIFETIME
    request = ssh_sessions.SessionRequest(
        fingerprint_of(_key_line(key)), project, lifetime, agent, scopes
    )
    session = ssh_sessions.open_for(admin.connection, account.id, account.login, request).session
    record = ssh_sessions.describe(admin.connection, session)
    return record, f"Log in as {session.username} until {record['expiresAt']}"


@command.command("list-ssh-sessions")
@click.option("--all", "ended", is_flag=True, help="Expired and revoked ones too.")
@administers
def list_ssh_sessions(admin: AdminContext, ended: bool) -> CommandResult:
    """List the temporary sessions."""
    from openlore.access.credentials import ssh_sessions

    records = []
    for session in ssh_sessions.visible(admin.connection, admin.actor):
        state = ssh_sessions.invalid_reason(admin.connection, session) or "active"
        if ended or state == "active":
            records.append({**ssh_sessions.describe(admin.connection, session), "state": state})
    return records, "There are no sessions."


@command.command("revoke-ssh-session")
@click.argument("username")
@administers
def revoke_ssh_session(admin: AdminContext, username: str) -> CommandResult:
    """End a temporary session, and close its connections."""
    from openlore.access.credentials import ssh_sessions

    session = ssh_sessions.revoke(admin.connection, admin.actor, username)
    record = {**ssh_sessions.describe(admin.connection, session), "state": "revoked"}
    return record, f"Revoked {username} of {session.principal_name}"


def _inviting(admin: AdminContext, login: str) -> str:
    tenant = "" if admin.tenant == "default" else f" --tenant {admin.tenant}"
    return f"For a way in, run `openlore signin link {login}{tenant}`."


def _key_line(key: str) -> str:
    return key if " " in key and not os.path.isfile(key) else read_text(Path(key), "the key file")


def _account(account: "Account") -> dict[str, Any]:
    return {
        "login": account.login,
        "displayName": account.display_name,
        "kind": account.kind,
        "role": account.role,
        "capabilities": account.capabilities,
        "id": account.id,
    }


def _key(key: "SshKey", login: str) -> dict[str, Any]:
    about = {"label": key.label, "createdAt": moment(key.created)}
    return {"login": login, "fingerprint": key.fingerprint, **about}


def _web_identity(identity: "WebIdentity", login: str) -> dict[str, Any]:
    names = ("provider", "issuer", "subject", "email")
    return {"login": login, **{name: getattr(identity, name) for name in names}}
