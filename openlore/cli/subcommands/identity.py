"""`openlore identity`: the identities of lore.json."""

import json
import os
from pathlib import Path

import click

from openlore.access.credentials.public_keys import key_blob
from openlore.access.policy.docsets import AccessLevel
from openlore.access.policy.editing import JsonText
from openlore.base.config.files import read_text
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.cli.subcommands._policy import (
    auth_path,
    current_policy,
    edited_policy,
    position_of,
    require,
)
from openlore.cli.subcommands._server import json_option, print_records, with_settings

_FIRST_POLICY = json.dumps({"docsets": {"all": {"paths": ["/"]}}}, indent=2) + "\n"


@click.group()
def command() -> None:
    """Add, list and remove the identities of lore.json. A running server follows at once."""


@command.command()
@click.option("--name", required=True, help="What whoami prints.")
@click.option("--role", "roles", multiple=True, help="A role to hold; may be repeated.")
@click.option("--docset", help="A docset to grant directly.")
@click.option(
    "--grant",
    type=click.Choice([level.value for level in AccessLevel]),
    help="The access to --docset (default ro).",
)
@click.option("--key", help="An SSH public key, or the path of its .pub file.")
@click.option("--comment", help="A note for whoever reads the file.")
@click.option("--home", help="The docset that is its $HOME.")
@click.option("--capability", "capabilities", multiple=True, help="Such as approve@oncall.")
@with_settings
def add(
    settings: Settings,
    name: str,
    roles: tuple[str, ...],
    docset: str | None,
    grant: str | None,
    key: str | None,
    comment: str | None,
    home: str | None,
    capabilities: tuple[str, ...],
) -> None:
    """Add an identity. With --docset, a missing file is made, with the docset `all` at /."""
    if grant and not docset:
        raise click.UsageError("--grant needs --docset")
    path, grant = auth_path(settings), grant or AccessLevel.READ.value
    entry = {
        "name": name,
        "comment": comment,
        "public_key": None if key is None else _key_line(key),
        "roles": list(dict.fromkeys(roles)),
        "docsets": docset and {docset: grant},
        "home": home,
        "capabilities": list(capabilities),
    }
    with edited_policy(settings, _FIRST_POLICY if docset else None) as document:
        if position_of(document, name.strip()) is not None:
            raise ConfigError(f"{path} already has an identity '{name}'")
        for each in filter(None, (docset, home)):
            require(document, "docsets", each)
        for each in roles:
            require(document, "roles", each)
        document.append(("identities",), {k: v for k, v in entry.items() if v or k == "name"})
    held = [*(f"the role {each}" for each in roles), *([f"{grant} on {docset}"] if docset else [])]
    click.echo(f"Added identity {name} with {' and '.join(held) or 'no grant'} to {path}")


@command.command("list")
@json_option
@with_settings
def list_identities(settings: Settings, as_json: bool) -> None:
    """List the identities, with all that their roles and direct grants give them."""
    records = [
        {
            "name": identity.name,
            "grants": {name: grant.value for name, grant in identity.grants.items()},
            "home": identity.home,
            "capabilities": sorted(identity.capabilities),
            "key": identity.key,
            "comment": identity.comment,
            "roles": list(identity.role_names),
        }
        for identity in current_policy(settings).identities.values()
    ]
    print_records(records, as_json, "There are no identities.")


@command.command()
@click.argument("positional", metavar="NAME", required=False)
@click.option("--name", help="The same as the argument.")
@with_settings
def remove(settings: Settings, positional: str | None, name: str | None) -> None:
    """Remove an identity and revoke its tokens and passkeys. Its files and their history stay."""
    if not (name := name or positional):
        raise click.UsageError("name the identity to remove")
    with edited_policy(settings) as document:
        document.remove(("identities", _position(settings, document, name)))
    if settings.database or settings.data_dir.exists():
        from openlore.cli.subcommands.token import revoke_all

        # Otherwise a later identity of the same name would inherit them.
        revoke_all(settings, name)
    click.echo(f"Removed identity {name} from {auth_path(settings)}")


@command.group("role")
def role_group() -> None:
    """Give an identity a role, or take one away."""


@role_group.command("add")
@click.option("--identity", required=True)
@click.option("--role", required=True)
@with_settings
def add_role(settings: Settings, identity: str, role: str) -> None:
    """Give an identity a role."""
    with edited_policy(settings) as document:
        path = "identities", _position(settings, document, identity), "roles"
        require(document, "roles", role)
        if role not in (document.get(path) or ()):
            document.append(path, role)
    click.echo(f"{identity} holds the role {role}")


@role_group.command("remove")
@click.option("--identity", required=True)
@click.option("--role", required=True)
@with_settings
def remove_role(settings: Settings, identity: str, role: str) -> None:
    """Take a role from an identity."""
    with edited_policy(settings) as document:
        path = "identities", _position(settings, document, identity), "roles"
        if role not in (held := document.get(path) or []):
            raise ConfigError(f"'{identity}' does not hold the role '{role}'")
        document.remove((*path, held.index(role)))
    click.echo(f"{identity} no longer holds the role {role}")


def _position(settings: Settings, document: JsonText, name: str) -> int:
    if (position := position_of(document, name)) is None:
        raise ConfigError(f"{auth_path(settings)} has no identity '{name}'")
    return position


def _key_line(key: str) -> str:
    named = os.path.expanduser(key)
    line = read_text(Path(named), "the key file") if os.path.isfile(named) else key
    try:
        key_blob(line)
    except ValueError as error:
        raise ConfigError(f"--key: {error}") from None
    return line.strip()
