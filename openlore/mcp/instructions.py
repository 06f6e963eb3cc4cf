"""The docs server's instructions to a model. This runs in a worker."""

from openlore.commands.skills.guide import SHELL_SUMMARY, Guide
from openlore.vfs.tree import Tree


def instructions_for(tree: Tree) -> str:
    guide = Guide.of(tree)
    return f"""\
This server holds documentation as a filesystem. Explore it with the `shell` tool before you guess.
{SHELL_SUMMARY}
Each call is a fresh shell. Long output is cut, so find the passage first and read only that part:

{guide.commands()}

The tree:

{guide.layout()}
"""
