"""`skill` and `setup`: instructions for an agent that works in a workspace."""

from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.options import UsageError
from openlore.commands.workspace._guidance import guidance
from openlore.shell.call import ServerInfo


def workspace_guidance(kind: str, facts: ServerInfo) -> str:
    """The workspace's `agents`, `skill` or `setup` text, for this server and project."""
    project = (facts.extra.get("manifest") or {}).get("project")
    slug = project["slug"] if project else None
    return guidance(kind, "openlore", facts.ssh_host, facts.web_url, slug).text


@command("skill", "Print a SKILL.md that teaches an agent the workspace.", needs="workspace")
def skill(context: Context) -> None:
    _print("skill", context)


@command("setup", "Print the steps that connect a repository to the workspace.", needs="workspace")
def setup(context: Context) -> None:
    _print("setup", context)


def _print(kind: str, context: Context) -> None:
    if context.operands:
        raise UsageError(f"extra operand '{context.operands[0]}'")
    context.write(workspace_guidance(kind, context.host.facts))
