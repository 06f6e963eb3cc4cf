"""`ssh host COMMAND`."""

from openlore.session.session import Session
from openlore.session.sessions import Sessions
from openlore.ssh.avatars.commands import CommandAvatar
from openlore.ssh.channel import Channel
from openlore.ssh.consoles import Pipes, Terminal


class ExecAvatar(CommandAvatar):
    """Runs one command line in a fresh shell, and sends its exit status."""

    def __init__(
        self, channel: Channel, session: Session, sessions: Sessions, command: bytes
    ) -> None:
        console = Terminal(channel) if channel.pty else Pipes(channel)
        super().__init__(channel, session, sessions, console)
        self._command = command

    async def main(self) -> int:
        return (await self.execute(self._command)).status
