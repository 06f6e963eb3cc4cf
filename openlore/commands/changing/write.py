import re

from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.lore.url import print_url, reader_url
from openlore.commands.options import Option, UsageError
from openlore.vfs.streams import EmptyReader
from openlore.vfs.writing import ABSENT, PendingFile

_HASH = re.compile(r"[0-9a-f]{64}")


@command(
    "write",
    "Replace a file with standard input, all at once.",
    "[OPTION]... FILE",
    [
        Option("--if-match=SHA256", "only if the file now has this hash, as sha256sum prints it"),
        Option("--if-absent", "only if there is no such file yet"),
        Option("--merge", "if the file has changed since you read it, merge the two changes"),
        Option("--url", "then print the address at which a person can read it"),
    ],
    details="Without --if-match or --if-absent, it is refused if it would wipe out a change\n"
    "that you have not seen. --merge refuses only where both changed the same lines.",
    needs="write",
)
def write(context: Context) -> None:
    if len(context.operands) != 1:
        raise UsageError("name exactly one file")
    (word,) = context.operands
    expect = _expectation(context)
    if context.options.has("url"):
        reader_url(context)
    if isinstance(context.stdin, EmptyReader):
        raise Failure(f"{word}: no input was given; pipe the text in, or empty it with : > FILE")
    try:
        with context.create(word, expect=expect) as file:
            if isinstance(file, PendingFile):
                file.merge = context.options.has("merge")
            for chunk in context.stdin.chunks():
                file.write(chunk)
    except OSError as error:
        context.error(word, error)
        return
    # A new file that is held for approval is not there yet.
    if context.options.has("url") and context.view.exists(context.path(word)):
        print_url(context, word)


def _expectation(context: Context) -> str | None:
    digest = context.options.value("if-match")
    if digest is None:
        return ABSENT if context.options.has("if-absent") else None
    if context.options.has("if-absent"):
        raise UsageError("--if-match and --if-absent cannot both hold")
    digest = digest.lower().removeprefix("sha256:")
    if not _HASH.fullmatch(digest):
        raise UsageError(f"--if-match needs 64 hexadecimal digits, not '{digest}'")
    return digest
