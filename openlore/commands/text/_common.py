"""Helpers for lines, operands and output, shared by the line-oriented commands."""

from collections.abc import Iterable, Iterator
from itertools import islice

from openlore.base.text import encode
from openlore.commands.context import Context, Failure
from openlore.commands.files import _sizes
from openlore.commands.options import Option, UsageError
from openlore.patterns import Dialect, PatternError, Regex, compile_regex
from openlore.vfs.errors import describe
from openlore.vfs.streams import Reader

ZERO_TERMINATED = Option("-z, --zero-terminated", "lines end with NUL, not newline")
#: More than any input holds, and few enough for a slice or a regex repeat.
ENDLESS = 2**31 - 1

_BATCH = 4096


def line_end(context: Context) -> bytes:
    return b"\0" if context.options.has("zero-terminated") else b"\n"


def split_lines(data: bytes, end: bytes = b"\n") -> list[bytes]:
    """Split `data` into lines without their terminator `end`, which the last may lack."""
    lines = data.split(end)
    if not lines[-1]:
        lines.pop()
    return lines


def bare_lines(reader: Reader, end: bytes = b"\n") -> Iterator[bytes]:
    for block in reader.blocks(end):
        yield from split_lines(block, end)


def join_lines(lines: list[bytes], end: bytes = b"\n") -> bytes:
    return end.join(lines) + end if lines else b""


def batched_lines(lines: Iterable[bytes], end: bytes = b"\n") -> Iterator[bytes]:
    """Join lines, each followed by `end`, into batches that are cheap to write."""
    rest = iter(lines)
    while batch := list(islice(rest, _BATCH)):
        yield join_lines(batch, end)


def open_or_fail(context: Context, word: str) -> Reader:
    try:
        return context.open(word)
    except OSError as error:
        raise Failure(f"{word}: {describe(error)}") from None


def write_to(context: Context, word: str | None, pieces: Iterable[bytes]) -> None:
    """Write to the file that an option or operand names, or else to stdout."""
    if word is None:
        for piece in pieces:
            context.write(piece)
        return
    try:
        with context.create(word) as writer:
            for piece in pieces:
                writer.write(piece)
    except OSError as error:
        raise Failure(f"{word}: {describe(error)}") from None


def operands(context: Context, least: int, most: int) -> list[str]:
    words = context.operands
    if len(words) < least:
        raise UsageError(f"missing operand after '{words[-1]}'" if words else "missing operand")
    if len(words) > most:
        raise UsageError(f"extra operand '{words[most]}'")
    return words


def parse_size(text: str, what: str, minimum: int = 0) -> int:
    size = _sizes.parse_size(text)
    if size is None or size < minimum:
        raise Failure(f"invalid {what}: '{text}'")
    return size


def basic_regex(pattern: str) -> Regex[bytes]:
    try:
        return compile_regex(encode(pattern), Dialect.BASIC, multiline=True)
    except PatternError as error:
        raise Failure(str(error)) from None
