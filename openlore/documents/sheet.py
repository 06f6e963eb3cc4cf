"""CSV and TSV as an HTML table."""

import csv
import io
import itertools
import re
from html import escape

MAX_ROWS = 2000
_MAX_TITLES = 5
# Short rows are filled up to the widest, within reason.
_MAX_PADDED = 100
_NUMBER = re.compile(r"[-+]?[$€£]?[0-9][0-9,.]*%?")


def render(text: str, *, tabs: bool, partial: bool) -> tuple[str, bool]:
    """The table's rows, and whether some were left out. Raises csv.Error for a malformed file."""
    # Spreadsheets may name their separator in a first line of its own.
    if named := re.match(r"sep=(.)\n", text):
        separator, text = named[1], text[named.end() :]
    else:
        separator = "\t" if tabs else _separator(text)
    is_strict = not (tabs or partial)
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=is_strict
    )
    rows = list(itertools.islice(filter(None, map(_trimmed, reader)), MAX_ROWS + _MAX_TITLES + 2))
    if not rows:
        raise csv.Error("it has no rows")
    start = _header_index(rows)
    titles = "<br>".join(escape(separator.join(row)) for row in rows[:start])
    rows = rows[start:]
    width = min(max(map(len, rows)), _MAX_PADDED)
    head, *body = ([*row, *[""] * (width - len(row))] for row in rows[: MAX_ROWS + 1])
    numeric = {
        index
        for index, cells in enumerate(itertools.zip_longest(*body, fillvalue=""))
        if any(cells) and all(_NUMBER.fullmatch(cell.strip()) for cell in cells if cell)
    }
    lines = "".join(_row("td", row, numeric) for row in body)
    html = f"<thead>{_row('th', head, numeric)}</thead><tbody>{lines}</tbody>"
    html = f"<caption>{titles}</caption>{html}" if titles else html
    return html, len(rows) > MAX_ROWS + 1


def _trimmed(row: list[str]) -> list[str]:
    """Without the empty cells at its end."""
    while row and not row[-1].strip():
        row.pop()
    return row


def _header_index(rows: list[list[str]]) -> int:
    """The header is the first row with several cells, after any titles and comments."""
    for index, row in enumerate(rows[: _MAX_TITLES + 1]):
        if len(row) > 1 and not row[0].startswith("# "):
            return index
    return 0


def _separator(text: str) -> str:
    """The character between cells. Spreadsheets use `;` where a comma is the decimal mark."""
    lines = re.sub(r'"[^"]*"', "", text[:65536]).split("\n")[:20]
    # A decimal comma is on the data's lines at most, while the separator is in the header too.
    return max(
        ",;\t",
        key=lambda mark: (sum(mark in line for line in lines), "".join(lines).count(mark)),
    )


def _row(tag: str, cells: list[str], numeric: set[int]) -> str:
    opening = {False: f"<{tag}>", True: f'<{tag} class="number">'}
    html = "".join(f"{opening[i in numeric]}{escape(cell)}</{tag}>" for i, cell in enumerate(cells))
    return f"<tr>{html}</tr>"
