"""init: set a project up. It can be run again."""

import os
import re
import shutil
import sys
from contextlib import suppress

import click

from openlore.cli.knowledge.common import complain, current_config, say
from openlore.cli.knowledge.reports import run_sync
from openlore.knowledge import config_edits as edits
from openlore.knowledge.claude_files import updated_files
from openlore.knowledge.config import Config, load_config, project_file
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.files import Json, write_json
from openlore.knowledge.scope import open_project


@click.command("init")
@click.option(
    "--level",
    "levels",
    multiple=True,
    metavar="[NAME=]REPO[#BRANCH]",
    help="A shared level. Repeat it, from the closest team outward.",
)
@click.option("--from", "model", metavar="PROJECT", help="Reuse that project's levels.")
@click.option("--no-levels", is_flag=True, help="Ask nothing, and add no shared level.")
@click.option("--no-sync", is_flag=True, help="Leave the first sync for later.")
def init_command(
    levels: tuple[str, ...], model: str | None, no_levels: bool, no_sync: bool
) -> None:
    """Set up this folder: its levels, the MCP server and the hooks."""
    if no_levels and (levels or model):
        raise click.UsageError("--no-levels goes with neither --level nor --from")
    root = os.path.realpath(os.curdir)
    # Whatever is broken is found before anything is written.
    config, claude_files = load_config(root), updated_files(root)
    items = [*(_levels_of(model) if model else ()), *map(_read_flag, levels)]
    is_new = not os.path.exists(project_file(root))
    if not (items or no_levels) and sys.stdin.isatty():
        items = _interview(config, root, is_new)
    if items or is_new:
        with edits.editing(root) as inner:
            inner.setdefault("hierarchy", [])
            for item in items:
                edits.add_level(inner, root, item, complain)
    edits.register(root)
    config = current_config()
    say(f"Registered {root}, with the levels {', '.join(x.name for x in config.levels)}.")
    for path, document in claude_files.items():
        write_json(path, document)
        say(f"Updated {os.path.relpath(path, root)}.")
    if not shutil.which("lore"):
        complain("warning: lore is not on the PATH, where Claude Code will look for it")
    with open_project(config) as project:
        if not config.shared_levels:
            say("To share knowledge with a team, run `lore config add-level`.")
        elif not no_sync and not run_sync(project, force=False):
            complain("the project is set up; fix the above, then run `lore sync`")
            sys.exit(1)


def _read_flag(text: str) -> Json:
    found = re.fullmatch(r"(?:([^=/:]+)=)?(.*?)(?:#([^#]+))?", text, re.S)
    assert found is not None
    return {"name": found[1], "repo": found[2], "branch": found[3]}


def _levels_of(project: str) -> list[Json]:
    if not os.path.exists(project_file(project)):
        raise KnowledgeError(f"{project} has no .lore/config.json")
    return [edits.item_of(level) for level in load_config(os.path.realpath(project)).shared_levels]


def _interview(config: Config, root: str, is_new: bool) -> list[Json]:
    if not is_new:
        say(f"This project has the levels {', '.join(level.name for level in config.levels)}.")
        if not click.confirm("Add another?"):
            return []
    elif reused := _offer_reuse(config):
        return reused
    say("Name the shared levels, from the closest team outward. An empty answer ends the list.")
    draft: Json = {"hierarchy": [edits.item_of(level) for level in config.shared_levels]}
    while repo := click.prompt("Repository", default="", show_default=False).strip():
        branch = click.prompt("  Branch (empty for its default)", default="", show_default=False)
        name = click.prompt("  Name", default=f"level-{len(draft['hierarchy']) + 1}")
        trial = dict(draft)
        try:
            edits.add_level(trial, root, {"name": name, "repo": repo, "branch": branch}, complain)
            edits.check({"lore": trial}, root)
            draft = trial
        except KnowledgeError as error:
            complain(str(error))
    added: list[Json] = draft["hierarchy"][len(config.shared_levels) :]
    return added


def _offer_reuse(config: Config) -> list[Json]:
    offers = []
    for project in config.projects:
        with suppress(KnowledgeError):
            if items := _levels_of(project):
                offers.append(items)
                say(f"{len(offers)}. {project}: {', '.join(item['name'] for item in items)}")
    if not offers:
        return []
    question = "Reuse the levels of which project (0 for none)"
    choice: int = click.prompt(question, type=click.IntRange(0, len(offers)), default=0)
    return offers[choice - 1] if choice else []
