"""PDF as Markdown, with headings, tables, code and a mark for each page; or as plain text."""

import math
import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from pypdfium2.raw import PDFDEST_VIEW_XYZ

from openlore.documents.formats import writing
from openlore.documents.formats.pdf_layout import CELL_GAP, Block, Line, joined, open_pdf, pages_of

DESCRIPTION = "a PDF"

#: Type that is this much larger than the body's is a heading.
_HEADING_SCALE = 1.15
_MAX_HEADING_LENGTH = 150
_NUMBERING = re.compile(r"(?:chapter|appendix|part|section)?(?:\d*|[a-z]\d*|[ivx]+)")
_LEADERS = re.compile(r"(?: ?\.){5,} ?")
_BULLET = re.compile(r"^[•◦▪●‣] ?", re.M)

#: A bookmark's level, its title, and the height on the page that it leads to.
_Bookmark = tuple[int, str, float]


def convert(data: bytes) -> str:
    """The text form of the file whose bytes are `data`."""
    with closing(open_pdf(data)) as pdf:
        pages, bookmarks = pages_of(pdf), _bookmarks(pdf)
        metadata = {key: _metadata(pdf, key.capitalize()) for key in ("title", "author")}
    levels = {} if sum(map(len, bookmarks.values())) > 1 else _levels_by_size(pages)
    blocks = []
    for index, page in enumerate(pages):
        blocks.append(writing.mark("page", index + 1, "" if page else "no text"))
        blocks += _page(page, [] if levels else bookmarks.get(index, []), levels)
    return writing.document(blocks, **metadata)


def plain_text(data: bytes, first: int, last: int | None, keeps_layout: bool) -> str:
    """Pages `first` to `last`, each followed by a form feed."""
    with closing(open_pdf(data)) as pdf:
        pages = pages_of(pdf, first, last)
    texts = []
    for page in pages:
        margin = min((line.cells[0].left for block in page for line in block), default=0)
        blocks = (_laid_out(block, margin) if keeps_layout else joined(block) for block in page)
        texts.append("".join("\n".join(lines) + "\n\n" for lines in blocks) + "\f")
    return "".join(texts)


def _metadata(pdf: Any, key: str) -> str:
    try:
        value: str = pdf.get_metadata_value(key).strip()
    except UnicodeError:
        return ""
    # What programs fill in when the author gave nothing.
    is_default = value.lower().strip("()") in ("untitled", "anonymous", "unknown", "unspecified")
    return "" if is_default else value


def _bookmarks(pdf: Any) -> dict[int, list[_Bookmark]]:
    """By the index of the page that they lead to."""
    found: dict[int, list[_Bookmark]] = {}
    for bookmark in pdf.get_toc():
        destination = bookmark.get_dest()
        try:
            index, title = destination and destination.get_index(), bookmark.get_title()
        except UnicodeError:
            continue
        if index is not None and title.strip():
            found.setdefault(index, []).append((bookmark.level + 1, title, _height(destination)))
    return found


def _height(destination: Any) -> float:
    mode, position = destination.get_view()
    return position[1] if mode == PDFDEST_VIEW_XYZ and position[1:] and position[1] else math.inf


def _levels_by_size(pages: list[list[Block]]) -> dict[float, int]:
    """The heading level of each size of type that is larger than the body's."""
    amounts: Counter[float] = Counter()
    for line in (line for page in pages for block in page for line in block):
        amounts[line.size] += 1 if line.is_monospace else sum(len(c.text) for c in line.cells)
    body = max(amounts, key=lambda size: (amounts[size], -size))
    sizes = sorted((size for size in amounts if size >= _HEADING_SCALE * body), reverse=True)
    return {size: level for level, size in enumerate(sizes, 1)}


