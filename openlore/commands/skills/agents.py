from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.skills.guide import SHELL_SUMMARY, Guide, ssh_for

_OVER_SSH = (
    "Run one command line per call, and quote the whole of it, or your own shell will take its "
    "pipes and quotes."
)
_OVER_MCP = "Pass each command line to the `shell` tool of the OpenLore MCP server."


@command("agents", "Print a section for AGENTS.md that teaches an agent to use this server.")
def agents(context: Context) -> None:
    guide = Guide.of(context.view)
    ssh = ssh_for(context.host.facts)
    context.write(f"""
## Documentation

This project's documentation is on an OpenLore server. Look there before you guess.
{_OVER_SSH if ssh else _OVER_MCP}

{guide.commands(ssh)}

Find the passage first, then read only that part. {SHELL_SUMMARY}
Each call starts in a fresh shell, so use absolute paths and join steps with `;` or `&&`.

The tree, when this was written:

{guide.layout()}
""")
