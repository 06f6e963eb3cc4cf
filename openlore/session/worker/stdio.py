"""The client's stdin, stdout and stderr, as a worker reaches them."""

import time
from collections.abc import Callable

from openlore.base.config.limits import Limits
from openlore.base.text import encode
from openlore.session.worker.budget import Budget
from openlore.session.worker.channel import Channel
from openlore.session.worker.frames import Frame, FrameType
from openlore.session.worker.signals import signals_blocked
from openlore.vfs.streams import Reader, Writer

_FLUSH_SIZE = 64 * 1024
_FLUSH_AFTER = 0.02
_LARGEST_FRAME = 256 * 1024
_LEAST_FOR_ERRORS = 4000


class Output:
    """Both output streams, batched in the order written, under the limit and the budget."""

    def __init__(self, channel: Channel, limits: Limits, limit: str, budget: int) -> None:
        self._channel = channel
        self._limits = limits
        self._limit = limit
        self._left: int = getattr(limits, limit)
        self._budgets = {FrameType.STDOUT: Budget(0), FrameType.STDERR: Budget(0)}
        self._pending: list[tuple[FrameType, list[bytes]]] = []
        self._pending_size = 0
        self._flushed_at = time.monotonic()
        #: Called with each piece of stdout that the client is sent.
        self.on_delivered: Callable[[bytes], None] | None = None
        self.set_budget(budget)

    def set_budget(self, size: int) -> None:
        self._budgets[FrameType.STDOUT].size = size
        self._budgets[FrameType.STDERR].size = size and max(size // 8, _LEAST_FOR_ERRORS)

    def write(self, kind: FrameType, data: bytes) -> None:
        data = self._budgets[kind].admit(data)
        if len(data) > self._left:
            self._queue(kind, data[: self._left])
            self._left = 0
            raise self._limits.exceeded(self._limit)
        self._left -= len(data)
        self._queue(kind, data)
        if self._pending_size >= _FLUSH_SIZE or time.monotonic() - self._flushed_at > _FLUSH_AFTER:
            self.flush()

    def flush(self, *then: Frame) -> None:
        """Send what is pending, and the frames `then` in the same write."""
        with signals_blocked():
            pending, self._pending, self._pending_size = self._pending, [], 0
            frames: list[Frame] = []
            for kind, pieces in pending:
                data = b"".join(pieces)
                for start in range(0, len(data), _LARGEST_FRAME):
                    if start:
                        self._channel.send(*frames)
                        frames.clear()
                    frames.append(Frame(kind, None, data[start : start + _LARGEST_FRAME]))
            self._channel.send(*frames, *then)
        self._flushed_at = time.monotonic()

    def release(self) -> None:
        """Stop holding back unfinished lines, as before a prompt for input."""
        for kind, budget in self._budgets.items():
            self._queue(kind, budget.release())

    def finish(self, message: str) -> bool:
        """Queue the final messages, which no limit cuts. Returns whether a budget cut anything."""
        self.release()
        cuts = self._budgets[FrameType.STDOUT].notice("output") + self._budgets[
            FrameType.STDERR
        ].notice("stderr")
        self._queue(FrameType.STDERR, encode(cuts + message))
        return bool(cuts)

    def _queue(self, kind: FrameType, data: bytes) -> None:
        if self.on_delivered and kind is FrameType.STDOUT:
            self.on_delivered(data)
        if self._pending and self._pending[-1][0] is kind:
            self._pending[-1][1].append(data)
        elif data:
            self._pending.append((kind, [data]))
        self._pending_size += len(data)


class ClientWriter(Writer):
    """The client's stdout or stderr."""

    outside = True

    def __init__(self, output: Output, kind: FrameType, is_terminal: bool) -> None:
        self._output = output
        self._kind = kind
        self.is_terminal = is_terminal

    def write(self, data: bytes) -> None:
        self._output.write(self._kind, data)


class ClientReader(Reader):
    """Asks for input only when a command reads, so that a client with none is not awaited."""

    outside = True

    def __init__(self, channel: Channel, output: Output, is_terminal: bool) -> None:
        super().__init__()
        self._channel = channel
        self._output = output
        self._next: bytes | None = None
        self.is_terminal = is_terminal

    def _ready(self, timeout: float | None) -> bool:
        if self._next is None:
            frame = self._channel.receive(FrameType.INPUT, 0)
            if frame is None:
                if self.is_terminal:
                    self._output.release()
                self._output.flush(Frame(FrameType.WANT_INPUT))
                frame = self._channel.receive(FrameType.INPUT, timeout)
            self._next = frame.body if frame else None
        return self._next is not None

    def _fill(self) -> bytes:
        self._ready(None)
        data = self._next or b""
        # The end of a pipe is final, but on a terminal more may be typed after Ctrl-D.
        if data or self.is_terminal:
            self._next = None
        return data
