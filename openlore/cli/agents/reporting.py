"""Saves or previews edits to a project's files, and tells the user."""

import click

from openlore.base.text import printable
from openlore.cli.agents.project_files import ProjectFiles

dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes; write nothing.")


def save_and_report(files: ProjectFiles, *, dry_run: bool = False) -> bool:
    """Write the edits and name each file, or show them as diffs. False if there are none."""
    changes = files.changes if dry_run else files.save()
    for change in changes:
        if dry_run:
            click.echo(
                printable(f"Would {change.action} {change.name}:\n{change.diff()}\n", "\n\t")
            )
        else:
            click.echo(f"{change.action.capitalize()}d {change.name}.")
    return bool(changes)
