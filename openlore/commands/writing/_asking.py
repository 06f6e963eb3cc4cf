from openlore.base.text import encode
from openlore.commands.context import Context


def agrees(context: Context, prompt: str) -> bool:
    """Ask on stderr, and take a line of stdin as the answer."""
    context.stderr.write(encode(prompt))
    return context.stdin.read_line().startswith((b"y", b"Y"))
