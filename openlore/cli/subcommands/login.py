"""`openlore login`."""

import subprocess

import click

from openlore.base.children import child_command
from openlore.cli.client.target import Target
from openlore.cli.subcommands._client import report, session_options, summary, with_target


@click.command("login")
@click.option("--no-open", is_flag=True, help="Print the address, but open no browser.")
@session_options
@with_target
def command(
    target: Target, no_open: bool, ttl_seconds: int | None, scopes: list[str] | None, as_json: bool
) -> None:
    """Get a temporary SSH session, which you approve in a browser."""
    from openlore.cli.client.login import Login

    login = Login(target, ttl_seconds, scopes)

    def show(url: str) -> None:
        click.echo(f"Approve this login at {url}", err=True)
        click.echo(f"The page must show the key {login.fingerprint}", err=True)
        if not no_open:
            _open_browser(url)

    session = login.in_browser(show)
    report(as_json, session, summary(session))


def _open_browser(url: str) -> None:
    """In a process of its own: a browser may block, and may print on our standard output."""
    quiet = subprocess.DEVNULL
    command = [*child_command("webbrowser"), "-t", url]
    subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
