"""find's actions, such as -print, -exec and -delete."""

import posixpath

from openlore.base.text import encode
from openlore.commands.context import Context, Failure
from openlore.commands.files._metadata import disk_usage, link_count, mode_text
from openlore.commands.files._quoting import curly, escaped
from openlore.commands.files._times import LISTING_STYLE
from openlore.commands.find._command_limits import BROKEN_PIPE, COMMAND_SIZE, argument_size
from openlore.commands.find._printf import compile_format
from openlore.commands.find._search import Primaries, Quit, Search, Test, Visit
from openlore.commands.writing._asking import agrees
from openlore.vfs.source import OWNER, Kind
from openlore.vfs.streams import EmptyReader, Reader, Writer

ACTIONS = Primaries()

_PLACEHOLDER = "{}"


def _destination(search: Search, word: str) -> Writer:
    return search.output(search.argument(word)) if word[1] == "f" else search.context.stdout


@ACTIONS.add("-fprint -fprint0", "FILE", "the same, into FILE", acts=True)
@ACTIONS.add("-print -print0", "", "print the path and a newline, or a NUL", acts=True)
def print_path(search: Search, word: str) -> Test:
    write = _destination(search, word).write
    end = "\0" if word.endswith("0") else "\n"

    def act(visit: Visit) -> bool:
        write(encode(visit.path + end))
        return True

    return act


@ACTIONS.add("-fprintf", "FILE FORMAT", "the same, into FILE", acts=True)
@ACTIONS.add("-printf", "FORMAT", "%p path, %f name, %h parent, %s size, %T@ time …", acts=True)
def _printf(search: Search, word: str) -> Test:
    write = _destination(search, word).write
    render = compile_format(search, search.argument(word))

    def act(visit: Visit) -> bool:
        write(render(visit))
        return True

    return act


@ACTIONS.add("-fls", "FILE", "the same, into FILE", acts=True)
@ACTIONS.add("-ls", "", "print a line as ls -dils would", acts=True)
def _list(search: Search, word: str) -> Test:
    write = _destination(search, word).write

    def act(visit: Visit) -> bool:
        node, status = visit.node, visit.status
        names = [visit.path, node.link_text()] if node.kind is Kind.LINK else [visit.path]
        shown = " -> ".join(escaped(name, ' "') for name in names)
        line = (
            f"{node.inode:10} {disk_usage(status) // 1024:6} {mode_text(status)} "
            f"{link_count(node):3} {OWNER:8} {OWNER:8} {status.size:8} "
            f"{search.clock.by_age(LISTING_STYLE, status.mtime)} {shown}\n"
        )
        write(encode(line))
        return True

    return act


@ACTIONS.add("-prune", "", "do not go into this directory")
def _prune(search: Search, word: str) -> Test:
    def act(visit: Visit) -> bool:
        visit.pruned = True
        return True

    return act


@ACTIONS.add("-quit", "", "stop at once")
def _quit(search: Search, word: str) -> Test:
    def act(visit: Visit) -> bool:
        raise Quit

    return act


@ACTIONS.add("-delete", "", "remove the file or empty directory; implies -depth", acts=True)
def _delete(search: Search, word: str) -> Test:
    context = search.context

    def act(visit: Visit) -> bool:
        try:
            if visit.path != ".":
                context.view.remove(visit.entry.path, notify=context.notifier(visit.path))
        except OSError as error:
            context.error(f"cannot delete {curly(visit.path)}", error)
            return False
        return True

    return act


@ACTIONS.add("-ok -okdir", "COMMAND ;", "the same, after asking on standard input", acts=True)
@ACTIONS.add(
    "-exec -execdir",
    "COMMAND ;",
    "run COMMAND with {} as the path (dir: beside the file); {} + passes many",
    acts=True,
)
def _execute(search: Search, word: str) -> Test:
    asks = word.startswith("-ok")
    argv: list[str] = []
    while (argument := search.argument(word)) != ";":
        if argument == "+" and not asks and argv and _PLACEHOLDER in argv[-1]:
            return _Batch(search, word, argv).add
        argv.append(argument)
    if not argv:
        raise Failure(f"invalid argument `;' to `{word}'")

    def act(visit: Visit) -> bool:
        directory, path = _exec_location(search, word, visit)
        filled = [argument.replace(_PLACEHOLDER, path) for argument in argv]
        if asks and not agrees(search.context, f"< {argv[0]} ... {visit.path} > ? "):
            return False
        return _succeeds(search.context, filled, directory, EmptyReader() if asks else None)

    return act


def _succeeds(
    context: Context, argv: list[str], directory: str | None, stdin: Reader | None = None
) -> bool:
    status = context.run(argv, cwd=directory, stdin=stdin)
    if status == BROKEN_PIPE:
        context.warn(f"{curly(argv[0])} terminated by signal 13")
    return status == 0


def _exec_location(search: Search, word: str, visit: Visit) -> tuple[str | None, str]:
    """Return the directory to run a command in (None for the current one) and the path from it."""
    if not word.endswith("dir"):
        return None, visit.path
    if visit.name == "/":
        return "/", "/"
    parent = search.context.path(posixpath.dirname(visit.path.rstrip("/")) or ".")
    slash = "/" * visit.path.endswith("/")
    return search.context.view.lookup(parent).path, f"./{visit.name}{slash}"


class _Batch:
    """Collects paths for `-exec COMMAND {} +`, and runs the command on each batch."""

    def __init__(self, search: Search, word: str, argv: list[str]) -> None:
        *self._start, last = argv
        if any(_PLACEHOLDER in argument for argument in self._start):
            raise Failure(f"Only one instance of {{}} is supported with {word} ... +")
        if last != _PLACEHOLDER:
            raise Failure(
                f"In ‘{word} ... {{}} +’ the ‘{{}}’ must appear by itself, "
                f"but you specified {curly(last)}"
            )
        self._search = search
        self._word = word
        self._directory: str | None = None
        self._paths: list[str] = []
        self._room = 0
        search.finishers.append(self._run)
        if word == "-execdir":
            search.level_finishers.append(self._run)

    def add(self, visit: Visit) -> bool:
        directory, path = _exec_location(self._search, self._word, visit)
        size = argument_size(path)
        if directory != self._directory or size > self._room:
            self._run()
        self._directory = directory
        self._paths.append(path)
        self._room -= size
        return True

    def _run(self) -> None:
        paths, self._paths = self._paths, []
        self._room = COMMAND_SIZE - sum(map(argument_size, self._start))
        context = self._search.context
        if paths and not _succeeds(context, [*self._start, *paths], self._directory):
            context.status = 1
