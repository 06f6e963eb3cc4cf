from openlore.base.text import decode
from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.encoding._dumping import (
    DOTTED,
    InputRange,
    parse_offset,
    row_batches,
    write_rows,
)
from openlore.commands.encoding._hexdump_formats import Formats
from openlore.commands.options import Option


def _rows_of(unit: str) -> list[str]:
    return ['"%07_Ax\\n"', f'"%07_ax " {unit} "\\n"']


_DEFAULT = _rows_of('8/2 "%04x "')
_CANONICAL = ['"%08_Ax\\n"', '"%08_ax  " 8/1 "%02x " "  " 8/1 "%02x " "  |"', '16/1 "%_p" "|\\n"']
_STYLES = {
    "canonical": _CANONICAL,
    "one-byte-octal": _rows_of('16/1 "%03o "'),
    "one-byte-char": _rows_of('16/1 "%3_c "'),
    "two-bytes-decimal": _rows_of('8/2 "  %05u "'),
    "two-bytes-octal": _rows_of('8/2 " %06o "'),
    "two-bytes-hex": _rows_of('8/2 "   %04x "'),
}


@command(
    "hexdump",
    "Dump bytes in hexadecimal and other formats.",
    "[OPTION]... [FILE]...",
    [
        Option("-C, --canonical", "bytes in hexadecimal, and as text"),
        Option("-b, --one-byte-octal", "bytes in octal"),
        Option("-c, --one-byte-char", "bytes as characters"),
        Option("-d, --two-bytes-decimal", "pairs of bytes in decimal"),
        Option("-o, --two-bytes-octal", "pairs of bytes in octal"),
        Option("-x, --two-bytes-hex", "pairs of bytes in hexadecimal"),
        Option("-e, --format=FORMAT", """use FORMAT, as in '16/1 "%02x " "\\n"'"""),
        Option("-f, --format-file=FILE", "use the formats in FILE"),
        Option("-n, --length=N", "dump at most N bytes"),
        Option("-s, --skip=N", "skip N bytes first"),
        Option("-v, --no-squeezing", "do not replace repeated rows with *"),
    ],
    aliases=["hd"],
)
def hexdump(context: Context) -> None:
    options = context.options
    texts = _format_texts(context)
    formats = Formats(texts)
    show = _canonical_row if texts == _CANONICAL else formats.block
    skip, limit = parse_offset(options.value("skip", "0"), "offset"), options.value("length")
    length = None if limit is None else parse_offset(limit, "length")
    if not formats.block_size or length == 0:
        return
    window = InputRange(context, context.operands, skip, length)
    squeeze = not options.has("no-squeezing")
    offset = write_rows(context, row_batches(window, formats.block_size), show, skip, squeeze)
    if end := offset - window.unskipped:
        context.write(formats.closing(end))


def _format_texts(context: Context) -> list[str]:
    texts = list(_CANONICAL) if context.name == "hd" else []
    for use in context.options:
        if use.key == "format":
            texts += use.values
        elif use.key == "format-file":
            lines = decode(context.read(use.values[0])).split("\n")
            texts += [line for line in lines if not line.lstrip().startswith("#")]
        else:
            texts += _STYLES.get(use.key, [])
    return texts or _DEFAULT


def _canonical_row(row: bytes, offset: int) -> str:
    """Format a row as -C does, several times faster than through its format strings."""
    text = row.translate(DOTTED).decode()
    return f"{offset:08x}  {row[:8].hex(' '):23}  {row[8:].hex(' '):23}  |{text}|\n"
