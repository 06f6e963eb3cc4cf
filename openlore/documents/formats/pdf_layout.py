"""Reads the pages of a PDF as blocks of positioned lines, in reading order, with PDFium."""

import ctypes
import math
import re
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import attrs
import pypdfium2
from pypdfium2 import raw

from openlore.documents.errors import UnreadableDocument

# PDFium puts U+FFFE for a hyphen that splits a word, and no line break after it.
_LINE = re.compile(r"[^\s\ufffe](?:[^\r\n\ufffe]*[^\s\ufffe])?(\ufffe)?")
_SPACE = re.compile(r"[ \t]+")
_MONOSPACE = re.compile(rb"mono|courier|consol|menlo|typewriter|cmtt|sftt|cmsltt|nimbusmon", re.I)
_CLEANED = {
    **dict.fromkeys(range(32)),
    **{0xFB00 + index: text for index, text in enumerate(("ff", "fi", "fl", "ffi", "ffl"))},
    ord("\t"): " ",
    0xA0: " ",
    0xF0B7: "•",
}
#: In font sizes: a wider space than this parts two cells.
CELL_GAP = 0.75
_MAX_SORTED_BLOCKS = 150


@attrs.define
class Cell:
    """A run of words with no wide gap in it. Positions are in points, from the bottom left."""

    text: str
    left: float
    right: float


@attrs.define
class Line:
    """Text on one baseline. The baseline's height and the size of the type are in points."""

    cells: list[Cell]
    baseline: float
    size: float
    is_monospace: bool = False
    #: Whether its last word goes on in the next line.
    is_hyphenated: bool = False

    @property
    def text(self) -> str:
        return " ".join(cell.text for cell in self.cells)


Block = list[Line]


def open_pdf(data: bytes) -> Any:
    """PDFium's document, for the caller to close. Raises `UnreadableDocument`."""
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableDocument("it is encrypted, and needs a password") from None
        raise UnreadableDocument("it is damaged, or not a PDF") from None


def pages_of(pdf: Any, first: int = 1, last: int | None = None) -> list[list[Block]]:
    """The blocks of each page. Raises `UnreadableDocument` if the whole file has no text."""
    pages = []
    numbers = range(len(pdf))[first - 1 : last]
    for index in numbers:
        try:
            with closing(pdf[index]) as page, closing(page.get_textpage()) as text_page:
                reader = _PageReader(text_page.raw)
                blocks = _blocks(reader.lines())
                pages.append(_in_reading_order(blocks))
        except pypdfium2.PdfiumError:
            pages.append([])
    if len(numbers) == len(pdf) and not any(pages):
        raise UnreadableDocument("it has no text layer; a scanned PDF needs OCR first")
    return pages


def joined(block: Block) -> list[str]:
    """The text of each line, with a word that was split by a hyphen whole on its first line."""
    texts: list[str] = []
    is_split = False
    for line in block:
        text = line.text
        if is_split:
            end, _, text = text.partition(" ")
            texts[-1] += end if end[:1].islower() else f"-{end}"
        if text:
            texts.append(text)
        is_split = line.is_hyphenated
    return texts


