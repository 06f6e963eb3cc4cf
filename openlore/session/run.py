"""One job in one worker, from the wait for a turn to the result."""

from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from attrs import frozen
from twisted.internet.defer import CancelledError, Deferred
from twisted.logger import Logger

from openlore.base.config.limits import Limits
from openlore.base.errors import Busy, Refusal, Unauthenticated
from openlore.base.metrics import Metrics
from openlore.base.text import encode
from openlore.session.deadline import Deadline
from openlore.session.pool.link import WorkerLink
from openlore.session.pool.waitlist import WorkerRequest
from openlore.session.pool.workers import Pool
from openlore.session.worker.frames import Frame, FrameType
from openlore.vfs.errors import describe
from openlore.vfs.writing import Conflict

log = Logger()

TRY_AGAIN = 75
DENIED = 126
INTERRUPTED = 130
KILLED = 137

_TURN = 0.05
_DEMOTE_AFTER = 0.5
# A worker inside C code cannot act on a signal.
_GRACE = 0.5

Answer = Callable[[str, Any, bytes], Awaitable[tuple[Any, bytes]]]


class Sink(Protocol):
    """A door's end of a run."""

    def stdout(self, data: bytes) -> None: ...

    def stderr(self, data: bytes) -> None: ...

    def wants_input(self) -> None:
        """The command is reading, and all that was fed is used up. May come repeatedly."""


@frozen
class Result:
    status: int
    #: The name of the limit that ended it.
    limit: str | None = None
    #: The output budget cut something.
    truncated: bool = False
    #: Interactive only: nothing ran, and the prompt should ask for another line.
    incomplete: bool = False
    #: `exit` ran.
    exited: bool = False
    #: Nothing ran, for this reason.
    busy: Busy | None = None


