"""mkdir and rmdir."""

import errno
import posixpath
import re

from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.files._quoting import curly, quoted
from openlore.commands.options import Option, UsageError
from openlore.vfs.errors import failure


@command(
    "mkdir",
    "Make directories.",
    "[OPTION]... DIRECTORY...",
    [
        Option("-p, --parents", "make missing parents too; an existing directory is no error"),
        Option("-v, --verbose", "name each directory that is made"),
    ],
)
def mkdir(context: Context) -> None:
    if not context.operands:
        raise UsageError("missing operand")
    parents = context.options.has("parents")
    for word in context.operands:
        ancestors = [word[: slash.start()] for slash in re.finditer("(?<=[^/])/+(?=[^/])", word)]
        for step in [*ancestors, word] if parents else [word]:
            path = context.path(step)
            if parents and context.view.is_directory(path):
                continue
            try:
                if step != word and context.view.exists(path):
                    raise failure(errno.ENOTDIR)
                context.view.mkdir(path)
            except OSError as error:
                context.error(f"cannot create directory {curly(step)}", error)
                break
            if context.options.has("verbose"):
                context.print(f"mkdir: created directory {quoted(step)}")


@command(
    "rmdir",
    "Remove empty directories.",
    "[OPTION]... DIRECTORY...",
    [
        Option("--ignore-fail-on-non-empty", "pass over directories that are not empty"),
        Option("-p, --parents", "also remove each parent named in the path"),
        Option("-v, --verbose", "name each directory first"),
    ],
)
def rmdir(context: Context) -> None:
    if not context.operands:
        raise UsageError("missing operand")
    for word in context.operands:
        while _remove_directory(context, word) and context.options.has("parents"):
            if not (word := posixpath.dirname(word.rstrip("/"))):
                break


def _remove_directory(context: Context, word: str) -> bool:
    if context.options.has("verbose"):
        context.print(f"rmdir: removing directory, {quoted(word)}")
    path = context.path(word.rstrip("/") or word)
    try:
        if not context.view.lookup(path, follow=False).is_directory:
            raise failure(errno.ENOTDIR)
        if (name := posixpath.basename(path)) in (".", ".."):
            raise failure(errno.EINVAL if name == "." else errno.ENOTEMPTY)
        context.view.remove(path, notify=context.notifier(word))
    except OSError as error:
        if error.errno != errno.ENOTEMPTY or not context.options.has("ignore-fail-on-non-empty"):
            context.error(f"failed to remove {quoted(word)}", error)
        return False
    return True
