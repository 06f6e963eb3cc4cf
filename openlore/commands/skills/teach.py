"""`teach`: steps with which an agent connects to this server, or sets up another."""

import json

from openlore.base.coding_agents import connect_command
from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.skills.guide import SHELL_SUMMARY, Guide, fenced, over_ssh, ssh_for
from openlore.shell.call import ServerInfo

_OWN_SERVER = """\
## Serve this project's own docs

Do this only if the user wants a server of their own. It needs Python 3.11 or later. If the first
command is not found, ask the user to install OpenLore as its README says.

```sh
openlore version
```

Ask which folder holds the docs; it is `./docs` below. Choose the files to serve, and keep the host
key and the server's state out of git:

```sh
cat >> openlore.yml <<'EOF'
files:
  allowed: ["*.md", "*.txt", "*.json", "*.png", "*.svg"]
EOF
printf '%s\\n' .ssh/ .openlore/ >> .gitignore
```

Start the server. It runs until it is stopped, and prints its SSH command and its URLs:

```sh
openlore ./docs
```

It is read-only and listens on loopback. Before you add `--host 0.0.0.0`, tell the user that anybody
who can reach the port can then read the folder, unless a lore.json (`--auth`) says who may.
Then pipe the new server's `agents` command into AGENTS.md.

A client that starts its own MCP servers needs no daemon. `openlore connect ./docs` writes this:

"""


@command("teach", "Print instructions with which an agent sets up OpenLore for a project.")
def teach(context: Context) -> None:
    guide = Guide.of(context.view)
    local = {"command": "openlore", "args": ["mcp", "./docs"]}
    context.write(f"""\
# Set up OpenLore

OpenLore serves documents to coding agents as a filesystem. {SHELL_SUMMARY}

Follow the parts that the user asks for, in the project's top folder, and say what you changed.

## Use this server

It holds:

{guide.layout()}

{_connecting(context.host.facts, guide)}

{_OWN_SERVER}{_mcp_config(local)}
""")


def _connecting(facts: ServerInfo, guide: Guide) -> str:
    parts = []
    if ssh := ssh_for(facts):
        parts += [
            "Check that you can reach it, then add its instructions to AGENTS.md (or CLAUDE.md):",
            fenced(f"{over_ssh(ssh, guide.recipes[0][0])}\n{ssh} agents >> AGENTS.md", "sh"),
        ]
    else:
        parts += ["Explore it with these commands:", guide.commands()]
    if url := facts.extra.get("mcp_url"):
        parts += [
            f"If OpenLore is installed here, `{connect_command(url)}` sets up MCP for every coding "
            "agent of the project. Otherwise merge this into `.mcp.json`:",
            _mcp_config({"type": "http", "url": url}),
        ]
    if facts.web_url:
        parts.append(f"People can read the same tree, and check the host key, at {facts.web_url}")
    return "\n\n".join(parts)


def _mcp_config(server: object) -> str:
    return fenced(json.dumps({"mcpServers": {"openlore": server}}), "json")
