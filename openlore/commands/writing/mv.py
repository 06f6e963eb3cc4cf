"""`mv`."""

import errno
from hashlib import sha256

from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.files._quoting import quoted
from openlore.commands.writing import _transfer
from openlore.commands.writing._moved_links import MovedLinks
from openlore.commands.writing._transfer import Item
from openlore.vfs.errors import describe, failure
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind, below, join
from openlore.vfs.writing import Action, Edit


@command(
    "mv",
    "Move or rename files and directories.",
    _transfer.USAGE,
    _transfer.OPTIONS,
    details="Among docsets each move is one change, and the history follows it.\n"
    "Links that a move breaks are listed on standard error.",
)
def mv(context: Context) -> None:
    pairs = _transfer.pairs(context)
    links = MovedLinks(context, [source_word for source_word, _ in pairs])
    created: set[str] = set()
    for source_word, word in pairs:
        try:
            source = context.view.lookup(context.path(source_word), follow=False)
        except OSError as error:
            context.error(f"cannot stat {quoted(source_word)}", error)
            continue
        try:
            if path := _move(context, Item(source, source_word, word), created):
                created.add(path)
                links.moved(source.path, path)
        except Failure as error:
            context.error(str(error))
        except OSError as error:
            context.error(f"cannot move {quoted(source_word)} to {quoted(word)}", error)
    links.report()


def _move(context: Context, item: Item, created: set[str]) -> str | None:
    """Returns the new path, unless nothing was moved."""
    view, source = context.view, item.source
    old, new = quoted(item.source_word), quoted(item.word)
    if item.source_word.rstrip("/").rpartition("/")[2] in (".", "..") or source.path == "/":
        raise failure(errno.EBUSY)
    # `link/` names the directory behind the link, which the caller did not mean to move.
    if view.lookup(context.path(item.source_word.rstrip("/")), follow=False) != source:
        raise failure(errno.ENOTDIR)
    existing = _transfer.find(context, item.word, follow=False)
    path = (
        existing.path if existing else _transfer.new_path(context, item.word, source.is_directory)
    )
    if existing and not _transfer.may_replace(context, item, existing):
        return None
    if path in created:
        raise Failure(f"will not overwrite just-created {new} with {old}")
    if _transfer.is_inside(path, source):
        raise Failure(f"cannot move {old} to a subdirectory of itself, {new}")
    backup = _transfer.back_up(context, item.word, existing) if existing else ""
    if existing and existing.is_directory and not backup and existing.children():
        raise failure(errno.ENOTEMPTY)
    notices: list[str] = []
    if view.is_scratch(source.path) == view.is_scratch(path):
        view.move(source, path, notices.append)
    elif view.is_scratch(path):
        _move_to_scratch(context, item, path, notices)
    else:
        _move_from_scratch(context, source, path, notices)
    for notice in notices:
        context.notifier(item.word)(notice)
    if not notices and context.options.has("verbose"):
        context.print(f"renamed {old} -> {new}{backup}")
    return None if notices else path


def _move_to_scratch(context: Context, item: Item, path: str, notices: list[str]) -> None:
    """As between two filesystems, the copy stays if the source cannot be removed."""
    view, source, digest = context.view, item.source, None
    for each in (each for each in source.walk() if not each.original):
        target = join(path, below(each.path, source.path) or "")
        if each.is_directory:
            view.mkdir(target, parents=True)
            continue
        with each.open() as reader, view.create(target) as writer:
            writer.write(content := reader.read_all())
        view.touch(target, each.getModificationTime())
        digest = sha256(content).hexdigest() if each is source and each.kind is Kind.FILE else None
    try:
        action = Action.REMOVE_TREE if source.is_directory else Action.REMOVE
        notices += filter(None, [view.submit(Edit(action, source.path, expect=digest))])
    except OSError as error:
        raise Failure(f"cannot remove {quoted(item.source_word)}: {describe(error)}") from None


def _move_from_scratch(
    context: Context, source: VirtualPath, path: str, notices: list[str]
) -> None:
    view = context.view
    entries = [
        (
            join(path, below(each.path, source.path) or ""),
            None if each.is_directory else each.getContent(),
        )
        for each in source.walk()
    ]
    edits = _transfer.as_one_change(entries[view.is_directory(path) :])
    if edits and (notice := view.submit(*edits)):
        notices.append(notice)
    else:
        view.remove(source.path, recursive=True)
