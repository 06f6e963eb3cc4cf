import errno
import re
import secrets
import string

from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.files._metadata import joined
from openlore.commands.files._quoting import curly
from openlore.commands.options import Option, UsageError
from openlore.vfs.errors import failure
from openlore.vfs.view import SCRATCH
from openlore.vfs.writing import ABSENT

_TEMPLATE = re.compile("(.*[^X]|)(X{3,})([^X]*)", re.DOTALL)
_ALPHABET = string.ascii_letters + string.digits
_ATTEMPTS = 1000


@command(
    "mktemp",
    "Make a file or directory with a new name, and print that name.",
    "[OPTION]... [TEMPLATE]",
    [
        Option("-d, --directory", "make a directory"),
        Option("-u, --dry-run", "only print a name"),
        Option("-q, --quiet", "print no error if it cannot be made"),
        Option("--suffix=TEXT", "end the name with TEXT"),
        Option("-p DIR, --tmpdir[=DIR]", "put it in DIR; by default $TMPDIR, or /tmp"),
        Option("-t", "put it in $TMPDIR, or the directory of -p, or /tmp"),
    ],
    details="The last run of X in TEMPLATE, at least three, is replaced. "
    "The default is --tmpdir tmp.XXXXXXXXXX.",
)
def mktemp(context: Context) -> None:
    if len(context.operands) > 1:
        raise UsageError("too many templates")
    start, holes, end = _parts(context)
    makes_directory = context.options.has("directory")
    try:
        name = _unused_name(context, start, len(holes), end)
        if not context.options.has("dry-run"):
            if makes_directory:
                context.view.mkdir(context.path(name))
            else:
                context.create(name, expect=ABSENT).close()
    except OSError as error:
        context.status = 1
        if not context.options.has("quiet"):
            kind = "directory" if makes_directory else "file"
            context.error(
                f"failed to create {kind} via template {curly(start + holes + end)}", error
            )
    else:
        context.print(name)


def _parts(context: Context) -> tuple[str, str, str]:
    """What comes before the run of X, the run, and what follows."""
    options = context.options
    template = context.operands[0] if context.operands else "tmp.XXXXXXXXXX"
    if options.has("suffix") and not template.endswith("X"):
        raise Failure(f"with --suffix, template {curly(template)} must end in X")
    if not (found := _TEMPLATE.fullmatch(template)):
        raise Failure(f"too few X's in template {curly(template)}")
    start, holes, end = found[1], found[2], options.value("suffix", found[3])
    if "/" in end:
        raise Failure(f"invalid suffix {curly(end)}, contains directory separator")
    asked, usual = options.value("tmpdir"), context.environment.get("TMPDIR")
    if options.has("t"):
        if "/" in template:
            raise Failure(f"invalid template, {curly(template)}, contains directory separator")
        return joined(usual or asked or SCRATCH, start), holes, end
    if options.has("tmpdir") or not context.operands:
        if template.startswith("/"):
            raise Failure(
                f"invalid template, {curly(template)}; with --tmpdir, it may not be absolute"
            )
        return joined(asked or usual or SCRATCH, start), holes, end
    return start, holes, end


def _unused_name(context: Context, start: str, length: int, end: str) -> str:
    for _ in range(_ATTEMPTS):
        name = start + "".join(secrets.choice(_ALPHABET) for _ in range(length)) + end
        if not context.view.exists(context.path(name)):
            return name
    raise failure(errno.EEXIST)
