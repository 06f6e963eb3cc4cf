from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.options import Option


@command("clear", "Clear the screen.", "[-x]", [Option("-x", "keep the lines that scrolled off")])
def clear(context: Context) -> None:
    context.write("\x1b[H\x1b[2J" + ("" if context.options.has("x") else "\x1b[3J"))
