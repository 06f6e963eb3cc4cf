"""Runs one job: a script in a shell, or a function over a view."""

import json
import pkgutil
import time
import traceback
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from openlore.base.config.limits import LimitExceeded, Limits
from openlore.base.errors import Refusal
from openlore.base.messages import Reply, Request, WriteRequest, from_plain, pack, to_plain, unpack
from openlore.base.text import decode
from openlore.commands.declare import Command
from openlore.commands.registry import Registry
from openlore.session.worker.budget import parse_budget
from openlore.session.worker.channel import Channel
from openlore.session.worker.environments import EnvironmentCache
from openlore.session.worker.errors import to_failure
from openlore.session.worker.frames import Frame, FrameType
from openlore.session.worker.messages import JobResult, Script, WorkerJob
from openlore.session.worker.requests import BeforeRead
from openlore.session.worker.scratch import open_scratch, save_scratch
from openlore.session.worker.signals import signals_blocked, stoppable
from openlore.session.worker.stdio import ClientReader, ClientWriter, Output
from openlore.shell.call import Host, IncompleteInput, Interrupted, Runtime, ServerInfo, Streams
from openlore.shell.interpret import Shell
from openlore.vfs.memory import MemorySource
from openlore.vfs.reads import ReadTracker
from openlore.vfs.streams import EmptyReader
from openlore.vfs.view import View
from openlore.vfs.writing import RemoteChanges

_BUDGET = "OPENLORE_BUDGET"
_INTERRUPTED = 130
_INTERNAL_ERROR = 70
_MOST_USAGE_COUNTS = 256
# In pieces, since taking all at once would hold up the daemon's reactor.
_SCRATCH_PIECE = 1 << 20
_BASES_IN_A_FRAME = 1000


class WorkerHost(Host):
    """The host of a shell that runs in a worker, and reaches the daemon through its channel."""

    def __init__(self, facts: ServerInfo, limits: Limits, channel: Channel, output: Output) -> None:
        super().__init__(facts, limits)
        self._channel = channel
        self._output = output
        self.watches_budget = False

    def sleep(self, seconds: float) -> None:
        self._output.flush(Frame(FrameType.SLEEPING))
        time.sleep(seconds)

    def before_command(self, runtime: Runtime) -> None:
        if not self.watches_budget or not (text := runtime.variable(_BUDGET)):
            return
        size = parse_budget(text)
        if size is None:
            self.watches_budget = False
            self._output.write(FrameType.STDERR, f"openlore: {_BUDGET} is not a size\n".encode())
        else:
            self._output.set_budget(size)
            self.output_budget = size

    def request(self, request: Request[Reply]) -> Reply:
        if not isinstance(request, WriteRequest):
            return self._channel.request(request)
        with signals_blocked(), self.writing():
            reply: Reply = self._channel.request(request)
        return reply


