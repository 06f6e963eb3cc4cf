"""A worker's end of its socket."""

import selectors
import socket
import time
from collections import deque
from collections.abc import Sequence
from itertools import count
from typing import Any

from openlore.base.errors import Refusal
from openlore.base.messages import (
    Reply,
    Request,
    from_plain,
    pack,
    reply_type,
    request_name,
    to_plain,
)
from openlore.session.worker.frames import Frame, FrameParser, FrameType
from openlore.session.worker.signals import signals_blocked
from openlore.vfs.errors import failure
from openlore.vfs.writing import Conflict

_FORESIGHT = 0.05


class DaemonGone(BaseException):
    """The socket is closed, and the worker's life is over."""


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._selector = selectors.DefaultSelector()
        self._selector.register(connection, selectors.EVENT_READ)
        self._parser = FrameParser()
        self._arrived: deque[Frame] = deque()
        self._numbers = count()
        self._foreseen: Sequence[Sequence[Any]] = ()
        self._foreseen_until = 0.0

    def foresee(self, answers: Sequence[Sequence[Any]]) -> None:
        """Each `[verb, payload, value]` came with the job, to save its first question a trip.

        They hold only for a moment, and only until anything is sent: files may then change.
        """
        self._foreseen, self._foreseen_until = answers, time.monotonic() + _FORESIGHT

    def send(self, *frames: Frame) -> None:
        self._foreseen = ()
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

    def next_job(self) -> Frame:
        job = self.expect(FrameType.JOB)
        # Input and replies that came too late for the last job are not for this one.
        self._arrived.clear()
        return job

    def request(self, request: Request[Reply]) -> Reply:
        """Send a request and wait for the reply. Raises `Refusal` or `OSError`."""
        kind = type(request)
        plain, _ = self.ask(request_name(kind), to_plain(request))
        reply: Reply = from_plain(plain, reply_type(kind))
        return reply

    def ask(self, verb: str, payload: Any = None, body: bytes = b"") -> tuple[Any, bytes]:
        foreseen, self._foreseen = self._foreseen, ()
        for *question, value in foreseen:
            if (
                question[0] == verb
                and pack(question[1]) == pack(payload)
                and time.monotonic() < self._foreseen_until
            ):
                return value, b""
        number = next(self._numbers)
        self.send(Frame(FrameType.ASK, [number, verb, payload], body))
        while (reply := self.expect(FrameType.REPLY)).header["to"] != number:
            continue
        if "refused" in reply.header:
            raise Refusal(reply.header["refused"])
        if "errno" in reply.header:
            make = Conflict if reply.header["conflict"] else failure
            raise make(reply.header["errno"], reply.header["reason"])
        return reply.header["value"], reply.body

    def _read(self) -> None:
        try:
            data = self._socket.recv(1 << 18)
        except OSError:
            data = b""
        if not data:
            raise DaemonGone
        self._parser.feed(data)
        self._arrived.extend(iter(self._parser.next, None))
