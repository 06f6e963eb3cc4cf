"""Runs command lines on a channel, for the exec and shell avatars."""

from openlore.session.run import Result, Run
from openlore.session.session import Session
from openlore.session.sessions import Sessions
from openlore.ssh.avatars.base import SessionAvatar
from openlore.ssh.channel import Channel
from openlore.ssh.consoles import Console, Terminal


class CommandAvatar(SessionAvatar):
    """Joins a run to a console. Each side waits for the other, so nothing piles up between."""

    def __init__(
        self, channel: Channel, session: Session, sessions: Sessions, console: Console
    ) -> None:
        super().__init__(channel, session, sessions)
        self._console = console
        self._run: Run | None = None
        self._input_wanted = False

    async def execute(self, script: bytes, counted: bool = True) -> Result:
        self.require_open()
        pty = self.channel.pty
        variables = {"COLUMNS": str(pty.columns)} if pty else {}
        self._run = run = self.session.new_run(self)
        self._forward_input()
        result = await self.session.execute(
            run, script, terminal=bool(pty), variables=variables, counted=counted
        )
        self._run, self._input_wanted = None, False
        self.require_open()
        return result

    def stdout(self, data: bytes) -> None:
        self._write(data, stderr=False)

    def stderr(self, data: bytes) -> None:
        self._write(data, stderr=True)

    def wants_input(self) -> None:
        self._input_wanted = True
        self._forward_input()

    def readable(self) -> None:
        self._forward_input()
        super().readable()

    def writable(self) -> None:
        if self._run:
            self._run.resume()
        self.readable()

    def resized(self) -> None:
        if isinstance(self._console, Terminal) and self.channel.pty:
            self._console.screen.columns = self.channel.pty.columns

    def signalled(self) -> None:
        if self._run:
            self._run.interrupt()

    def _write(self, data: bytes, stderr: bool) -> None:
        self._console.write(data, stderr)
        if self._run and not self.channel.writable:
            self._run.pause()

    def _forward_input(self) -> None:
        if self._run is None:
            return
        if self._console.take_interrupt():
            self._run.interrupt()
            return
        # A terminal echoes what it reads, so it must wait for room to do that.
        blocked = self.channel.pty and not self.channel.writable
        if self._input_wanted and not blocked and (data := self._console.poll()) is not None:
            self._input_wanted = False
            if data:
                self._run.feed(data)
            else:
                self._run.end_input()
