"""A Jupyter notebook as Markdown: its cells, and the text of their output."""

import json
import re
from collections.abc import Iterator
from typing import Any

from openlore.base.text import to_text
from openlore.documents.errors import UnreadableDocument
from openlore.documents.formats import writing
from openlore.documents.formats.html import fragment_blocks

DESCRIPTION = "a Jupyter notebook"
MAX_OUTPUT = 50_000

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_BASE64 = re.compile(r"data:[\w/+.-]+;base64,[A-Za-z0-9+/=]+(?:\n[A-Za-z0-9+/=]{40,})*")
_ATTACHED = re.compile(r"!\[([^\]]*)\]\((?:attachment:[^)]*)?\)")


def convert(data: bytes) -> str:
    """The text form of the file whose bytes are `data`."""
    try:
        notebook = json.loads(to_text(data))
    except json.JSONDecodeError as error:
        raise UnreadableDocument(
            f"it is not valid JSON: line {error.lineno}: {error.msg}"
        ) from None
    metadata = notebook.get("metadata") or {}
    language = (metadata.get("language_info") or {}).get("name")
    language = language or (metadata.get("kernelspec") or {}).get("language") or "python"
    # Before version 4, cells were in worksheets.
    sheets = notebook.get("worksheets") or [notebook]
    blocks: list[str] = []
    for number, cell in enumerate((cell for sheet in sheets for cell in sheet["cells"]), 1):
        if content := [*filter(None, _cell(cell, str(language).split()[0]))]:
            blocks += [writing.mark("cell", number), *content]
    title = metadata.get("title")
    return writing.document(blocks, title=title if isinstance(title, str) else None)


def _text(value: Any) -> str:
    text = "".join(value) if isinstance(value, list) else str(value or "")
    return _COLOUR.sub("", _BASE64.sub("", text)).rstrip()


def _cell(cell: dict[str, Any], language: str) -> Iterator[str]:
    kind, source = cell.get("cell_type"), _text(cell.get("source") or cell.get("input"))
    if kind == "markdown":
        yield _ATTACHED.sub(r"(image: \1)", source)
    elif kind == "heading":
        yield writing.heading(cell.get("level", 1), source)
    elif source:
        yield writing.fenced(source, language if kind == "code" else "")
    for output in cell.get("outputs") or ():
        yield from _output(output)


def _output(output: dict[str, Any]) -> Iterator[str]:
    forms = output.get("data") or {}
    if "ename" in output:
        text = _text("\n".join(output.get("traceback") or ()))
        summary = f"{output['ename']}: {output.get('evalue', '')}"
        text = text if summary in text else f"{text}\n{summary}"
    else:
        text = _text(output.get("text") or forms.get("text/plain"))
    html = _text(forms.get("text/html"))
    if any(kind.startswith("image/") for kind in forms):
        yield "*Output: an image*"
    elif "text/markdown" in forms:
        yield _text(forms["text/markdown"])
    elif html and ("<table" in html or not text or text.startswith("<")):
        yield from fragment_blocks(html)
    elif text:
        rest = f"\n… and {len(text) - MAX_OUTPUT:,} more characters" if text[MAX_OUTPUT:] else ""
        yield writing.fenced(text[:MAX_OUTPUT] + rest, "output")
