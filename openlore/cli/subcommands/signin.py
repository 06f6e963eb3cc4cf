"""`openlore signin`: links that let people in, and their passkeys, sessions and clients."""

import time
from typing import TYPE_CHECKING

import click

from openlore.base.errors import ConfigError
from openlore.cli.subcommands._accounts import (
    AdminContext,
    CommandResult,
    administers,
    load_identities,
    moment,
)

if TYPE_CHECKING:
    from openlore.access.principal import Principal


@click.group()
def command() -> None:
    """Let people sign in with a browser, in the server's directory."""


@command.command()
@click.argument("name", required=False)
@click.option("--ttl", default="24h", show_default=True, metavar="DURATION")
@administers
def link(admin: AdminContext, name: str | None, ttl: str) -> CommandResult:
    """Print a one-time link that signs NAME in; by default the first owner, made if missing."""
    from openlore.access.accounts.model import checked_lifetime
    from openlore.access.credentials import links
    from openlore.db import values
    from openlore.web.signin.addresses import HAS_WORKSPACES, SITE_URL

    lifetime = checked_lifetime(ttl, "--ttl")
    if lifetime > 30 * 86400:
        raise ConfigError("--ttl must be at most 30d")
    site = values.get(admin.connection, SITE_URL)
    if site is None:
        raise ConfigError(
            f"no server has run on {admin.settings.data_dir} with --workspaces, passkeys or oidc; "
            "start it first, or see --data-dir"
        )
    if not values.get(admin.connection, HAS_WORKSPACES) and name not in load_identities(
        admin.settings
    ):
        raise ConfigError("the server has no workspaces, so name an identity of lore.json")
    invitation = links.Link(_holder(admin, name))
    links.require_authority(admin.connection, invitation, ())
    url = site + links.INVITATION.issue(admin.connection, invitation, lifetime)
    who, expires = invitation.holder.name, moment(time.time() + lifetime)
    record = {"login": who, "url": url, "expiresAt": expires}
    return record, f"This link signs {who} in. It works once, until {expires}.\n{url}"


@command.command("list-passkeys")
@administers
def list_passkeys(admin: AdminContext) -> CommandResult:
    """List the passkeys, of every tenant."""
    from openlore.access.credentials import passkeys

    records = [
        {
            "login": each.principal_name,
            "label": each.label,
            "id": each.id[:12],
            "createdAt": moment(each.created),
            "lastUsedAt": moment(each.last_used),
        }
        for each in passkeys.live(admin.connection)
    ]
    return records, "There are no passkeys."


@command.command("revoke-passkey")
@click.argument("name")
@click.argument("label")
@administers
def revoke_passkey(admin: AdminContext, name: str, label: str) -> CommandResult:
    """Revoke NAME's passkey, by its label or ID, and end the sessions that it opened."""
    from openlore.access.credentials import passkeys

    passkey = passkeys.named(passkeys.live(admin.connection, _holder(admin, name).id), label)
    passkeys.revoke(admin.connection, passkey)
    return {"login": name, "label": passkey.label}, f"Revoked the passkey {label} of {name}"


@command.command("list-sessions")
@administers
def list_sessions(admin: AdminContext) -> CommandResult:
    """List the browser sessions, of every tenant."""
    from openlore.access.credentials import browsers

    records = [
        {
            "login": each.principal_name,
            "method": each.method,
            "address": each.address,
            "createdAt": moment(each.created),
            "expiresAt": moment(each.expires),
        }
        for each in browsers.live(admin.connection)
    ]
    return records, "Nobody is signed in."


@command.command("list-clients")
@administers
def list_clients(admin: AdminContext) -> CommandResult:
    """List the connected OAuth clients and workloads, of every tenant."""
    from openlore.access.accounts import projects
    from openlore.access.credentials import oauth

    records = []
    for grant in oauth.connected(admin.connection):
        project = projects.by_id(admin.connection, grant.project_id)
        about = {"id": grant.id, "login": grant.principal_name, "client": grant.client_name}
        limits = {"scope": grant.scope, "project": project and project.slug}
        times = {"createdAt": moment(grant.created), "lastUsedAt": moment(grant.last_used)}
        records.append({**about, **limits, **times})
    return records, "No client is connected."


@command.command("revoke-client")
@click.argument("grant_id", metavar="ID")
@administers
def revoke_client(admin: AdminContext, grant_id: str) -> CommandResult:
    """End the access of a client, by the ID that list-clients shows."""
    from openlore.access.credentials import oauth

    grant = oauth.find_grant(admin.connection, grant_id)
    if grant is None:
        raise ConfigError("there is no such client; see openlore signin list-clients")
    oauth.revoke(admin.connection, grant)
    record = {"id": grant.id, "login": grant.principal_name, "client": grant.client_name}
    return record, f"Revoked the access of {grant.client_name} as {grant.principal_name}"


@command.command("sign-out")
@click.argument("name")
@administers
def sign_out(admin: AdminContext, name: str) -> CommandResult:
    """End NAME's browser sessions, and withdraw the links made for or by them."""
    from openlore.access.credentials import links

    links.sign_out(admin.connection, _holder(admin, name).id)
    return {"login": name}, f"Signed {name} out of every browser"


def _holder(admin: AdminContext, name: str | None) -> "Principal":
    """The named principal. Unlike `AdminContext.account`, it makes no identity join a tenant."""
    from openlore.access.accounts import accounts
    from openlore.access.policy.model import IDENTITY_PREFIX
    from openlore.access.principal import Principal

    known = name and accounts.by_login(admin.connection, admin.actor.tenant, name)
    if name and not known and name in load_identities(admin.settings):
        return Principal(IDENTITY_PREFIX + name, name)
    account = admin.account(name)
    return Principal(account.id, account.login)
