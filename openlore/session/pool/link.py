"""The daemon's end of one worker's socket."""

import os
import signal
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from twisted.internet import protocol
from twisted.logger import Logger
from twisted.python.failure import Failure

from openlore.base.sockets import DirectWriter
from openlore.session.environments import WorkerCache
from openlore.session.worker.frames import Frame, FrameParser, FrameType

log = Logger()

_LIGHT_WORK = 0.03
_READ_SIZE = 256 * 1024


class FrameListener(Protocol):
    """Receives the frames of a worker's current job."""

    def frame_received(self, frame: Frame) -> None: ...

    def worker_lost(self) -> None: ...


class WorkerLink(protocol.Protocol):
    """Exchanges frames with one worker, and signals it."""

    transport: Any

    def __init__(
        self,
        readable: list[str],
        largest_frame: int,
        on_ready: Callable[["WorkerLink"], None],
        on_lost: Callable[["WorkerLink"], None],
    ) -> None:
        self._readable = readable
        self._parser = FrameParser(largest_frame)
        self._on_ready = on_ready
        self._on_lost = on_lost
        self.pid: int | None = None
        #: Whether Landlock confines it.
        self.confined = False
        #: False once it must take no further job.
        self.reusable = True
        self.listener: FrameListener | None = None
        #: As of the end of its last job.
        self.processor_time = 0.0
        self.cache = WorkerCache()
        self._outbox: deque[Frame] = deque()
        self._is_congested = False

    def connectionMade(self) -> None:
        self._writer = DirectWriter(self.transport)
        self.transport.bufferSize = _READ_SIZE
        self.transport.registerProducer(self, True)
        self.send(Frame(FrameType.SETUP, self._readable))

    def dataReceived(self, data: bytes) -> None:
        self._parser.feed(data)
        try:
            while self.connected and (frame := self._parser.next()):
                self._dispatch(frame)
        except Exception:
            log.failure("dropping a worker after a frame that could not be handled")
            self.kill()

    def connectionLost(self, reason: Failure = protocol.connectionDone) -> None:
        self.connected = False
        self.reusable = False
        listener, self.listener = self.listener, None
        self._on_lost(self)
        if listener:
            listener.worker_lost()

    def send(self, frame: Frame) -> None:
        if self.connected:
            self._outbox.append(frame)
            self._send_waiting()

    def _send_waiting(self) -> None:
        # A transport joins all that it has buffered in one step.
        while self._outbox and not self._is_congested:
            self._writer.write(self._outbox.popleft().pack())

    def resumeProducing(self) -> None:
        """The transport has sent all that it had buffered."""
        self._writer.drained()
        self._is_congested = False
        self._send_waiting()

    def pauseProducing(self) -> None:
        self._is_congested = True

    def stopProducing(self) -> None:
        pass

    def pause(self) -> None:
        if self.connected:
            self.transport.pauseProducing()

    def resume(self) -> None:
        if self.connected:
            self.transport.resumeProducing()

    def signal(self, name: str) -> None:
        """Send a signal. A worker that was stopped midway is given no further job."""
        self.reusable = False
        if self.connected and self.pid:
            with suppress(OSError):
                os.kill(self.pid, getattr(signal, name))

    def has_computed(self) -> bool:
        """Whether its job has done more than wait. Without Linux's /proc, assume so."""
        try:
            with open(f"/proc/{self.pid}/stat", "rb") as status:
                user, system = status.read().rpartition(b")")[2].split()[11:13]
        except (OSError, ValueError):
            return True
        spent = (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
        return spent - self.processor_time > _LIGHT_WORK

    def demote(self, niceness: int) -> None:
        """Lower its priority. That cannot be undone without privilege, so this job is its last."""
        self.reusable = False
        if self.connected and self.pid:
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, self.pid, niceness)

    def kill(self) -> None:
        self.signal("SIGKILL")
        if self.connected:
            self.connected = False
            self.transport.abortConnection()

    def _dispatch(self, frame: Frame) -> None:
        # Only the first greeting counts: it is sent before the worker meets any client's text.
        if self.pid is None and frame.kind is FrameType.HELLO:
            self.pid, self.confined = frame.header["pid"], frame.header["confined"]
            self._on_ready(self)
        elif self.listener:
            self.listener.frame_received(frame)
