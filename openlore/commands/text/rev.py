from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.options import Option


@command(
    "rev",
    "Reverse the characters of each line.",
    "[OPTION]... [FILE]...",
    [Option("-0, --zero", "lines end with NUL, not newline")],
)
def rev(context: Context) -> None:
    end = "\0" if context.options.has("zero") else "\n"
    for word, reader in context.inputs():
        for block in reader.blocks(end.encode()):
            try:
                context.write(_reversed(block.decode(), end))
            except UnicodeDecodeError as error:
                valid = block[: error.start].decode()
                context.write(_reversed(valid[: valid.rfind(end) + 1], end))
                context.error(f"{word}: Invalid or incomplete multibyte or wide character")
                break


def _reversed(text: str, end: str) -> str:
    return end.join(line[::-1] for line in text.split(end))
