"""`cp`."""

import errno
import posixpath

from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.files._metadata import joined
from openlore.commands.files._quoting import quoted
from openlore.commands.options import Option
from openlore.commands.writing import _transfer
from openlore.commands.writing._transfer import Item
from openlore.vfs.devices import descriptor_named
from openlore.vfs.errors import describe, failure
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind

#: A larger copy into a docset is made as several changes, which `lore undo` reverses together.
_FILES_AT_ONCE, _BYTES_AT_ONCE = 500, 16 << 20


@command(
    "cp",
    "Copy files, and with -r directories.",
    _transfer.USAGE,
    [
        Option("-r, -R, --recursive", "copy directories with all that you can see in them"),
        Option("-a, --archive", "as -r -p"),
        Option("-p", "keep modification times, in /tmp; a docset's are those of its changes"),
        Option("--preserve[=LIST]", "as -p"),
        Option("--no-preserve=LIST", "change nothing, since files have no modes or owners"),
        Option("-L, -H, --dereference", "copy what a link leads to (always so)"),
        Option("--parents", "put the whole name of each SOURCE under DIRECTORY"),
        Option("--reflink[=WHEN]", "change nothing"),
        *_transfer.OPTIONS,
    ],
)
def cp(context: Context) -> None:
    copier = _Copier(context)
    for source_word, word in _transfer.pairs(context, context.options.has("parents")):
        try:
            source = context.view.lookup(context.path(source_word))
        except OSError as error:
            context.error(f"cannot stat {quoted(source_word)}", error)
            continue
        if source.is_directory and not context.options.has("recursive", "archive"):
            context.error(f"-r not specified; omitting directory {quoted(source_word)}")
        else:
            copier.copy(Item(source, source_word, word))
    copier.flush()


class _Copier:
    """Copies into /tmp at once, and collects what goes into docsets for `flush`."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._view = context.view
        #: By destination: the item, its content unless it is a folder, and the line for -v.
        self._pending: dict[str, tuple[Item, bytes | None, str]] = {}
        self._pending_size = 0
        self._created: set[str] = set()

    def copy(self, item: Item) -> None:
        """Copy one operand, and report what goes wrong."""
        try:
            if self._context.options.has("parents"):
                self._make_parents(item)
            existing = _transfer.find(self._context, item.word, follow=True)
            is_directory = item.source.is_directory
            path = (
                existing.path
                if existing
                else _transfer.new_path(self._context, item.word, is_directory)
            )
        except OSError as error:
            self._report(item, error)
            return
        if _transfer.is_inside(path, item.source) and path != item.source.path:
            names = f"{quoted(item.source_word)}, into itself, {quoted(item.word)}"
            self._context.error(f"cannot copy a directory, {names}")
        elif (
            path in self._created
            and not is_directory
            and not self._context.options.has("no-clobber")
        ):
            names = f"{quoted(item.word)} with {quoted(item.source_word)}"
            self._context.error(f"will not overwrite just-created {names}")
        else:
            self._copy(item, path, existing, ())

    def flush(self) -> None:
        """Commit what has been collected as one change, or one by one if that is refused."""
        pending, self._pending, self._pending_size = self._pending, {}, 0
        if not pending or (len(pending) > 1 and self._commit(pending, quietly=True)):
            return
        failed: list[str] = []
        for path, entry in pending.items():
            if not path.startswith(tuple(failed)) and not self._commit(
                {path: entry}, quietly=False
            ):
                failed.append(f"{path}/")

    def _copy(
        self, item: Item, path: str, existing: VirtualPath | None, ancestors: tuple[str, ...]
    ) -> None:
        context = self._context
        try:
            if path in self._pending:
                self.flush()
                existing = _transfer.find(context, path, follow=True)
            if (
                existing
                and existing.kind is not Kind.DEVICE
                and not _transfer.may_replace(context, item, existing)
            ):
                return
            line = f"{quoted(item.source_word)} -> {quoted(item.word)}"
            if not item.source.is_directory:
                backup = _transfer.back_up(context, item.word, existing) if existing else ""
                self._copy_file(item, path, line + backup)
                return
            if item.source.path in ancestors or item.source.path in self._created:
                raise Failure(f"cannot copy cyclic symbolic link {quoted(item.source_word)}")
            if existing is None:
                self._add(item, path, None, line)
            for child in _transfer.children(item):
                inner = posixpath.join(path, child.source.name)
                there = _transfer.find(context, inner, follow=True) if existing else None
                followed = Item(child.source.follow(), child.source_word, child.word)
                self._copy(
                    followed, there.path if there else inner, there, (*ancestors, item.source.path)
                )
        except Failure as error:
            context.error(str(error))
        except OSError as error:
            self._report(item, error)

    def _copy_file(self, item: Item, path: str, line: str) -> None:
        context = self._context
        is_stream = descriptor_named(context.path(item.source_word)) is not None
        try:
            reader = context.open(item.source_word if is_stream else item.source.path)
        except OSError as error:
            raise Failure(
                f"cannot open {quoted(item.source_word)} for reading: {describe(error)}"
            ) from None
        with reader:
            if self._view.is_scratch(path) or path.startswith("/dev/") or reader.size is None:
                # A copy in /tmp is as good as a download, so it can be a base.
                reader.mark_shown()
                with context.create(item.word if path.startswith("/dev/") else path) as writer:
                    for chunk in reader.chunks():
                        writer.write(chunk)
                self._done(item, path, line)
            elif reader.size > context.limits.file_size:
                raise failure(errno.EFBIG, context.limits.message("file_size"))
            else:
                self._add(item, path, reader.read_all(), line)

    def _add(self, item: Item, path: str, content: bytes | None, line: str) -> None:
        if self._view.is_scratch(path):
            self._view.mkdir(path)
            self._done(item, path, line)
            return
        most = min(_BYTES_AT_ONCE, self._context.limits.change_size)
        size = len(content or b"")
        if len(self._pending) >= _FILES_AT_ONCE or self._pending_size + size > most:
            self.flush()
        self._pending[path] = item, content, line
        self._pending_size += size
        self._created.add(path)

    def _commit(self, pending: dict[str, tuple[Item, bytes | None, str]], quietly: bool) -> bool:
        first = next(iter(pending.values()))[0]
        entries = [(path, content) for path, (_, content, _) in pending.items()]
        try:
            notice = self._view.submit(*_transfer.as_one_change(entries))
        except OSError as error:
            if not quietly:
                self._report(first, error)
            return False
        if notice:
            self._context.notifier(first.word)(notice)
        for path, (item, _, line) in () if notice else pending.items():
            self._done(item, path, line)
        return True

    def _done(self, item: Item, path: str, line: str) -> None:
        options = self._context.options
        if self._view.is_scratch(path):
            self._created.add(path)
            if options.has("archive", "p", "preserve"):
                self._view.touch(path, item.source.getModificationTime())
        if options.has("verbose"):
            self._context.print(line)

    def _make_parents(self, item: Item) -> None:
        names = item.source_word.strip("/").split("/")
        top = item.word.removesuffix("/".join(names))
        for depth in range(1, len(names)):
            folder = "/".join(names[:depth])
            if not self._view.exists(self._context.path(word := joined(top, folder))):
                self._view.mkdir(self._context.path(word))
                if self._context.options.has("verbose"):
                    self._context.print(
                        f"{'/' * item.source_word.startswith('/')}{folder} -> {word}"
                    )

    def _report(self, item: Item, error: OSError) -> None:
        kind = "directory" if item.source.is_directory else "regular file"
        self._context.error(f"cannot create {kind} {quoted(item.word)}", error)
