"""`openlore status`."""

import click

from openlore.cli.client.saved import matching
from openlore.cli.client.target import Target
from openlore.cli.subcommands._client import about, program, report, summary, with_target


@click.command("status")
@with_target
def command(target: Target, as_json: bool) -> None:
    """Say whether you hold a session that has not expired. Does not ask the server."""
    session = next((saved.session for saved in matching(target) if saved.is_active), None)
    record = {
        "active": session is not None,
        **about(target, session["project"] if session else None),
        "session": session,
    }
    absent = f"Not logged in to {target.host}. Run `{program()} login`."
    report(as_json, record, summary(session) if session else absent)
