"""A command's three streams on a channel: as pipes, or as an emulated terminal."""

import re
from typing import Protocol

from openlore.base.text import decode, encode
from openlore.ssh.channel import Channel
from openlore.ssh.terminal.editor import LineEditor
from openlore.ssh.terminal.keystrokes import END_OF_FILE, ENTER, INTERRUPT, Keyboard
from openlore.ssh.terminal.screen import Screen

# The whole line is laid out again after each packet, in the reactor.
LONGEST_LINE = 32 * 1024
LINE_TOO_LONG = f"a typed line may have {LONGEST_LINE} characters; pipe long text to `ssh` instead"

_TYPE_AHEAD = 64 * 1024
_LONGEST_ROW = 1024
_CLEARS_ROW = re.compile(rb".*(?:[\r\n]|\x1b\[[0-3]?[HJ])", re.DOTALL)
_COLOUR = re.compile(rb"\x1b\[[0-9;]*[mK]")


class Console(Protocol):
    """A command's stdin, stdout and stderr on a channel."""

    def write(self, data: bytes, stderr: bool) -> None: ...

    def poll(self) -> bytes | None:
        """Input for a command that is reading: empty at the end, None if it must wait."""

    def take_interrupt(self) -> bool:
        """Whether the user has pressed Ctrl-C."""


class Pipes:
    """Plain streams. With `by_line` input goes a line at a time, as the rest may be commands."""

    def __init__(self, channel: Channel, *, by_line: bool = False) -> None:
        self._channel = channel
        self._by_line = by_line

    def write(self, data: bytes, stderr: bool) -> None:
        self._channel.write(data, stderr=stderr)

    def poll(self) -> bytes | None:
        inbox = self._channel.inbox
        if not inbox:
            return b"" if self._channel.input_ended else None
        line_end = inbox.find(b"\n") + 1 if self._by_line else 0
        return self._channel.read(line_end or len(inbox))

    def take_interrupt(self) -> bool:
        return False


class Terminal:
    """Handles echo, line ends and Ctrl-C, since the client's own terminal is in raw mode.

    What is typed ahead waits, unechoed, for a command that reads or else for the next prompt.
    """

    def __init__(self, channel: Channel) -> None:
        assert channel.pty
        self.screen = Screen(channel.pty.columns)
        self._channel = channel
        self._keyboard = Keyboard()
        self._input = LineEditor()
        self._row = b""  # What a command has written since the last line end.

    @property
    def exhausted(self) -> bool:
        return self._channel.input_ended and not self._channel.inbox

    def show(self, text: str) -> None:
        self._channel.write(encode(text))

    def write(self, data: bytes, stderr: bool) -> None:
        self._channel.write(data.replace(b"\n", b"\r\n"))
        row = (self._row + data[-_LONGEST_ROW:])[-_LONGEST_ROW:]
        before = _CLEARS_ROW.match(row)
        self._row = _COLOUR.sub(b"", row[before.end() if before else 0 :])
        self.screen.assume(decode(self._row))

    def start_row(self) -> None:
        """Make sure that a prompt starts in the first column, where the editor believes it."""
        if self._row or self._input.take():
            self.show("\r\n")
        self._input.take()
        self._row = b""
        self.screen.forget()

    def keystroke(self) -> str | None:
        if len(self._keyboard) < _TYPE_AHEAD:
            self._keyboard.feed(self._channel.read(_TYPE_AHEAD))
        return self._keyboard.take()

    def poll(self) -> bytes | None:
        editor = self._input
        while (keystroke := self.keystroke()) is not None:
            if keystroke == END_OF_FILE and editor.cursor == len(editor.text):
                return self._accept("")
            if keystroke == ENTER:
                return self._accept("\n")
            editor.press(keystroke)
            if len(editor.text) > LONGEST_LINE:
                return self._accept("")
        if self.exhausted:
            return self._accept("")
        self._draw()
        return None

    def take_interrupt(self) -> bool:
        if INTERRUPT.encode() in self._channel.inbox:
            self._keyboard.feed(self._channel.read())
        if not self._keyboard.take_interrupt():
            return False
        self._channel.discard_output()
        self._input.take()
        self.write(b"^C\n", stderr=True)
        return True

    def _draw(self) -> None:
        text, cursor = self._input.text, self._input.cursor
        self.show(self.screen.draw(decode(self._row) + text[:cursor], text[cursor:]))

    def _accept(self, end: str) -> bytes:
        self._draw()
        line = encode(self._input.take() + end)
        if end:
            self.show(self.screen.leave())
        self._row = b"" if end else (self._row + line)[-_LONGEST_ROW:]
        self.screen.assume(decode(self._row))
        return line
