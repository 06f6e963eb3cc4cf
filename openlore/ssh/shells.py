"""A shell request: a prompt on a terminal, or else a script read from standard input."""

from collections.abc import Callable

from twisted.internet.defer import CancelledError
from twisted.internet.interfaces import IReactorTime

from openlore.base.config.limits import TIMED_OUT, Limits
from openlore.base.errors import Busy
from openlore.base.text import encode
from openlore.session.run import INTERRUPTED
from openlore.session.session import CallFailed, Session
from openlore.ssh.channel import Channel
from openlore.ssh.commands import Runner
from openlore.ssh.completion import continuation, last_word
from openlore.ssh.consoles import LINE_TOO_LONG, LONGEST_LINE, Console, Pipes, Terminal
from openlore.ssh.editor import LineEditor
from openlore.ssh.keystrokes import END_OF_FILE, ENTER, INTERRUPT, TAB
from openlore.ssh.screen import in_columns

_SYNTAX_ERROR = 2
_CLEAR_SCREEN = "\x0c"
_MOST_LISTED = 200
# An unfinished command is parsed again with each line. Past this many, lines come in bulk.
_LINES_ONE_BY_ONE = 32


class _Dropped(Exception):
    """The command that was being typed is given up."""


class _Leave(Exception):
    """A limit ends the shell."""

    def __init__(self, limit: str, status: int) -> None:
        self.limit = limit
        self.status = status


class _Shell(Runner):
    """Reads lines until they make a command, and runs it. `on_limit` gives a limit's message."""

    def __init__(
        self,
        channel: Channel,
        session: Session,
        clock: IReactorTime,
        console: Console,
        limits: Limits,
        on_limit: Callable[[str], str],
    ) -> None:
        super().__init__(channel, session, clock, console)
        self._limits = limits
        self._on_limit = on_limit

    async def read_line(self, unfinished: bytes) -> bytes:
        """The line that follows `unfinished`; empty at the end of the input."""
        raise NotImplementedError

    async def main(self) -> int:
        status, script, may_trap = 0, b"", False
        # A script counts as one command, and must not go on without a line that was refused.
        is_script, begun = not self.channel.pty, False
        while True:
            try:
                line = await self.read_line(script)
            except _Dropped:
                status, script = INTERRUPTED, b""
                continue
            except _Leave as leave:
                self.complain(self._on_limit(leave.limit))
                return leave.status
            if not line and not script:
                # Only `exit` runs the EXIT trap.
                if may_trap:
                    return (await self.execute(b"exit %d" % status, counted=False)).status
                return status
            if not line:
                self.complain("syntax error: unexpected end of input")
                status, script = _SYNTAX_ERROR, b""
            elif script or line.strip():
                script += line
                may_trap = may_trap or b"trap" in line
                result = await self.execute(script, counted=not (is_script and begun))
                begun = True
                if result.exited or (is_script and result.busy):
                    return result.status
                if not result.incomplete:
                    status, script = result.status, b""

    async def await_client(self) -> None:
        if not await self.changed(self._limits.idle_time):
            raise _Leave("idle_time", TIMED_OUT)


class ScriptShell(_Shell):
    """`ssh host < script`: no prompt and no echo, and each command runs when its line arrives."""

    def __init__(
        self,
        channel: Channel,
        session: Session,
        clock: IReactorTime,
        limits: Limits,
        on_limit: Callable[[str], str],
    ) -> None:
        super().__init__(channel, session, clock, Pipes(channel, by_line=True), limits, on_limit)

    async def read_line(self, unfinished: bytes) -> bytes:
        channel, line = self.channel, bytearray()
        in_bulk = unfinished.count(b"\n") >= _LINES_ONE_BY_ONE
        while True:
            if channel.writable:
                end = (channel.inbox.rfind if in_bulk else channel.inbox.find)(b"\n") + 1
                line += channel.read(end or len(channel.inbox))
                # Going on would run the rest of a here-document as commands.
                if len(unfinished) + len(line) > self._limits.command_size:
                    raise _Leave("command_size", 1)
                if end or channel.input_ended:
                    return bytes(line)
            await self.await_client()


class PromptShell(_Shell):
    def __init__(
        self,
        channel: Channel,
        session: Session,
        clock: IReactorTime,
        limits: Limits,
        on_limit: Callable[[str], str],
        motd: str,
    ) -> None:
        self._terminal = Terminal(channel)
        super().__init__(channel, session, clock, self._terminal, limits, on_limit)
        self._motd = motd
        self._editor = LineEditor()
        self._prompt = ""
        self._overflowed = False

    async def main(self) -> int:
        self._terminal.write(encode(self._motd), stderr=False)
        return await super().main()

    async def read_line(self, unfinished: bytes) -> bytes:
        editor, terminal = self._editor, self._terminal
        self._prompt = "> " if unfinished else f"lore:{await self.session.directory()} $ "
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
            self.complain(LINE_TOO_LONG)
        if overflowed or keystroke == INTERRUPT:
            raise _Dropped
        editor.remember(line)
        return encode(line + "\n")

    async def _keystroke(self) -> str | None:
        """None at the end of the input. The line is drawn whenever the keyboard runs dry."""
        while True:
            if self.channel.writable:
                if (keystroke := self._terminal.keystroke()) is not None:
                    return keystroke
                if self._terminal.exhausted:
                    return ENTER if self._overflowed else None
                self._draw()
            try:
                await self.await_client()
            except _Leave:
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
            found = await self.session.complete(word.text, word.command)
        except (Busy, CallFailed, CancelledError, OSError):
            found = []
        self.require_open()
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