class Run:
    """What a door can do to a command. `finished` fires with a `Result`, and never fails."""

    def __init__(
        self, clock: Any, pool: Pool, limits: Limits, metrics: Metrics, sink: Sink, answer: Answer
    ) -> None:
        self._clock = clock
        self._pool = pool
        self._limits = limits
        self._metrics = metrics
        self._sink = sink
        self._answer = answer
        self.finished: Deferred[Result] = Deferred(lambda _: self.abandon())
        #: Why it was turned away, if it was.
        self.busy: Busy | None = None
        self._done: Deferred[Frame] = Deferred()
        self._preparing: Deferred[WorkerLink] | None = None
        self._link: WorkerLink | None = None
        self._deadline: Deadline | None = None
        self._timers: list[Any] = []
        self._input: deque[bytes] = deque()
        self._wants_input = self._paused = self._silenced = False
        #: Why we are stopping it: `interrupt`, or the name of a limit.
        self._stopping: str | None = None

    def feed(self, data: bytes) -> None:
        if data:
            self._metrics.bytes.labels("stdin").inc(len(data))
            self._input.append(data)
            self._pass_input()

    def end_input(self) -> None:
        """A deliberate end. For a lost connection call `abandon`, or half a file is committed."""
        self._input.append(b"")
        self._pass_input()

    def pause(self) -> None:
        """The client is not reading. A little more output may still arrive."""
        if not self._paused and not self._silenced:
            self._paused = True
            if self._link:
                self._link.pause()
                self._note_waiting()

    def resume(self) -> None:
        if self._paused:
            self._paused = False
            if self._link:
                self._link.resume()
                self._note_waiting()

    def interrupt(self) -> None:
        """Ctrl-C. Output that is still on its way is dropped."""
        self._silence()
        self._stop("interrupt", "SIGINT")

    def abandon(self) -> None:
        """The client has gone."""
        self.interrupt()

    async def execute(
        self, claim: WorkerRequest, make_job: Callable[[], Awaitable[Frame]]
    ) -> Frame:
        """The worker's last frame, or one made up to say why there is none."""
        if self._stopping:
            return Frame(FrameType.DONE, {"status": INTERRUPTED})
        try:
            self._link = link = await self._await_worker(claim)
        except Busy as busy:
            return self.turn_away(busy)
        except CancelledError:
            return Frame(FrameType.DONE, {"status": INTERRUPTED})
        try:
            self._timers.append(self._clock.callLater(_TURN, self._pool.end_turn, link))
            # Made last, so that the rights in it are not as old as the wait was long.
            job = await make_job()
            if self._stopping or not link.connected:
                return Frame(FrameType.DONE, {"status": INTERRUPTED if self._stopping else KILLED})
            self._begin(link, job)
            return await self._done
        except Unauthenticated as denial:
            return self.refuse(f"access denied: {denial}", DENIED)
        except OSError as error:
            return self.refuse(describe(error), TRY_AGAIN)
        finally:
            self._end(link)

    def refuse(self, message: str, status: int, limit: str | None = None) -> Frame:
        self._sink.stderr(encode(f"openlore: {message}\n"))
        return Frame(FrameType.DONE, {"status": status, "limit": limit})

    def turn_away(self, busy: Busy) -> Frame:
        self.busy = busy
        return self.refuse(str(busy), TRY_AGAIN)

    def frame_received(self, frame: Frame) -> None:
        assert self._link is not None
        if frame.kind in (FrameType.STDOUT, FrameType.STDERR):
            stream = frame.kind.name.lower()
            self._metrics.bytes.labels(stream).inc(len(frame.body))
            if not self._silenced:
                getattr(self._sink, stream)(frame.body)
        elif frame.kind is FrameType.DONE:
            if frame.header.get("limit") or frame.header.get("spoilt"):
                self._link.reusable = False
            spent = frame.header["processor_time"]
            self._metrics.processor_time.inc(max(0, spent - self._link.processor_time))
            self._link.processor_time = spent
            # The worker takes these for Ctrl-C.
            misled = self._stopping in ("client_wait", "crowded_time")
            self._done.callback(self._excuse() if misled else frame)
        else:
            link = self._link
            self._wants_input = frame.kind is FrameType.WANT_INPUT
            self._pass_input()
            if self._wants_input:
                self._sink.wants_input()
            # A question that is answered on the spot, as about an index, is no wait.
            if (
                frame.kind is not FrameType.ASK
                or not Deferred.fromCoroutine(self._reply(link, frame)).called
            ):
                self._pool.stand_aside(link)

    def worker_lost(self) -> None:
        self._metrics.worker_restarts.inc()
        self._done.callback(self._excuse())

    async def _await_worker(self, claim: WorkerRequest) -> WorkerLink:
        asked = self._clock.seconds()
        self._preparing = self._pool.acquire(claim, lambda: self._expire("crowded_time"))
        if not self._preparing.called:
            self._preparing.addTimeout(self._limits.queue_time, self._clock, self._too_busy)
        link = await self._preparing
        self._metrics.queue_wait.observe(self._clock.seconds() - asked)
        return link

    def _too_busy(self, result: object, timeout: float) -> None:
        self._metrics.limits_hit.labels("queue_time").inc()
        raise Busy(self._limits.message("queue_time"))

    def _excuse(self) -> Frame:
        if self._stopping == "interrupt":
            return Frame(FrameType.DONE, {"status": INTERRUPTED})
        if self._stopping:
            error = self._limits.exceeded(self._stopping)
            return self.refuse(error.message, error.status, error.limit)
        cause = self._limits.message("command_memory")
        return self.refuse(f"the command crashed; the likely cause is {cause}", KILLED)

    def _begin(self, link: WorkerLink, job: Frame) -> None:
        link.listener = self
        self._deadline = Deadline(self._clock, self._limits, self._expire)
        self._timers.append(self._clock.callLater(_DEMOTE_AFTER, self._judge, link))
        link.send(job)
        if self._paused:
            link.pause()
            self._note_waiting()

    def _judge(self, link: WorkerLink) -> None:
        """Demotion costs a worker, so a command that is merely kept waiting is spared."""
        if link.works_hard():
            self._pool.demote(link)
        else:
            self._timers = [timer for timer in self._timers if timer.active()]
            self._timers.append(self._clock.callLater(_DEMOTE_AFTER, self._judge, link))
        self._pool.stand_aside(link)

    def _end(self, link: WorkerLink) -> None:
        link.listener = self._link = None
        if self._deadline:
            self._deadline.cancel()
        for timer in self._timers:
            if timer.active():
                timer.cancel()
        self._pool.release(link)

    def _pass_input(self) -> None:
        if self._link and self._wants_input and self._input and not self._stopping:
            self._wants_input = False
            pieces = [self._input.popleft()]
            while pieces[0] and self._input and self._input[0]:
                pieces.append(self._input.popleft())
            self._link.send(Frame(FrameType.INPUT, None, b"".join(pieces)))
        self._note_waiting()

    def _note_waiting(self) -> None:
        if self._deadline:
            self._deadline.set_waiting(self._paused or self._wants_input)

    def _expire(self, limit: str) -> None:
        if limit == "client_wait":
            self._silence()
        self._stop(limit, "SIGUSR1" if limit == "command_time" else "SIGINT")

    def _silence(self) -> None:
        self._silenced = True
        self.resume()

    def _stop(self, reason: str, signal_name: str) -> None:
        if self._stopping:
            return
        self._stopping = reason
        if self._link and self._link.listener is self:
            self._link.signal(signal_name)
            self._timers.append(self._clock.callLater(_GRACE, self._link.kill))
        elif self._preparing and not self._link:
            self._preparing.cancel()

    async def _reply(self, link: WorkerLink, frame: Frame) -> None:
        number, verb, payload = frame.header
        body = b""
        try:
            # A command that is being stopped may hold only part of what it meant to write.
            if self._stopping:
                raise Refusal("the command was stopped")
            value, body = await self._answer(verb, payload, frame.body)
            header = {"value": value}
        except Refusal as refusal:
            header = {"refused": str(refusal)}
        except OSError as error:
            conflict = isinstance(error, Conflict)
            header = {"errno": error.errno or 0, "reason": describe(error), "conflict": conflict}
        except Exception:
            log.failure("while answering a worker")
            header = {"refused": "internal error; the server's log has the details"}
        if link.listener is self:
            link.send(Frame(FrameType.REPLY, {"to": number, **header}, body))
