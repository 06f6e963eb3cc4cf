"""The coding agents that OpenLore can set up: their files, and the form of an MCP entry in each."""

import json
import os
import shlex
from typing import Any, NamedTuple

DEFAULT_NAME = "openlore"
TOKEN_VARIABLE = "OPENLORE_TOKEN"


class McpServer(NamedTuple):
    """How an agent reaches a server: at `url`, or by starting `command`."""

    name: str = DEFAULT_NAME
    url: str | None = None
    #: The environment variable that holds the bearer token. The token itself is never written.
    token_variable: str | None = None
    command: tuple[str, ...] = ()
    #: The command's last argument: a folder, absolute or relative to the project.
    folder: str | None = None


class CodingAgent(NamedTuple):
    """An agent's conventions. Paths are relative to the project's folder."""

    name: str
    title: str
    #: Its executable.
    program: str
    #: Paths whose presence shows that a project uses it.
    signs: tuple[str, ...]
    mcp_file: str
    #: The key under which `mcp_file` lists servers.
    servers_key: str = "mcpServers"
    skills_folder: str = ".agents/skills"

    def entry(self, server: McpServer) -> dict[str, Any]:
        """What `mcp_file` holds under the server's name."""
        return self._http_entry(server) if server.url else self._stdio_entry(server)

    def snippet(self, server: McpServer) -> str:
        """The text of an `mcp_file` that has only this server."""
        entry = self.entry(server)
        if not self.mcp_file.endswith(".toml"):
            return json.dumps({self.servers_key: {server.name: entry}}, indent=2) + "\n"
        lines = (
            f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in entry.items()
        )
        return f"[{self.servers_key}.{server.name}]\n{''.join(lines)}"

    def _http_entry(self, server: McpServer) -> dict[str, Any]:
        entry: dict[str, Any] = {"type": "http"} if self in (CLAUDE_CODE, VS_CODE) else {}
        # To Gemini CLI, `url` means the older SSE transport.
        entry["httpUrl" if self == GEMINI_CLI else "url"] = server.url
        if server.token_variable and self == CODEX:
            entry["bearer_token_env_var"] = server.token_variable
        elif server.token_variable:
            prefix = "env:" if self in (CURSOR, VS_CODE) else ""
            entry["headers"] = {"Authorization": f"Bearer ${{{prefix}{server.token_variable}}}"}
        return entry

    def _stdio_entry(self, server: McpServer) -> dict[str, Any]:
        program, *arguments = server.command
        if server.folder:
            # The others start a server in the project's folder.
            base = "${workspaceFolder}" if self == CURSOR else ""
            arguments.append(os.path.join(base, server.folder).removesuffix("/."))
        kind = {"type": "stdio"} if self == VS_CODE else {}
        return {**kind, "command": program, "args": arguments}


CLAUDE_CODE = CodingAgent(
    name="claude",
    title="Claude Code",
    program="claude",
    signs=(".claude", "CLAUDE.md", ".mcp.json"),
    mcp_file=".mcp.json",
    skills_folder=".claude/skills",
)
CODEX = CodingAgent(
    name="codex",
    title="Codex",
    program="codex",
    signs=(".codex", "AGENTS.override.md"),
    mcp_file=".codex/config.toml",
    servers_key="mcp_servers",
)
CURSOR = CodingAgent(
    name="cursor",
    title="Cursor",
    program="cursor",
    signs=(".cursor", ".cursorrules", ".cursorignore"),
    mcp_file=".cursor/mcp.json",
)
VS_CODE = CodingAgent(
    name="vscode",
    title="VS Code",
    program="code",
    signs=(".vscode", ".github/copilot-instructions.md", ".github/instructions", ".github/skills"),
    mcp_file=".vscode/mcp.json",
    servers_key="servers",
)
GEMINI_CLI = CodingAgent(
    name="gemini",
    title="Gemini CLI",
    program="gemini",
    signs=(".gemini", "GEMINI.md"),
    mcp_file=".gemini/settings.json",
)
AGENTS = (CLAUDE_CODE, CODEX, CURSOR, VS_CODE, GEMINI_CLI)


def client_setups(url: str, needs_token: bool) -> list[tuple[str, str, str]]:
    """For each agent: its title, its MCP file, and the text that connects it to `url`."""
    server = McpServer(url=url, token_variable=TOKEN_VARIABLE if needs_token else None)
    return [(agent.title, agent.mcp_file, agent.snippet(server)) for agent in AGENTS]


def connect_command(url: str) -> str:
    """The command line that sets up all of a project's agents."""
    return f"openlore connect {shlex.quote(url)}"