def _page(page: list[Block], bookmarks: list[_Bookmark], levels: dict[float, int]) -> Iterator[str]:
    #: By the id of its first line: a heading's level, and how many lines it takes.
    headings: dict[int, tuple[int, int]] = {}
    #: The height and the heading of each bookmark whose title is not printed on the page.
    unplaced: list[tuple[float, str]] = []
    for level, title, height in bookmarks:
        if found := _find_title(page, title, headings):
            headings[id(found[0])] = level, len(found)
        else:
            unplaced.append((height, writing.heading(level, writing.escape_tags(title))))
    for block in page:
        while unplaced and unplaced[0][0] >= block[0].baseline:
            yield unplaced.pop(0)[1]
        if (level := levels.get(block[0].size, 0)) and len(block) < 4:
            text = " ".join(joined(block))
            if len(text) < _MAX_HEADING_LENGTH and re.search(r"[^\W\d]", text):
                headings[id(block[0])] = level, len(block)
        start = 0
        for index, line in enumerate(block):
            if index >= start and id(line) in headings:
                level, length = headings[id(line)]
                yield from _body(block[start:index])
                start = index + length
                title = " ".join(joined(block[index:start]))
                yield writing.heading(level, writing.escape_tags(title))
        yield from _body(block[start:])
    yield from (heading for _, heading in unplaced)


def _find_title(page: list[Block], title: str, taken: dict[int, tuple[int, int]]) -> Block | None:
    """The lines that a bookmark names. They may add a number; a running head is smaller."""
    wanted, found = _letters(title), []
    for block in page if wanted else ():
        keys = [_letters(line.text) for line in block[:60]]
        for index in range(len(keys)):
            for end in range(index + 1, min(index + 3, len(keys)) + 1):
                text = "".join(keys[index:end])
                if text.endswith(wanted) and _NUMBERING.fullmatch(text[: -len(wanted)]):
                    found.append(block[index:end])
    free = (lines for lines in found if id(lines[0]) not in taken)
    return max(free, key=lambda lines: lines[0].size, default=None)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


def _body(block: Block) -> Iterator[str]:
    if not block:
        return
    if all(line.is_monospace for line in block):
        margin = min(line.cells[0].left for line in block)
        yield writing.fenced("\n".join(_laid_out(block, margin)))
        return
    prose: Block = []
    for lines in _runs(block):
        if rows := _table(lines):
            yield from _prose(prose)
            prose = []
            yield writing.table(rows)
        else:
            prose += lines
    yield from _prose(prose)


def _is_row(line: Line) -> bool:
    """A list's marker and a line of a table of contents make no table."""
    cells = line.cells
    return len(cells) > 1 and not _BULLET.match(cells[0].text) and not _LEADERS.search(line.text)


def _runs(block: Block) -> Iterator[Block]:
    """Each run of lines that could be a table, with its wrapped cells, and each other line."""
    run: Block = []
    for line in block:
        if _is_row(line) or (run and line.cells[0].left > run[0].cells[0].right):
            run.append(line)
        else:
            yield from filter(None, (run, [line]))
            run = []
    yield run


def _table(lines: Block) -> list[list[str]]:
    """The rows, if gaps run down through all the lines. A line with no first cell wraps."""
    if sum(map(_is_row, lines)) < 2:
        return []
    starts: list[float] = []
    right = -math.inf
    for cell in sorted((cell for line in lines for cell in line.cells), key=lambda x: x.left):
        if cell.left - right > CELL_GAP * lines[0].size:
            starts.append(cell.left)
        right = max(right, cell.right)
    rows: list[list[str]] = []
    above = lines[0]
    for line in lines:
        is_close = above.baseline - line.baseline < 1.35 * line.size
        if not (rows and is_close and bisect(starts, line.cells[0].left) > 1):
            rows.append([""] * len(starts))
        for cell in line.cells:
            column, text = bisect(starts, cell.left) - 1, writing.escape_tags(cell.text)
            before = rows[-1][column]
            rows[-1][column] += text if not before or above.is_hyphenated else f" {text}"
        above = line
    return rows if len(starts) > 1 else []


def _prose(lines: Block) -> Iterator[str]:
    if lines:
        text = "\n".join(joined(lines))
        text = _LEADERS.sub(" … ", text) if ". ." in text or "....." in text else text
        yield _BULLET.sub("- ", writing.escape_text(text))


def _laid_out(block: Block, margin: float) -> list[str]:
    """Each line, with spaces that put its cells near where they stand on the page."""
    texts = []
    for line in block:
        text, width = "", line.size * (0.55 if line.is_monospace else 0.45)
        for cell in line.cells:
            column = min(round((cell.left - margin) / width), 200)
            text = (text and text + "  ").ljust(column) + cell.text
        texts.append(text + "-" * line.is_hyphenated)
    return texts
