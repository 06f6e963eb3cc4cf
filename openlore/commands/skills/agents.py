"""`agents`: a section for AGENTS.md, with commands and a map for the caller's tree."""

from openlore.base.text import encode
from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.skills.guide import Guide, ssh_for
from openlore.commands.skills.workspace import workspace_guidance
from openlore.vfs.folder import FolderSource
from openlore.vfs.tree import Tree

_SIZE, _SMALLEST_MAP = 2048, 800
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
    if "workspace" in facts.enabled_commands:
        context.write("\n" + workspace_guidance("agents", facts))
        # The section is for a file that everyone reads, so it names nothing private.
        shared = [mount for at, mount in tree.mounts.items() if at.split("/")[1] not in _OWN]
        if not any(isinstance(mount.source, FolderSource) for mount in shared):
            return
        tree = Tree(shared)
    guide = Guide.of(tree)
    ssh = ssh_for(facts)
    text = f"""
## Documentation

This project's documentation is on an OpenLore server. Look there before you guess.
{_OVER_SSH if ssh else _OVER_MCP}

{guide.commands(ssh)}

`no close match` means that the docs probably do not say. The shell is a bash with GNU tools and no
network. Each call starts afresh, so use absolute paths.
{guide.advice()}The tree, when this was written:

"""
    context.write(f"{text}{guide.layout(max(_SIZE - len(encode(text)), _SMALLEST_MAP))}\n")
