"""A line editor with readline's everyday keys. No I/O."""

import re
from collections import deque
from collections.abc import Callable

from openlore.ssh.terminal.keystrokes import TAB, is_text
from openlore.ssh.terminal.screen import width

_HISTORY_LINES = 500
_HISTORY_CHARACTERS = 256 * 1024
_WORD = re.compile(r"\W*\w*")
_BLANK_DELIMITED_WORD = re.compile(r"\s*\S*")


class LineEditor:
    """The line being typed, the cursor in it, and the lines typed before."""

    def __init__(self) -> None:
        self.text = ""
        self.cursor = 0
        self.search: str | None = None  # What Ctrl-R is looking for, while it is.
        self._history: deque[str] = deque(maxlen=_HISTORY_LINES)
        self._age = 0  # How far back in the history the line is; 0 is the new line.
        self._new_line = ""
        self._killed = ""

    def press(self, keystroke: str) -> None:
        """Obey an editing key; any other key does nothing."""
        if self.search is not None and self._press_in_search(self.search, keystroke):
            return
        if is_text(keystroke) or keystroke == TAB:
            self.insert(keystroke)
        elif action := _BINDINGS.get(keystroke):
            action(self)

    def insert(self, text: str, *, replacing: int = 0) -> None:
        """Put `text` before the cursor, in place of the last `replacing` characters."""
        start = self.cursor - replacing
        self.text = self.text[:start] + text + self.text[self.cursor :]
        self.cursor = start + len(text)

    def take(self) -> str:
        """The line, leaving the editor empty."""
        line = self.text
        self.text, self.cursor, self.search, self._age = "", 0, None, 0
        return line

    def remember(self, line: str) -> None:
        if line.strip() and not (self._history and self._history[-1] == line):
            self._history.append(line)
        while sum(map(len, self._history)) > _HISTORY_CHARACTERS:
            self._history.popleft()

    # An accent has no width and moves with its letter.
    def _left(self) -> int:
        position = max(self.cursor - 1, 0)
        while position and not width(self.text[position]):
            position -= 1
        return position

    def _right(self) -> int:
        position = min(self.cursor + 1, len(self.text))
        while position < len(self.text) and not width(self.text[position]):
            position += 1
        return position

    def _word_left(self, word: re.Pattern[str] = _WORD) -> int:
        return self.cursor - _length(word, self.text[: self.cursor][::-1])

    def _word_right(self) -> int:
        return self.cursor + _length(_WORD, self.text[self.cursor :])

    def _go(self, position: int) -> None:
        self.cursor = position

    def _delete(self, position: int) -> None:
        start, end = sorted((self.cursor, position))
        self.text, self.cursor = self.text[:start] + self.text[end:], start

    def _kill(self, position: int) -> None:
        start, end = sorted((self.cursor, position))
        self._killed = self.text[start:end] or self._killed
        self._delete(position)

    def _recall(self, age: int) -> None:
        if not 0 <= age <= len(self._history):
            return
        if not self._age:
            self._new_line = self.text
        self._age = age
        self.text = self._history[-age] if age else self._new_line
        self.cursor = len(self.text)

    def _search_from(self, age: int, wanted: str) -> None:
        self.search = wanted
        for older in range(max(age, 1), len(self._history) + 1):
            if wanted and wanted in self._history[-older]:
                self._recall(older)
                self.cursor = self.text.rindex(wanted)
                return

    def _press_in_search(self, wanted: str, keystroke: str) -> bool:
        """Whether the search used the key up; a key that it cannot use ends it."""
        if is_text(keystroke):
            self._search_from(self._age, wanted + keystroke)
        elif keystroke in ("\x7f", "\b"):
            self._search_from(1, wanted[:-1])
        elif keystroke == "\x12":
            self._search_from(self._age + 1, wanted)
        else:
            self.search = None
            if keystroke == "\x07":
                self._recall(0)
            return False
        return True


def _length(pattern: re.Pattern[str], text: str) -> int:
    found = pattern.match(text)
    return found.end() if found else 0


_ACTIONS: dict[tuple[str, ...], Callable[[LineEditor], None]] = {
    ("\x02", "\x1b[D", "\x1bOD"): lambda e: e._go(e._left()),
    ("\x06", "\x1b[C", "\x1bOC"): lambda e: e._go(e._right()),
    ("\x01", "\x1b[H", "\x1bOH", "\x1b[1~", "\x1b[7~"): lambda e: e._go(0),
    ("\x05", "\x1b[F", "\x1bOF", "\x1b[4~", "\x1b[8~"): lambda e: e._go(len(e.text)),
    ("\x1bb", "\x1b[1;5D", "\x1b[1;3D"): lambda e: e._go(e._word_left()),
    ("\x1bf", "\x1b[1;5C", "\x1b[1;3C"): lambda e: e._go(e._word_right()),
    ("\x7f", "\b"): lambda e: e._delete(e._left()),
    ("\x04", "\x1b[3~"): lambda e: e._delete(e._right()),
    ("\x15",): lambda e: e._kill(0),
    ("\x0b",): lambda e: e._kill(len(e.text)),
    ("\x17",): lambda e: e._kill(e._word_left(_BLANK_DELIMITED_WORD)),
    ("\x1b\x7f",): lambda e: e._kill(e._word_left()),
    ("\x1bd",): lambda e: e._kill(e._word_right()),
    ("\x19",): lambda e: e.insert(e._killed),
    ("\x10", "\x1b[A", "\x1bOA"): lambda e: e._recall(e._age + 1),
    ("\x0e", "\x1b[B", "\x1bOB"): lambda e: e._recall(e._age - 1),
    ("\x12",): lambda e: e._search_from(1, ""),
}
_BINDINGS = {
    keystroke: action for keystrokes, action in _ACTIONS.items() for keystroke in keystrokes
}
