"""`openlore inbox`: the tokens with which webhooks and scripts upload over HTTP."""

import json
from typing import TYPE_CHECKING, Any

import click

from openlore.base.errors import ConfigError
from openlore.cli.subcommands._accounts import admin_context, load_identities, moment
from openlore.cli.subcommands._client import report
from openlore.cli.subcommands._server import json_option, transaction, with_settings

if TYPE_CHECKING:
    from openlore.access.credentials.inbox_tokens import InboxToken
    from openlore.base.config.settings import Settings


@click.group()
def command() -> None:
    """Manage uploads over HTTP, in the server's directory."""


@command.group()
def token() -> None:
    """Make, list and revoke inbox tokens."""


@token.command()
@click.option("--identity", required=True, help="The lore.json identity that it uploads as.")
@click.option("--docset", help="The one docset that it may upload to.")
@click.option("--label", default="", help="A note on what it is for.")
@click.option("--ttl", default="", metavar="DURATION", help="By default it never expires.")
@json_option
@with_settings
def create(
    settings: "Settings", identity: str, docset: str | None, label: str, ttl: str, as_json: bool
) -> None:
    """Make a token and print it. It is stored hashed, so it cannot be shown again."""
    from openlore.access.credentials import inbox_tokens
    from openlore.access.policy.model import IDENTITY_PREFIX
    from openlore.access.principal import Principal

    known = load_identities(settings)
    if identity not in known:
        raise ConfigError(f"lore.json has no identity '{identity}'")
    if docset is not None and docset not in known[identity].grants:
        raise ConfigError(f"'{identity}' has no grant on a docset '{docset}'")
    holder = Principal(IDENTITY_PREFIX + identity, identity)
    with admin_context(settings, "default") as admin:
        made, secret = inbox_tokens.create(admin.connection, holder, label, ttl, docset)
    click.echo(json.dumps({**_describe(made), "token": secret}, indent=2) if as_json else secret)


@token.command("list")
@json_option
@with_settings
def list_tokens(settings: "Settings", as_json: bool) -> None:
    """List the valid tokens: ID, identity, label and expiry, separated by tabs."""
    from openlore.access.credentials import inbox_tokens

    with transaction(settings) as connection:
        found = inbox_tokens.live(connection)
    if as_json:
        click.echo(json.dumps([_describe(each) for each in found], indent=2))
        return
    for each in found:
        expiry = moment(each.expires) or "never"
        click.echo("\t".join([each.id, each.principal_name, each.label, expiry]))


@token.command()
@click.argument("token_id", metavar="ID")
@json_option
@with_settings
def revoke(settings: "Settings", token_id: str, as_json: bool) -> None:
    """Revoke a token, named by its ID or by the token itself."""
    from openlore.access.credentials import inbox_tokens

    with transaction(settings, write=True) as connection:
        found = inbox_tokens.by_id(connection, token_id)
        found = found or inbox_tokens.by_secret(connection, token_id)
        if found is None:
            raise ConfigError("there is no such token; see openlore inbox token list")
        inbox_tokens.revoke(connection, found)
    report(as_json, _describe(found), f"Revoked {found.id} of {found.principal_name}")


def _describe(token: "InboxToken") -> dict[str, Any]:
    about = {"id": token.id, "identity": token.principal_name, "label": token.label}
    times = {"createdAt": moment(token.created), "expiresAt": moment(token.expires)}
    return {**about, "docset": token.docset, **times}
