"""The tables of `column`: widths, alignment, trees and JSON."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from attrs import define

from openlore.commands.files import _quoting

Row = list[str]

_JSON_STEP = "   "
_PAGE_HEIGHT = 24
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def width_of(text: str) -> int:
    return _quoting.columns(_COLOUR.sub("", text) if "\x1b" in text else text)


@define
class Column:
    index: int
    name: str | None = None
    right: bool = False
    truncates: bool = False
    wraps: bool = False
    #: Unusually long cells may overflow instead of widening the column.
    ignores_extremes: bool = False
    width: int = 0


@define
class Node:
    row: Row
    children: list["Node"]


def forest(rows: list[Row], id_index: int, parent_index: int) -> list[Node]:
    """Link rows to their parents and return the roots. A link that makes a cycle is dropped."""
    nodes = [Node(row, []) for row in rows]
    by_parent = defaultdict(list)
    for number, row in enumerate(rows):
        by_parent[row[parent_index]].append(number)
    parents: dict[int, int] = {}
    for number, row in enumerate(rows):
        for child in by_parent.pop(row[id_index], []) if row[id_index] else []:
            root = number
            while root in parents:
                root = parents[root]
            if root != child:
                parents[child] = number
                nodes[number].children.append(nodes[child])
    return [node for number, node in enumerate(nodes) if number not in parents]


def tree_rows(roots: list[Node], index: int) -> Iterator[Row]:
    """The rows in tree order, with branches drawn in the column at `index`."""
    pending = [(root, "", "") for root in reversed(roots)]
    while pending:
        node, branch, trunk = pending.pop()
        yield [*node.row[:index], branch + node.row[index], *node.row[index + 1 :]]
        for position, child in enumerate(reversed(node.children)):
            lead, below = ("├─", "│ ") if position else ("└─", "  ")
            pending.append((child, trunk + lead, trunk + below))


def as_json(name: str, columns: Sequence[Column], roots: list[Node]) -> str:
    def record(node: Node) -> dict[str, object]:
        cells: dict[str, object] = {
            (column.name or "").lower(): node.row[column.index] or None for column in columns
        }
        return cells | {"children": list(map(record, node.children))} if node.children else cells

    text = json.dumps(
        {name.lower(): list(map(record, roots))}, indent=_JSON_STEP, ensure_ascii=False
    )
    return re.sub(r"\},\n *\{", "},{", text)


def fit(columns: Sequence[Column], rows: list[Row], room: int) -> None:
    """Set the column widths to fit `room` in total, narrowing only columns that allow it."""
    usual = {}
    for column in columns:
        widths = [width_of(row[column.index]) for row in rows]
        column.width = max([_least(column) if any(widths) or column.name else 0, *widths])
        mean = sum(widths) // len(widths)
        if column.ignores_extremes and mean and max(widths) > 2 * mean:
            usual[column.index] = max(
                _least(column), *(each for each in widths if each <= 2 * mean)
            )
    excess = sum(column.width for column in columns) - room
    if excess > 0:
        full = {column.index: column.width for column in columns}
        extreme = [column for column in columns if column.index in usual]
        for column in extreme:
            excess -= column.width - usual[column.index]
            column.width = usual[column.index]
        for column in extreme:
            regained = max(0, min(-excess, full[column.index] - column.width))
            column.width += regained
            excess += regained
    shrinkable = [column for column in columns if column.truncates or column.wraps]
    while excess > 0 and (shrinkable := [each for each in shrinkable if each.width > _least(each)]):
        for column in shrinkable[:excess]:
            column.width -= 1
            excess -= 1
    if excess < 0 and not columns[-1].right:
        columns[-1].width -= excess


def _least(column: Column) -> int:
    return max(width_of(column.name or ""), 1)


def as_lines(
    columns: Sequence[Column], rows: list[Row], separator: str, header: Row | None, repeat: bool
) -> Iterator[str]:
    for number, row in enumerate(rows):
        if header and (not number or (repeat and number % _PAGE_HEIGHT == 0)):
            yield from _row_lines(columns, header, separator)
        yield from _row_lines(columns, row, separator)


def _row_lines(columns: Sequence[Column], row: Row, separator: str) -> Iterator[str]:
    cells = [row[column.index] for column in columns]
    while True:
        parts, rests = [], []
        for position, (column, cell) in enumerate(zip(columns, cells, strict=True), 1):
            rest, last = "", position == len(columns)
            if (column.truncates or column.wraps) and width_of(cell) > column.width:
                cell, rest = _split_at_width(cell, column.width)
            rests.append("" if column.truncates else rest)
            padding = column.width - width_of(cell)
            if column.right and cell:
                cell = " " * padding + cell
            elif not last:
                cell += " " * padding
            if padding < 0 and not last:
                cell += "\n" + separator.join(" " * each.width for each in columns[:position])
            parts.append(cell)
        yield separator.join(parts)
        if not any(cells := rests):
            return


def _split_at_width(text: str, width: int) -> tuple[str, str]:
    used = 0
    for offset, char in enumerate(text):
        used += width_of(char)
        if used > width and offset:
            return text[:offset], text[offset:]
    return text, ""
