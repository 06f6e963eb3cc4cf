"""A worker's end of its socket."""

import selectors
import socket
import time
from collections import deque
from collections.abc import Sequence
from itertools import count
from typing import Any

from openlore.base.messages import (
    Reply,
    Request,
    from_plain,
    pack,
    reply_type,
    request_name,
    to_plain,
)
from openlore.session.worker.errors import from_failure
from openlore.session.worker.frames import Frame, FrameParser, FrameType
from openlore.session.worker.messages import Failure
from openlore.session.worker.signals import signals_blocked

_PRELOAD_SECONDS = 0.05
_SEND_BUFFER = 512 * 1024


class DaemonGone(BaseException):
    """The socket is closed, so the worker must exit."""


class Channel:
    """Sends and receives frames, blocking. No signal handler can cut a frame in two."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        # So that it can go on computing while the daemon passes a burst of output on.
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER)
        self._selector = selectors.DefaultSelector()
        self._selector.register(connection, selectors.EVENT_READ)
        self._parser = FrameParser()
        self._arrived: deque[Frame] = deque()
        self._numbers = count()
        self._preloaded: Sequence[Sequence[Any]] = ()
        self._preloaded_until = 0.0

    def preload_replies(self, answers: Sequence[Sequence[Any]]) -> None:
        """Take the (name, fields, reply) that came with a job, to save its first requests a trip.

        They hold only for a moment, and only until anything is sent: files may then change.
        """
        self._preloaded, self._preloaded_until = answers, time.monotonic() + _PRELOAD_SECONDS

    def send(self, *frames: Frame) -> None:
        self._preloaded = ()
        with signals_blocked():
            try:
                self._socket.sendall(b"".join([frame.pack() for frame in frames]))
            except OSError:
                raise DaemonGone from None

    def receive(self, kind: FrameType, timeout: float | None = None) -> Frame | None:
        """The next frame of this kind; others wait their turn. None after `timeout`."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while True:
            for frame in self._arrived:
                if frame.kind is kind:
                    self._arrived.remove(frame)
                    return frame
            left = None if deadline is None else max(0.0, deadline - time.monotonic())
            if not self._selector.select(left):
                return None
            with signals_blocked():
                self._read()

    def expect(self, kind: FrameType) -> Frame:
        frame = self.receive(kind)
        assert frame is not None
        return frame

    def next_job(self) -> tuple[Frame, bytes]:
        """The next job, and the saved /tmp that came with it."""
        job = self.expect(FrameType.JOB)
        scratch = b"".join(each.body for each in self._arrived if each.kind is FrameType.SCRATCH)
        # Input and replies that came too late for the last job are not for this one.
        self._arrived.clear()
        return job, scratch

    def request(self, request: Request[Reply]) -> Reply:
        """Send a request and wait for the reply. Raises `Refusal` or `OSError`."""
        kind: Any = type(request)
        plain = self._exchange(request_name(kind), to_plain(request))
        reply: Reply = from_plain(plain, reply_type(kind))
        return reply

    def _exchange(self, name: str, fields: object) -> object:
        if self._preloaded and time.monotonic() < self._preloaded_until:
            # Packed, since a tuple that was sent arrives as a list.
            wanted = pack((name, fields))
            for *request, value in self._preloaded:
                if pack(request) == wanted:
                    return value
        number = next(self._numbers)
        self.send(Frame(FrameType.REQUEST, [number, name, fields]))
        # A reply with another number is for a request that `timeout` interrupted.
        while (reply := self.expect(FrameType.REPLY)).header[0] != number:
            continue
        _, failure, value = reply.header
        if failure:
            raise from_failure(from_plain(failure, Failure))
        return value

    def _read(self) -> None:
        try:
            data = self._socket.recv(1 << 18)
        except OSError:
            data = b""
        if not data:
            raise DaemonGone
        self._parser.feed(data)
        self._arrived.extend(iter(self._parser.next, None))
