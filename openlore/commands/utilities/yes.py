from openlore.base.text import encode
from openlore.commands.context import Context
from openlore.commands.declare import command

_BLOCK = 8192


@command("yes", "Print a line again and again, until the reader stops.", "[STRING]...")
def yes(context: Context) -> None:
    line = encode(" ".join(context.operands or ["y"]) + "\n")
    block = line * max(_BLOCK // len(line), 1)
    while True:
        context.write(block)
