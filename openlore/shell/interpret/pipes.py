"""Streams that connect tasks."""

import math
import time

from openlore.shell.interpret.tasks import Scheduler, Task
from openlore.vfs.streams import BufferWriter, PipeClosed, Reader, Writer

_CAPACITY = 64 * 1024


class PipeReader(Reader):
    """A pipe's reading end, which also holds the data. `PipeWriter(reader)` is the other end."""

    def __init__(self, scheduler: Scheduler) -> None:
        super().__init__()
        self.scheduler = scheduler
        self._chunks: list[bytes] = []
        self._held = 0
        self._ended = self._closed = self._writer_failed = False
        self._waiters: list[Task] = []

    def feed(self, data: bytes) -> None:
        if self._held >= _CAPACITY:
            self.scheduler.wait(lambda: self._held < _CAPACITY, self._waiters)
        if self._closed:
            raise PipeClosed
        self._chunks.append(data)
        self._held += len(data)
        self.scheduler.wake(self._waiters)
        self.scheduler.step()

    def end(self, failed: bool) -> None:
        self._ended, self._writer_failed = True, failed
        self.scheduler.wake(self._waiters)

    def close(self) -> None:
        super().close()
        self._closed = True
        self._take()

    def _ready(self, timeout: float) -> bool:
        self.scheduler.yield_turn()
        return self.scheduler.wait(self._is_readable, self._waiters, timeout=timeout)

    def _is_readable(self) -> bool:
        return self._ended or bool(self._held)

    def _fill(self) -> bytes:
        self.scheduler.wait(self._is_readable, self._waiters)
        if self._writer_failed and not self._held:
            self.scheduler.note_input_failure()
        return self._take()

    def _take(self) -> bytes:
        data = b"".join(self._chunks)
        self._chunks, self._held = [], 0
        self.scheduler.wake(self._waiters)
        return data


class PipeWriter(Writer):
    """A pipe's writing end. It passes on a failure of its command, or of one before that."""

    def __init__(self, reader: PipeReader) -> None:
        self._reader = reader
        self._input_failed = reader.scheduler.watch_input()

    def write(self, data: bytes) -> None:
        if data:
            self._reader.feed(data)

    def close(self, failed: bool = False) -> None:
        self._reader.end(failed or self._input_failed())

    def abort(self) -> None:
        self._reader.end(failed=True)


class Capture(BufferWriter):
    """The output of `$( )`, which is complete when background jobs have closed it too."""

    def __init__(self, scheduler: Scheduler) -> None:
        super().__init__()
        self._scheduler = scheduler
        self._closed = False
        self._waiters: list[Task] = []

    def close(self, failed: bool = False) -> None:
        self._closed = True
        self._scheduler.wake(self._waiters)

    def abort(self) -> None:
        self.close()

    def result(self) -> bytes:
        self._scheduler.wait(lambda: self._closed, self._waiters)
        return self.value()


class ClientReader(Reader):
    """The client's input. Waiting for it blocks the process, so other tasks get to run first."""

    def __init__(self, client: Reader, scheduler: Scheduler) -> None:
        super().__init__()
        self._client = client
        self._scheduler = scheduler
        self.outside = True
        self.is_terminal = client.is_terminal

    def _ready(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while True:
            self._scheduler.yield_turn()
            patience = min(self._scheduler.idle_time(), max(deadline - time.monotonic(), 0.0))
            if patience == math.inf or self._client.wait(patience):
                return True
            if time.monotonic() >= deadline:
                return False

    def _fill(self) -> bytes:
        self._ready(math.inf)
        return self._client.read()

    def close(self) -> None:
        if ahead := self._buffer[self._start :]:
            self._client.unread(ahead)
        super().close()
