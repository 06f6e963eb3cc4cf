import re
from collections.abc import Iterable, Iterator

from openlore.base.config.limits import Limits
from openlore.base.text import encode
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.encoding._dumping import DOTTED, InputRange, parse_offset, row_batches
from openlore.commands.options import Option, OptionParser, Options, Takes, UsageError
from openlore.commands.text._common import write_to
from openlore.vfs.devices import descriptor_named
from openlore.vfs.errors import describe
from openlore.vfs.streams import CHUNK

_OPTIONS = [
    Option("-p", "plain hexadecimal, without offsets or text"),
    Option("-r", "turn a dump back into bytes"),
    Option("-i", "write a C array"),
    Option("-b", "show bits"),
    Option("-e", "show groups as little-endian numbers"),
    Option("-c COLUMNS", "bytes in a row (default 16; -i 12, -p 30, -b 6)"),
    Option("-g BYTES", "bytes in a group (default 2; -e 4, -b 1)"),
    Option("-l LENGTH", "stop after LENGTH bytes"),
    Option("-s OFFSET", "start at OFFSET; a negative one counts from the end"),
    Option("-o OFFSET", "add OFFSET to the offsets shown"),
    Option("-a", "replace runs of rows of NULs with *"),
    Option("-d", "show offsets in decimal"),
    Option("-u", "use upper-case digits"),
    Option("-E", "show the text as EBCDIC"),
    Option("-n NAME", "name the C array"),
    Option("-C", "write that name in capitals"),
]
_PARSER = OptionParser(_OPTIONS, in_order=True)
_TAKES_VALUE = {
    flag for each in _OPTIONS for flag, takes in each.flags.items() if takes is Takes.ONE
}
_LONG_FORMS = ("-cols", "-group", "-groupsize", "-len", "-seek", "-skip", "-offset", "-name")
_WIDEST = 256
_BACKWARDS = "Sorry, cannot seek backwards."
_EBCDIC = bytes(range(256)).decode("cp037").encode("latin-1").translate(DOTTED)
_DUMP_LINE = re.compile(rb"[^0-9a-fA-F]*([0-9a-fA-F]{1,16}).((?:\s?[0-9a-fA-F]{2})*)")
_HEX_PAIRS = re.compile(rb"(?:[0-9a-fA-F]{2})+")


@command(
    "xxd",
    "Make a hexadecimal dump, or reverse one.",
    "[OPTION]... [INPUT [OUTPUT]]",
    _OPTIONS,
    raw=True,
)
def xxd(context: Context) -> None:
    options, words = _PARSER.parse(list(_normalized(context.arguments)))
    if len(words) > 2:
        raise UsageError(f"extra operand '{words[2]}'")
    source, target = [*words, "-", "-"][:2]
    style = options.last_of("p", "i", "b", "e")
    default = {"p": 30, "i": 12, "b": 6}.get(style or "", 16)
    columns = _number(options, "c", default)
    if columns < 0 or (style not in ("p", "i") and columns > _WIDEST):
        raise Failure(f"invalid number of columns (max. {_WIDEST}).")
    try:
        with context.open(source) as reader:
            size = reader.size
    except OSError as error:
        raise Failure(f"{source}: {describe(error)}", 2) from None
    start = _number(options, "s", 0)
    if options.has("r"):
        if style not in (None, "p"):
            raise Failure("sorry, cannot revert this type of hexdump", 255)
        records = _records(context.read(source), style == "p", columns or default, start)
        if target != "-" and descriptor_named(context.path(target)) is None:
            try:
                context.replace(target, lambda old: _patched(old or b"", records, context.limits))
            except OSError as error:
                raise Failure(f"{target}: {describe(error)}", 3) from None
            return
        pieces = _in_order(records)
    else:
        if start < 0 and (size is None or (start := start + size) < 0):
            raise Failure("Sorry, cannot seek.", 4)
        length = _number(options, "l", -1)
        window = InputRange(context, [source], start, length if length >= 0 else None)
        if style == "p":
            texts = _plain(window, columns, options.has("u"))
        elif style == "i":
            texts = _c_array(window, columns or default, source, options)
        else:
            texts = _dump(window, columns or default, start + _number(options, "o", 0), options)
        pieces = map(encode, texts)
    write_to(context, None if target == "-" else target, pieces)


def _normalized(arguments: Iterable[str]) -> Iterator[str]:
    """Rewrite options in short form. xxd goes by first letter: `-ps` and `--plain` are `-p`."""
    rest = iter(arguments)
    for argument in rest:
        if argument in ("-", "--") or not argument.startswith("-"):
            yield from (argument, *rest)
            return
        argument = argument[1:] if argument.startswith("--") else argument
        flag = "-C" if argument == "-capitalize" else argument[:2]
        yield flag
        if flag in _TAKES_VALUE:
            attached = argument[2:] if argument not in _LONG_FORMS else ""
            if (value := attached or next(rest, None)) is not None:
                yield value


