import re

from openlore.base.text import encode
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError
from openlore.commands.text._common import ENDLESS

#: For each encoding, the NULs before and after the byte of a character.
_PADDING = {"s": (0, 0), "S": (0, 0), "b": (1, 0), "l": (0, 1), "B": (3, 0), "L": (0, 3)}


@command(
    "strings",
    "Print the runs of printable characters in the files.",
    "[OPTION]... [FILE]...",
    [
        Option("-n, --bytes=N", "runs of at least N characters (default 4)"),
        Option("-NUM", "the same as -n NUM, which it overrides"),
        Option("-f, --print-file-name", "put the file's name before each"),
        Option("-t, --radix=RADIX", "put its offset before each, in o, d or x"),
        Option("-o", "the same as -t o"),
        Option("-w, --include-all-whitespace", "newlines count as printable too"),
        Option("-e, --encoding=KIND", "s (7 bits), S (8), b or l (16), B or L (32)"),
        Option("-s, --output-separator=TEXT", "end each with TEXT, not a newline"),
        Option("-a, --all", "scan the whole file, as always"),
    ],
)
def strings(context: Context) -> None:
    options = context.options
    least = options.integer("NUM", options.integer("bytes", 4, 1), 1)
    encoding = options.value("encoding", "s")
    radix = "o" if options.last_of("o", "radix") == "o" else options.value("radix", "")
    if encoding not in _PADDING:
        raise Failure(f"invalid encoding '{encoding}'")
    if radix not in ("", "o", "d", "x"):
        raise UsageError(f"invalid radix '{radix}' (use o, d, x)")
    printable = rb"\t -~" + (rb"\x80-\xff" if encoding == "S" else b"")
    printable += rb"\s" if options.has("include-all-whitespace") else b""
    before, after = _PADDING[encoding]
    character = b"%b[%b]%b" % (bytes(before), printable, bytes(after))
    runs = re.compile(b"(?:%b){%d,}" % (character, min(least, ENDLESS)))
    end = encode(options.value("output-separator", "\n"))
    for word, reader in context.inputs():
        name = "{standard input}" if word == "-" else word
        label = encode(f"{name}: ") if options.has("print-file-name") else b""
        spans_lines = before or after or options.has("include-all-whitespace")
        offset = 0
        for block in [reader.read_all()] if spans_lines else reader.blocks():
            output = []
            for run in runs.finditer(block):
                place = f"{offset + run.start():7{radix}} ".encode() if radix else b""
                output.append(label + place + run[0].replace(b"\0", b"") + end)
            context.write(b"".join(output))
            offset += len(block)
