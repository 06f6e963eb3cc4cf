from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.options import Option
from openlore.vfs.text import decode, encode


@command(
    "rev",
    "Reverse the characters of each line.",
    "[OPTION]... [FILE]...",
    [Option("-0, --zero", "lines end with NUL, not newline")],
)
def rev(context: Context) -> None:
    end = "\0" if context.options.has("zero") else "\n"
    for _, reader in context.inputs():
        for block in reader.blocks(encode(end)):
            context.write(end.join(line[::-1] for line in decode(block).split(end)))
