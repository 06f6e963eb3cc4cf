import errno
import posixpath

from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.files._metadata import joined
from openlore.commands.files._quoting import quoted
from openlore.commands.options import Option, UsageError
from openlore.commands.writing._asking import agrees
from openlore.vfs.errors import failure
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind

_ASKING = {"force": "never", "i": "always", "I": "once"}
_MANY = 3


@command(
    "rm",
    "Remove files, and with -r directories.",
    "[OPTION]... FILE...",
    [
        Option("-f, --force", "pass over what is missing, and never ask"),
        Option("-i", "ask before each operand"),
        Option("-I", "ask once, before removing more than three files or with -r"),
        Option("--interactive[=WHEN]", "ask never, once or always"),
        Option("-r, -R, --recursive", "remove directories with all that they hold, at once"),
        Option("-d, --dir", "remove empty directories"),
        Option("-v, --verbose", "name each thing that is removed"),
        Option("--one-file-system", "change nothing, since the tree is one filesystem"),
        Option("--preserve-root", "refuse to remove / (always so)"),
    ],
)
def rm(context: Context) -> None:
    options, words = context.options, context.operands
    last = options.last_of("interactive", *_ASKING) or "force"
    asking = _ASKING.get(last) or options.choice("interactive", [*_ASKING.values()], "always")
    forced = options.has("force") and asking == "never"
    if not words and not forced:
        raise UsageError("missing operand")
    recursive = options.has("recursive")
    if asking == "once" and (recursive or len(words) > _MANY):
        what = f"{len(words)} argument{'s' * (len(words) > 1)}{' recursively' * recursive}"
        if not agrees(context, f"rm: remove {what}? "):
            return
    for word in words:
        try:
            _remove(context, word, asks=asking == "always")
        except OSError as error:
            if not (forced and error.errno in (errno.ENOENT, errno.ENOTDIR)):
                context.error(f"cannot remove {quoted(word)}", error)


def _remove(context: Context, word: str, asks: bool) -> None:
    options = context.options
    node = context.view.lookup(context.path(word), follow=False)
    recursive = node.is_directory and options.has("recursive")
    if node.is_directory and not (recursive or options.has("dir")):
        raise failure(errno.EISDIR)
    if posixpath.basename(word.rstrip("/")) in (".", ".."):
        context.error(f"refusing to remove '.' or '..' directory: skipping {quoted(word)}")
        return
    if node.path == "/":
        context.error("it is dangerous to operate recursively on '/'")
        return
    # `link/` names the directory behind the link, which the caller did not mean to lose.
    if context.view.lookup(context.path(word.rstrip("/")), follow=False).kind is not node.kind:
        raise failure(errno.ENOTDIR)
    if asks and not agrees(context, f"rm: remove {_kind_name(node)} {quoted(word)}? "):
        return
    lines = _removal_lines(word, node) if options.has("verbose") else []
    notices: list[str] = []
    context.view.remove(node.path, recursive, notices.append)
    for notice in notices:
        context.notifier(word)(notice)
    # A removal that waits for approval has not happened yet.
    if lines and not (notices and context.view.exists(node.path)):
        context.print("\n".join(lines))


def _removal_lines(word: str, node: VirtualPath) -> list[str]:
    """What a directory holds comes before it."""
    lines, pending = [], [(word, node)]
    while pending:
        name, node = pending.pop()
        lines.append(f"removed {'directory ' * node.is_directory}{quoted(name)}")
        if node.is_directory:
            pending += [(joined(name, child.name), child) for child in node.children()]
    return lines[::-1]


def _kind_name(node: VirtualPath) -> str:
    if node.kind is Kind.FILE:
        return "regular file" if node.stat().size else "regular empty file"
    return "directory" if node.is_directory else "symbolic link"
