"""Finds out which coding agents a project uses."""

import os
import shutil
from collections.abc import Iterable

import click

from openlore.base.coding_agents import AGENTS, CLAUDE_CODE, CODEX, CodingAgent
from openlore.cli.agents.markdown_blocks import other_text
from openlore.cli.agents.project_files import ProjectFiles

_BY_NAME = {
    **{agent.name: agent for agent in AGENTS},
    **{agent.title.lower().replace(" ", ""): agent for agent in AGENTS},
    "copilot": next(agent for agent in AGENTS if agent.name == "vscode"),
}


def used_agents(files: ProjectFiles) -> list[CodingAgent]:
    """The agents that have files in the project."""
    found = [x for x in AGENTS if any(os.path.lexists(files.root / sign) for sign in x.signs)]
    # Most agents read AGENTS.md, so it points to Codex only if nothing points elsewhere.
    if other_text(files.read("AGENTS.md")) and (not found or shutil.which(CODEX.program)):
        found = [agent for agent in AGENTS if agent in found or agent == CODEX]
    return found


def likely_agents(files: ProjectFiles) -> list[CodingAgent]:
    """The agents that the project uses, else those installed here, else Claude Code."""
    return used_agents(files) or [x for x in AGENTS if shutil.which(x.program)] or [CLAUDE_CODE]


def _named(
    context: click.Context, option: click.Parameter, given: Iterable[str]
) -> list[CodingAgent]:
    chosen = set()
    for name in (part for each in given for part in each.split(",")):
        plain = "".join(filter(str.isalpha, name.lower()))
        if plain not in (*_BY_NAME, "all"):
            known = ", ".join(agent.name for agent in AGENTS)
            raise click.BadParameter(f"{name!r} is not one of {known}, all")
        chosen |= set(AGENTS) if plain == "all" else {_BY_NAME[plain]}
    return [agent for agent in AGENTS if agent in chosen]


#: Passes `agents`, the list of those that the user named.
agent_option = click.option(
    "--agent",
    "agents",
    multiple=True,
    metavar="NAME",
    callback=_named,
    help=f"{', '.join(agent.name for agent in AGENTS)} or all. It can be repeated.",
)
