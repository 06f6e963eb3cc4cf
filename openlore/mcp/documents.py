"""Reads documents for the `fetch` tool and for resources. This runs in a worker."""

import base64
import errno
import itertools
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from openlore.base.text import encode, printable
from openlore.documents.formats import format_of, may_have_text_form
from openlore.vfs.documents import load
from openlore.vfs.errors import failure, not_found
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind
from openlore.vfs.tree import Tree
from openlore.vfs.view import SCRATCH

#: The most characters of a document, or bytes of a picture, in one reply.
MAX_FETCHED = 1_000_000
_MAX_LOADED = 64 * 1024 * 1024
_PICTURES = {"png": "png", "jpg": "jpeg", "jpeg": "jpeg", "gif": "gif", "webp": "webp"}


def fetch(tree: Tree, path: str, offset: int = 0) -> dict[str, Any]:
    """A document's title and text, from the character `offset`, with its includes expanded.

    `next` is the offset of the rest, or None. A folder gives the paths of its entries.
    """
    file = tree.lookup(path)
    if file.is_directory:
        entries = (each for each in file.children() if each.path != SCRATCH)
        title, text = "", "".join(f"{each.path}{'/' * each.is_directory}\n" for each in entries)
    elif file.kind is not Kind.FILE:
        raise not_found()
    elif not may_have_text_form(file.name) and file.getsize() > _MAX_LOADED:
        raise failure(errno.EFBIG, "it is too large to fetch; read parts of it with the shell")
    else:
        document = load(file, expand_includes=True)
        title, text = document.title, document.text
    end = offset + MAX_FETCHED
    if end < len(text):
        end = text.rfind("\n", offset, end) + 1 or end
    file = file.original or file
    return {
        "path": file.path,
        "title": title or printable(file.name),
        "text": text[offset:end],
        "next": end if end < len(text) else None,
    }


def read_resource(tree: Tree, path: str) -> dict[str, Any]:
    """The `mimeType` of a resource, with its `text`, or its `blob` if it is a picture."""
    file = tree.lookup(path)
    if (kind := _media_type(file)).startswith("image/"):
        if file.getsize() > MAX_FETCHED:
            raise failure(errno.EFBIG, "the picture is too large for a reply")
        return {"mimeType": kind, "blob": base64.b64encode(file.getContent()).decode()}
    found = fetch(tree, path)
    rest = f"\n[Cut here. The fetch tool gives the rest of {found['path']}.]\n"
    return {"mimeType": kind, "text": found["text"] + (rest if found["next"] else "")}


def list_resources(tree: Tree, after: str, most: int) -> list[tuple[str, str]]:
    """The paths and media types of up to `most` files that follow `after` in a walk of the tree."""
    files = _files_after(tree.lookup("/"), encode(after).split(b"/"))
    return [(file.path, _media_type(file)) for file in itertools.islice(files, most)]


def file_urls(tree: Tree, paths: list[str]) -> list[str]:
    """The `file:` URL of each path, or an empty one. Only for a client on the server's own host."""
    urls = []
    for path in paths:
        urls.append("")
        with suppress(OSError):
            file = tree.lookup(path)
            if host_path := (file.original or file).host_path:
                urls[-1] = Path(host_path).as_uri()
    return urls


def _files_after(root: VirtualPath, after: list[bytes]) -> Iterator[VirtualPath]:
    def may_hold_more(folder: VirtualPath) -> bool:
        names = encode(folder.path).split(b"/")
        return folder.path != SCRATCH and names >= after[: len(names)]

    for file in root.walk(may_hold_more):
        if file.kind is Kind.FILE and not file.original and encode(file.path).split(b"/") > after:
            yield file


def _media_type(file: VirtualPath) -> str:
    """The type of what `read_resource` gives, which is Markdown for a file with a text form."""
    if picture := _PICTURES.get(file.name.rpartition(".")[2].lower()):
        return f"image/{picture}"
    is_plain = format_of(file.name) in ("text", "rst", "asciidoc")
    return "text/plain" if is_plain else "text/markdown"
