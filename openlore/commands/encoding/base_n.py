"""`base64` and `base32`."""

import re
from base64 import b32decode, b32encode, b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator

from attrs import frozen

from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.encoding._dumping import row_batches
from openlore.commands.options import Option
from openlore.commands.text._common import join_lines, open_or_fail, operands

_OPTIONS = [
    Option("-d, --decode", "decode"),
    Option("-i, --ignore-garbage", "when decoding, skip characters outside the alphabet"),
    Option("-w, --wrap=N", "break lines after N characters (default 76; 0 for never)"),
]


@frozen
class _Codec:
    encode: Callable[[bytes], bytes]
    decode: Callable[[bytes], bytes]
    #: As in a regex's brackets.
    alphabet: bytes
    #: A group of this many bytes becomes this many characters.
    group_bytes: int
    group_characters: int
    #: How many characters a padded group may have.
    short_groups: tuple[int, ...]
    #: Whether the whole bytes of a last group that lacks its padding are still written.
    decodes_unpadded: bool


_BASE64 = _Codec(b64encode, b64decode, b"A-Za-z0-9+/", 3, 4, (2, 3), decodes_unpadded=True)
_BASE32 = _Codec(b32encode, b32decode, b"A-Z2-7", 5, 8, (2, 4, 5, 7), decodes_unpadded=False)


@command("base64", "Encode or decode base64.", "[OPTION]... [FILE]", _OPTIONS)
def base64(context: Context) -> None:
    _convert(context, _BASE64)


@command("base32", "Encode or decode base32.", "[OPTION]... [FILE]", _OPTIONS)
def base32(context: Context) -> None:
    _convert(context, _BASE32)


def _convert(context: Context, code: _Codec) -> None:
    options = context.options
    width = options.integer("wrap", 76)
    with open_or_fail(context, [*operands(context, 0, 1), "-"][0]) as reader:
        if options.has("decode"):
            pieces = _decoded(reader.chunks(), code, options.has("ignore-garbage"))
        else:
            pieces = map(code.encode, _aligned(reader.chunks(), code.group_bytes))
            if width:
                pieces = map(join_lines, row_batches(pieces, width))
        for piece in pieces:
            context.write(piece)


def _aligned(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    held = b""
    for chunk in chunks:
        held += chunk
        whole = len(held) - len(held) % size
        yield held[:whole]
        held = held[whole:]
    yield held


def _decoded(chunks: Iterable[bytes], code: _Codec, ignore_garbage: bool) -> Iterator[bytes]:
    ignored = re.compile(b"[^=%b]+" % code.alphabet if ignore_garbage else b"\n")
    runs = re.compile(b"(?=.)([%b]*)(=*)" % code.alphabet, re.DOTALL)
    size = code.group_characters
    for text in _aligned((ignored.sub(b"", chunk) for chunk in chunks), size):
        for digits, padding in runs.findall(text):
            extra = len(digits) % size
            missing = -extra % size
            usable = max(count for count in (0, *code.short_groups) if count <= extra)
            if len(text) < size and not code.decodes_unpadded:
                usable = 0
            yield code.decode(digits[: len(digits) - extra + usable] + b"=" * (-usable % size))
            if not digits or len(padding) != missing or usable != extra:
                raise Failure("invalid input")
