"""The tree and single files as plain JSON, for programs."""

from collections import deque

from openlore.documents.text import read_text
from openlore.vfs.errors import not_found
from openlore.vfs.source import Kind
from openlore.vfs.tree import Tree
from openlore.web.locations import IMAGE_TYPES, suffix_of
from openlore.web.reader.content.navigation import Json, entries
from openlore.web.reader.content.page import MARKDOWN_SUFFIXES, MAX_SHOWN

MAX_NODES = 10_000
# Deeper nesting would overflow the stack of a JSON library.
MAX_DEPTH = 100


def whole_tree(tree: Tree, path: str) -> Json:
    """Level by level, so that a cut takes the deepest entries and not the last folders."""
    top = tree.lookup(path)
    listed: list[Json] = []
    pending, room, truncated = deque([(top, listed, 0)]), MAX_NODES, False
    while pending and not truncated:
        folder, children, depth = pending.popleft()
        found = entries(folder)
        truncated = len(found) > room or depth == MAX_DEPTH
        for node, target in found[:room]:
            kind = "directory" if target.is_directory else "file"
            item: Json = {"name": node.name, "path": node.path, "kind": kind}
            children.append(item)
            if node.is_directory:
                pending.append((node, item.setdefault("children", []), depth + 1))
        room -= len(children)
    return {"path": top.path, "tree": listed, "truncated": truncated}


def file_record(tree: Tree, path: str) -> Json:
    node = tree.lookup(path)
    if node.kind is not Kind.FILE:
        raise not_found()
    suffix = suffix_of(node.path)
    text, cut = (None, False) if suffix in (*IMAGE_TYPES, "pdf") else read_text(node, MAX_SHOWN)
    if text is None:
        kind = "image" if suffix in IMAGE_TYPES else "binary"
    else:
        kind = "markdown" if suffix in MARKDOWN_SUFFIXES else "text"
    return {
        "path": node.path,
        "name": node.name,
        "kind": kind,
        "size": node.stat().size,
        "content": text,
        "truncated": cut and text is not None,
    }
