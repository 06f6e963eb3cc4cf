"""`lore init` and `lore uninstall`. Both are safe to repeat."""

import os
import re
import shutil
import sys
from contextlib import suppress

import click

from openlore.base.coding_agents import AGENTS, CLAUDE_CODE, CODEX, CodingAgent
from openlore.cli.agents.detection import agent_option, used_agents
from openlore.cli.agents.project_files import ProjectFiles
from openlore.cli.agents.reporting import dry_run_option, save_and_report
from openlore.cli.knowledge import agent_setup
from openlore.cli.knowledge.common import complain, current_config, ensure_model, say
from openlore.cli.knowledge.reports import run_sync
from openlore.knowledge import config_edits as edits
from openlore.knowledge.config import Config, find_project, load_config, project_file
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.files import Json
from openlore.knowledge.owners import transfer
from openlore.knowledge.scope import open_project

_CONFIG = project_file("")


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
@click.option("--no-sync", is_flag=True, help="Leave the first sync and the model for later.")
@click.option("--moved-from", metavar="FOLDER", help="Take over the entries of its old place.")
@agent_option
def init_command(
    levels: tuple[str, ...],
    model: str | None,
    no_levels: bool,
    no_sync: bool,
    moved_from: str | None,
    agents: list[CodingAgent],
) -> None:
    """Set up this folder: its levels, and the MCP server and hooks for each coding agent."""
    if no_levels and (levels or model):
        raise click.UsageError("--no-levels goes with neither --level nor --from")
    root = os.path.realpath(os.curdir)
    # Whatever is broken is found before anything is written.
    config, files = load_config(root), ProjectFiles(root)
    agents = agents or _usual_agents(files)
    agent_setup.install(files, agents)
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
    save_and_report(files)
    say(f"Set up for {', '.join(agent.title for agent in agents)}.")
    if CODEX in agents:
        say("Codex runs the server and the hooks once you trust them there.")
    if not shutil.which("lore"):
        complain("warning: lore is not on the PATH, where agents will look for it")
    if not no_sync:
        ensure_model(config, always=True)
    with open_project(config) as project:
        if moved_from:
            count = transfer(project.store, os.path.realpath(moved_from), config.owner)
            say(f"Took over {count} entries from {moved_from}.")
        if not config.shared_levels:
            say("To share knowledge with a team, run `lore config add-level`.")
        elif not no_sync and not run_sync(project, force=False):
            complain("the project is set up; fix the above, then run `lore sync`")
            sys.exit(1)


@click.command("uninstall")
@agent_option
@dry_run_option
def uninstall_command(agents: list[CodingAgent], dry_run: bool) -> None:
    """Take the MCP server and the hooks out of this project. Your entries and levels stay."""
    root = find_project(os.curdir) or os.path.realpath(os.curdir)
    files = ProjectFiles(root)
    agent_setup.uninstall(files, agents or AGENTS)
    is_last = not agent_setup.installed_agents(files)
    # Without its config, only the top of a git repository is still known as a project.
    is_repository = os.path.exists(os.path.join(root, ".git"))
    if is_last and is_repository and files.json(_CONFIG) == {"lore": {"hierarchy": []}}:
        files.edit(_CONFIG, lambda text: "")
    if not save_and_report(files, dry_run=dry_run):
        say("No agent is set up here.")
    if is_last and not dry_run:
        edits.unregister(root)
        kept = f", and the levels in {_CONFIG}" if files.exists(_CONFIG) else ""
        say(f"Your entries are kept{kept}. `lore init` sets the project up again.")


def _usual_agents(files: ProjectFiles) -> list[CodingAgent]:
    """The agents that the project uses. A first run also sets up Claude Code."""
    first = [] if agent_setup.installed_agents(files) else [CLAUDE_CODE]
    return [agent for agent in AGENTS if agent in (*first, *used_agents(files))]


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
