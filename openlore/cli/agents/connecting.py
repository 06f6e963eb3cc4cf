"""What `openlore connect` connects to, and what it writes for that."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from openlore.base.coding_agents import AGENTS, CodingAgent, McpServer
from openlore.base.config.hosts import is_loopback
from openlore.base.errors import ConfigError
from openlore.cli.agents import instructions
from openlore.cli.agents.mcp_entries import (
    read_entry,
    remove_entry,
    token_variable_of,
    url_of,
    write_entry,
)
from openlore.cli.agents.project_files import ProjectFiles
from openlore.cli.client.target import find_target

DEFAULT_URL = "http://localhost:8080"

_STDIO_COMMAND = ("openlore", "mcp")
_HOST_AND_PORT = re.compile(
    r"(?:localhost|\[[0-9a-f:]+\]|[\w-]+(?:\.[\w-]+)+|[\w-]+(?=:))(?::\d+)?(?:/.*)?", re.I
)

_INSTRUCTIONS = """\
## Documentation

The MCP server `{name}` holds this project's documentation. Look there before you answer from \
memory or search the web. Its `shell` tool runs bash over the documents: start with \
`search 'your question'`, then read the passage that it names.
"""

_SKILL_HEAD = """\
---
name: {skill}
description: Find and read this project's documentation through the MCP server {name}. Use when a \
task needs an API, a setting, a convention or a procedure that the docs may describe.
---
"""

_SKILL = """\
# Documentation

Call the `shell` tool of the MCP server `{name}`. Each call is a fresh bash with the usual text \
tools, in a tree of documents; it runs no other programs. Find the passage first, \
then read only that.

| To | Run |
|---|---|
| See what there is | `tree -L 2 /` |
| Ask in your own words | `search 'how do I rotate a key'` |
| Find an exact name or message | `grep -rn 'max_retries' /` |
| List a page's headings | `outline PATH` |
| Read one section | `section PATH 'Heading'` |
| List every command | `help` |

Output is cut at about 40 KB, so narrow a command instead of printing whole files. Cite the paths \
that you used.
"""


def server_for(target: str, name: str, root: Path) -> McpServer:
    """The server that a URL or a folder stands for. Raises `ConfigError`."""
    if "://" not in target and os.path.isdir(path := os.path.expanduser(target)):
        folder = Path(os.path.abspath(path))
        is_inside = folder.is_relative_to(root)
        relative = os.path.relpath(folder, root) if is_inside else str(folder)
        # A leading dash would be read as an option.
        return McpServer(name, command=_STDIO_COMMAND, folder=re.sub("^-", "./-", relative))
    if "://" not in target and (os.path.exists(target) or not _HOST_AND_PORT.fullmatch(target)):
        raise ConfigError(f"{target} is neither a folder nor a URL")
    return McpServer(name, url=_endpoint(target))


def usual_target(files: ProjectFiles, name: str) -> str:
    """What to connect to if nothing is named: what is connected already, or else a likely place."""
    for agent in AGENTS:
        entry = read_entry(files, agent, name) or {}
        if url := url_of(entry):
            return url
        match entry.get("args"):
            case ["mcp", str(folder)]:
                return str(files.root / folder.replace("${workspaceFolder}", "."))
    if origin := find_target().viewer_origin:
        return origin
    return str(files.root / "docs") if (files.root / "docs").is_dir() else DEFAULT_URL


def usual_token_variable(files: ProjectFiles, server: McpServer) -> str | None:
    """The token variable of an agent that is already connected to this address."""
    entries = (read_entry(files, agent, server.name) or {} for agent in AGENTS)
    variables = (token_variable_of(each) for each in entries if url_of(each) == server.url)
    return next(filter(None, variables), None) if server.url else None


def own_command(server: McpServer) -> list[str]:
    """The command line of a stdio server, with this very installation as its program."""
    run_main = ["-P", "-c", "from openlore.cli.main import main; main()"]
    program = [sys.executable, *([] if getattr(sys, "frozen", False) else run_main)]
    return [*program, *server.command[1:], *filter(None, [server.folder])]


def connect(
    files: ProjectFiles, agents: Sequence[CodingAgent], server: McpServer, *, replace_token: bool
) -> None:
    """Give each agent the server's entry, instructions and a skill."""
    name, label = server.name, _label(server.name)
    for agent in agents:
        write_entry(files, agent, server, replace_token=replace_token)
    instructions.add_instructions(files, agents, label, _INSTRUCTIONS.format(name=name))
    head, body = _SKILL_HEAD.format(skill=_skill_name(name), name=name), _SKILL.format(name=name)
    instructions.add_skill(files, agents, _skill_name(name), label, head, body)


def disconnect(files: ProjectFiles, agents: Sequence[CodingAgent], name: str) -> None:
    """Take out what `connect` wrote, except files that another connected agent still reads."""
    for agent in agents:
        remove_entry(files, agent, name)
    staying = [agent for agent in AGENTS if read_entry(files, agent, name) is not None]
    instructions.remove_instructions(files, _label(name), staying)
    instructions.remove_skill(files, _skill_name(name), _label(name), staying)


def _label(name: str) -> str:
    return f"connect {name}"


def _skill_name(name: str) -> str:
    """A name apart from `openlore`, which is the workspace's skill."""
    return name if name.endswith("docs") else f"{name}-docs"


def _endpoint(target: str) -> str:
    try:
        if "://" not in target:
            parts = urlsplit(f"//{target}")
            is_plain = is_loopback(parts.hostname or "") or parts.port not in (None, 443)
            target = f"{'http' if is_plain else 'https'}://{target}"
        parts = urlsplit(target.strip())
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not target.isprintable() or "$" in target:
        raise ConfigError(f"expected the server's http(s) address, such as {DEFAULT_URL}")
    if "@" in parts.netloc or parts.query:
        raise ConfigError(
            "the address has a user or a query, which may be a secret, and these files get "
            "committed; put the token in a variable, and name that with --token-env"
        )
    return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/') or '/mcp'}"
