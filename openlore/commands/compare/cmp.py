import re
from collections.abc import Iterator
from contextlib import ExitStack

from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.files._sizes import parse_size
from openlore.commands.options import Option, UsageError
from openlore.vfs.errors import describe
from openlore.vfs.streams import CHUNK, Reader

_UNLIMITED = 2**63 - 1


@command(
    "cmp",
    "Compare two files byte by byte. Status 0 if they are the same, 1 if not, 2 on trouble.",
    "[OPTION]... FILE1 [FILE2 [SKIP1 [SKIP2]]]",
    [
        Option("-b, -c, --print-bytes", "show the bytes that differ"),
        Option("-i, --ignore-initial=SKIP", "skip SKIP bytes of both, or SKIP1:SKIP2"),
        Option("-l, --verbose", "list every byte that differs"),
        Option("-n, --bytes=LIMIT", "compare at most LIMIT bytes"),
        Option("-s, --quiet, --silent", "print nothing"),
        Option("-v", "show the version", key="version"),
    ],
    error_status=2,
)
def cmp(context: Context) -> int:
    options, operands = context.options, context.operands
    if options.has("verbose") and options.has("quiet"):
        raise UsageError("options -l and -s are incompatible")
    if not operands:
        raise UsageError(f"missing operand after '{[context.name, *context.arguments][-1]}'")
    if len(operands) > 4:
        raise UsageError(f"extra operand '{operands[4]}'")
    names = [*operands, "-"][:2]
    first, colon, second = options.value("ignore-initial", "0").partition(":")
    skips = [_amount(each, "--ignore-initial") for each in (first, second if colon else first)]
    for index, word in enumerate(operands[2:]):
        skips[index] = max(skips[index], _amount(word, "--ignore-initial"))
    limit = min((_amount(each, "--bytes") for each in options.values("bytes")), default=_UNLIMITED)
    with ExitStack() as stack:
        readers = []
        for name, skip in zip(names, skips, strict=True):
            try:
                readers.append(reader := stack.enter_context(context.open(name)))
            except OSError as error:
                if options.has("quiet"):
                    return 2
                raise Failure(f"{name}: {describe(error)}") from None
            while skip and (data := reader.read(min(skip, CHUNK))):
                skip -= len(data)
        if names[0] == names[1] and skips[0] == skips[1]:
            return 0
        sizes = [
            r.size - skip for r, skip in zip(readers, skips, strict=True) if r.size is not None
        ]
        width = len(str(max(min([limit, *sizes]), 0)))
        return _compare(context, names, _aligned(readers[0], readers[1], limit), width)


def _amount(text: str, option: str) -> int:
    if re.fullmatch(r"0[xX][0-9a-fA-F]{1,16}|0[0-7]{1,22}", text):
        return int(text, 8 if text.isdigit() else 16)
    if (size := parse_size(text)) is None:
        raise UsageError(f"invalid {option} value '{text}'")
    return size


def _aligned(left: Reader, right: Reader, limit: int) -> Iterator[tuple[bytes, bytes]]:
    """Read both files in pairs of equal length. In the last pair, one side may be empty."""
    while limit:
        ours = left.read(min(limit, CHUNK))
        theirs = right.read(len(ours) or 1)
        if not (ours and theirs):
            yield ours, theirs
            return
        left.unread(ours[len(theirs) :])
        limit -= len(theirs)
        yield ours[: len(theirs)], theirs


def _compare(
    context: Context, names: list[str], pieces: Iterator[tuple[bytes, bytes]], width: int
) -> int:
    options = context.options
    listing, shows_bytes = options.has("verbose"), options.has("print-bytes")
    offset, line, previous, status = 0, 1, b"", 0
    for ours, theirs in pieces:
        if ours != theirs and options.has("quiet"):
            return 1
        if len(ours) != len(theirs):
            place = (
                ""
                if listing
                else f", line {line - 1}"
                if previous == b"\n"
                else f", in line {line}"
            )
            extent = f"after byte {offset}{place}" if offset else "which is empty"
            context.warn(f"EOF on {names[bool(ours)]} {extent}")
            return 1
        for at in _differences(ours, theirs):
            status = 1
            old, new = (
                f"{b:3o} {_shown(b)}" if shows_bytes else f"{b:3o}" for b in (ours[at], theirs[at])
            )
            if not listing:
                line += ours.count(b"\n", 0, at)
                place = f"byte {offset + at + 1}, line {line}" + f" is {old} {new}" * shows_bytes
                context.print(f"{names[0]} {names[1]} differ: {place}")
                return 1
            context.print(f"{offset + at + 1:{width}} {old.ljust(8 * shows_bytes)} {new}")
        offset, line, previous = offset + len(ours), line + ours.count(b"\n"), ours[-1:]
    return status


def _differences(ours: bytes, theirs: bytes) -> Iterator[int]:
    if ours != theirs:
        yield from (at for at, (a, b) in enumerate(zip(ours, theirs, strict=True)) if a != b)


def _shown(byte: int) -> str:
    """Format a byte as `cat -v` does."""
    low = byte & 0x7F
    return "M-" * (byte > 0x7F) + (chr(low) if 32 <= low < 127 else "^" + chr(low ^ 0x40))
