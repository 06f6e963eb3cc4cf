"""`md5sum`, the SHA family, `b2sum` and `cksum`."""

from collections.abc import Sequence

from attrs import evolve

from openlore.commands.context import Context, Failure
from openlore.commands.declare import Command, command
from openlore.commands.encoding._digests import DIGESTS, SUMS, Digest, warm_up
from openlore.commands.encoding._verifying import escaped, verify
from openlore.commands.options import Option, UsageError

_USAGE = "[OPTION]... [FILE]..."
_WHEN_CHECKING = [
    Option("--ignore-missing", "with -c, pass over files that do not exist"),
    Option("--quiet", "with -c, do not print OK"),
    Option("--status", "with -c, print nothing; the status tells"),
    Option("--strict", "with -c, fail on malformed lines"),
    Option("-w, --warn", "with -c, report each malformed line"),
]
_COMMON = [
    Option("-c, --check", "read checksums from the files and verify them"),
    Option("--tag", "write lines as ALGORITHM (FILE) = CHECKSUM"),
    Option("-z, --zero", "end lines with NUL, and do not escape names"),
    *_WHEN_CHECKING,
]
_MODES = [
    Option("-b, --binary", "mark each name with *"),
    Option("-t, --text", "mark each name with a space (the default)"),
]
_LENGTH = Option("-l, --length=BITS", "the length of a BLAKE2b digest")


def _declare(name: str, digest: Digest) -> Command:
    sized = digest.name == "blake2b"

    def body(context: Context) -> None:
        options = context.options
        if options.has("check") and options.has("tag", "binary", "text"):
            raise UsageError("--tag, --binary and --text are meaningless when verifying checksums")
        if options.has("tag") and options.last_of("tag", "binary", "text") == "text":
            raise UsageError("--tag does not support --text mode")
        mark = "*" if options.last_of("binary", "text") == "binary" else " "
        chosen = _with_length(context, digest) if sized else digest
        _run(context, [chosen], None if options.has("tag") else mark)

    summary = f"Print or verify {digest.family} checksums."
    declared = [*_COMMON, *_MODES, *[_LENGTH] * sized]
    return command(name, summary, _USAGE, declared, warm_up=warm_up)(body)


md5sum = _declare("md5sum", DIGESTS["md5"])
sha1sum = _declare("sha1sum", DIGESTS["sha1"])
sha224sum = _declare("sha224sum", DIGESTS["sha224"])
sha256sum = _declare("sha256sum", DIGESTS["sha256"])
sha384sum = _declare("sha384sum", DIGESTS["sha384"])
sha512sum = _declare("sha512sum", DIGESTS["sha512"])
b2sum = _declare("b2sum", DIGESTS["blake2b"])


@command(
    "cksum",
    "Print the CRC and size of each file, or another checksum.",
    _USAGE,
    [
        Option("-a, --algorithm=NAME", "one of " + ", ".join([*SUMS, *DIGESTS])),
        _LENGTH,
        Option("--untagged", "write lines as md5sum does"),
        *_COMMON,
    ],
    warm_up=warm_up,
)
def cksum(context: Context) -> None:
    options = context.options
    name = options.choice("algorithm", [*SUMS, *DIGESTS], "crc")
    if options.integer("length", 0) and name != "blake2b":
        raise Failure("--length is only supported with --algorithm=blake2b")
    if name in DIGESTS:
        mark = " " if options.last_of("tag", "untagged") == "untagged" else None
        _run(context, [_with_length(context, DIGESTS[name])], mark)
    elif not options.has("check"):
        end = _line_end(context)
        for word, reader in context.inputs():
            label = f" {word}" if context.operands else ""
            context.write(SUMS[name](reader.chunks()) + label + end)
    elif options.has("algorithm"):
        raise Failure("--check is not supported with --algorithm={bsd,sysv,crc}")
    else:
        _run(context, list(DIGESTS.values()), None)


def _with_length(context: Context, digest: Digest) -> Digest:
    bits = context.options.integer("length", 0) or digest.bits
    if bits % 8 or bits > digest.bits:
        raise Failure(f"invalid length: '{bits}' (use a multiple of 8, up to {digest.bits})")
    return evolve(digest, bits=bits)


def _line_end(context: Context) -> str:
    for option in _WHEN_CHECKING:
        if context.options.has(option.key):
            raise UsageError(f"the --{option.key} option is meaningful only with --check")
    return "\0" if context.options.has("zero") else "\n"


def _run(context: Context, digests: Sequence[Digest], mark: str | None) -> None:
    """Print or verify the checksums. `mark` precedes each name; None selects tagged lines."""
    if context.options.has("check"):
        if context.options.has("zero"):
            raise UsageError("the --zero option is not supported when verifying checksums")
        for word, reader in context.inputs():
            if not verify(context, word, reader, digests):
                context.status = 1
        return
    digest, end = digests[0], _line_end(context)
    for word, reader in context.inputs():
        value = digest.of(reader.chunks())
        lead, name = escaped(word) if end == "\n" else ("", word)
        line = f"{value} {mark}{name}" if mark else f"{digest.tag} ({name}) = {value}"
        context.write(lead + line + end)
