"""The docs server's instructions to a model. This runs in a worker."""

from openlore.base.text import encode
from openlore.commands.skills.guide import Guide
from openlore.vfs.tree import Tree

#: Some clients drop what comes after this many bytes.
MAX_SIZE = 2048


def instructions_for(tree: Tree) -> str:
    """How to search the caller's tree, and a map of it in the room that is left."""
    guide = Guide.of(tree)
    text = f"""\
This server holds documentation as a filesystem. Look here before you guess.
The `shell` tool is a bash with GNU tools. `no close match` means that the docs probably do not say.

{guide.commands()}

{guide.advice()}"""
    return f"{text}{guide.layout(MAX_SIZE - len(encode(text)) - 1)}\n"
