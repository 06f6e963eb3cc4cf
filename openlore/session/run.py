"""One job in one worker, from the wait for a turn to the result."""

import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from attrs import frozen
from msgspec.structs import replace
from twisted.internet.defer import CancelledError, Deferred
from twisted.logger import Logger

from openlore.base.config.limits import MIB, TIMED_OUT
from openlore.base.errors import Busy, Refusal, Unauthenticated
from openlore.base.messages import Request, WriteRequest, from_plain, to_plain
from openlore.base.text import encode
from openlore.session.deadline import Deadline
from openlore.session.environments import WorkerCache
from openlore.session.pool.link import WorkerLink
from openlore.session.pool.waitlist import WorkerRequest
from openlore.session.worker.errors import to_failure
from openlore.session.worker.frames import Frame, FrameType
from openlore.session.worker.messages import Failure, JobResult
from openlore.shell.call import STOPPED_AFTER_WRITE, TIME_TO_FINISH, writes_notice
from openlore.vfs.errors import describe
from openlore.vfs.reads import FileRead

if TYPE_CHECKING:
    from openlore.session.session import Session
    from openlore.session.sessions import Sessions

log = Logger()

_Result = TypeVar("_Result")

TRY_AGAIN = 75
DENIED = 126
INTERRUPTED = 130
KILLED = 137

_INTERRUPT = "interrupt"
_DEMOTE_AFTER = 0.5
# A worker inside C code cannot act on a signal.
_KILL_AFTER = 0.5
# As many as the database keeps. A file beyond them must be read again before it is replaced.
_MOST_BASES = 500_000


class Sink(Protocol):
    """Receives a run's output, on the protocol's side."""

    def stdout(self, data: bytes) -> None: ...

    def stderr(self, data: bytes) -> None: ...

    def wants_input(self) -> None:
        """The command is reading, and all that was fed is used up. May come repeatedly."""


@frozen
class Result:
    """How a command line ended."""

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


class Outcome(NamedTuple):
    """A worker's last frame, or a stand-in that says why there is none."""

    result: JobResult
    body: bytes = b""
    #: The pieces of the saved /tmp, if it has changed.
    scratch: Sequence[bytes] = ()
    #: The versions of writable files that were shown, for conflict checks.
    bases: Sequence[FileRead] = ()


