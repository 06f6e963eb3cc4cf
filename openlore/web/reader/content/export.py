"""The tree and single files as JSON or Markdown, for programs."""

import errno
from collections import deque

from openlore.documents.formats import format_of, is_binary_format
from openlore.documents.text import read_text
from openlore.vfs.documents import load
from openlore.vfs.errors import failure, not_found
from openlore.vfs.tree import Tree
from openlore.web.locations import IMAGE_TYPES, suffix_of
from openlore.web.reader.content.links import render
from openlore.web.reader.content.listing import Json, entries
from openlore.web.reader.content.page import MAX_SHOWN

MAX_NODES = 10_000
# Deeper nesting would overflow the stack of a JSON library.
MAX_DEPTH = 100


def whole_tree(tree: Tree, path: str) -> Json:
    """The tree below `path`. It is read level by level, so that a cut takes the deepest entries."""
    top = tree.lookup(path)
    listed: list[Json] = []
    pending, room, truncated = deque([(top, listed, 0)]), MAX_NODES, False
    while pending and not truncated:
        folder, children, depth = pending.popleft()
        found = entries(folder)
        truncated = len(found) > room or depth == MAX_DEPTH
        for node in found[:room]:
            kind = "directory" if node.isdir() else "file"
            item: Json = {"name": node.name, "path": node.path, "kind": kind}
            children.append(item)
            if node.is_directory:
                pending.append((node, item.setdefault("children", []), depth + 1))
        room -= len(children)
    return {"path": top.path, "tree": listed, "truncated": truncated}


def file_record(tree: Tree, path: str) -> Json:
    """A file's kind, size and text."""
    node = tree.lookup(path)
    if not node.isfile():
        raise not_found()
    suffix = suffix_of(node.path)
    is_binary = suffix in IMAGE_TYPES or is_binary_format(node.name)
    text, cut = (None, False) if is_binary else read_text(node, MAX_SHOWN)
    if text is None:
        kind = "image" if suffix in IMAGE_TYPES else "binary"
    else:
        kind = "markdown" if format_of(node.name) == "markdown" else "text"
    return {
        "path": node.path,
        "name": node.name,
        "kind": kind,
        "size": node.getsize(),
        "content": text,
        "truncated": cut and text is not None,
    }


def text_form(tree: Tree, path: str) -> bytes:
    """The bytes of a text form, which only a worker may make."""
    return tree.lookup(path).getContent()


def as_markdown(tree: Tree, path: str, base_url: str) -> bytes:
    """Any document as Markdown in UTF-8, with its includes expanded. Plain text stays as it is."""
    if not (file := tree.lookup(path)).isfile():
        raise failure(errno.EISDIR)
    document = load(file, expand_includes=True)
    text = document.text
    if document.format in ("rst", "asciidoc"):
        from openlore.documents.formats.html import to_markdown

        text = to_markdown(f"<main>{render(document, tree, file.path)}</main>", base_url)
    return text.encode("utf-8", "replace")
