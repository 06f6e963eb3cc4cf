"""`openlore role`: the roles of lore.json, and what they are allowed and denied."""

import click

from openlore.access.policy.docsets import AccessLevel
from openlore.access.policy.document import Path
from openlore.access.policy.editing import JsonText
from openlore.access.policy.roles import GUEST
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.cli.subcommands._policy import auth_path, edited_policy, require
from openlore.cli.subcommands._server import with_settings

_name_option = click.option("--name", "--role", "role", required=True, help="The role.")
_role_option = click.option("--role", required=True, help=f"A role, or {GUEST}.")
_docset_option = click.option("--docset", required=True)
_capability_option = click.option("--capability", required=True, help="Such as spawn.")


@click.group()
def command() -> None:
    """Edit the roles of lore.json. A running server follows at once."""


@command.command()
@_name_option
@click.option("--comment", help="A note for whoever reads the file.")
@with_settings
def add(settings: Settings, role: str, comment: str | None) -> None:
    """Add a role, with no rights yet."""
    with edited_policy(settings) as document:
        if role in (document.get(("roles",)) or ()):
            raise ConfigError(f"{auth_path(settings)} already has a role '{role}'")
        if role.startswith("//"):
            raise ConfigError("a name that starts with // is a comment")
        document.set(("roles", role), {"comment": comment} if comment else {})
    click.echo(f"Added role {role} to {auth_path(settings)}")


@command.command()
@_name_option
@with_settings
def remove(settings: Settings, role: str) -> None:
    """Remove a role that no identity holds, with its grants and denials."""
    with edited_policy(settings) as document:
        require(document, "roles", role)
        identities = document.get(("identities",)) or ()
        if holders := [each["name"] for each in identities if role in (each.get("roles") or ())]:
            raise ConfigError(
                f"the role '{role}' is held by {', '.join(holders)}; "
                "take it away first, with `openlore identity role remove`"
            )
        for docset in document.get(("docsets",)) or ():
            _discard(document, _access(docset, "allow"), role)
            _discard(document, _access(docset, "deny"), role)
        document.remove(("roles", role))
    click.echo(f"Removed role {role} from {auth_path(settings)}")


@command.command()
@_role_option
@_docset_option
@click.option("--grant", "level", default="ro", help="ro (the default), publish or rw.")
@with_settings
def grant(settings: Settings, role: str, docset: str, level: str) -> None:
    """Grant a role a docset, in place of any grant that it has on it."""
    if level not in [each.value for each in AccessLevel]:
        raise ConfigError(f"--grant: expected ro or publish or rw, not '{level}'")
    with edited_policy(settings) as document:
        _require_both(document, role, docset)
        document.set((*_access(docset, "allow"), role), level)
        is_denied = role in (document.get(_access(docset, "deny")) or ())
    denial = ", but is still denied it; see `openlore role undeny`" * is_denied
    click.echo(f"{role} has {level} on {docset}{denial}")


@command.command()
@_role_option
@_docset_option
@with_settings
def revoke(settings: Settings, role: str, docset: str) -> None:
    """Take away a role's grant on a docset."""
    with edited_policy(settings) as document:
        _require_both(document, role, docset)
        by_default = role == GUEST and _discard(document, ("default",), docset)
        if not (_discard(document, _access(docset, "allow"), role) or by_default):
            raise ConfigError(f"the role '{role}' has no grant on '{docset}'")
    click.echo(f"{role} has no grant on {docset}")


@command.command()
@_role_option
@_docset_option
@with_settings
def deny(settings: Settings, role: str, docset: str) -> None:
    """Hide a docset from all who hold a role, whatever else grants it to them."""
    with edited_policy(settings) as document:
        _require_both(document, role, docset)
        _include(document, _access(docset, "deny"), role)
    click.echo(f"{role} is denied {docset}")


@command.command()
@_role_option
@_docset_option
@with_settings
def undeny(settings: Settings, role: str, docset: str) -> None:
    """Lift the denial of a docset to a role."""
    with edited_policy(settings) as document:
        _require_both(document, role, docset)
        if not _discard(document, _access(docset, "deny"), role):
            raise ConfigError(f"the role '{role}' is not denied '{docset}'")
    click.echo(f"{role} is no longer denied {docset}")


@command.group("capability")
def capabilities() -> None:
    """Allow or deny a role a capability. One denial beats every allowance."""


@capabilities.command("allow")
@_name_option
@_capability_option
@with_settings
def allow_capability(settings: Settings, role: str, capability: str) -> None:
    """Give a capability to all who hold a role."""
    with edited_policy(settings) as document:
        _include(document, _capabilities(document, role, "allow"), capability)
    click.echo(f"{role} is allowed {capability}")


@capabilities.command("deny")
@_name_option
@_capability_option
@with_settings
def deny_capability(settings: Settings, role: str, capability: str) -> None:
    """Withhold a capability from all who hold a role."""
    with edited_policy(settings) as document:
        _include(document, _capabilities(document, role, "deny"), capability)
    click.echo(f"{role} is denied {capability}")


@capabilities.command("remove")
@_name_option
@_capability_option
@click.option("--effect", default="", help="Which list to remove it from: allow or deny.")
@with_settings
def remove_capability(settings: Settings, role: str, capability: str, effect: str) -> None:
    """Remove a capability from what a role is allowed, or from what it is denied."""
    if effect not in ("allow", "deny"):
        raise ConfigError("give --effect allow or --effect deny")
    with edited_policy(settings) as document:
        if not _discard(document, _capabilities(document, role, effect), capability):
            raise ConfigError(f"the role '{role}' does not {effect} '{capability}'")
    click.echo(f"{role} does not {effect} {capability} any more")


def _require_both(document: JsonText, role: str, docset: str) -> None:
    if role != GUEST:
        require(document, "roles", role)
    require(document, "docsets", docset)


def _access(docset: str, effect: str) -> Path:
    return "docsets", docset, "access", effect


def _capabilities(document: JsonText, role: str, effect: str) -> Path:
    require(document, "roles", role)
    return "roles", role, effect, "capabilities"


def _include(document: JsonText, path: Path, name: str) -> None:
    if name not in (document.get(path) or ()):
        document.append(path, name)


def _discard(document: JsonText, path: Path, name: str) -> bool:
    """Remove `name` from the list or object at `path`. False if it is not there."""
    found = document.get(path) or ()
    if name in found:
        document.remove((*path, found.index(name) if isinstance(found, list) else name))
    return name in found
