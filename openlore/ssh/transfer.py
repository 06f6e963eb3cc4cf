"""The SFTP subsystem on a channel: framing, pacing and leaving."""

from collections.abc import Callable

from twisted.internet.interfaces import IDelayedCall, IReactorTime

from openlore.ssh.channel import Channel, Program
from openlore.ssh.sftp import MAX_PACKET_BYTES, SftpServer

# Requests are answered in the reactor, so one client gets only this many in a turn.
_REQUESTS_PER_TURN = 64
_SHORTEST_PACKET = 5


class Transfer(Program):
    def __init__(
        self,
        channel: Channel,
        server: SftpServer,
        clock: IReactorTime,
        on_stop: Callable[[], None],
    ) -> None:
        self._channel = channel
        self._server = server
        self._clock = clock
        self._on_stop = on_stop
        self._next_turn: IDelayedCall | None = None

    def readable(self) -> None:
        if self._next_turn is None:
            self._next_turn = self._clock.callLater(0, self._serve)

    def writable(self) -> None:
        if self._channel.inbox or self._channel.input_ended:
            self.readable()

    def stop(self) -> None:
        if self._next_turn:
            self._next_turn.cancel()
        self._server.close()
        self._on_stop()

    def _serve(self) -> None:
        self._next_turn = None
        try:
            self._answer_some()
        except Exception:
            self._channel.finish(1)  # Or the client would wait for ever.
            raise

    def _answer_some(self) -> None:
        channel = self._channel
        for _ in range(_REQUESTS_PER_TURN):
            if not channel.writable:
                return
            size = int.from_bytes(channel.inbox[:4])
            if len(channel.inbox) >= 4 and not _SHORTEST_PACKET <= size <= MAX_PACKET_BYTES:
                message = f"sftp: a packet holds {_SHORTEST_PACKET} to {MAX_PACKET_BYTES} bytes\n"
                channel.write(message.encode(), stderr=True)
                channel.finish(1)
                return
            if len(channel.inbox) < 4 + size:
                if channel.input_ended:
                    # Without a status scp fails after a good copy; without a close sftp hangs.
                    channel.finish(0)
                return
            channel.write(self._server.answer(channel.read(4 + size)[4:]))
        self.readable()
