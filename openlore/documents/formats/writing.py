"""Writes the Markdown of text forms."""

import json
import re
from collections.abc import Iterable, Sequence

from openlore.documents.text import word_set

# Only what would change the structure is escaped, so that grep finds the words as they were.
_BLOCK_START = re.compile(
    r"^( *)(?=#{1,6}(?:\s|$)|```|~~~|>|[-=_*]+ *$|[:~] |:::|///|!!!|\?\?\?|===|\$\$|import )", re.M
)
_CONTROL = re.compile("[\0-\x1f\x7f-\x9f\ufffe\uffff]")
_TAG_START = re.compile(r"<(?=[/!?]|([A-Za-z][\w.:-]*)([^<>]{0,300}/>)?)")
#: The names of HTML's elements. Any other tag that is never closed is shown as text.
ELEMENTS = word_set(
    """a abbr acronym address area article aside audio b base bdi bdo big blockquote body br button
    canvas caption center cite code col colgroup dd del details dfn div dl dt em embed
    figcaption figure font footer form h1 h2 h3 h4 h5 h6 head header hr html i iframe img
    input ins kbd li link main map mark meta nav noscript ol p picture pre q rp rt ruby s
    samp script section small source span strike strong style sub summary sup svg table
    tbody td textarea tfoot th thead tr track tt u ul var video wbr"""
)


def escape_blocks(text: str) -> str:
    """`text`, with no line of it able to start a heading, a code block or the like."""
    if "\n" not in text and not _BLOCK_START.match(text):
        return text
    return _BLOCK_START.sub(_escape_start, text)


def escape_text(text: str) -> str:
    """Plain text as Markdown that shows it."""
    return escape_blocks(escape_tags(text))


def escape_tags(text: str) -> str:
    """`text`, with nothing in it that would be taken for HTML. `List<String>` stays as it is."""

    def escaped(match: re.Match[str]) -> str:
        name, starts_line = match[1], text[match.start() - 1 : match.start()] in ("", "\n")
        is_text = name and name.lower() not in ELEMENTS and not match[2] and not starts_line
        return "<" if is_text else "\\<"

    return _TAG_START.sub(escaped, text) if "<" in text else text


def heading(level: int, title: str, attributes: Iterable[str] = ()) -> str:
    """`attributes` are words such as `#id` and `.definition`."""
    words = " ".join(attributes)
    return (
        f"{'#' * min(max(level, 1), 6)} {' '.join(title.split())}{f' {{{words}}}' if words else ''}"
    )


def mark(kind: str, number: int, remark: str = "") -> str:
    """The line that starts a page or a cell. Its anchor, such as `page-3`, names all of that."""
    text = f"{kind.capitalize()} {number}{f' ({remark})' if remark else ''}"
    return f'<a id="{kind}-{number}"></a>*{text}*'


def fenced(code: str, language: str = "") -> str:
    """A code block whose fence is longer than any inside it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", code))])
    return f"{fence}{language}\n{code.strip(chr(10)).rstrip()}\n{fence}"


def code_span(code: str) -> str:
    """Inline code, which may hold backticks."""
    if "`" not in code:
        return f"`{code}`"
    ticks = "`" * (max(map(len, re.findall("`+", code))) + 1)
    return f"{ticks} {code} {ticks}"


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header. Cells are Markdown; their line breaks become `<br>`."""
    width = max(map(len, rows), default=0)
    if not width:
        return ""
    lines = [
        "| " + " | ".join(_cell(cell) for cell in row) + " |"
        for row in ([*rows[0], *[""] * (width - len(rows[0]))], *rows[1:])
    ]
    return "\n".join([lines[0], "|" + " --- |" * width, *lines[1:]])


def document(blocks: Iterable[str], **metadata: str | None) -> str:
    """The blocks, after front matter with those fields that have values."""
    fields = [
        f"{key}: {json.dumps(text, ensure_ascii=False)}"
        for key, value in metadata.items()
        if (text := " ".join(_CONTROL.sub(" ", (value or "")[:2000]).split()))
    ]
    front = ["\n".join(["---", *fields, "---"])] if fields else []
    text = "\n\n".join(filter(None, [*front, *blocks]))
    return text + "\n" if text else ""


def _cell(text: str) -> str:
    text = text.strip().replace("|", "\\|")
    return "<br>".join(filter(None, map(str.strip, text.split("\n")))) if "\n" in text else text


def _escape_start(match: re.Match[str]) -> str:
    # A letter cannot be escaped, but one space keeps `import` from reading as MDX.
    return match[1] + (" " if match.string[match.end()] == "i" else "\\")
