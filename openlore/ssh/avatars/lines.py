"""Where a shell's lines come from: standard input, or a prompt on a terminal."""

from twisted.internet.defer import CancelledError

from openlore.base.config.limits import TIMED_OUT
from openlore.base.errors import Busy
from openlore.base.text import encode
from openlore.session.session import CallFailed
from openlore.ssh.avatars.base import SessionAvatar
from openlore.ssh.consoles import LINE_TOO_LONG, LONGEST_LINE, Terminal
from openlore.ssh.terminal.completion import continuation, last_word
from openlore.ssh.terminal.editor import LineEditor
from openlore.ssh.terminal.keystrokes import END_OF_FILE, ENTER, INTERRUPT, TAB
from openlore.ssh.terminal.screen import in_columns

_CLEAR_SCREEN = "\x0c"
_MOST_LISTED = 200
# An unfinished command is parsed again with each line. Past this many, lines come in bulk.
_LINES_ONE_BY_ONE = 32


class LineDropped(Exception):
    """The command that was being typed is given up."""


class LimitReached(Exception):
    """A limit ends the shell."""

    def __init__(self, limit: str, status: int) -> None:
        self.limit = limit
        self.status = status


async def _await_client(avatar: SessionAvatar) -> None:
    if not await avatar.changed(avatar.session.limits.idle_time):
        raise LimitReached("idle_time", TIMED_OUT)


class ScriptLines:
    """`ssh host < script`: no prompt and no echo, and each command runs when its line arrives."""

    def __init__(self, avatar: SessionAvatar) -> None:
        self._avatar = avatar
        self._channel = avatar.channel

    async def read_line(self, unfinished: bytes) -> bytes:
        """The line that follows `unfinished`; empty at the end of the input."""
        channel, line = self._channel, bytearray()
        in_bulk = unfinished.count(b"\n") >= _LINES_ONE_BY_ONE
        while True:
            if channel.writable:
                end = (channel.inbox.rfind if in_bulk else channel.inbox.find)(b"\n") + 1
                line += channel.read(end or len(channel.inbox))
                # Going on would run the rest of a here-document as commands.
                if len(unfinished) + len(line) > self._avatar.session.limits.command_size:
                    raise LimitReached("command_size", 1)
                if end or channel.input_ended:
                    return bytes(line)
            await _await_client(self._avatar)


class PromptLines:
    """Shows a prompt, and lets the user edit each line."""

    def __init__(self, avatar: SessionAvatar, terminal: Terminal) -> None:
        self._avatar = avatar
        self._channel = avatar.channel
        self._terminal = terminal
        self._editor = LineEditor()
        self._prompt = ""
        self._overflowed = False

    async def read_line(self, unfinished: bytes) -> bytes:
        """The line that follows `unfinished`; empty at the end of the input."""
        editor, terminal = self._editor, self._terminal
        self._prompt = "> " if unfinished else f"lore:{await self._avatar.session.directory()} $ "
        terminal.start_row()
        while (keystroke := await self._keystroke()) not in (ENTER, INTERRUPT):
            if keystroke is None or (keystroke == END_OF_FILE and not editor.text):
                return encode(self._end_line())
            # On a continuation line a tab is more likely indentation in pasted text.
            if keystroke == TAB and not unfinished and editor.search is None:
                await self._complete()
            elif keystroke == _CLEAR_SCREEN:
                terminal.write(b"\x1b[H\x1b[2J", stderr=False)
            else:
                editor.press(keystroke)
            if len(editor.text) > LONGEST_LINE:
                self._overflowed = True
                editor.take()
        line = self._end_line("^C" if keystroke == INTERRUPT else "")
        overflowed, self._overflowed = self._overflowed, False
        if overflowed:
            self._avatar.complain(LINE_TOO_LONG)
        if overflowed or keystroke == INTERRUPT:
            raise LineDropped
        editor.remember(line)
        return encode(line + "\n")

    async def _keystroke(self) -> str | None:
        """Wait for the next keystroke.

        None at the end of the input. The line is drawn whenever no keystroke is waiting.
        """
        while True:
            if self._channel.writable:
                if (keystroke := self._terminal.keystroke()) is not None:
                    return keystroke
                if self._terminal.exhausted:
                    return ENTER if self._overflowed else None
                self._draw()
            try:
                await _await_client(self._avatar)
            except LimitReached:
                self._end_line()
                raise

    def _draw(self) -> None:
        editor = self._editor
        prompt = self._prompt if editor.search is None else f"(search)'{editor.search}': "
        before, after = editor.text[: editor.cursor], editor.text[editor.cursor :]
        self._terminal.show(self._terminal.screen.draw(prompt + before, after))

    def _end_line(self, mark: str = "") -> str:
        self._editor.search = None
        self._draw()
        self._terminal.show(self._terminal.screen.leave(mark))
        return self._editor.take()

    async def _complete(self) -> None:
        editor, screen = self._editor, self._terminal.screen
        line = editor.text[: editor.cursor]
        if not line.strip():
            return
        word = last_word(line)
        try:
            found = await self._avatar.session.complete(word.text, word.command)
        except (Busy, CallFailed, CancelledError, OSError):
            found = []
        self._avatar.require_open()
        candidates = [each for each in found if "\n" not in each]
        if typed := continuation(word, candidates):
            editor.insert(typed)
        elif candidates:
            folder = word.text[: word.text.rfind("/") + 1]
            names = [each.removeprefix(folder) for each in candidates[:_MOST_LISTED]]
            more = len(candidates) - len(names)
            self._draw()
            self._terminal.show(screen.leave() + in_columns(names, screen.columns))
            self._terminal.show(f"... and {more} more\r\n" if more else "")
