"""diff's side-by-side format."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from attrs import frozen
from wcwidth import wcwidth

from openlore.base.text import decode, encode
from openlore.commands.compare._formats import Comparison, Style

_GUTTER = 3


@frozen
class Columns:
    style: Style
    width: int = 130
    left_only: bool = False
    hide_common: bool = False

    def lines(self, texts: Comparison) -> Iterator[bytes]:
        old_at = new_at = 0
        for change in texts.significant:
            yield from self._common(
                texts.old[old_at : change.old_start], texts.new[new_at : change.new_start]
            )
            for left, right in zip_longest(texts.deleted(change), texts.inserted(change)):
                yield self._row(left, _change_mark(left, right), right)
            old_at, new_at = change.old_end, change.new_end
        yield from self._common(texts.old[old_at:], texts.new[new_at:])

    def _common(self, old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[bytes]:
        """Format unchanged lines. The sides differ in length where a change is ignored."""
        if self.hide_common:
            return
        for left, right in zip_longest(old, () if self.left_only else new):
            yield self._row(left, " " if left and right else "(" if left else ")", right)

    def _geometry(self) -> tuple[int, int]:
        """The width of one side, and the column at which the right side starts."""
        stop = 1 if self.style.expand_tabs else self.style.tab_size
        offset = (self.width + stop + _GUTTER) // (2 * stop) * stop
        half = max(0, min(offset - _GUTTER, self.width - offset))
        return half, offset if half else self.width

    def _row(self, left: bytes | None, mark: str, right: bytes | None) -> bytes:
        half, offset = self._geometry()
        text, column = self._cut(left or b"", 0, half)
        if mark != " ":
            middle = (half + offset - 1) // 2
            text += self._padding(column, middle) + mark
            column = middle + 1
        if right and right != b"\n":
            text += self._padding(column, offset) + self._cut(right, offset, half)[0]
        if any(side and side.endswith(b"\n") for side in (left, right)):
            text += "\n"
        return self.style.paint({"<": "de", ">": "ad"}.get(mark, ""), encode(text))

    def _padding(self, start: int, end: int) -> str:
        size = self.style.tab_size
        tabs = 0 if self.style.expand_tabs else max(0, end // size - start // size)
        return "\t" * tabs + " " * (end % size if tabs else end - start)

    def _cut(self, line: bytes, indent: int, room: int) -> tuple[str, int]:
        """As much of the line as fits, and the column that it reaches."""
        text = decode(line).removesuffix("\n")
        if text.isascii() and text.isprintable():
            return text[:room], min(len(text), room)
        kept = []
        wanted = reached = 0
        for char in text:
            if char == "\r":
                kept.append(char + self._padding(0, indent))
                wanted = reached = 0
            elif char == "\t":
                stop = wanted + self.style.tab_size - wanted % self.style.tab_size
                if wanted == reached and self.style.expand_tabs:
                    reached = min(stop, room)
                    kept.append(" " * (reached - wanted))
                elif wanted == reached and stop < room:
                    reached = stop
                    kept.append(char)
                wanted = stop
            else:
                wanted += max(wcwidth(char), 0)
                if wanted <= room:
                    reached = wanted
                    kept.append(char)
        return "".join(kept), reached


def _change_mark(left: bytes | None, right: bytes | None) -> str:
    if left is None or right is None:
        return "<" if left else ">"
    if left.endswith(b"\n") == right.endswith(b"\n"):
        return "|"
    return "/" if left.endswith(b"\n") else "\\"
