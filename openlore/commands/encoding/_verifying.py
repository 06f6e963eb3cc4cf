"""`--check`: reading lists of checksums and comparing the files that they name."""

import re
from collections import Counter
from collections.abc import Sequence

from attrs import evolve

from openlore.base.text import decode
from openlore.commands.context import Context
from openlore.commands.encoding._digests import Digest
from openlore.vfs.streams import Reader

_TAGGED = re.compile(r"[ \t]*(\\?)(\w+)(?:-([0-9]{1,3}))? ?\((.*)\)[ \t]*=[ \t]*([0-9a-fA-F]+)")
_UNTAGGED = re.compile(r"[ \t]*(\\?)([0-9a-fA-F]+)[ \t][ *]?(.+)")
_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r"}
_UNESCAPES = {escape: char for char, escape in _ESCAPES.items()}
_WARNINGS = {
    "malformed": ("line is improperly formatted", "lines are improperly formatted"),
    "unreadable": ("listed file could not be read", "listed files could not be read"),
    "different": ("computed checksum did NOT match", "computed checksums did NOT match"),
}


def escaped(name: str) -> tuple[str, str]:
    """Escape a file name for a checksum line.

    Returns the line's prefix (a backslash if anything was escaped) and the escaped name.
    """
    written = "".join(_ESCAPES.get(char, char) for char in name)
    return "" if written == name else "\\", written


def verify(context: Context, word: str, listing: Reader, digests: Sequence[Digest]) -> bool:
    """Verify the files in a checksum list, and return whether they passed.

    With several `digests`, only tagged lines are accepted, since they name their algorithm.
    """
    options = context.options
    mode = options.last_of("quiet", "status", "warn")
    counts: Counter[str] = Counter()
    for number, raw in enumerate(listing.lines(), 1):
        line = decode(raw).removesuffix("\n").removesuffix("\r")
        if not line or line.startswith("#"):
            continue
        entry = _parse(line, digests)
        counts[_compare(context, *entry, mode) if entry else "malformed"] += 1
        if not entry and mode == "warn":
            context.warn(f"{word}: {number}: improperly formatted checksum line")
    if counts.total() == counts["malformed"]:
        context.warn(f"{word}: no properly formatted checksum lines found")
        return False
    if mode != "status":
        for outcome, wordings in _WARNINGS.items():
            if counts[outcome]:
                context.warn(f"WARNING: {counts[outcome]} {wordings[counts[outcome] > 1]}")
        if options.has("ignore-missing") and not counts["equal"]:
            context.warn(f"{word}: no file was verified")
    faults = (
        counts["unreadable"] + counts["different"] + counts["malformed"] * options.has("strict")
    )
    return bool(counts["equal"]) and not faults


def _parse(line: str, digests: Sequence[Digest]) -> tuple[Digest, str, str] | None:
    if match := _TAGGED.fullmatch(line):
        escapes, family, bits, name, expected = match.groups()
        digest = next((each for each in digests if each.family == family), None)
        if digest and int(bits or digest.bits) != len(expected) * 4:
            return None
    elif len(digests) == 1 and (match := _UNTAGGED.fullmatch(line)):
        (escapes, expected, name), digest = match.groups(), digests[0]
    else:
        return None
    if digest and digest.name == "blake2b" and len(expected) <= 128 and not len(expected) % 2:
        digest = evolve(digest, bits=len(expected) * 4)
    if not digest or digest.bits != len(expected) * 4:
        return None
    if escapes:
        name = re.sub(r"\\[\\nr]", lambda escape: _UNESCAPES[escape[0]], name)
    return digest, name, expected.lower()


def _compare(context: Context, digest: Digest, name: str, expected: str, mode: str | None) -> str:
    try:
        with context.open(name) as reader:
            equal = digest.of(reader.chunks()) == expected
        outcome, verdict = ("equal", "OK") if equal else ("different", "FAILED")
    except OSError as error:
        if isinstance(error, FileNotFoundError) and context.options.has("ignore-missing"):
            return "missing"
        context.error(name, error)
        outcome, verdict = "unreadable", "FAILED open or read"
    if mode != "status" and not (mode == "quiet" and outcome == "equal"):
        context.print(f"{''.join(escaped(name)) if chr(10) in name else name}: {verdict}")
    return outcome
