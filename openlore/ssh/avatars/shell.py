"""`ssh host` without a command."""

from openlore.base.config.files import read_text
from openlore.base.config.settings import Settings
from openlore.base.text import encode
from openlore.session.run import INTERRUPTED
from openlore.session.session import Session
from openlore.session.sessions import Sessions
from openlore.ssh.avatars.commands import CommandAvatar
from openlore.ssh.avatars.lines import LimitReached, LineDropped, PromptLines, ScriptLines
from openlore.ssh.channel import Channel
from openlore.ssh.consoles import Pipes, Terminal

_SYNTAX_ERROR = 2
_MOTD = """\
Welcome to OpenLore. Explore with ls, tree, cat, grep and find.
Type 'help' for all commands, and 'exit' to leave.
"""


def read_motd(settings: Settings) -> str:
    """The greeting for a terminal. Raises `ConfigError`."""
    if settings.motd_file:
        return read_text(settings.motd_file, "MOTD file")
    return _MOTD if settings.motd is None else settings.motd


class ShellAvatar(CommandAvatar):
    """Reads lines from a terminal or stdin, runs each whole command, and keeps the state."""

    def __init__(self, channel: Channel, session: Session, sessions: Sessions, motd: str) -> None:
        terminal = Terminal(channel) if channel.pty else None
        super().__init__(channel, session, sessions, terminal or Pipes(channel, by_line=True))
        self._lines = PromptLines(self, terminal) if terminal else ScriptLines(self)
        self._greeting = encode(motd) if terminal else b""

    async def main(self) -> int:
        self._console.write(self._greeting, stderr=False)
        status, script, may_trap = 0, b"", False
        # A script counts as one command, and must not go on without a line that was refused.
        is_script, begun = not self.channel.pty, False
        while True:
            try:
                line = await self._lines.read_line(script)
            except LineDropped:
                status, script = INTERRUPTED, b""
                continue
            except LimitReached as reached:
                self.complain(self.sessions.traffic.hit(reached.limit))
                return reached.status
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
