"""A text file on its way to and from the browser's editor, which knows only Unicode and `\\n`."""

import errno
import hashlib
import re
from contextlib import suppress

from openlore.base.text import encoding_of, printable
from openlore.documents.formats import parse_text
from openlore.documents.text import text_of
from openlore.vfs.documents import with_includes
from openlore.vfs.errors import failure
from openlore.vfs.path import VirtualPath
from openlore.vfs.titles import PROSE_FORMATS
from openlore.vfs.tree import Tree
from openlore.vfs.writing import ABSENT
from openlore.web.locations import page_url
from openlore.web.reader.content.links import render
from openlore.web.reader.content.listing import Json, crumbs
from openlore.web.reader.content.page import MAX_SHOWN, source_html

_LINE_END = re.compile(r"(\r\n|\n|\r)")


def open_for_editing(tree: Tree, path: str) -> Json:
    """A file or folder as its edit page shows it. A missing file is a new one.

    `text` is None where there is none to edit, and `base` is the hash that a change must expect.
    """
    page: Json = {"path": path, "is_folder": False, "text": "", "base": ABSENT}
    with suppress(FileNotFoundError):
        file = tree.lookup(path, follow=False)
        if file.original:
            raise failure(errno.EROFS, "a text form is read-only")
        page |= {"path": file.path, "is_folder": file.isdir(), "text": None, "base": ""}
        if file.isfile():
            page |= _content(file)
    path = page["path"]
    url, name = page_url(path, page["is_folder"]), printable(path.rpartition("/")[2])
    return page | {"url": url, "name": name, "crumbs": crumbs(path)}


def encode_like(tree: Tree, path: str, text: str) -> bytes:
    """`text` with the encoding and line ends that the file has now. A new file is UTF-8."""
    try:
        data = tree.lookup(path).getContent()
    except FileNotFoundError:
        data = b""
    return _encoded_like(data, text)


def preview(tree: Tree, path: str, text: str) -> str:
    """The HTML that the file's page would show if it held `text`."""
    document = parse_text(path, text)
    if document.format not in PROSE_FORMATS:
        return f'<pre class="source"><code>{source_html(path, text)}</code></pre>'
    return render(with_includes(document, tree), tree, path)


def _content(file: VirtualPath) -> Json:
    digest, data = hashlib.sha256(), b""
    with file.open() as reader:
        while chunk := reader.read():
            digest.update(chunk)
            data += chunk if len(data) <= MAX_SHOWN else b""
    text = text_of(data) if len(data) <= MAX_SHOWN else None
    # Saving must not change what the person did not touch, such as a damaged byte.
    is_safe = text is not None and ("\ufffd" not in text or _encoded_like(data, text) == data)
    return {"text": text if is_safe else None, "base": digest.hexdigest()}


def _encoded_like(data: bytes, text: str) -> bytes:
    encoding = encoding_of(data) or "utf-8"
    old = data.decode(encoding, "replace")
    pieces = _LINE_END.split(old.removeprefix("\ufeff"))
    ends = pieces[1::2]
    usual = max(("\n", "\r\n", "\r"), key=ends.count)
    # In a file of mixed line ends, a line that is still there keeps its own.
    own = dict(zip(pieces[::2], ends, strict=False))
    *lines, rest = _LINE_END.split(text)[::2]
    mark = "\ufeff" if old.startswith("\ufeff") else ""
    text = mark + "".join(line + own.get(line, usual) for line in lines) + rest
    try:
        return text.encode(encoding)
    except UnicodeEncodeError:
        return text.encode("utf-8", "replace")
