"""A short map of a tree: its main folders, with their sizes and what they are about."""

import re
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress

from attrs import Factory, define

from openlore.base.text import encode, printable
from openlore.vfs.path import VirtualPath
from openlore.vfs.titles import INDEX_STEMS, index_among, is_page, read_title
from openlore.vfs.view import SCRATCH

_COUNTING_SECONDS = 0.5
_MAX_FOLDERS = 16
_LONGEST_LINE = 400
_LONGEST_TITLE = 60
# From this many files on, those whose names start alike are named as one group.
_GROUPED_FROM = 4
_FIRST_WORD = re.compile(r"[^\W_]+[-_.]")


@define(eq=False)
class _Folder:
    path: VirtualPath
    parent: "_Folder | None"
    files: list[VirtualPath] = Factory(list)
    folders: list["_Folder"] = Factory(list)
    #: The files at any depth.
    count: int = 0
    #: Whether time ran out before all that lies below was counted.
    is_partial: bool = False

    def upward(self) -> Iterator["_Folder"]:
        folder: _Folder | None = self
        while folder:
            yield folder
            folder = folder.parent


def tree_map(root: VirtualPath, size: int) -> str:
    """One line for `root` and for each of its main folders, in at most about `size` bytes."""
    top = _scan(root)
    shown = _main_folders(top)
    left_out = sum(each not in shown and each.count > 0 for each in top.folders)
    ending = f"\n  … and {left_out} more folders" if left_out else ""
    rows = [top, *sorted(shown, key=lambda folder: folder.path.path)]
    heads = [_head(folder, top) for folder in rows]
    room = size - len(encode("\n".join(heads) + ending))
    # Small folders first, so that the room that they do not need goes to the others.
    topics = [_topics(folder, shown) for folder in rows]
    order = sorted(range(len(rows)), key=lambda index: len(topics[index]))
    for done, index in enumerate(order):
        text = _within(topics[index], min(_LONGEST_LINE, room // (len(rows) - done)))
        heads[index] += text
        room -= len(encode(text))
    return "\n".join(heads) + ending


def _scan(root: VirtualPath) -> _Folder:
    """Level by level, so that a tree too large to count still shows all of its top."""
    top = _Folder(root, None)
    pending, deadline = deque([top]), time.monotonic() + _COUNTING_SECONDS
    while pending and time.monotonic() < deadline:
        folder = pending.popleft()
        with suppress(OSError):
            for entry in folder.path.children():
                if entry.is_directory and entry.path != SCRATCH:
                    folder.folders.append(_Folder(entry, folder))
                elif not entry.is_directory and not entry.original:
                    folder.files.append(entry)
        pending += folder.folders
        for above in folder.upward():
            above.count += len(folder.files)
    for folder in pending:
        for above in folder.upward():
            above.is_partial = True
    return top


def _main_folders(top: _Folder) -> list[_Folder]:
    """The largest folders at the top, and those inside any that holds most of the files."""
    shown, candidates = list[_Folder](), top.folders
    while candidates and len(shown) < _MAX_FOLDERS:
        filled = [
            each for each in candidates if each.count or each.is_partial or each.parent is top
        ]
        added = sorted(filled, key=lambda each: -each.count)[: _MAX_FOLDERS - len(shown)]
        shown += added
        candidates = [
            inner
            for each in added
            if each.path.mount is None or 3 * each.count > 2 * top.count
            for inner in each.folders
        ]
    return shown


def _head(folder: _Folder, top: _Folder) -> str:
    name = folder.path.path.removeprefix(top.path.path).lstrip("/")
    head = f"  {name[:100]}/" if folder is not top else folder.path.path
    head += f" ({folder.count}{'+' * folder.is_partial} file{'s' * (folder.count != 1)})"
    if (index := index_among(folder.files)) and (title := read_title(index)[0]):
        head += f" {title[:_LONGEST_TITLE]}" if title.lower() != folder.path.name.lower() else ""
    return printable(head)


def _topics(folder: _Folder, shown: list[_Folder]) -> list[str]:
    """The names of what a folder holds, those that stand for the most files first."""
    weights = Counter[str]()
    for inner in folder.folders:
        if inner not in shown and folder.parent:
            weights[f"{inner.path.name}/"] = 0 if inner.path.name[0] in "._" else inner.count + 1
    pages = [file.name for file in folder.files if is_page(file.name)]
    names = pages or [file.name for file in folder.files]
    groups = Counter(match[0] for name in names if (match := _FIRST_WORD.match(name)))
    for name in names:
        stem = name.rpartition(".")[0] if pages else name
        if (match := _FIRST_WORD.match(name)) and groups[match[0]] >= _GROUPED_FROM:
            weights[f"{match[0]}*"] += 1
        elif stem.lower() not in INDEX_STEMS:
            weights[stem] = 1
    return [printable(name) for name, _ in weights.most_common(100)]


def _within(topics: list[str], size: int) -> str:
    """As many of `topics` as fit in `size` bytes."""
    for count in range(len(topics), 0, -1):
        text = ": " + ", ".join(topics[:count]) + ", …" * (count < len(topics))
        if len(encode(text)) <= size:
            return text
    return ""
