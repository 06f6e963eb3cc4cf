"""/llms.txt: the documents of a view as a Markdown list of links, in llmstxt.org's format."""

import re
import time
from contextlib import suppress

from openlore.base.text import printable
from openlore.documents.formats import is_binary_format
from openlore.vfs.documents import load
from openlore.vfs.path import VirtualPath
from openlore.vfs.titles import read_title
from openlore.vfs.tree import Tree
from openlore.web.locations import IMAGE_TYPES, raw_url, suffix_of
from openlore.web.reader.content.listing import files

MAX_LISTED = 5000
_NOT_DOCUMENTS = {*IMAGE_TYPES, "css", "js", "mjs", "wasm"}
# Converting for titles stops after this long. Converted files are cached, so a later list has more.
_CONVERTING_SECONDS = 3


def llms_text(tree: Tree, base_url: str, introduction: str) -> str:
    """A file that has a text form is listed as that. One that cannot be read keeps its name."""
    documents = [file for file in files(tree) if suffix_of(file.path) not in _NOT_DOCUMENTS]
    folders: dict[str, list[str]] = {}
    deadline = time.monotonic() + _CONVERTING_SECONDS
    for file in documents[:MAX_LISTED]:
        path, title, summary = _describe(file, may_convert=time.monotonic() < deadline)
        line = f"- [{_inline(title or file.name)}]({base_url}{raw_url(path)})"
        lines = folders.setdefault(file.path.rpartition("/")[0] or "/", [])
        lines.append(f"{line}: {_inline(summary)}" if summary else line)
    parts = ["# OpenLore", f"> {introduction}"]
    if len(documents) > MAX_LISTED:
        parts.append(f"These are the first {MAX_LISTED} of {len(documents)} documents.")
    for folder in sorted(folders):
        parts += [f"## {_inline(folder)}", "\n".join(folders[folder])]
    return "\n\n".join(parts) + "\n"


def _describe(file: VirtualPath, may_convert: bool) -> tuple[str, str, str]:
    """The path to link to, the title and the description."""
    title, front_matter = read_title(file)
    with suppress(OSError):
        if form := file.tree.text_form(file):
            # One large PDF would take up the whole time.
            if may_convert and not (is_binary_format(file.name) and file.getsize() > 2**20):
                document = load(file)
                return form.path, document.title, document.description
            return form.path, title, ""
    return file.path, title, front_matter.get("description") or front_matter.get("summary")


def _inline(text: str) -> str:
    """`text` on one line, escaped so that it cannot end the link that it is in."""
    return re.sub(r"[\\\[\]<>]", r"\\\g<0>", printable(" ".join(text.split())[:300]))
