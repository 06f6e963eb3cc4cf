"""`openlore config`: the client's .docs-ssh.toml."""

import os
from typing import Any

import click

from openlore.base.errors import ConfigError
from openlore.base.files import write_atomically
from openlore.cli.client.saved import SavedSession, matching
from openlore.cli.client.target import FILE_NAME, Target, find_target
from openlore.cli.subcommands._client import about, client_options, program, report


@click.group()
def command() -> None:
    """Tell the client which server and project a repository uses."""


@command.command()
@click.option("--output", "-o", metavar="FILE", default=FILE_NAME, show_default=True)
@click.option("--force", is_flag=True, help="Replace the file if it is there.")
@client_options
def init(output: str, force: bool, as_json: bool, **names: Any) -> None:
    """Write .docs-ssh.toml."""
    from openlore.cli.client.route import route_to

    path = os.path.abspath(output)
    if os.path.lexists(path) and not force:
        raise ConfigError(f"{output} already exists; --force replaces it")
    try:
        target = find_target(**names)
    except ConfigError:
        if not force:
            raise
        target = find_target(**names, use_file=False)
    saved = next((each for each in matching(target) if each.is_active), None)
    known = saved.record if saved else {}
    target = target._replace(
        viewer_origin=target.viewer_origin
        or known.get("viewerOrigin")
        or route_to(target).viewer_origin,
        project=target.project or known.get("project") or "default",
    )
    projects = _projects(saved, target) if saved else None
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        write_atomically(path, target.as_toml().encode())
    except OSError as error:
        raise ConfigError(f"cannot write {output}: {error.strerror}") from None
    record = {"path": path, **about(target), "viewerOrigin": target.viewer_origin}
    if projects is None:
        record["loginRequired"], hint = True, f"Next, run `{program()} login`."
    else:
        record["projects"] = projects
        hint = f"Your projects: {', '.join(each['slug'] for each in projects) or 'none'}."
    report(as_json, record, f"Wrote {output} for the project {target.project}. {hint}")


def _projects(saved: SavedSession, target: Target) -> list[dict[str, Any]] | None:
    from openlore.cli.client.remote import post

    try:
        proof = saved.logouts[-1]
        listed = post(proof["viewerOrigin"], "/api/ssh-sessions/projects", proof)["projects"]
        slugs = [str(each["slug"]) for each in listed]
    except (ConfigError, LookupError, TypeError) as error:
        click.echo(f"openlore: warning: cannot list your projects: {error}", err=True)
        return None
    if target.project not in slugs:
        click.echo(f"openlore: warning: your session has no project {target.project}", err=True)
    return [{"slug": slug, "current": slug == target.project} for slug in slugs]
