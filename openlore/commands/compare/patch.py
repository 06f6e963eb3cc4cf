from openlore.commands.compare._patcher import Patcher
from openlore.commands.compare._patchfile import PatchError, parse_patch
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError
from openlore.vfs.errors import describe


@command(
    "patch",
    "Apply a diff. Each file takes all of its hunks, or stays as it was.",
    "[OPTION]... [FILE [PATCH]]",
    [
        Option("-p, --strip=NUM", "drop NUM leading parts from the names in the patch"),
        Option("-i, --input=PATCH", "read the patch from PATCH, not standard input"),
        Option("-d, --directory=DIR", "work in DIR"),
        Option("-R, --reverse", "undo the patch"),
        Option("-F, --fuzz=NUM", "overlook up to NUM (2) lines of context"),
        Option("-l, --ignore-whitespace", "let any run of blanks match any other"),
        Option("-u, --unified", "accept only a unified diff"),
        Option("-c, --context", "accept only a context diff"),
        Option("-n, --normal", "accept only a normal diff"),
        Option("-N, --forward", "skip a patch that seems to be applied already (the default)"),
        Option("-t, --batch", "undo a patch that seems to be applied already"),
        Option("-f, --force", "never check whether it is applied already"),
        Option("--dry-run", "say what would happen, and change nothing"),
        Option("-o, --output=FILE", "write the result to FILE"),
        Option("-r, --reject-file=FILE", "write the hunks that do not fit to FILE"),
        Option("-E, --remove-empty-files", "remove a file that ends up empty"),
        Option("-b, --backup", "keep each original as FILE.orig"),
        Option("--backup-if-mismatch", "keep it if a hunk needed an offset or fuzz"),
        Option("--no-backup-if-mismatch", "do not (the default)"),
        Option("-z, --suffix=SUFFIX", "end the names of backups with SUFFIX"),
        Option("-B, --prefix=PREFIX", "start their paths with PREFIX"),
        Option("-Y, --basename-prefix=PREFIX", "start their names with PREFIX"),
        Option("--binary", "treat CRLF and a file's byte order mark as ordinary bytes"),
        Option("-s, --quiet, --silent", "print only failures"),
        Option("--verbose", "report each hunk"),
        Option("-v", "show the version", key="version"),
    ],
    details="Reads unified, git, context and normal diffs. Status 1: a file was left as it was.",
    error_status=2,
)
def patch(context: Context) -> int:
    options, operands = context.options, context.operands
    if len(operands) > 2:
        raise UsageError(f"{operands[2]}: extra operand")
    directory = options.value("directory", ".")
    if not context.view.is_directory(context.path(directory)):
        raise Failure(f"**** Can't change to directory {directory} : No such file or directory")
    patcher = Patcher(context)
    source = operands[1] if len(operands) == 2 else options.value("input", "-")
    try:
        parts = parse_patch(context.read(patcher.located(source)), keep_cr=options.has("binary"))
    except OSError as error:
        raise Failure(f"**** Can't open patch file {source} : {describe(error)}") from None
    except PatchError as error:
        raise Failure(f"**** {error}") from None
    style = options.last_of("unified", "context", "normal")
    if style and any(part.style != style for part in parts):
        raise Failure(f"**** The patch is not a {style} diff.")
    for part in parts:
        patcher.apply(part)
    return int(patcher.failed)
