"""`openlore token`: bearer tokens for MCP, the API and temporary SSH sessions."""

from __future__ import annotations

import json
import sys
import time
from typing import TYPE_CHECKING, Any

import click

from openlore.base.errors import ConfigError
from openlore.cli.client.target import Target
from openlore.cli.subcommands._accounts import (
    AdminContext,
    admin_context,
    load_identities,
    moment,
    tenant_option,
)
from openlore.cli.subcommands._client import (
    report,
    scopes_option,
    session_options,
    summary,
    with_target,
)
from openlore.cli.subcommands._server import json_option, print_records, transaction, with_settings

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from openlore.base.config.settings import Settings
    from openlore.db.tokens import Token


@click.group()
def command() -> None:
    """Make, list and revoke bearer tokens on a server, or log in with one."""


@command.command()
@click.option("--project", metavar="SLUG", help="The one project that it reaches.")
@click.option("--identity", help="Whom it acts as. With --project, by default a service account.")
@scopes_option("Default bootstrap:read,project:read,sources:read,ssh-session:create.")
@click.option("--label", default="", help="A note on what it is for.")
@click.option("--ttl", metavar="DURATION", help="Such as 24h or 90d; by default it never expires.")
@tenant_option
@json_option
@with_settings
def create(
    settings: Settings,
    project: str | None,
    identity: str | None,
    scopes: list[str] | None,
    label: str,
    ttl: str | None,
    tenant: str,
    as_json: bool,
) -> None:
    """Make a token and print it. It is stored hashed, so it cannot be shown again."""
    from openlore.access.accounts.model import checked_lifetime
    from openlore.access.credentials import project_tokens

    if project is None and (identity is None or scopes is not None):
        raise click.UsageError("give --project, or --identity alone for all that identity's rights")
    with admin_context(settings, tenant) as admin:
        lifetime = None if ttl is None else checked_lifetime(ttl, "--ttl")
        if project is None:
            token, secret = _unlimited(admin, str(identity), label, lifetime)
        else:
            if identity is not None:
                _admit_identity(admin, identity, project)
            made, secret = project_tokens.create(
                admin.connection, admin.actor, project, scopes, identity, label, lifetime
            )
            token = made.token
        record = _describe(admin.connection, token)
    if as_json:
        click.echo(json.dumps({**record, "token": secret}, indent=2))
    else:
        made_for = f"Made {token.id} for {token.principal_name}"
        click.echo(f"{made_for}. Copy it now; it is shown once.", err=True)
        click.echo(secret)


@command.command("list")
@click.option("--project", metavar="SLUG", help="Only those of this project.")
@json_option
@with_settings
def list_tokens(settings: Settings, project: str | None, as_json: bool) -> None:
    """List the tokens, without their secrets."""
    from openlore.db import tokens

    with transaction(settings) as connection:
        records = [_describe(connection, token) for token in tokens.all_tokens(connection)]
    wanted = [record for record in records if project in (None, record["project"])]
    print_records(wanted, as_json, "There are no tokens.")


@command.command()
@click.argument("token", metavar="ID")
@json_option
@with_settings
def revoke(settings: Settings, token: str, as_json: bool) -> None:
    """Revoke a token, named by its ID or by the secret itself, with the sessions made from it."""
    from openlore.access.accounts.model import searchable
    from openlore.db import tokens

    with transaction(settings, write=True) as connection:
        found = tokens.by_id(connection, searchable(token)) or tokens.by_secret(connection, token)
        if found is None:
            raise ConfigError("there is no such token; see openlore token list")
        tokens.revoke(connection, found.id)
    record = {"id": found.id, "identity": found.principal_name, "state": "revoked"}
    report(as_json, record, f"Revoked {found.id} of {found.principal_name}")


@command.command()
@click.option(
    "--token",
    required=True,
    envvar="DOCS_SSH_TOKEN",
    show_envvar=True,
    help="The token, or - to read it from standard input.",
)
@session_options
@with_target
def login(
    target: Target, token: str, ttl_seconds: int | None, scopes: list[str] | None, as_json: bool
) -> None:
    """Get a temporary SSH session from a project's token, with no browser."""
    from openlore.cli.client.login import Login

    secret = sys.stdin.readline() if token == "-" else token
    session = Login(target, ttl_seconds, scopes).with_token(secret.strip())
    report(as_json, session, summary(session))


def revoke_all(settings: Settings, identity: str) -> None:
    """Revoke every credential of a lore.json identity, and take it out of its tenant."""
    from openlore.access.accounts.removal import remove_principal
    from openlore.access.credentials import passkey_import
    from openlore.access.policy.model import IDENTITY_PREFIX

    try:
        # Passkeys that no server has imported yet must be on record as revoked, too.
        found = passkey_import.read_passkeys(settings.passkeys.passkeys_file)
    except ConfigError as error:
        click.echo(f"openlore: warning: {error}", err=True)
        found = []
    with transaction(settings, write=True) as connection:
        passkey_import.copy_in(connection, [key for key in found if key.principal_name == identity])
        remove_principal(connection, IDENTITY_PREFIX + identity)


def _unlimited(
    admin: AdminContext, name: str, label: str, lifetime: float | None
) -> tuple[Token, str]:
    from openlore.access.accounts import accounts
    from openlore.access.policy.model import IDENTITY_PREFIX
    from openlore.cli.subcommands._policy import auth_path
    from openlore.db import tokens

    if name in load_identities(admin.settings):
        return tokens.create(admin.connection, IDENTITY_PREFIX + name, name, label, lifetime)
    if accounts.by_login(admin.connection, admin.actor.tenant, name):
        raise ConfigError(f"'{name}' is a workspace account, so its token needs --project")
    if not (path := auth_path(admin.settings)).exists():
        raise ConfigError(f"there is no {path} to look '{name}' up in; name it with --auth")
    raise ConfigError(f"{path} has no identity '{name}'")


def _admit_identity(admin: AdminContext, name: str, project: str) -> None:
    """A lore.json identity that is new to the tenant joins the project by being given its token."""
    from openlore.access.accounts import accounts, projects

    if accounts.by_login(admin.connection, admin.actor.tenant, name) is None:
        projects.set_member(admin.connection, admin.actor, project, admin.account(name).login)


def _describe(connection: Connection, token: Token) -> dict[str, Any]:
    from openlore.access.accounts import accounts
    from openlore.access.credentials import project_tokens

    limits = project_tokens.limited(connection, token)
    tenant = limits and accounts.tenant_by_id(connection, limits.project.tenant_id)
    return {
        "id": token.id,
        "identity": token.principal_name,
        "label": token.label,
        "state": token.invalid_reason(time.time()) or "active",
        "tenant": tenant and tenant.slug,
        "project": limits and limits.project.slug,
        "scopes": limits and limits.scopes,
        "createdAt": moment(token.created),
        "expiresAt": moment(token.expires),
        "lastUsedAt": moment(token.last_used),
        "revokedAt": moment(token.revoked),
    }
