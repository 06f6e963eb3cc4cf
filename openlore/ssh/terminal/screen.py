"""Draws a prompt and its line on a terminal, across rows if need be. No I/O."""

import re

_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` with nothing in it that a terminal would obey: a file name can hold anything."""
    return _UNPRINTABLE.sub("?", text.replace("\t", "    "))


def width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcwidth  # Its tables are slow to load, and seldom needed.

    return sum(max(wcwidth(each), 0) for each in text)


def in_columns(words: list[str], columns: int) -> str:
    """Words laid out downwards in as many columns as fit."""
    words = [printable(word) for word in words]
    cell = max(map(width, words)) + 2
    rows = -(-len(words) // max(columns // cell, 1))
    lines = (
        "".join(word + " " * (cell - width(word)) for word in words[row::rows]).rstrip()
        for row in range(rows)
    )
    return "".join(f"{line}\r\n" for line in lines)


class Screen:
    """Remembers what it drew, and returns the text that brings the terminal up to date."""

    def __init__(self, columns: int) -> None:
        self.columns = columns
        self._drawn = ""
        self._before_cursor = ""

    def forget(self) -> None:
        """The cursor is now at the start of an empty row."""
        self.assume("")

    def assume(self, text: str) -> None:
        """Somebody else has written `text`, from the start of a row."""
        self._drawn = self._before_cursor = printable(text)

    def draw(self, before_cursor: str, after_cursor: str = "") -> str:
        before_cursor = printable(before_cursor)
        text = before_cursor + printable(after_cursor)
        at = self._position(self._before_cursor, self._drawn)
        output = ""
        if text != self._drawn:
            kept = self._drawn
            # Plain typing only adds to the end, and is echoed without any escape sequence.
            if not (kept == self._before_cursor and text.startswith(kept)):
                kept, output = "", _move(at, (0, 0)) + "\x1b[J"
            output += text[len(kept) :]
            at = self._position(text, text)
            if at[0] and not at[1]:
                # A terminal leaves the cursor on the last cell of a row that is just full.
                output += " \r"
        self._drawn, self._before_cursor = text, before_cursor
        return output + _move(at, self._position(before_cursor, text))

    def leave(self, mark: str = "") -> str:
        """Move below the line, after writing `mark` at its end."""
        output = self.draw(self._drawn + mark)
        row, column = self._position(self._drawn, self._drawn)
        self.forget()
        return output if row and not column else output + "\r\n"

    def _position(self, prefix: str, text: str) -> tuple[int, int]:
        """Row and column of the character of `text` that follows `prefix`."""
        if text.isascii():
            return divmod(len(prefix), self.columns)
        row = column = 0
        for character in prefix:
            cells = width(character)
            if column + cells > self.columns:
                row, column = row + 1, 0
            column += cells
        following = max(width(text[len(prefix) : len(prefix) + 1]), 1)
        return (row + 1, 0) if column + following > self.columns else (row, column)


def _move(start: tuple[int, int], end: tuple[int, int]) -> str:
    down, right = end[0] - start[0], end[1] - start[1]
    vertical = f"\x1b[{abs(down)}{'B' if down > 0 else 'A'}" if down else ""
    horizontal = f"\x1b[{abs(right)}{'C' if right > 0 else 'D'}" if right else ""
    return vertical + horizontal
