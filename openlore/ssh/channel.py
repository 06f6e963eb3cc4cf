"""A session channel: its requests, and flow control in both directions.

Nothing is buffered without bound. Input waits in the inbox, and the client's window opens only
as the avatar reads it. Output waits in the outbox, and the avatar is to stop while the channel
is not `writable`.
"""

import struct
from collections import deque
from collections.abc import Callable
from typing import Any, Protocol

import attrs
from twisted.conch.ssh.channel import SSHChannel
from twisted.conch.ssh.common import getNS

from openlore.ssh.quiet import QuietLogger

_WINDOW_BYTES = 512 * 1024
_PACKET_BYTES = 32 * 1024
# Clients ask for 16 KiB or more. With one byte to a packet, output would stall the reactor.
MIN_PACKET_BYTES = 256
_DEFAULT_COLUMNS = 80

BROKEN_PIPE = 141


@attrs.frozen
class Pty:
    """The client's terminal."""

    columns: int


class Avatar:
    """What runs on a channel: one command, a shell or SFTP. Each method is an event."""

    def start(self) -> None:
        """The client has been told that its request was granted."""

    def readable(self) -> None:
        """Input, or the end of it, has arrived."""

    def writable(self) -> None:
        """All output so far has left."""

    def resized(self) -> None:
        """`channel.pty` has changed."""

    def signalled(self) -> None:
        """The client asks that the running command be stopped."""

    def stop(self) -> None:
        """The client has all the output, or wants no more: release everything. Called once."""


class AvatarMaker(Protocol):
    """Makes the avatar for each kind of channel request."""

    def exec_avatar(self, channel: "Channel", command: bytes) -> Avatar: ...
    def shell_avatar(self, channel: "Channel") -> Avatar: ...
    def sftp_avatar(self, channel: "Channel") -> Avatar: ...


class Channel(SSHChannel):
    """Carries one avatar's input, output and exit status."""

    name = b"session"
    _log: Any = QuietLogger()
    conn: Any

    def __init__(self, user: AvatarMaker, remote_window: int, remote_packet: int) -> None:
        super().__init__(
            _WINDOW_BYTES, _PACKET_BYTES, remote_window, min(remote_packet, _PACKET_BYTES)
        )
        self.pty: Pty | None = None
        self.inbox = bytearray()  # Look freely, but take with read().
        self.input_ended = False
        self._user = user
        self._avatar: Avatar | None = None
        self._started = False
        self._outbox: deque[tuple[bool, memoryview]] = deque()
        self._status: int | None = None

    @property
    def busy(self) -> bool:
        """Whether an avatar is running."""
        return self._avatar is not None and self._status is None

    @property
    def writable(self) -> bool:
        return not self._outbox and self._status is None and self.conn.transport.writable

    def read(self, size: int = _WINDOW_BYTES) -> bytes:
        data = bytes(self.inbox[:size])
        del self.inbox[:size]
        free = _WINDOW_BYTES - self.localWindowLeft - len(self.inbox)
        if free >= _WINDOW_BYTES // 4:
            self.conn.grant_window(self, free)
        return data

    def write(self, data: bytes, *, stderr: bool = False) -> None:
        if data and self._status is None:
            self._outbox.append((stderr, memoryview(data)))
            self._send()

    def finish(self, status: int) -> None:
        """Close with `status` once all output has left."""
        if self._status is None:
            self._status = status
            self.conn.activity_changed()
        self.flush()

    def disconnect(self, reason: str) -> None:
        """End the whole connection, with its other channels."""
        self.conn.transport.disconnect(reason)

    def discard_output(self) -> None:
        self._outbox.clear()

    def flush(self) -> None:
        self._send()
        if self._outbox or self.localClosed:
            return
        if self._status is not None:
            self.conn.send_exit(self, self._status % 256)
        elif self.writable:
            self._notify(lambda avatar: avatar.writable())

    def _send(self) -> None:
        while self._outbox and self.remoteWindowLeft > 0 and self.conn.transport.writable:
            stderr, data = self._outbox.popleft()
            size = min(len(data), self.remoteWindowLeft, self.remoteMaxPacket)
            if size < len(data):
                self._outbox.appendleft((stderr, data[size:]))
            self.remoteWindowLeft -= size
            self.conn.send_output(self, data[:size], stderr)

    def start_avatar(self) -> None:
        """Start what a request has just chosen. No output may overtake the reply to it."""
        if self._avatar and not self._started:
            self._started = True
            self._avatar.start()
            if self.inbox or self.input_ended:
                self._notify(lambda avatar: avatar.readable())

    def _notify(self, event: Callable[[Avatar], None]) -> None:
        if self._avatar and self._started and self._status is None:
            event(self._avatar)

    def _stop_avatar(self) -> None:
        avatar, self._avatar = self._avatar, None
        if avatar:
            avatar.stop()

    def _choose(self, make: Callable[[], Avatar]) -> bool:
        if self._started or self._status is not None:
            return False
        self._avatar = make()
        self.conn.activity_changed()
        return True

    def requestReceived(self, requestType: bytes, data: bytes) -> bool:
        match requestType:
            case b"exec":
                return self._choose(lambda: self._user.exec_avatar(self, getNS(data)[0]))
            case b"shell":
                return self._choose(lambda: self._user.shell_avatar(self))
            case b"subsystem" if getNS(data)[0] == b"sftp":
                return self._choose(lambda: self._user.sftp_avatar(self))
            case b"pty-req" if not self._started:
                self.pty = _parse_size(getNS(data)[1])
            case b"window-change" if self.pty:
                self.pty = _parse_size(data)
                self._notify(lambda avatar: avatar.resized())
            case b"signal" if getNS(data)[0] in (b"INT", b"TERM", b"KILL", b"HUP", b"QUIT"):
                self._notify(lambda avatar: avatar.signalled())
            case b"eow@openssh.com":
                self._outbox = deque(each for each in self._outbox if each[0])
                self.finish(BROKEN_PIPE)
                self._stop_avatar()
            case _:
                return False
        return True

    def addWindowBytes(self, data: int) -> None:
        self.remoteWindowLeft += data
        self.flush()

    def dataReceived(self, data: bytes) -> None:
        if not self.input_ended:
            self.inbox += data
            self._notify(lambda avatar: avatar.readable())

    def eofReceived(self) -> None:
        self.input_ended = True
        self._notify(lambda avatar: avatar.readable())

    def closeReceived(self) -> None:
        self.closed()
        self.conn.sendClose(self)

    def closed(self) -> None:
        self._outbox.clear()
        if self._status is None:
            self._status = BROKEN_PIPE
            self.conn.activity_changed()
        self._stop_avatar()


def _parse_size(data: bytes) -> Pty:
    (columns,) = struct.unpack_from("!L", data)
    return Pty(columns if columns >= 2 else _DEFAULT_COLUMNS)
