"""Options and output that the client's commands share."""

import json
import os
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from openlore.cli.client.target import Target, find_target

Body = Callable[..., None]


def client_options(function: Body) -> Body:
    """Add the options that are passed as `host`, `viewer_origin`, `project`, `agent`, `as_json`."""
    for option in (
        click.option("--json", "as_json", is_flag=True, help="Print JSON."),
        click.option("--agent", metavar="NAME", help="Keep this agent apart from your others."),
        click.option("--project", metavar="SLUG", help="The project to work in."),
        click.option("--viewer-origin", metavar="URL", help="Default http://HOST:8080."),
        click.option("--host", "--server", "host", metavar="HOST", help="A name or an SSH alias."),
    ):
        option(function)
    return function


def with_target(function: Body) -> Body:
    """Add the options that name a server, and pass their `Target` as the first argument."""

    @wraps(function)
    def run(**given: Any) -> None:
        names = {key: given.pop(key) for key in Target._fields}
        function(find_target(**names), **given)

    return client_options(run)


def session_options(function: Body) -> Body:
    """Add the options that are passed as `ttl_seconds` and `scopes`."""
    about = "Default 3600; at most a day."
    click.option("--ttl-seconds", type=click.IntRange(1), metavar="N", help=about)(function)
    return scopes_option("Ask for fewer scopes.")(function)


def scopes_option(about: str) -> Callable[[Body], Body]:
    def split(context: object, option: object, text: str | None) -> list[str] | None:
        return None if text is None else text.replace(",", " ").split()

    return click.option("--scopes", metavar="A,B", callback=split, help=about)


def about(target: Target, project: str | None = None) -> dict[str, Any]:
    """The fields that name the server and project in each command's JSON output."""
    project = target.project or project or "default"
    return {"host": target.host, "server": target.host, "project": project}


def report(as_json: bool, record: dict[str, Any], text: str) -> None:
    click.echo(json.dumps(record, indent=2) if as_json else text)


def summary(session: dict[str, Any]) -> str:
    """Who is logged in and until when, with the ssh command to use."""
    from openlore.base.text import printable

    project = f", in the project {session['project']}" if session["project"] else ""
    who = f"{session.get('login')}{project}, until {session['expiresAt']}"
    return printable(f"Logged in as {who}. Connect with:\n{session['sshCommand']}", keep="\n")


def program() -> str:
    """The name under which the client was started."""
    return "docs-ssh" if os.path.basename(sys.argv[0]).startswith("docs-ssh") else "openlore"


def guidance_command(kind: str, purpose: str, usual_file: str | None = None) -> click.Command:
    """The command that prints or installs one kind of guidance."""

    @click.command(kind, help=purpose)
    @click.option("--output", "-o", metavar="FILE", help="Write it here. Safe to repeat.")
    @click.option("--append", is_flag=True, help="Add it to a file that holds other text.")
    @click.option("--force", is_flag=True, help="Replace a file that holds other text.")
    @with_target
    def command(
        target: Target, output: str | None, append: bool, force: bool, as_json: bool
    ) -> None:
        from openlore.cli.client.installing import install
        from openlore.commands.workspace._guidance import guidance

        host = None if target.host == Target().host else target.host
        made = guidance(kind, program(), host, target.viewer_origin, target.project)
        output = output or (usual_file if append else None)
        if output is None and append:
            raise click.UsageError("--append needs --output")
        if output in (None, "-", "/dev/stdout"):
            report(as_json, {**about(target), "text": made.text}, made.text.rstrip("\n"))
            return
        changed = install(Path(str(output)), made, append, force)
        record = {**about(target), "path": os.path.abspath(str(output)), "changed": bool(changed)}
        written = " and ".join(os.path.join(os.path.dirname(str(output)), x) for x in changed)
        report(as_json, record, f"Wrote {written}" if changed else f"{output} is up to date")

    return command
