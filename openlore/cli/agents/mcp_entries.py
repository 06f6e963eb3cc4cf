"""Reads, writes and removes a server's entry in an agent's MCP file, JSON or TOML."""

import re
from typing import Any

from openlore.base.coding_agents import CodingAgent, McpServer
from openlore.base.errors import ConfigError
from openlore.cli.agents import toml_edits
from openlore.cli.agents.project_files import ProjectFiles


def read_entry(files: ProjectFiles, agent: CodingAgent, name: str) -> dict[str, Any] | None:
    """The entry of the server `name`, or None."""
    if not agent.mcp_file.endswith(".toml"):
        servers = files.json(agent.mcp_file, agent.servers_key)
    else:
        try:
            servers = toml_edits.parse(files.read(agent.mcp_file)).get(agent.servers_key, {})
        except ValueError as error:
            raise ConfigError(f"{agent.mcp_file}: {error}") from None
        if not isinstance(servers, dict):
            raise ConfigError(f"{agent.mcp_file}: {agent.servers_key} must be a table")
    entry = servers.get(name)
    return entry if isinstance(entry, dict) else None


def url_of(entry: dict[str, Any]) -> str | None:
    url = entry.get("url") or entry.get("httpUrl")
    return url if isinstance(url, str) else None


def token_variable_of(entry: dict[str, Any]) -> str | None:
    """The environment variable from which an entry takes its bearer token."""
    headers = entry.get("headers")
    header = str(headers.get("Authorization")) if isinstance(headers, dict) else ""
    found = re.fullmatch(r"Bearer \$\{(?:env:)?(\w+)\}", header)
    variable = found[1] if found else entry.get("bearer_token_env_var")
    return variable if isinstance(variable, str) and variable.isidentifier() else None


def write_entry(
    files: ProjectFiles, agent: CodingAgent, server: McpServer, *, replace_token: bool = False
) -> None:
    """Add or update the entry.

    What the user added to it stays, unless it now names another server: a header there may hold
    the old server's token. Its own way to give a token stays too, unless `replace_token`.
    """
    old, new = read_entry(files, agent, server.name), agent.entry(server)
    file, group, name = agent.mcp_file, agent.servers_key, server.name
    if old is None or url_of(old) != server.url:
        if not file.endswith(".toml"):
            files.put_json(file, [group, name], new)
            return
        remove_entry(files, agent, name)
        old = {}
    if isinstance(old.get("headers"), dict) and "headers" in new:
        new["headers"] = old["headers"] | new["headers"] | ({} if replace_token else old["headers"])
    if "bearer_token_env_var" in old and not replace_token:
        new.pop("bearer_token_env_var", None)
    changed = {key: value for key, value in new.items() if old.get(key) != value}
    if changed and file.endswith(".toml"):
        files.edit(file, lambda text: toml_edits.put(text, group, name, changed))
    else:
        for key, value in changed.items():
            files.put_json(file, [group, name, key], value)


def remove_entry(files: ProjectFiles, agent: CodingAgent, name: str) -> None:
    if read_entry(files, agent, name) is None:
        return
    if agent.mcp_file.endswith(".toml"):
        files.edit(agent.mcp_file, lambda text: toml_edits.remove(text, agent.servers_key, name))
    else:
        files.remove_json(agent.mcp_file, [agent.servers_key, name])
