import re
import string
from collections.abc import Iterable, Iterator
from itertools import count, islice, pairwise, product

from openlore.base.text import encode
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, Options, UsageError
from openlore.commands.text._common import ENDLESS, open_or_fail, operands, parse_size, write_to
from openlore.vfs.streams import BytesReader, Reader

_CHUNKS = re.compile(r"(?:([lr])/)?(?:([0-9]{1,9})/)?([0-9]{1,9})")
_ALPHABETS = {"numeric-suffixes": string.digits, "hex-suffixes": string.hexdigits[:16]}
_LONGEST_SUFFIX = 255


@command(
    "split",
    "Write pieces of a file to PREFIXaa, PREFIXab and so on.",
    "[OPTION]... [FILE [PREFIX]]",
    [
        Option("-l, --lines=N", "N lines in each piece (default 1000)"),
        Option("-NUM", "the same as -l NUM", "lines"),
        Option("-b, --bytes=SIZE", "SIZE bytes in each piece"),
        Option("-C, --line-bytes=SIZE", "as many whole lines as fit in SIZE bytes"),
        Option("-n, --number=CHUNKS", "N pieces; l/N keeps lines whole, r/N deals them out"),
        Option("-a, --suffix-length=N", "suffixes have N characters (default 2)"),
        Option("-d, --numeric-suffixes[=FROM]", "suffixes are decimal numbers"),
        Option("-x, --hex-suffixes[=FROM]", "suffixes are hexadecimal numbers"),
        Option("--additional-suffix=TEXT", "end each name with TEXT"),
        Option("-e, --elide-empty-files", "with -n, make no empty files"),
        Option("-t, --separator=CHAR", "lines end with CHAR, not newline"),
        Option("--filter=COMMAND", "pipe each piece to COMMAND, with its name in $FILE"),
        Option("-u, --unbuffered", "accepted; it has no effect"),
        Option("--verbose", "name each file before it is written"),
    ],
    details="With K/N, l/K/N or r/K/N, only piece K is printed, to standard output.",
)
def split(context: Context) -> None:
    options, words = context.options, operands(context, 0, 2)
    if sum(map(options.count, ("lines", "bytes", "line-bytes", "number"))) > 1:
        raise UsageError("cannot split in more than one way")
    ending = options.value("additional-suffix", "")
    if "/" in ending:
        raise UsageError(f"invalid suffix '{ending}', contains directory separator")
    written = options.value("separator", "\n")
    end = b"\0" if written == "\\0" else encode(written)
    if len(end) != 1:
        raise Failure(f"the separator must be one byte: '{written}'")
    how, only, total = _chunk_request(options.value("number"))
    source, prefix = words[0] if words else "-", words[1] if len(words) > 1 else "x"
    suffixes = _suffixes(options, total)
    with open_or_fail(context, source) as reader:
        pieces = _chunks(reader, how, total, end) if total else _pieces(reader, options, end)
        if only:
            context.write(next(islice(pieces, only - 1, None)))
            return
        for piece in filter(None, pieces) if options.has("elide-empty-files") else pieces:
            suffix = next(suffixes, None)
            if suffix is None:
                raise Failure("output file suffixes exhausted")
            name = prefix + suffix + ending
            if context.path(name) == context.path(source):
                raise Failure(f"'{name}' would overwrite input; aborting")
            _write_piece(context, name, piece)


def _write_piece(context: Context, name: str, piece: bytes) -> None:
    script = context.options.value("filter")
    if context.options.has("verbose"):
        context.print(f"executing with FILE={name}" if script else f"creating file '{name}'")
    if script is None:
        write_to(context, name, [piece])
        return
    quoted = name.replace("'", "'\\''")
    if status := context.run_script(f"export FILE='{quoted}'\n{script}", stdin=BytesReader(piece)):
        raise Failure(f"with FILE={name}, exit {status} from command: {script}", status)


def _chunk_request(text: str | None) -> tuple[str, int, int]:
    """Parse -n into the method, the one piece to print (or 0) and the number of pieces (or 0)."""
    if text is None:
        return "", 0, 0
    match = _CHUNKS.fullmatch(text)
    if not match or not 1 <= int(match[2] or 1) <= int(match[3]):
        raise Failure(f"invalid number of chunks: '{text}'")
    return match[1] or "", int(match[2] or 0), int(match[3])


def _pieces(reader: Reader, options: Options, end: bytes) -> Iterator[bytes]:
    if options.has("bytes", "line-bytes"):
        text = options.value("bytes", options.value("line-bytes", ""))
        size = parse_size(text, "number of bytes", 1)
        return _sized(reader.chunks(), size, None if options.has("bytes") else end)
    lines, wanted = reader.lines(end), min(options.integer("lines", 1000, 1), ENDLESS)
    return iter(lambda: b"".join(islice(lines, wanted)), b"")


def _sized(chunks: Iterable[bytes], size: int, end: bytes | None) -> Iterator[bytes]:
    held = bytearray()
    for chunk in chunks:
        held += chunk
        while len(held) >= size:
            cut = (held.rfind(end, 0, size) + 1 if end else 0) or size
            yield bytes(held[:cut])
            del held[:cut]
    if held:
        yield bytes(held)


def _chunks(reader: Reader, how: str, total: int, end: bytes) -> Iterator[bytes]:
    if how == "r":
        lines = list(reader.lines(end))
        return (b"".join(lines[index::total]) for index in range(total))
    data = reader.read_all()
    size = max(len(data) // total, 1)

    def boundary(index: int) -> int:
        if index == total:
            return len(data)
        if not (how and index):
            return index * size
        return data.find(end, index * size - 1) + 1 or len(data)

    return (data[start:stop] for start, stop in pairwise(map(boundary, range(total + 1))))


def _suffixes(options: Options, total: int) -> Iterator[str]:
    kind = options.last_of(*_ALPHABETS)
    alphabet = _ALPHABETS[kind] if kind else string.ascii_lowercase
    start = options.value(kind) if kind else None
    if start and (start.strip(alphabet) or len(start) > _LONGEST_SUFFIX):
        raise UsageError(f"'{start}': invalid start value for the suffix")
    first, length = int(start or "0", len(alphabet)), options.integer("suffix-length", 0)
    if length > _LONGEST_SUFFIX:
        raise Failure(f"invalid suffix length: '{length}'")
    if not (length or total or start):
        return _unbounded_suffixes(alphabet)
    highest = total + (first if first < total else 0)
    needed = next(digits for digits in count(1) if len(alphabet) ** digits >= highest)
    if 0 < length < needed:
        raise Failure(f"the suffix length needs to be at least {needed}")
    length = length or max(needed, 2)
    if not kind:
        return map("".join, product(alphabet, repeat=length))
    if first >= len(alphabet) ** length:
        raise UsageError("numerical suffix start value is too large for the suffix length")
    layout = f"0{length}{'d' if alphabet == string.digits else 'x'}"
    return (format(number, layout) for number in range(first, len(alphabet) ** length))


def _unbounded_suffixes(alphabet: str) -> Iterator[str]:
    """Yield suffixes without end, in sorted order: aa to yz, then zaaa to zyzz, and so on."""
    for extra in count():
        for letters in product(alphabet[:-1], *[alphabet] * (extra + 1)):
            yield alphabet[-1] * extra + "".join(letters)
