"""Running command lines on a channel: `ssh host COMMAND`, and the base of the shells."""

from twisted.internet.interfaces import IReactorTime

from openlore.session.run import Result, Run
from openlore.session.session import Session
from openlore.ssh.channel import Channel
from openlore.ssh.consoles import Console, Pipes, Terminal
from openlore.ssh.program import SessionProgram


class Runner(SessionProgram):
    """Joins a run to a console. Each side waits for the other, so nothing piles up between."""

    def __init__(
        self, channel: Channel, session: Session, clock: IReactorTime, console: Console
    ) -> None:
        super().__init__(channel, session, clock)
        self._console = console
        self._run: Run | None = None
        self._input_wanted = False

    async def execute(self, script: bytes, counted: bool = True) -> Result:
        self.require_open()
        pty = self.channel.pty
        variables = {"COLUMNS": str(pty.columns)} if pty else {}
        self._run = run = self.session.run(
            script, self, terminal=bool(pty), variables=variables, counted=counted
        )
        self._attend()
        result = await run.finished
        self._run, self._input_wanted = None, False
        self.require_open()
        return result

    def stdout(self, data: bytes) -> None:
        self._write(data, stderr=False)

    def stderr(self, data: bytes) -> None:
        self._write(data, stderr=True)

    def wants_input(self) -> None:
        self._input_wanted = True
        self._attend()

    def readable(self) -> None:
        self._attend()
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

    def _attend(self) -> None:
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


class Command(Runner):
    """An exec request."""

    def __init__(
        self, channel: Channel, session: Session, clock: IReactorTime, text: bytes
    ) -> None:
        super().__init__(
            channel, session, clock, Terminal(channel) if channel.pty else Pipes(channel)
        )
        self._text = text

    async def main(self) -> int:
        return (await self.execute(self._text)).status
