"""What `cp` and `mv` share: their operands, the rules for replacing, and copying a tree."""

import errno
import posixpath
from collections.abc import Iterator, Sequence

from attrs import frozen

from openlore.commands.context import Context, Failure
from openlore.commands.files._metadata import joined
from openlore.commands.files._quoting import quoted
from openlore.commands.options import Option, UsageError
from openlore.commands.writing._asking import agrees
from openlore.vfs.errors import describe, failure, not_found
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import below
from openlore.vfs.writing import Action, Edit

OPTIONS = (
    Option("-b", "keep each file that is replaced, under its name plus a suffix"),
    Option("--backup[=CONTROL]", "as -b; CONTROL is none, simple, numbered or existing"),
    Option("-S, --suffix=SUFFIX", "the suffix of a backup (default ~)"),
    Option("-f, --force", "do not ask before replacing"),
    Option("-i, --interactive", "ask before replacing"),
    Option("-n, --no-clobber", "never replace a file"),
    Option("-u, --update", "replace only a file that is older than the source"),
    Option("-t, --target-directory=DIRECTORY", "put every SOURCE into DIRECTORY"),
    Option("-T, --no-target-directory", "take DEST as the new name, even if it is a directory"),
    Option("--strip-trailing-slashes", "drop the slashes at the end of each SOURCE"),
    Option("-v, --verbose", "name each thing that is done"),
)
USAGE = """[OPTION]... [-T] SOURCE DEST
[OPTION]... SOURCE... DIRECTORY
[OPTION]... -t DIRECTORY SOURCE..."""

_BACKUPS = ("none", "off", "simple", "never", "existing", "nil", "numbered", "t")


@frozen
class Item:
    """A file or folder to copy, with both names as the user would type them."""

    source: VirtualPath
    source_word: str
    word: str


def pairs(context: Context, keep_parents: bool = False) -> list[tuple[str, str]]:
    """Each source with its destination. With `keep_parents` that ends in the whole source."""
    options, words = context.options, list(context.operands)
    directory, is_name = options.value("target-directory"), options.has("no-target-directory")
    if directory is not None and is_name:
        raise Failure("cannot combine --target-directory (-t) and --no-target-directory (-T)")
    if options.has("b", "backup") and options.last_of("no-clobber", "interactive") == "no-clobber":
        raise UsageError("options --backup and --no-clobber are mutually exclusive")
    if not words:
        raise UsageError("missing file operand")
    if directory is None and len(words) == 1:
        raise UsageError(f"missing destination file operand after {quoted(words[0])}")
    if is_name and len(words) > 2:
        raise UsageError(f"extra operand {quoted(words[2])}")
    last = words.pop() if directory is None else directory
    if options.has("strip-trailing-slashes"):
        words = [word.rstrip("/") or word for word in words]
    try:
        if not is_name and context.view.lookup(context.path(last)).is_directory:
            names = (word if keep_parents else _last_name(word) for word in words)
            return [
                (word, joined(last, name.strip("/")))
                for word, name in zip(words, names, strict=True)
            ]
        error = failure(errno.ENOTDIR)
    except OSError as cause:
        error = cause
    if keep_parents:
        raise UsageError("with --parents, the destination must be a directory")
    if directory is not None or len(words) > 1:
        what = "target" if directory is None else "target directory"
        raise Failure(f"{what} {quoted(last)}: {describe(error)}")
    return [(words[0], last)]


def find(context: Context, word: str, follow: bool) -> VirtualPath | None:
    """What is at a destination, if anything."""
    try:
        return context.view.lookup(context.path(word), follow)
    except FileNotFoundError:
        return None


def new_path(context: Context, word: str, is_directory: bool) -> str:
    """The clean path of a destination that does not exist. Its parent must."""
    if not word:
        raise not_found()
    if word.endswith("/") and not is_directory:
        raise failure(errno.ENOTDIR)
    parent, name = posixpath.split(context.path(word).rstrip("/"))
    return posixpath.join(context.view.lookup(f"{parent}/").path, name)


def may_replace(context: Context, item: Item, existing: VirtualPath) -> bool:
    """Whether `item` goes over what is there. Raises `Failure` if it cannot."""
    source, options = item.source, context.options
    old, new = quoted(item.source_word), quoted(item.word)
    # In cp, unlike in mv, -f does not cancel an earlier -i or -n.
    keys = ("interactive", "no-clobber", *["force"] * (context.name == "mv"))
    mode, is_merge = options.last_of(*keys), source.is_directory and context.name == "cp"
    if mode == "no-clobber" and not is_merge:
        return False
    if existing.path in (source.path, source.follow().path):
        raise Failure(f"{old} and {new} are the same file")
    if existing.is_directory and not source.is_directory:
        raise Failure(f"cannot overwrite directory {new} with non-directory")
    if source.is_directory and not existing.is_directory:
        raise Failure(f"cannot overwrite non-directory {new} with directory {old}")
    if is_merge:
        return True
    is_older = source.getModificationTime() <= existing.getModificationTime()
    if options.has("update") and is_older and not source.is_directory:
        return False
    return mode != "interactive" or agrees(context, f"{context.name}: overwrite {new}? ")


def back_up(context: Context, word: str, existing: VirtualPath) -> str:
    """Keep what is about to be replaced, if asked to. Returns what -v says of that."""
    options = context.options
    control = options.choice("backup", _BACKUPS, "existing")
    if not options.has("b", "backup", "suffix") or control in ("none", "off"):
        return ""
    prefix = f"{existing.name}.~"
    names = (name for name in existing.parent().listdir() if name.startswith(prefix))
    numbers = [int(n) for name in names if (n := name[len(prefix) : -1]).isdecimal()]
    suffix = options.value("suffix", "~")
    if control in ("numbered", "t") or (numbers and control in ("existing", "nil")):
        suffix = f".~{max(numbers, default=0) + 1}~"
    try:
        if existing.is_directory or context.view.is_scratch(existing.path):
            context.view.move(existing, existing.path + suffix, context.notifier(word))
        else:
            # A copy, so that the file stays in place if its replacement is refused or held.
            with context.create(word + suffix) as backup:
                backup.write(existing.getContent())
    except OSError as error:
        raise Failure(f"cannot backup {quoted(word)}: {describe(error)}") from None
    return f" (backup: {quoted(word + suffix)})"


def is_inside(path: str, source: VirtualPath) -> bool:
    return source.is_directory and below(path, source.path) is not None


def children(item: Item) -> Iterator[Item]:
    """The items inside a folder. Text forms are made on demand, so they are not among them."""
    for child in item.source.children():
        if not child.original:
            yield Item(child, joined(item.source_word, child.name), joined(item.word, child.name))


def as_one_change(entries: Sequence[tuple[str, bytes | None]]) -> list[Edit]:
    """The edits that make these files and folders, which have no content, in a docset."""
    implied = {posixpath.dirname(path) for path, _ in entries}
    return [
        Edit(Action.MKDIR, path) if content is None else Edit(Action.WRITE, path, content)
        for path, content in entries
        if path not in implied
    ]


def _last_name(word: str) -> str:
    name = posixpath.basename(word.rstrip("/"))
    return "." if name == ".." else name
