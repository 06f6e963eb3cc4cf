"""What the avatars share: each is one coroutine that works in a session."""

from twisted.internet.defer import Deferred
from twisted.logger import Logger

from openlore.base.errors import Unauthenticated
from openlore.base.text import encode
from openlore.session.run import DENIED
from openlore.session.session import Session
from openlore.session.sessions import Sessions
from openlore.ssh.channel import Avatar, Channel

log = Logger()

_INTERNAL_ERROR = 70


class _Stopped(Exception):
    """The channel has closed while the avatar was waiting."""


class SessionAvatar(Avatar):
    """Runs `main`, and closes the channel with its status."""

    def __init__(self, channel: Channel, session: Session, sessions: Sessions) -> None:
        self.channel = channel
        self.session = session
        self.sessions = sessions
        session.on_revoked = lambda reason: channel.disconnect(f"access denied: {reason}")
        self._stopped = False
        self._waiting: Deferred[bool] | None = None

    async def main(self) -> int:
        """Do the work, and return the exit status."""
        raise NotImplementedError

    def complain(self, message: str) -> None:
        """Print a line of the server's own on the client's stderr, or on its terminal."""
        end = "\r\n" if self.channel.pty else "\n"
        self.channel.write(encode(f"openlore: {message}{end}"), stderr=not self.channel.pty)

    async def changed(self, timeout: float | None = None) -> bool:
        """Wait for input, or for room for output. False if the time ran out first."""
        self.require_open()
        waiting: Deferred[bool] = Deferred()
        self._waiting = waiting
        timer = (
            None if timeout is None else self.sessions.reactor.callLater(timeout, self._wake, False)
        )
        happened = await waiting
        if timer and timer.active():
            timer.cancel()
        self.require_open()
        return happened

    def require_open(self) -> None:
        """Ends `main` if the channel has closed during an `await`."""
        if self._stopped:
            raise _Stopped

    def start(self) -> None:
        Deferred.fromCoroutine(self._supervise())

    def readable(self) -> None:
        self._wake(True)

    def writable(self) -> None:
        self._wake(True)

    def stop(self) -> None:
        self._stopped = True
        self.session.close()
        self._wake(True)

    def _wake(self, happened: bool) -> None:
        waiting, self._waiting = self._waiting, None
        if waiting:
            waiting.callback(happened)

    async def _supervise(self) -> None:
        try:
            status = await self.main()
        except _Stopped:
            return
        except Unauthenticated as denial:
            self.complain(f"access denied: {denial}")
            status = DENIED
        except Exception:
            log.failure("on an SSH channel")
            self.complain("internal error; the server's log has the details")
            status = _INTERNAL_ERROR
        self.channel.finish(status)
