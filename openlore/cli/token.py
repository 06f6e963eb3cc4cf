"""`openlore token`: bearer tokens for MCP and the API."""

import json
import time
from typing import TYPE_CHECKING, Any

import click

from openlore.cli._server import json_option, print_records, transaction, with_settings
from openlore.config.errors import ConfigError
from openlore.config.scalars import duration
from openlore.config.settings import Settings
from openlore.vfs.text import timestamp

if TYPE_CHECKING:
    from openlore.store.tokens import Token


@click.group()
def command() -> None:
    """Make, list and revoke bearer tokens. A running server follows at once."""


@command.command()
@click.option("--identity", required=True, help="The identity that the token acts as.")
@click.option("--label", default="", help="A note on what it is for.")
@click.option("--ttl", metavar="DURATION", help="Such as 24h or 90d; by default it never expires.")
@json_option
@with_settings
def create(settings: Settings, identity: str, label: str, ttl: str | None, as_json: bool) -> None:
    """Make a token and print it. It is stored hashed, so it cannot be shown again."""
    from openlore.access.policy import IDENTITY_PREFIX
    from openlore.store import tokens

    try:
        lifetime = None if ttl is None else duration(ttl)
    except ValueError as error:
        raise ConfigError(f"--ttl: {error}, not {ttl!r}") from None
    _require_identity(settings, identity)
    with transaction(settings, write=True) as connection:
        token, secret = tokens.create(
            connection, IDENTITY_PREFIX + identity, identity, label, lifetime
        )
    if as_json:
        click.echo(json.dumps({**_describe(token), "token": secret}, indent=2))
    else:
        click.echo(f"Made {token.id} for {identity}. Copy it now; it is shown once.", err=True)
        click.echo(secret)


@command.command("list")
@json_option
@with_settings
def list_tokens(settings: Settings, as_json: bool) -> None:
    """List the tokens, without their secrets."""
    from openlore.store import tokens

    with transaction(settings) as connection:
        records = [_describe(token) for token in tokens.all_tokens(connection)]
    print_records(records, as_json, "There are no tokens.")


@command.command()
@click.argument("token", metavar="ID")
@with_settings
def revoke(settings: Settings, token: str) -> None:
    """Revoke a token, named by its ID or by the secret itself."""
    from openlore.store import tokens

    with transaction(settings, write=True) as connection:
        found = tokens.by_id(connection, token) or tokens.by_secret(connection, token)
        if found is None:
            raise ConfigError("there is no such token; see openlore token list")
        tokens.revoke(connection, found.id)
    click.echo(f"Revoked {found.id} of {found.principal_name}")


def revoke_all(settings: Settings, identity: str) -> None:
    from openlore.access.policy import IDENTITY_PREFIX
    from openlore.store import tokens

    with transaction(settings, write=True) as connection:
        for token in tokens.all_tokens(connection):
            if token.principal_id == IDENTITY_PREFIX + identity:
                tokens.revoke(connection, token.id)


def _require_identity(settings: Settings, name: str) -> None:
    from openlore.access.policy_file import load_policy
    from openlore.cli._policy import auth_path, layout_for_checking

    path = auth_path(settings)
    if not path.exists():
        raise ConfigError(f"there is no {path} to look '{name}' up in; name it with --auth")
    if name not in load_policy(path, layout_for_checking(settings)).identities:
        raise ConfigError(f"{path} has no identity '{name}'")


def _describe(token: "Token") -> dict[str, Any]:
    times = {
        "createdAt": token.created,
        "expiresAt": token.expires,
        "lastUsedAt": token.last_used,
        "revokedAt": token.revoked,
    }
    return {
        "id": token.id,
        "identity": token.principal_name,
        "label": token.label,
        "state": token.fault(time.time()) or "active",
        **{name: value and timestamp(value) for name, value in times.items()},
    }
