"""An Excel workbook as Markdown: a section for each sheet, and a table for each block of rows."""

import datetime
import re
import warnings
from collections.abc import Iterator
from io import BytesIO
from itertools import repeat
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils import get_column_letter

from openlore.documents.errors import UnreadableDocument
from openlore.documents.formats import office, writing

DESCRIPTION = "an Excel workbook"
MAX_CELLS = 2_000_000

# Programs other than spreadsheets save formulas without their results.
_NO_RESULT = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")

#: A row's number, and the text of its cells by column number.
_Row = tuple[int, dict[int, str]]


def convert(data: bytes) -> str:
    """The text form of the file whose bytes are `data`."""
    with office.open_archive(data) as archive:
        metadata = office.properties(archive)
        names = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
        lacks_results = any(_NO_RESULT.search(archive.read(name)) for name in names)
    blocks, room = [], MAX_CELLS
    with warnings.catch_warnings():
        # It warns of each feature that it would not save again.
        warnings.simplefilter("ignore")
        book = load_workbook(BytesIO(data), read_only=True, data_only=True, keep_links=False)
        formulas = load_workbook(BytesIO(data), read_only=True) if lacks_results else None
        for sheet in book.worksheets:
            rows = []
            for row in _rows(sheet, formulas[sheet.title] if formulas else None):
                rows.append(row)
                if (room := room - len(row[1])) < 0:
                    raise UnreadableDocument(f"it has over {MAX_CELLS:,} cells, which is the limit")
            hidden = "" if sheet.sheet_state == "visible" else " (hidden)"
            blocks += [
                writing.heading(2, writing.escape_tags(sheet.title) + hidden),
                *_blocks(rows),
            ]
    return writing.document(blocks, **metadata)


def _rows(sheet: Any, with_formulas: Any) -> Iterator[_Row]:
    """The rows that are not empty."""
    # The size that a file states is often wrong.
    for each in filter(None, (sheet, with_formulas)):
        each.reset_dimensions()
    written = with_formulas.iter_rows() if with_formulas else repeat(None)
    for number, (cells, formulas) in enumerate(zip(sheet.iter_rows(), written, strict=False), 1):
        if formulas:
            cells = [a if a.value is not None else b for a, b in zip(cells, formulas, strict=False)]
        texts = {cell.column: _shown(cell) for cell in cells if cell.value is not None}
        if texts := {column: text for column, text in texts.items() if text}:
            yield number, texts


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return writing.escape_tags(value.strip())
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        pattern = cell.number_format or ""
        if pattern.endswith("%"):
            return f"{value * 100:.12g}%"
        return f"{value:.15g}".zfill(len(pattern) if not pattern.strip("0") else 0)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    return str(getattr(value, "text", value))


def _blocks(rows: list[_Row]) -> Iterator[str]:
    """A table goes on over empty rows, until rows with other columns or a lone title follow one."""
    table: list[_Row] = []
    is_one_column = len({column for _, cells in rows for column in cells}) == 1
    for number, cells in rows:
        is_title = len(cells) == 1 and not is_one_column
        if table and number > table[-1][0] + 1 and (is_title or cells.keys() - table[0][1].keys()):
            yield from _table(table)
            table = []
        if is_title and not table:
            yield writing.escape_blocks(*cells.values())
        else:
            table.append((number, cells))
    yield from _table(table)


def _table(rows: list[_Row]) -> Iterator[str]:
    if not rows:
        return
    columns = sorted({column for _, cells in rows for column in cells})
    first, last = get_column_letter(columns[0]), get_column_letter(columns[-1])
    yield f"*Cells {first}{rows[0][0]}:{last}{rows[-1][0]}*"
    yield writing.table([[cells.get(column, "") for column in columns] for _, cells in rows])
