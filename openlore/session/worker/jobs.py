"""Running one job: a script in a shell, or a function over a view."""

import json
import pkgutil
import time
import traceback
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from openlore.base.config.limits import LimitExceeded, Limits
from openlore.base.errors import Refusal
from openlore.base.messages import Reply, Request, WriteRequest
from openlore.base.text import decode
from openlore.commands.declare import Command
from openlore.commands.registry import Registry
from openlore.session.worker.budget import parse_budget
from openlore.session.worker.channel import Channel
from openlore.session.worker.frames import Frame, FrameType
from openlore.session.worker.remote import RemoteKeeper, RemoteSource
from openlore.session.worker.requests import BeforeRead
from openlore.session.worker.scratch import open_scratch, save_scratch
from openlore.session.worker.signals import signals_blocked, stoppable
from openlore.session.worker.stdio import ClientReader, ClientWriter, Output
from openlore.shell.call import Host, IncompleteInput, Interrupted, Runtime, ServerInfo, Streams
from openlore.shell.interpret import Shell
from openlore.vfs.errors import describe
from openlore.vfs.memory import MemorySource
from openlore.vfs.spec import FolderMount
from openlore.vfs.streams import EmptyReader
from openlore.vfs.tree import Mount
from openlore.vfs.view import View

_BUDGET = "OPENLORE_BUDGET"
_INTERRUPTED = 130
_INTERNAL_ERROR = 70
_LONGEST_TALLY = 256


class WorkerHost(Host):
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

    def request(self, request: Request[Reply]) -> Reply:
        if not isinstance(request, WriteRequest):
            return self._channel.request(request)
        with signals_blocked(), self.writing():
            return self._channel.request(request)

    def ask(self, verb: str, payload: Any = None, body: bytes = b"") -> tuple[Any, bytes]:
        return self._channel.ask(verb, payload, body)


class Job:
    """The body of its frame is the script, the saved shell and the saved /tmp, end to end."""

    def __init__(
        self, frame: Frame, channel: Channel, limits: Limits, commands: Sequence[Command]
    ) -> None:
        self._order = order = frame.header
        self._channel = channel
        self._limits = limits
        self._commands = tuple(commands)
        script_end, state_end = order["ends"]
        self._script = frame.body[:script_end]
        self._state = frame.body[script_end:state_end]
        self._saved_scratch = frame.body[state_end:]
        self._output = Output(channel, limits, order["output_limit"], order["budget"])
        facts = ServerInfo(
            **{**order["facts"], "abilities": frozenset(order["facts"]["abilities"])}
        )
        channel.foresee(order["foreseen"])
        self._host = WorkerHost(facts, limits, channel, self._output)
        self._scratch: MemorySource | None = None
        self._shell: Shell | None = None
        self._report: dict[str, Any] = {"status": 0}
        self._returned = b""
        self._trail: list[str] = []

    def run(self) -> None:
        message = ""
        try:
            with stoppable(self._limits):
                self._call() if "function" in self._order else self._interpret()
        except IncompleteInput:
            self._report["incomplete"] = True
        except Interrupted:
            self._report["status"] = _INTERRUPTED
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
            self._report.update(status=_INTERNAL_ERROR, spoilt=True)
            message = "openlore: internal error; the server's log has the details\n"
        body = self._returned
        if self._order.get("keeps_state"):
            try:
                body = self._save()
            except LimitExceeded as error:
                message += self._hit(error)
        self._report["truncated"] = self._output.finish(message)
        tally = self._host.tally.most_common(_LONGEST_TALLY)
        self._report["tally"] = [(*(part[:64] for part in key), times) for key, times in tally]
        self._report["processor_time"] = time.process_time()
        self._report["read"] = self._trail
        self._output.flush(Frame(FrameType.DONE, self._report, body))

    def _hit(self, error: LimitExceeded) -> str:
        self._report.update(status=error.status, limit=error.limit)
        return f"openlore: {error.message}\n"

    def _view(self) -> View:
        send, order = self._channel.request, self._order
        mounts = [FolderMount.from_json(values).open() for values in order["folders"]]
        mounts += [Mount(at, RemoteSource(send, at)) for at in order["sources"]]
        self._scratch = open_scratch(self._saved_scratch, self._limits, send)
        view = View(
            mounts,
            scratch=self._scratch,
            keeper=RemoteKeeper(self._channel.ask)
            if "write" in self._host.facts.abilities
            else None,
            limits=self._limits,
            created=order["started"],
        )
        if order["announce_reads"]:
            view.before_read = self._announce_read
        return view

    def _announce_read(self, kind: str, path: str) -> None:
        if not path.startswith(("/tmp/", "/dev/")):
            self._channel.request(BeforeRead(kind, path))

    def _call(self) -> None:
        function = pkgutil.resolve_name(self._order["function"])
        try:
            self._returned = json.dumps(function(self._view(), *json.loads(self._script))).encode()
        except OSError as error:
            self._report.update(status=1, errno=error.errno or 0, reason=describe(error))
        except Refusal as error:
            self._report.update(status=1, reason=str(error))
        if len(self._returned) > self._limits.held_output:
            self._returned = b""
            raise self._limits.exceeded("held_output")

    def _interpret(self) -> None:
        order, view = self._order, self._view()
        view.trail = self._trail
        variables = order["variables"]
        named = _BUDGET.encode()
        self._host.watches_budget = (
            _BUDGET in variables or named in self._script or named in self._state
        )
        cwd = order["cwd"] if view.is_directory(order["cwd"]) else "/"
        self._shell = shell = Shell(
            view,
            _registry(self._commands, self._host.facts.abilities),
            self._host,
            cwd=cwd,
            variables={"HOME": cwd, **variables},
            interactive=order["keeps_state"],
            state=json.loads(self._state) if self._state else None,
        )
        terminal = order["terminal"]
        streams = Streams.standard(
            ClientReader(self._channel, self._output, terminal)
            if order["stdin"]
            else EmptyReader(),
            ClientWriter(self._output, FrameType.STDOUT, terminal),
            ClientWriter(self._output, FrameType.STDERR, terminal),
        )
        status = shell.run(decode(self._script), streams)
        if shell.exited or not order["keeps_state"]:
            status = shell.finish(streams, status)
        self._report.update(status=status, exited=shell.exited)

    def _save(self) -> bytes:
        if self._shell is None or self._scratch is None:
            return b""
        state = json.dumps(self._shell.save()).encode()
        if len(state) > self._limits.shell_state:
            raise self._limits.exceeded("shell_state")
        self._report.update(cwd=self._shell.cwd, state_size=len(state))
        return state + (save_scratch(self._scratch) if self._scratch.changed else b"")


@lru_cache(maxsize=32)
def _registry(commands: tuple[Command, ...], abilities: frozenset[str]) -> Registry:
    return Registry(commands, abilities)
