import re
from collections.abc import Iterable, Iterator
from itertools import accumulate

from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option
from openlore.commands.text._byte_sets import Part, parse_set
from openlore.commands.text._common import operands

_CASES = ("upper", "lower")


@command(
    "tr",
    "Translate, squeeze or delete bytes of standard input.",
    "[OPTION]... SET1 [SET2]",
    [
        Option("-c, -C, --complement", "use all bytes that are not in SET1"),
        Option("-d, --delete", "delete the bytes in SET1"),
        Option("-s, --squeeze-repeats", "reduce each run of a byte in the last set to one"),
        Option("-t, --truncate-set1", "first cut SET1 to the length of SET2"),
    ],
    details="A set holds characters, escapes (\\n, \\t, \\NNN), ranges (a-z), classes\n"
    "([:alpha:], [:space:]) and, in SET2, repeats ([c*], [c*N]).",
    in_order=True,
)
def tr(context: Context) -> None:
    options = context.options
    delete, squeeze = options.has("delete"), options.has("squeeze-repeats")
    words = operands(context, 2 if delete == squeeze else 1, 1 if delete and not squeeze else 2)
    sets = [parse_set(word, context.warn) for word in words]
    translating = len(sets) == 2 and not delete
    if any(part.fills for parts in sets[: 1 if translating else 2] for part in parts):
        raise Failure("the [c*] construct may appear only in string2, when translating")
    first = _members(sets[0])
    if options.has("complement"):
        first = bytes(range(256)).translate(None, first)
    last = _members(sets[1]) if len(sets) == 2 else first
    chunks = context.stdin.chunks()
    if translating:
        last = _replacements(context, first, sets[0], sets[1])
        table = bytes.maketrans(first[: len(last)], last[: len(first)])
        chunks = (chunk.translate(table) for chunk in chunks)
    elif delete:
        chunks = (chunk.translate(None, first) for chunk in chunks)
    for chunk in _squeezed(chunks, last) if squeeze and last else chunks:
        context.write(chunk)


def _members(parts: list[Part]) -> bytes:
    return b"".join(part.members for part in parts)


def _replacements(context: Context, first: bytes, source: list[Part], target: list[Part]) -> bytes:
    if any(part.kind not in (None, *_CASES) for part in target):
        raise Failure("when translating, the only classes allowed in string2 are upper and lower")
    if sum(part.fills for part in target) > 1:
        raise Failure("only one [c*] repeat construct may appear in string2")
    room = len(first) - sum(len(part.members) for part in target if not part.fills)
    target = [Part(part.members * room) if part.fills else part for part in target]
    complement = context.options.has("complement")
    unmatched = _case_offsets(target) - _case_offsets(source)
    if not complement and any(offset <= len(first) for offset in unmatched):
        raise Failure("misaligned [:upper:] and/or [:lower:] construct")
    members = _members(target)
    if len(members) < len(first) and not context.options.has("truncate-set1"):
        if not members:
            raise Failure("when not truncating set1, string2 must be non-empty")
        if target[-1].kind:
            raise Failure("when string1 is longer than string2, that must not end with a class")
        members = members.ljust(len(first), members[-1:])
    classes = any(part.kind not in (None, "=") for part in source)
    if complement and classes and (len(members) != len(first) or len(set(members)) > 1):
        raise Failure("with complemented classes, string2 must map all characters to one")
    return members


def _case_offsets(parts: list[Part]) -> set[int]:
    offsets = accumulate((len(part.members) for part in parts), initial=0)
    return {offset for part, offset in zip(parts, offsets, strict=False) if part.kind in _CASES}


def _squeezed(chunks: Iterable[bytes], members: bytes) -> Iterator[bytes]:
    distinct = bytes(set(members))
    if len(distinct) == 1:
        repeats = re.compile(re.escape(distinct) * 2 + b"+")
        replacement = distinct.replace(b"\\", b"\\\\")
    else:
        repeats, replacement = re.compile(rb"([%b])(?=\1)" % re.escape(distinct)), b""
    previous = b""
    for chunk in chunks:
        if previous in distinct:
            chunk = chunk.lstrip(previous)
        if chunk:
            previous = chunk[-1:]
            yield repeats.sub(replacement, chunk)
