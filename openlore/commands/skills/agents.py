from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.skills.guide import SHELL_SUMMARY, Guide, ssh_for
from openlore.commands.skills.workspace import workspace_guidance
from openlore.vfs.folder import FolderSource
from openlore.vfs.tree import Tree

_OWN = ("home", "projects", "README.md", "writes.md", "requests", "jobs")
_OVER_SSH = (
    "Run one command line per call, and quote the whole of it, or your own shell will take its "
    "pipes and quotes."
)
_OVER_MCP = "Pass each command line to the `shell` tool of the OpenLore MCP server."


@command("agents", "Print a section for AGENTS.md that teaches an agent to use this server.")
def agents(context: Context) -> None:
    facts = context.host.facts
    tree: Tree = context.view
    if "workspace" in facts.abilities:
        context.write("\n" + workspace_guidance("agents", facts))
        # The section is for a file that everyone reads, so it names nothing private.
        shared = [mount for at, mount in tree.mounts.items() if at.split("/")[1] not in _OWN]
        if not any(isinstance(mount.source, FolderSource) for mount in shared):
            return
        tree = Tree(shared)
    guide = Guide.of(tree)
    ssh = ssh_for(facts)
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
