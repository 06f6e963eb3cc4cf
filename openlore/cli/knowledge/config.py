"""`lore config`: show, set, edit and add-level."""

import json
import os

import click

from openlore.cli.knowledge.common import complain, current_config, say
from openlore.knowledge import config_edits as edits
from openlore.knowledge.config import find_project
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.files import read_json, write_json

_global = click.option("--global", "is_global", is_flag=True, help="Your own file.")


def _project() -> str:
    root = find_project(os.curdir)
    if root is None:
        raise KnowledgeError("this folder is in no project: run `lore init`, or use --global")
    return root


@click.group("config")
def config_command() -> None:
    """Show or change the settings."""


@config_command.command()
@_global
@click.option("--project", "is_project", is_flag=True, help="The project's file.")
def show(is_global: bool, is_project: bool) -> None:
    """Print the settings in force, or one of the two files."""
    if is_global and is_project:
        raise click.UsageError("give --global or --project, not both")
    if is_global or is_project:
        root = None if is_global else _project()
        document = read_json(edits.file_of(root)) or {"lore": {}}
        edits.check(document, root)
    else:
        document = edits.describe(current_config())
    say(json.dumps(document, indent=2, ensure_ascii=False))


@config_command.command("set", context_settings={"ignore_unknown_options": True})
@_global
@click.argument("key")
@click.argument("value")
def set_command(is_global: bool, key: str, value: str) -> None:
    """Set KEY, such as lore.llm.provider. A VALUE that is JSON is read as JSON."""
    root = None if is_global else _project()
    say(f"{key} = {json.dumps(edits.set_value(root, key, value))} in {edits.file_of(root)}")


@config_command.command()
@_global
def edit(is_global: bool) -> None:
    """Open the project's file in $VISUAL or $EDITOR, and check it afterwards."""
    root = None if is_global else _project()
    path = edits.file_of(root)
    if not os.path.exists(path):
        write_json(path, {"lore": {}})
    click.edit(filename=path)
    for warning in edits.check(read_json(path), root).warnings:
        complain(f"warning: {warning}")


@config_command.command("add-level")
@click.option("--repo", prompt="Repository", help="A URL, host/owner/name, or a path.")
@click.option("--branch", help="Default: the repository's default branch.")
@click.option("--name")
@click.option("--level", type=click.IntRange(1), metavar="N", help="Default: above the others.")
@click.option("--description", help="Tells agents what belongs at this level.")
@click.option("--read-only", is_flag=True, help="Take no proposals.")
def add_level(read_only: bool, **item: object) -> None:
    """Add a shared level to the project."""
    root = _project()
    with edits.editing(root) as inner:
        edits.add_level(inner, root, item | {"writable": False if read_only else None}, complain)
    say(f"The level is in {edits.file_of(root)}. Run `lore sync` to fetch it.")