class JobRunner:
    """Runs the job in `frame`, and sends its output and its result."""

    def __init__(
        self,
        frame: Frame,
        saved_scratch: bytes,
        channel: Channel,
        limits: Limits,
        commands: Sequence[Command],
        environments: EnvironmentCache,
    ) -> None:
        self._job = job = from_plain(frame.header, WorkerJob)
        self._channel = channel
        self._limits = limits
        self._commands = tuple(commands)
        self._environments = environments
        environments.update(job)
        self._text, self._state = frame.body[: job.text_size], frame.body[job.text_size :]
        self._saved_scratch = saved_scratch
        budget = job.script.budget if job.script else 0
        self._output = Output(channel, limits, job.output_limit, budget)
        channel.preload_replies(job.preloaded)
        facts = environments.server_info(job.environment)
        self._host = WorkerHost(facts, limits, channel, self._output)
        self._host.output_budget = budget
        self._scratch: MemorySource | None = None
        self._shell: Shell | None = None
        #: Fields of the `JobResult`.
        self._result: dict[str, Any] = {}
        self._returned = b""
        self._read: list[str] = []
        self._reads: ReadTracker | None = None

    def run(self) -> None:
        message, script = "", self._job.script
        try:
            with stoppable(self._limits):
                self._interpret(script) if script else self._call()
        except IncompleteInput:
            self._result["incomplete"] = True
        except Interrupted:
            self._result["status"] = _INTERRUPTED
        except LimitExceeded as error:
            message = self._hit(error)
        except MemoryError:
            self._shell = None
            message = self._hit(self._limits.exceeded("command_memory"))
        except RecursionError:
            message = self._hit(self._limits.exceeded("nesting"))
        except Exception:
            # The traceback names host paths, so it goes to the operator's log alone.
            traceback.print_exc()
            self._result.update(status=_INTERNAL_ERROR, broken=True)
            message = "openlore: internal error; the server's log has the details\n"
        body = self._returned
        if script and script.keeps_state:
            try:
                body = self._save()
            except LimitExceeded as error:
                message += self._hit(error)
        usage = self._host.tally.most_common(_MOST_USAGE_COUNTS)
        result = JobResult(
            **self._result,
            truncated=self._output.finish(message),
            usage=[
                (event, name[:64], detail[:64], times) for (event, name, detail), times in usage
            ],
            read=self._read,
            searches=[(query[:500], weak) for query, weak in self._host.searches[:20]],
            missing=self._host.missing,
            processor_time=time.process_time(),
        )
        bases = self._reads.take() if self._reads else []
        frames = (
            Frame(FrameType.BASES, to_plain(bases[start : start + _BASES_IN_A_FRAME]))
            for start in range(0, len(bases), _BASES_IN_A_FRAME)
        )
        self._output.flush(*frames, Frame(FrameType.DONE, to_plain(result), body))

    def _hit(self, error: LimitExceeded) -> str:
        self._result.update(status=error.status, limit=error.limit)
        return f"openlore: {error.message}\n"

    def _view(self) -> View:
        environment, send = self._job.environment, self._host.request
        self._scratch = open_scratch(self._saved_scratch, self._limits, send)
        view = View(
            self._environments.mounts(environment),
            scratch=self._scratch,
            sink=RemoteChanges(send) if "write" in environment.enabled_commands else None,
            limits=self._limits,
            created=environment.started,
        )
        if environment.announces_reads:
            view.before_read = self._announce_read
        return view

    def _announce_read(self, kind: str, path: str) -> None:
        if not path.startswith(("/tmp/", "/dev/")):
            self._host.request(BeforeRead(kind, path))

    def _call(self) -> None:
        function = pkgutil.resolve_name(self._job.function or "")
        try:
            self._returned = pack(to_plain(function(self._view(), *unpack(self._text))))
        except (OSError, Refusal) as error:
            self._result.update(status=1, failure=to_failure(error))
        if len(self._returned) > self._limits.held_output:
            self._returned = b""
            raise self._limits.exceeded("held_output")

    def _interpret(self, script: Script) -> None:
        environment, view = self._job.environment, self._view()
        view.trail = self._read
        if view.sink:
            self._reads = view.reads
            self._output.on_delivered = view.reads.delivered
        variables = script.variables | environment.variables
        named = _BUDGET.encode()
        self._host.watches_budget = (
            _BUDGET in variables or named in self._text or named in self._state
        )
        cwd = environment.cwd if view.is_directory(environment.cwd) else "/"
        self._shell = shell = Shell(
            view,
            _registry(self._commands, environment.enabled_commands),
            self._host,
            cwd=cwd,
            variables={"HOME": cwd, **variables},
            interactive=script.keeps_state,
            state=json.loads(self._state) if self._state else None,
        )
        terminal = script.terminal
        streams = Streams.standard(
            ClientReader(self._channel, self._output, terminal) if script.stdin else EmptyReader(),
            ClientWriter(self._output, FrameType.STDOUT, terminal),
            ClientWriter(self._output, FrameType.STDERR, terminal),
        )
        status = shell.run(decode(self._text), streams)
        if shell.exited or not script.keeps_state:
            status = shell.finish(streams, status)
        self._result.update(status=status, exited=shell.exited)

    def _save(self) -> bytes:
        if self._shell is None or self._scratch is None:
            return b""
        state = json.dumps(self._shell.save()).encode()
        if len(state) > self._limits.shell_state:
            raise self._limits.exceeded("shell_state")
        self._result["saved_cwd"] = self._shell.cwd
        saved = save_scratch(self._scratch) if self._scratch.changed else b""
        for start in range(0, len(saved), _SCRATCH_PIECE):
            self._output.flush(
                Frame(FrameType.SCRATCH, None, saved[start : start + _SCRATCH_PIECE])
            )
        return state


@lru_cache(maxsize=32)
def _registry(commands: tuple[Command, ...], enabled: frozenset[str]) -> Registry:
    return Registry(commands, enabled)