def _number(options: Options, key: str, default: int) -> int:
    text = options.value(key)
    if text is None:
        return default
    digits = text.removeprefix("+").removeprefix("-")
    return parse_offset(digits, f"number for -{key}") * (-1 if "-" in text else 1)


def _plain(window: InputRange, columns: int, upper: bool) -> Iterator[str]:
    for rows in row_batches(window, columns or CHUNK):
        text = "".join(row.hex() + "\n" * bool(columns) for row in rows)
        yield text.upper() if upper else text
    if not columns:
        yield "\n"


def _c_array(window: InputRange, columns: int, source: str, options: Options) -> Iterator[str]:
    name = options.value("n", "" if source == "-" else source)
    name = re.sub(rb"^(?=[0-9])", b"__", re.sub(rb"\W", b"_", encode(name))).decode()
    length_name = f"{name}_len"
    if options.has("C"):
        name, length_name = name.upper(), length_name.upper()
    if name:
        yield f"unsigned char {name}[] = {{\n"
    show, total = ("0X%02X" if options.has("u") else "0x%02x").__mod__, 0
    for rows in row_batches(window, columns):
        if rows:
            lines = ["  " + ", ".join(map(show, row)) for row in rows]
            yield (",\n" if total else "") + ",\n".join(lines)
            total += sum(map(len, rows))
    if total:
        yield "\n"
    if name:
        yield f"}};\nunsigned int {length_name} = {total};\n"


def _dump(window: InputRange, columns: int, offset: int, options: Options) -> Iterator[str]:
    style, upper = options.last_of("b", "e"), options.has("u")
    default = {"b": 1, "e": 4}.get(style or "", 2)
    group = _number(options, "g", default)
    group = default if group < 0 else min(group or columns, columns)
    if style == "e" and group & (group - 1):
        raise Failure("number of octets per group must be a power of 2 with -e.")
    span = ((8 if style == "b" else 2) * group + 1) * columns - 1
    layout = f"%08{'d' if options.has('d') else 'x'}: %-{span // group + 2}s%s\n"
    table, skips = _EBCDIC if options.has("E") else DOTTED, options.has("a")
    # The rows of NULs since the last other row: the first two and the latest.
    zeros: list[str] = []
    count = 0
    for rows in row_batches(window, columns):
        output = []
        for row in rows:
            digits = _digits(row, style, group)
            text = row.translate(table).decode()
            line = layout % (offset % 2**64, digits.upper() if upper else digits, text)
            offset += columns
            if skips and len(row) == columns and not any(row):
                zeros, count = [*zeros[:2], line], count + 1
            else:
                output += [*(zeros if count < 3 else [zeros[0], "*\n"]), line]
                zeros, count = [], 0
        yield "".join(output)
    yield "".join(zeros if count < 4 else [zeros[0], "*\n", zeros[-1]])


def _digits(row: bytes, style: str | None, group: int) -> str:
    if style is None:
        return row.hex(" ", -group)
    groups = [row[start : start + group] for start in range(0, len(row), group)]
    if style == "e":
        return " ".join(each[::-1].hex().rjust(2 * group) for each in groups)
    return " ".join("".join(f"{byte:08b}" for byte in each) for each in groups)


def _records(dump: bytes, plain: bool, columns: int, shift: int) -> list[tuple[int, bytes]]:
    """Parse a dump into pairs of an offset and the bytes that belong there."""
    if plain:
        digits = b"".join(_HEX_PAIRS.findall(b"".join(dump.split())))
        records = [(shift, bytes.fromhex(digits.decode()))]
    else:
        records = [
            (shift + int(match[1], 16), bytes.fromhex(match[2].decode())[:columns])
            for match in map(_DUMP_LINE.match, dump.split(b"\n"))
            if match and match[2]
        ]
    if any(offset < 0 for offset, _ in records):
        raise Failure(_BACKWARDS, 5)
    return records


def _in_order(records: Iterable[tuple[int, bytes]]) -> Iterator[bytes]:
    position = 0
    for offset, data in records:
        if offset < position:
            raise Failure(_BACKWARDS, 5)
        for gap in range(offset - position, 0, -CHUNK):
            yield bytes(min(gap, CHUNK))
        yield data
        position = offset + len(data)


def _patched(old: bytes, records: Iterable[tuple[int, bytes]], limits: Limits) -> bytes:
    """Write the records over `old`, keeping the bytes that the dump does not mention."""
    content = bytearray(old)
    for offset, data in records:
        if offset > max(len(content), limits.file_size):
            raise Failure(limits.message("file_size"))
        content += bytes(max(offset - len(content), 0))
        content[offset : offset + len(data)] = data
    return bytes(content)