class _PageReader:
    """Measures the lines and words of one of PDFium's text pages."""

    def __init__(self, page: Any) -> None:
        self._page = page
        self._box = raw.FS_RECTF()
        self._matrix = raw.FS_MATRIX()
        self._font = ctypes.create_string_buffer(128)

    def lines(self) -> Iterator[Line]:
        text = self._text()
        for match in _LINE.finditer(text):
            start, end = match.start(), match.end() - bool(match[1])
            # A heading is large at both ends, unlike a line with a drop cap. Digits at an end may
            # be a footnote's mark, in small type.
            first, last = self._size(start), self._size(end - 1)
            has_mark = text[start if first < last else end - 1].isdigit()
            size = (max if has_mark else min)(first, last) or 1.0
            is_monospace = self._is_monospace(start) and self._is_monospace(end - 1)
            x, y = ctypes.c_double(), ctypes.c_double()
            raw.FPDFText_GetCharOrigin(self._page, start, x, y)
            # On a page that is turned, lines follow each other sideways.
            matrix = self._matrix
            angle = math.atan2(matrix.b, matrix.a)
            baseline = y.value * math.cos(angle) - x.value * math.sin(angle)
            if abs(angle) > 0.1:
                cells = [Cell(_cleaned(text[start:end]), 0, 1)]
            else:
                cells = self._cells(text, start, end, size)
            if cells := [cell for cell in cells if cell.text]:
                yield Line(cells, baseline, size, is_monospace, bool(match[1]))

    def _text(self) -> str:
        """One character for each of PDFium's indexes."""
        count = max(raw.FPDFText_CountChars(self._page), 0)
        buffer = (ctypes.c_ushort * (2 * count + 1))()
        written = raw.FPDFText_GetText(self._page, 0, count, buffer) - 1
        text = bytes(buffer)[: 2 * max(written, 0)].decode("utf-16-le", "replace")
        if len(text) == count:
            return text
        codes = (raw.FPDFText_GetUnicode(self._page, index) for index in range(count))
        return "".join(chr(0xFFFE if code == 2 else min(code, 0x10FFFF)) for code in codes)

    def _size(self, index: int) -> float:
        raw.FPDFText_GetMatrix(self._page, index, self._matrix)
        scale = math.hypot(self._matrix.c, self._matrix.d)
        size = abs(float(raw.FPDFText_GetFontSize(self._page, index))) * scale
        return round(size, 1) if math.isfinite(size) else 0.0

    def _is_monospace(self, index: int) -> bool:
        self._font[0] = b"\0"
        raw.FPDFText_GetFontInfo(self._page, index, self._font, len(self._font), None)
        return bool(_MONOSPACE.search(self._font.value))

    def _cells(self, text: str, start: int, end: int, size: float) -> list[Cell]:
        page, box, measure = self._page, self._box, raw.FPDFText_GetLooseCharBox
        measure(page, start, box)
        cells, left = [], box.left
        for space in _SPACE.finditer(text, start, end):
            before, after = space.span()
            measure(page, before - 1, box)
            right = box.right
            measure(page, after, box)
            if box.left - right > CELL_GAP * size:
                cells.append(Cell(_cleaned(text[start:before]), left, right))
                start, left = after, box.left
        measure(page, end - 1, box)
        return [*cells, Cell(_cleaned(text[start:end]), left, box.right)]


def _cleaned(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    # Joins the halves of characters that PDFium gave as surrogates.
    text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text.translate(_CLEANED).strip()


def _blocks(lines: Iterator[Line]) -> list[Block]:
    """Groups lines that follow each other closely, in one size and kind of type."""
    blocks: list[Block] = []
    for line in lines:
        if blocks and _continues(blocks[-1], line):
            blocks[-1].append(line)
        else:
            blocks.append([line])
    return [part for block in blocks for part in _columns(block)]


def _continues(block: Block, line: Line) -> bool:
    above = block[-1]
    step = (above.baseline - line.baseline) / max(line.size, above.size)
    if above.is_hyphenated:
        return True
    # Rows of a table stand further apart than lines of prose, and so does one after a wrapped cell.
    if len(line.cells) > 1 and len(block) > 1 and above.cells[0].left > line.cells[0].right:
        return 0 < step < 3
    if len(line.cells) > 1 and line.cells[0].right < above.cells[-1].left > above.cells[0].right:
        return 0 < step < 3
    is_alike = abs(line.size - above.size) < 0.15 * line.size
    return is_alike and line.is_monospace == above.is_monospace and -0.5 < step < 1.55


def _columns(block: Block) -> list[Block]:
    """Two columns of prose that were drawn line by line across the page are taken apart."""
    pairs = [line.cells for line in block if len(line.cells) == 2]
    if len(pairs) < 3 or any(len(line.cells) > 2 for line in block):
        return [block]
    for side in (0, 1):
        if sum(cells[side].text.count(" ") + 1 for cells in pairs) < 4 * len(pairs):
            return [block]
    split = min(cells[1].left for cells in pairs) - 1
    sides: list[Block] = [[], []]
    for line in block:
        for cell in line.cells:
            sides[cell.left > split].append(attrs.evolve(line, cells=[cell]))
    return [side for side in sides if side]


def _in_reading_order(blocks: list[Block]) -> list[Block]:
    """The file's own order, except that a block comes after those that stand above it."""
    if len(blocks) > _MAX_SORTED_BLOCKS:
        return blocks
    boxes = [
        (
            min(line.cells[0].left for line in block),
            max(line.cells[-1].right for line in block),
            block[0].baseline,
            min(line.baseline for line in block),
        )
        for block in blocks
    ]
    waiting = {
        index: {
            other
            for other, (other_left, other_right, _, bottom) in enumerate(boxes)
            if bottom > top + 1 and other_left < right and left < other_right
        }
        for index, (left, right, top, _) in enumerate(boxes)
    }
    ordered = []
    while waiting:
        ready = (index for index, above in waiting.items() if above.isdisjoint(waiting))
        index = next(ready, next(iter(waiting)))
        del waiting[index]
        ordered.append(blocks[index])
    return ordered
