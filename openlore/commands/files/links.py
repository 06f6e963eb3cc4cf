"""realpath and readlink."""

import errno
import posixpath

from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.files._quoting import quoted_if_needed
from openlore.commands.options import Option, UsageError
from openlore.vfs.errors import describe, failure, not_found
from openlore.vfs.source import below

_EXISTING = Option("-e, --canonicalize-existing", "every part of the path must exist", key="e")
_MISSING = Option("-m, --canonicalize-missing", "no part of the path need exist", key="m")
_ZERO = Option("-z, --zero", "end each line with NUL")


@command(
    "realpath",
    "Print absolute paths, without links, . or ..; all but the last part must exist.",
    "[OPTION]... FILE...",
    [
        _EXISTING,
        _MISSING,
        Option("-L, --logical", "resolve .. before links"),
        Option("-P, --physical", "resolve links as they come (the default)"),
        Option("-q, --quiet", "print no errors"),
        Option("--relative-to=DIR", "print paths relative to DIR"),
        Option("--relative-base=DIR", "print relative paths only for what is inside DIR"),
        Option("-s, --strip, --no-symlinks", "leave links as they are"),
        _ZERO,
    ],
)
def realpath(context: Context) -> None:
    options = context.options
    if not context.operands:
        raise UsageError("missing operand")
    base, origin = (_directory(context, key) for key in ("relative-base", "relative-to"))
    origin = origin or base
    for word in context.operands:
        try:
            path = _resolved(context, word)
        except OSError as error:
            context.status = 1
            if not options.has("quiet"):
                context.error(quoted_if_needed(word), error)
            continue
        if origin and all(below(each, base or "/") is not None for each in (path, origin)):
            path = posixpath.relpath(path, origin)
        context.write(path + ("\0" if options.has("zero") else "\n"))


def _directory(context: Context, key: str) -> str | None:
    if (word := context.options.value(key)) is None:
        return None
    try:
        return _resolved(context, word + "/" if word and context.options.has("e") else word)
    except OSError as error:
        raise Failure(f"{quoted_if_needed(word)}: {describe(error)}") from None


def _resolved(context: Context, word: str) -> str:
    how = context.options.last_of("logical", "physical", "strip")
    need = context.options.last_of("e", "m")
    if how in ("logical", "strip"):
        word = _canonical(context, word, need, keeps_links=True)
    return word if how == "strip" else _canonical(context, word, need)


@command(
    "readlink",
    "Print where a link points, or with -f the real path of any file.",
    "[OPTION]... FILE...",
    [
        Option(
            "-f, --canonicalize", "resolve the whole path; its last part may be missing", key="f"
        ),
        _EXISTING,
        _MISSING,
        Option("-n, --no-newline", "print no newline at the end"),
        Option("-q, -s, --quiet, --silent", "print no errors (the default)"),
        Option("-v, --verbose", "print errors"),
        _ZERO,
    ],
)
def readlink(context: Context) -> None:
    options = context.options
    if not context.operands:
        raise UsageError("missing operand")
    end = "\0" if options.has("zero") else "\n"
    if options.has("no-newline") and len(context.operands) > 1:
        context.warn("ignoring --no-newline with multiple arguments")
    elif options.has("no-newline"):
        end = ""
    for word in context.operands:
        try:
            if need := options.last_of("f", "e", "m"):
                text = _canonical(context, word, need)
            else:
                text = context.view.lookup(context.path(word), follow=False).link_text()
        except OSError as error:
            context.status = 1
            if options.last_of("quiet", "verbose") == "verbose":
                context.error(quoted_if_needed(word), error)
        else:
            context.write(text + end)


def _canonical(context: Context, word: str, need: str | None, keeps_links: bool = False) -> str:
    """Resolve a path to its canonical absolute form.

    `need` says what must exist: `e` every part, `m` none, and anything else all but the last.
    """
    if not word:
        raise not_found()
    parts = context.path(word).split("/")
    path = "/"
    for index, part in enumerate(parts, 1):
        if part in ("", ".", ".."):
            path = posixpath.dirname(path) if part == ".." else path
            continue
        path = posixpath.join(path, part)
        rest = parts[index:]
        try:
            node = context.view.lookup(path)
            if rest and not node.is_directory:
                raise failure(errno.ENOTDIR)
        except OSError as error:
            may_be_absent = ".." not in rest if keeps_links else not any(rest)
            if need != "m" and (need == "e" or error.errno != errno.ENOENT or not may_be_absent):
                raise
        else:
            path = path if keeps_links else node.path
    return path
