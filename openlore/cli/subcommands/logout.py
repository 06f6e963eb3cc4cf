"""`openlore logout`."""

import click

from openlore.base.errors import ConfigError
from openlore.cli.client.saved import matching
from openlore.cli.client.target import Target
from openlore.cli.subcommands._client import about, report, with_target


@click.command("logout")
@with_target
def command(target: Target, as_json: bool) -> None:
    """Revoke your sessions on a host, or those of one project or agent, and delete their keys."""
    found = matching(target)
    revoked = [_revoke(logout) for saved in found for logout in saved.logouts]
    for saved in found:
        saved.remove()
    record = {
        "removed": bool(found),
        "revoked": bool(found) and all(revoked),
        **about(target, found[0].record.get("project") if found else None),
    }
    text = f"Logged out of {target.host}" if found else f"Not logged in to {target.host}"
    report(as_json, record, text)


def _revoke(logout: dict[str, str]) -> bool:
    from openlore.cli.client.remote import post

    try:
        post(logout["viewerOrigin"], "/api/ssh-sessions/revoke", logout)
    except ConfigError as error:
        lasts = f"{logout['username']} is not revoked, and lasts until {logout['expiresAt']}"
        click.echo(f"openlore: warning: {lasts}: {error}", err=True)
        return False
    return True
