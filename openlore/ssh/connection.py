"""The channels of one logged-in connection."""

import struct
from typing import Any

from twisted.conch.ssh import connection
from twisted.conch.ssh.common import NS, getNS

from openlore.ssh.channel import MIN_PACKET_BYTES, Channel
from openlore.ssh.quiet import QuietLogger

#: The request's name, and that it wants no reply.
_EXIT_STATUS = NS(b"exit-status") + b"\0"


class Connection(connection.SSHConnection):
    """Opens session channels only, and shares the transport among them in turns."""

    _log: Any = QuietLogger()
    transport: Any

    def serviceStarted(self) -> None:
        self.transport.on_writable = self._flush
        self.activity_changed()

    def activity_changed(self) -> None:
        """Run the idle timer while no channel has an avatar."""
        if any(channel.busy for channel in self.channels.values()):
            self.transport.clear_deadline()
        else:
            self.transport.factory.await_activity(self.transport)

    def _flush(self) -> None:
        for number, channel in list(self.channels.items()):
            if not self.transport.writable:
                return
            # A served channel goes to the back, or one long download would starve the rest.
            if self.channels.pop(number, None):
                self.channels[number] = channel
                channel.flush()

    def send_output(self, channel: Channel, data: memoryview, is_stderr: bool) -> None:
        """As `sendData` and `sendExtendedData`, which copy the data twice more."""
        if channel.localClosed:
            return
        number = self.channelsToRemoteChannel[channel]
        if is_stderr:
            header = struct.pack("!3L", number, connection.EXTENDED_DATA_STDERR, len(data))
            self.transport.sendPacket(connection.MSG_CHANNEL_EXTENDED_DATA, header + data)
        else:
            header = struct.pack("!2L", number, len(data))
            self.transport.sendPacket(connection.MSG_CHANNEL_DATA, header + data)

    def send_exit(self, channel: Channel, status: int) -> None:
        """End an open channel."""
        number = self.channelsToRemoteChannel[channel].to_bytes(4)
        request = number + _EXIT_STATUS + status.to_bytes(4)
        self.transport.sendPacket(connection.MSG_CHANNEL_REQUEST, request)
        self.transport.sendPacket(connection.MSG_CHANNEL_EOF, number)
        self.sendClose(channel)

    def grant_window(self, channel: Channel, size: int) -> None:
        super().adjustWindow(channel, size)

    def adjustWindow(self, channel: Channel, bytesToAdd: int) -> None:
        """Do nothing.

        Conch would reopen the window as input arrives; `Channel.read` does it instead.
        """

    def ssh_CHANNEL_OPEN(self, packet: bytes) -> None:
        kind, rest = getNS(packet)
        sender, _window, packet_size = struct.unpack_from("!3L", rest)
        if kind != b"session":
            code, reason = connection.OPEN_ADMINISTRATIVELY_PROHIBITED, "no forwarding here"
        elif packet_size < MIN_PACKET_BYTES:
            code, reason = connection.OPEN_CONNECT_FAILED, "the maximum packet size is too small"
        elif reason := self.transport.factory.refuse_channel(len(self.channels)):
            code = connection.OPEN_RESOURCE_SHORTAGE
        else:
            super().ssh_CHANNEL_OPEN(packet)
            return
        self.transport.sendPacket(
            connection.MSG_CHANNEL_OPEN_FAILURE,
            struct.pack("!2L", sender, code) + NS(reason) + NS(b""),
        )

    def ssh_CHANNEL_REQUEST(self, packet: bytes) -> None:
        # Conch's version hides a handler's failure, and answers on a channel that it has closed.
        channel = self.channels[int.from_bytes(packet[:4])]
        kind, rest = getNS(packet[4:])
        granted = channel.requestReceived(kind, rest[1:])
        if rest[0] and not channel.localClosed:
            self.transport.sendPacket(
                connection.MSG_CHANNEL_SUCCESS if granted else connection.MSG_CHANNEL_FAILURE,
                struct.pack("!L", self.channelsToRemoteChannel[channel]),
            )
        channel.start_avatar()

    def ssh_REQUEST_FAILURE(self, packet: bytes) -> None:
        """The late answer to a ping that was sent during the login."""

    def ssh_CHANNEL_OPEN_CONFIRMATION(self, packet: bytes) -> None:
        raise ValueError("the server opens no channels")

    def ssh_CHANNEL_OPEN_FAILURE(self, packet: bytes) -> None:
        raise ValueError("the server opens no channels")
