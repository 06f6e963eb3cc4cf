"""`openlore connect`."""

import os
import re
import shutil
from pathlib import Path

import click

from openlore.base.coding_agents import (
    AGENTS,
    CODEX,
    DEFAULT_NAME,
    TOKEN_VARIABLE,
    CodingAgent,
    McpServer,
)
from openlore.base.config.hosts import is_loopback
from openlore.base.errors import ConfigError
from openlore.base.redaction import mask_secrets
from openlore.cli.agents import connecting
from openlore.cli.agents.checking import SignInNeeded, tools_at, tools_of
from openlore.cli.agents.detection import agent_option, likely_agents
from openlore.cli.agents.mcp_entries import read_entry
from openlore.cli.agents.project_files import ProjectFiles
from openlore.cli.agents.reporting import dry_run_option, save_and_report
from openlore.cli.client.hosts import host_of


@click.command("connect")
@click.argument("target", required=False, metavar="[URL | FOLDER]")
@agent_option
@click.option("--name", default=DEFAULT_NAME, show_default=True, help="The server's name.")
@click.option("--token-env", metavar="VARIABLE", help="Have agents send the token that it holds.")
@click.option("--no-check", is_flag=True, help="Do not try the connection.")
@click.option("--remove", is_flag=True, help="Take out what this command wrote.")
@dry_run_option
def command(
    target: str | None,
    agents: list[CodingAgent],
    name: str,
    token_env: str | None,
    no_check: bool,
    remove: bool,
    dry_run: bool,
) -> None:
    """Connect this repository's coding agents to a server or a folder of documents."""
    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name) or len(name) > 50:
        raise ConfigError("--name: expected lower-case words joined by hyphens, such as api-docs")
    if token_env and not (
        re.fullmatch(r"[A-Z_][A-Z0-9_]*", token_env) and mask_secrets(token_env) == token_env
    ):
        raise ConfigError(f"--token-env: expected a variable's name, such as {TOKEN_VARIABLE}")
    files = ProjectFiles(_repository())
    if remove:
        connecting.disconnect(files, agents or AGENTS, name)
        if not save_and_report(files, dry_run=dry_run):
            click.echo(f"Nothing here is connected to {name}.")
        return
    agents = agents or likely_agents(files)
    server = connecting.server_for(target or connecting.usual_target(files, name), name, files.root)
    if token_env and not server.url:
        raise ConfigError("--token-env goes with a URL; a folder needs no token")
    variable = token_env or connecting.usual_token_variable(files, server)
    server = server._replace(token_variable=variable)
    # An address or a variable's name that came with the repository gets no token unasked.
    may_send_token = bool(token_env or (target and variable in (None, TOKEN_VARIABLE)))
    replaces = any(read_entry(files, agent, name) for agent in agents)
    outcome, failure = "The connection was not tried.", None
    try:
        if not no_check:
            server, outcome = _check(server, files.root, may_send_token)
    except ConfigError as error:
        failure = error
    connecting.connect(files, agents, server, replace_token=bool(token_env))
    if failure and replaces:
        raise ConfigError(f"nothing was changed (see --no-check), as the check failed: {failure}")
    titles = ", ".join(agent.title for agent in agents)
    click.echo(f"Connecting {titles} to {server.url or f'the folder {server.folder}'}.")
    if not save_and_report(files, dry_run=dry_run):
        click.echo("All files are up to date.")
    if failure:
        raise ConfigError(f"the check failed: {failure}")
    click.echo(outcome)
    _warn(server, agents)


def _repository() -> Path:
    here = Path.cwd()
    return next((each for each in (here, *here.parents) if (each / ".git").exists()), here)


def _check(server: McpServer, root: Path, may_send_token: bool) -> tuple[McpServer, str]:
    """Try the server. Returns it, with any token variable that it needs, and a line to print."""
    variable = server.token_variable
    token = os.environ.get(variable, "").strip() if variable and may_send_token else None
    try:
        if server.url:
            tools = tools_at(server.url, token)
        else:
            tools = tools_of(connecting.own_command(server), root)
    except SignInNeeded as refusal:
        if token:
            raise ConfigError(f"{refusal} in ${variable}") from None
        if variable:
            return server, f"The server answers, and needs a token: agents will send ${variable}."
        if refusal.offers_oauth:
            return server, "The server answers. Each agent will ask you to sign in."
        return _check(server._replace(token_variable=TOKEN_VARIABLE), root, may_send_token)
    return server, f"The server answers, with the tools {', '.join(tools)}."


def _warn(server: McpServer, agents: list[CodingAgent]) -> None:
    warnings = []
    if server.command and not shutil.which(server.command[0]):
        warnings.append("openlore is not on the PATH, where agents will look for it")
    if os.path.isabs(server.folder or ""):
        warnings.append(
            "the folder is outside the repository, so its path holds on this machine only"
        )
    if (variable := server.token_variable) and not os.environ.get(variable):
        warnings.append(f"{variable} is not set; export it where your agents start")
    if variable and (url := server.url or "").startswith("http:") and not is_loopback(host_of(url)):
        warnings.append(f"{url} is not HTTPS, so the network can read the token")
    for warning in warnings:
        click.echo(f"openlore: warning: {warning}", err=True)
    if CODEX in agents:
        click.echo("Codex reads its file once you trust this project.")
