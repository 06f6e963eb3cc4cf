"""`openlore identity`: the identities of lore.json."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

import click

from openlore.access.credentials.public_keys import key_blob
from openlore.access.policy.docsets import AccessLevel
from openlore.access.policy.document import Value
from openlore.access.policy.layout import Layout
from openlore.access.policy.lore_json import read_policy
from openlore.access.policy.model import IDENTITY_PREFIX, Policy
from openlore.base.config.files import read_text
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.cli.subcommands._policy import auth_path, layout_for_checking
from openlore.cli.subcommands._server import json_option, print_records, transaction, with_settings


@click.group()
def command() -> None:
    """Add, list and remove the identities of lore.json. A running server follows at once."""


@command.command()
@click.option("--name", required=True, help="What whoami prints.")
@click.option("--docset", required=True, help="The docset to grant.")
@click.option("--grant", default="ro", type=click.Choice([grant.value for grant in AccessLevel]))
@click.option("--key", help="An SSH public key, or the path of its .pub file.")
@click.option("--comment", help="A note for whoever reads the file.")
@click.option("--home", help="Make the docset its $HOME; must be the same as --docset.")
@click.option("--capability", "capabilities", multiple=True, help="Such as approve@oncall.")
@with_settings
def add(
    settings: Settings,
    name: str,
    docset: str,
    grant: str,
    key: str | None,
    comment: str | None,
    home: str | None,
    capabilities: tuple[str, ...],
) -> None:
    """Add an identity. A missing file is made, with the docset `all` at /."""
    if home not in (None, docset):
        raise ConfigError(f"--home must be the granted docset, '{docset}'")
    path, layout = auth_path(settings), layout_for_checking(settings)
    document: dict[str, Any] = {"docsets": {"all": {"paths": ["/"]}}}
    if path.exists():
        document, policy = _load(path, layout)
        if name in policy.identities:
            raise ConfigError(f"{path} already has an identity '{name}'")
    if docset not in (known := document.get("docsets") or {}):
        raise ConfigError(f"{path} has no docset '{docset}'; it has {', '.join(known) or 'none'}")
    entry = {
        "name": name,
        "comment": comment,
        "public_key": None if key is None else _key_line(key),
        "docsets": {docset: grant},
        "home": home,
        "capabilities": list(capabilities),
    }
    earlier = document.get("identities") or []
    document["identities"] = [*earlier, {key: value for key, value in entry.items() if value}]
    _save(path, document, layout)
    click.echo(f"Added identity {name} with {grant} on {docset} to {path}")


@command.command("list")
@json_option
@with_settings
def list_identities(settings: Settings, as_json: bool) -> None:
    """List the identities with their grants."""
    _, policy = _load(auth_path(settings), layout_for_checking(settings))
    records = [
        {
            "name": identity.name,
            "grants": {name: grant.value for name, grant in identity.grants.items()},
            "home": identity.home,
            "capabilities": sorted(identity.capabilities),
            "key": identity.key,
            "comment": identity.comment,
        }
        for identity in policy.identities.values()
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
    path, layout = auth_path(settings), layout_for_checking(settings)
    document, policy = _load(path, layout)
    if name not in policy.identities:
        raise ConfigError(f"{path} has no identity '{name}'")
    kept = [entry for entry in document["identities"] if entry["name"].strip() != name]
    _save(path, {**document, "identities": kept}, layout)
    if settings.database or settings.data_dir.exists():
        from openlore.cli.subcommands.token import revoke_all

        # Otherwise a later identity of the same name would inherit them.
        revoke_all(settings, name)
        _forget_sign_ins(settings, name)
    click.echo(f"Removed identity {name} from {path}")


def _forget_sign_ins(settings: Settings, name: str) -> None:
    from openlore.access.credentials import links, passkey_import

    try:
        # Those that no server has imported yet must be on record as revoked, too.
        found = passkey_import.read_passkeys(settings.passkeys.passkeys_file)
    except ConfigError as error:
        click.echo(f"openlore: warning: {error}", err=True)
        found = []
    with transaction(settings, write=True) as connection:
        passkey_import.copy_in(connection, [each for each in found if each.principal_name == name])
        links.forget(connection, IDENTITY_PREFIX + name)


def _key_line(key: str) -> str:
    named = os.path.expanduser(key)
    line = read_text(Path(named), "the key file") if os.path.isfile(named) else key
    try:
        key_blob(line)
    except ValueError as error:
        raise ConfigError(f"--key: {error}") from None
    return line.strip()


def _load(path: Path, layout: Layout) -> tuple[dict[str, Any], Policy]:
    text = read_text(path, "the auth file")
    policy = read_policy(text, str(path), layout)
    return Value.parse(text, str(path)).read(dict), policy


def _save(path: Path, document: dict[str, Any], layout: Layout) -> None:
    """Checked first and swapped whole, since a server may read it at any moment."""
    text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    read_policy(text, str(path), layout)
    real = path.resolve()
    try:
        with tempfile.TemporaryDirectory(dir=real.parent) as folder:
            draft = Path(folder, "draft")
            with draft.open("w", encoding="utf-8") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            if real.exists():
                draft.chmod(real.stat().st_mode & 0o777)
            draft.replace(real)
    except OSError as error:
        raise ConfigError(f"cannot write {path}: {error.strerror}") from None
