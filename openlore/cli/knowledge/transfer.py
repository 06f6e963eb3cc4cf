"""`lore export` and `lore import`."""

import json
import sys

import click
from attrs import asdict

from openlore.base.files import write_atomically
from openlore.cli.knowledge.common import (
    complain,
    current_config,
    ensure_model,
    json_option,
    say,
    say_json,
)
from openlore.knowledge.errors import KnowledgeError, ModelError
from openlore.knowledge.scope import open_project


@click.command("export")
@click.argument("file", default="-")
@click.option("--all-projects", is_flag=True, help="Those of your other projects too.")
@click.option("--force", is_flag=True, help="Replace FILE, even if it is not an export.")
@json_option
def export_command(file: str, all_projects: bool, force: bool, as_json: bool) -> None:
    """Write your individual entries and their history as JSON, to FILE or standard output.

    Shared entries are left out: their repositories hold them.
    """
    from openlore.knowledge.exporting import FORMAT, export
    from openlore.knowledge.files import read_text

    with open_project(current_config()) as project:
        document = export(project, all_projects=all_projects)
        (total,) = project.store.execute(
            "SELECT count(*) FROM entries WHERE source = ''"
        ).fetchone()
    count = len(document["entries"])
    if file in ("-", "/dev/stdout"):
        say_json(document)
    else:
        if not force and (old := read_text(file)) and f'"{FORMAT}"' not in old[:100]:
            raise KnowledgeError(f"{file} is not an export; --force replaces it")
        text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
        write_atomically(file, text.encode(), mode=0o600)
        if as_json:
            say_json({"file": file, "entries": count})
        else:
            say(f"Exported {count} {'entry' if count == 1 else 'entries'} to {file}.")
    if total > count:
        complain(f"{total - count} more belong to other projects; --all-projects exports them too")


@click.command("import")
@click.argument("path")
@click.option("--all-projects", is_flag=True, help="For all of your projects, not only this one.")
@click.option("--overwrite", is_flag=True, help="Replace entries that have other content.")
@click.option("--dry-run", is_flag=True, help="List what would be imported; store nothing.")
@json_option
def import_command(
    path: str, all_projects: bool, overwrite: bool, dry_run: bool, as_json: bool
) -> None:
    """Add entries to your individual level.

    PATH is an export, a Markdown file such as CLAUDE.md, a folder of Markdown, or Lore's
    database. The status is 1 if anything was left out.
    """
    from openlore.knowledge.import_formats import read_bytes, read_path
    from openlore.knowledge.importing import import_contents
    from openlore.knowledge.vectors import embed_missing

    contents = read_bytes("input", sys.stdin.buffer.read()) if path == "-" else read_path(path)
    config = current_config()
    with open_project(config) as project:
        report = import_contents(
            project, contents, all_projects=all_projects, overwrite=overwrite, dry_run=dry_run
        )
        if not dry_run:
            ensure_model(config)
            try:
                embed_missing(project)
            except ModelError as error:
                report.notes.append(f"some entries have no embedding yet: {error}")
    if as_json:
        say_json(asdict(report))
    else:
        for key in [*report.created, *report.replaced] if dry_run else ():
            say(key)
        counts = (
            f"{len(report.created)} new, {len(report.replaced)} replaced, "
            f"{len(report.unchanged)} unchanged, {len(report.problems)} left out"
        )
        say(f"{'Would import' if dry_run else 'Imported'}: {counts}.")
        for line in (*report.notes, *report.problems):
            complain(line)
    if report.problems:
        sys.exit(1)