class Run:
    """A protocol's handle on a command, which `Session.new_run` gives.

    A command is never stopped while the daemon is making a change for it, so that its status can
    tell whether the change was made.
    """

    def __init__(self, sessions: "Sessions", session: "Session", sink: Sink) -> None:
        self._sessions = sessions
        self._session = session
        self._clock = sessions.reactor
        self._pool = sessions.pool
        self._limits = sessions.settings.limits
        self._sink = sink
        #: When it was asked for, by `time.monotonic`.
        self.created = time.monotonic()
        #: Why it was turned away, if it was.
        self.busy: Busy | None = None
        #: Whether the daemon is making a change for it.
        self.is_writing = False
        self._writes = 0
        self._last_write_ended = 0.0
        self._done: Deferred[Outcome] = Deferred()
        self._queued: Deferred[WorkerLink] | None = None
        self._link: WorkerLink | None = None
        self._deadline: Deadline | None = None
        self._timers: list[Any] = []
        self._input: deque[bytes] = deque()
        self._scratch: list[bytes] = []
        self._bases: list[FileRead] = []
        self._wants_input = self._paused = self._silenced = self._signalled = False
        self._turn_ended = False
        #: Why it is being stopped: `_INTERRUPT`, or the name of a limit.
        self._stopping: str | None = None

    def feed(self, data: bytes) -> None:
        if data:
            self._sessions.counters.transferred("stdin", len(data))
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
        self._stop(_INTERRUPT)

    def abandon(self) -> None:
        """The client has gone."""
        self.interrupt()

    async def cancellably(self, running: Coroutine[Any, Any, _Result]) -> _Result:
        """Await what executes this run. Cancelling the wait abandons the run, and ends at once."""
        waiting: Deferred[_Result] = Deferred()
        Deferred.fromCoroutine(running).addBoth(
            lambda result: None if waiting.called else waiting.callback(result)
        )
        try:
            return await waiting
        except CancelledError:
            self.abandon()
            raise

    def _exceed(self, limit: str) -> None:
        """Stop the command because it has reached this limit."""
        if limit == "client_wait":
            self._silence()
        self._stop(limit)

    async def execute(
        self, request: WorkerRequest, make_job: Callable[[WorkerCache], Awaitable[list[Frame]]]
    ) -> Outcome:
        """Wait for a worker, run the job that `make_job` then gives, and release the worker."""
        if self._stopping:
            return Outcome(JobResult(INTERRUPTED))
        try:
            self._link = link = await self._await_worker(request)
        except Busy as busy:
            return self.turn_away(busy)
        except CancelledError:
            return Outcome(JobResult(INTERRUPTED))
        try:
            self._pool.turn_timeouts.add(self, lambda: self._end_turn(link))
            # Made last, so that the rights in it are not as old as the wait was long.
            job = await make_job(link.cache)
            if self._stopping or not link.connected:
                # Its cache now lacks what the job would have brought.
                link.reusable = False
                return Outcome(JobResult(INTERRUPTED if self._stopping else KILLED))
            self._begin(link, job)
            return self._account_for_writes(await self._done)
        except Unauthenticated as denial:
            return self.refuse(f"access denied: {denial}", DENIED)
        except OSError as error:
            return self.refuse(describe(error), TRY_AGAIN)
        finally:
            self._end(link)

    def refuse(self, message: str, status: int, limit: str | None = None) -> Outcome:
        """Print `message` on stderr, and return the outcome that goes with it."""
        self._sink.stderr(encode(f"openlore: {message}\n"))
        return Outcome(JobResult(status, limit))

    def turn_away(self, busy: Busy) -> Outcome:
        self.busy = busy
        return self.refuse(str(busy), TRY_AGAIN)

    def frame_received(self, frame: Frame) -> None:
        link = self._link
        assert link is not None
        if frame.kind is FrameType.STDOUT:
            self._sessions.counters.transferred("stdout", len(frame.body))
            if not self._silenced:
                self._sink.stdout(frame.body)
        elif frame.kind is FrameType.STDERR:
            self._sessions.counters.transferred("stderr", len(frame.body))
            if not self._silenced:
                self._sink.stderr(frame.body)
        elif frame.kind is FrameType.DONE:
            result = from_plain(frame.header, JobResult)
            self._finish(link, Outcome(result, frame.body, self._scratch, self._bases))
        elif frame.kind is FrameType.BASES:
            if len(self._bases) < _MOST_BASES:
                self._bases += from_plain(frame.header, list[FileRead])
        elif frame.kind is FrameType.SCRATCH:
            self._scratch.append(frame.body)
            # Names and times are saved too.
            if sum(map(len, self._scratch)) > 2 * self._limits.tmp_size + MIB:
                raise ValueError("a saved /tmp is too large")
        else:
            self._wants_input = frame.kind is FrameType.WANT_INPUT
            self._pass_input()
            if self._wants_input:
                self._sink.wants_input()
            # A request that is answered on the spot, as about an index, is no wait.
            if (
                frame.kind is not FrameType.REQUEST
                or not Deferred.fromCoroutine(self._reply(link, *frame.header)).called
            ):
                self._pool.mark_waiting(link)

    def worker_lost(self) -> None:
        self._sessions.metrics.worker_restarts.inc()
        self._done.callback(self._stopped_outcome())

    def _finish(self, link: WorkerLink, outcome: Outcome) -> None:
        result = outcome.result
        if result.limit or result.broken:
            link.reusable = False
        spent = max(0, result.processor_time - link.processor_time)
        self._sessions.metrics.processor_time.inc(spent)
        link.processor_time = result.processor_time
        # The worker takes SIGINT for Ctrl-C, and does not know that output was dropped here.
        limited = self._stopping not in (None, _INTERRUPT, "command_time")
        if limited and (self._signalled or self._silenced):
            outcome = self._stopped_outcome()
        elif self._silenced:
            # The client was not shown what the worker believes it was.
            outcome = outcome._replace(bases=())
        self._done.callback(outcome)

    async def _await_worker(self, request: WorkerRequest) -> WorkerLink:
        asked = self._clock.seconds()
        self._queued = self._pool.acquire(request, lambda: self._exceed("crowded_time"))
        link = await self._queued
        self._sessions.metrics.queue_wait.observe(self._clock.seconds() - asked)
        return link

    def _stopped_outcome(self) -> Outcome:
        if self._stopping == _INTERRUPT:
            return Outcome(JobResult(INTERRUPTED))
        if self._stopping:
            error = self._limits.exceeded(self._stopping)
            return self.refuse(error.message, error.status, error.limit)
        cause = self._limits.message("command_memory")
        return self.refuse(f"the command crashed; the likely cause is {cause}", KILLED)

    def _account_for_writes(self, outcome: Outcome) -> Outcome:
        """Change a timeout's status if the command made a change.

        Status 124 promises that nothing was written.
        """
        if not (self._writes and outcome.result.limit and outcome.result.status == TIMED_OUT):
            return outcome
        self._sink.stderr(encode(f"openlore: {writes_notice(self._writes)}\n"))
        return outcome._replace(result=replace(outcome.result, status=STOPPED_AFTER_WRITE))

    def _begin(self, link: WorkerLink, job: list[Frame]) -> None:
        link.listener = self
        self._deadline = Deadline(self._clock, self._limits, self._exceed)
        if self._turn_ended:
            self._start_timers(link)
        for frame in job:
            link.send(frame)
        if self._paused:
            link.pause()
            self._note_waiting()

    def _end_turn(self, link: WorkerLink) -> None:
        self._turn_ended = True
        self._start_timers(link)
        self._pool.end_turn(link)

    def _start_timers(self, link: WorkerLink) -> None:
        if self._deadline:
            self._deadline.arm()
            self._timers.append(self._clock.callLater(_DEMOTE_AFTER, self._demote_if_busy, link))

    def _demote_if_busy(self, link: WorkerLink) -> None:
        """Lower the priority of a command that is computing.

        Demotion costs a worker, so a command that is merely kept waiting is spared.
        """
        if link.has_computed():
            self._pool.demote(link)
        else:
            self._timers = [timer for timer in self._timers if timer.active()]
            self._timers.append(self._clock.callLater(_DEMOTE_AFTER, self._demote_if_busy, link))
        self._pool.mark_waiting(link)

    def _end(self, link: WorkerLink) -> None:
        link.listener = self._link = None
        self._pool.turn_timeouts.discard(self)
        if self._deadline:
            self._deadline.cancel()
        for timer in self._timers:
            if timer.active():
                timer.cancel()
        # They refer back to this object, which would then wait for the garbage collector.
        self._timers, self._deadline, self._queued = [], None, None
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

    def _silence(self) -> None:
        self._silenced = True
        self.resume()

    def _stop(self, reason: str) -> None:
        if self._stopping:
            return
        self._stopping = reason
        if self._link and self._link.listener is self:
            self._signal_when_safe()
        elif self._queued and not self._link:
            self._queued.cancel()

    def _signal_when_safe(self) -> None:
        """After a change, give the command a moment to end with its own status."""
        if not self.is_writing:
            delay = self._last_write_ended + TIME_TO_FINISH - self._clock.seconds()
            if self._last_write_ended and delay > 0:
                self._timers.append(self._clock.callLater(delay, self._signal))
            else:
                self._signal()

    def _signal(self) -> None:
        if self._link and not self._signalled:
            self._signalled = True
            self._link.signal("SIGUSR1" if self._stopping == "command_time" else "SIGINT")
            self._timers.append(self._clock.callLater(_KILL_AFTER, self._link.kill))

    async def _reply(self, link: WorkerLink, number: int, name: str, fields: object) -> None:
        value = failure = None
        try:
            request = self._sessions.handlers.parse(name, fields)
            answer = self._write if isinstance(request, WriteRequest) else self._session.request
            value = to_plain(await answer(request))
        except (Refusal, OSError) as error:
            failure = to_failure(error)
        except Exception:
            log.failure("while answering a worker")
            value, failure = None, Failure("internal error; the server's log has the details")
        if link.listener is self:
            link.send(Frame(FrameType.REPLY, [number, to_plain(failure), value]))

    async def _write(self, request: Request[Any]) -> Any:
        # A command that is being stopped may hold only part of what it meant to write.
        if self._stopping:
            self._signal()
            raise Refusal("the command was stopped")
        self.is_writing = True
        try:
            reply = await self._session.request(request)
            self._writes += 1
            return reply
        finally:
            self.is_writing, self._last_write_ended = False, self._clock.seconds()
            if self._stopping and self._link:
                self._signal_when_safe()
