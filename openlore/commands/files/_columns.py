"""Laying names out across a line, as ls does."""

from collections.abc import Iterator, Sequence

from openlore.commands.files._sizes import divide_up

#: Text, and its width on a terminal.
Cell = tuple[str, int]

_GAP = 2
_NARROWEST = 3


def filled(cells: Sequence[Cell], separator: str, width: int) -> Iterator[str]:
    """Lines with as many cells as fit, between `separator` and a space."""
    line: list[str] = []
    used = 0
    for text, size in cells:
        if line and width and used + size + _GAP >= width:
            yield f"{separator} ".join(line) + separator
            line, used = [], 0
        used += size + (_GAP if line else 0)
        line.append(text)
    yield f"{separator} ".join(line)


def in_columns(cells: Sequence[Cell], across: bool, width: int, tab: int) -> Iterator[str]:
    if not width:
        yield from filled(cells, " ", 0)
        return
    sizes = [size for _, size in cells]
    for count in range(min(divide_up(width, _NARROWEST), len(cells)), 0, -1):
        widths = _widths(sizes, count, across)
        if sum(widths) < width or max(widths) == _NARROWEST:
            break
    height = divide_up(len(cells), count)
    for index in range(height):
        row = cells[index * count : (index + 1) * count] if across else cells[index::height]
        line, position = "", 0
        for (text, size), column in zip(row[:-1], widths, strict=False):
            line += text + _padding(position + size, position + column, tab)
            position += column
        yield line + row[-1][0]


def _widths(sizes: list[int], count: int, across: bool) -> list[int]:
    height = divide_up(len(sizes), count)
    groups = (
        sizes[index::count] if across else sizes[index * height : (index + 1) * height]
        for index in range(count)
    )
    return [
        max(max(group, default=0) + (_GAP if index < count - 1 else 0), _NARROWEST)
        for index, group in enumerate(groups)
    ]


def _padding(start: int, stop: int, tab: int) -> str:
    text = ""
    while start < stop:
        if tab and stop // tab > (start + 1) // tab:
            text, start = text + "\t", start + tab - start % tab
        else:
            text, start = text + " ", start + 1
    return text
