"""A caller's view and shell state. Every protocol runs its commands in a session."""

from collections import ChainMap
from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, Any, Self

from attrs import evolve, frozen
from twisted.internet.defer import CancelledError, Deferred
from twisted.logger import Logger

from openlore.access.audit import audit_fields
from openlore.access.policy.docsets import Rights
from openlore.access.principal import Caller
from openlore.access.traffic.addresses import network_of
from openlore.base.errors import Busy, Unauthenticated
from openlore.base.messages import pack, request_name, to_plain, unpack
from openlore.base.text import decode, encode
from openlore.session.environments import Packed, WorkerCache
from openlore.session.pool.waitlist import WorkerRequest
from openlore.session.run import DENIED, TRY_AGAIN, Outcome, Result, Run, Sink
from openlore.session.worker.errors import from_failure
from openlore.session.worker.frames import Frame, FrameType
from openlore.session.worker.messages import Environment, JobResult, Script, WorkerJob
from openlore.vfs.source import Source
from openlore.vfs.tree import Mount
from openlore.vfs.view import View

if TYPE_CHECKING:
    from openlore.session.sessions import Sessions

log = Logger()

_INTERNAL_ERROR = 70
#: How much of a script is hashed, audited and searched for likely requests.
_SCRIPT_PREFIX = 4096


@frozen
class Captured:
    """The whole output of a command line."""

    stdout: bytes
    stderr: bytes
    status: int
    truncated: bool = False
    #: Nothing ran, for this reason.
    busy: Busy | None = None


class CallFailed(Exception):
    """A function in a worker hit a limit, or could not be run. The text is for the client."""

    def __init__(self, message: str, busy: bool = False) -> None:
        super().__init__(message)
        self.busy = busy


class _Collector:
    """A sink that keeps all output."""

    def __init__(self) -> None:
        self.out: list[bytes] = []
        self.errors: list[bytes] = []

    def stdout(self, data: bytes) -> None:
        self.out.append(data)

    def stderr(self, data: bytes) -> None:
        self.errors.append(data)

    def wants_input(self) -> None:
        pass


class Session:
    """Runs one caller's commands. It holds no worker between them.

    Each command gets a fresh shell and /tmp, unless the session is `interactive`. Close it, or use
    it in a `with` block.
    """

    def __init__(
        self,
        sessions: "Sessions",
        caller: Caller,
        interactive: bool,
        cwd: str | None,
        connection: Hashable = None,
    ) -> None:
        self.caller = caller
        self.interactive = interactive
        self.limits = sessions.settings.limits
        self.audit = sessions.access.audit
        #: Where the next command starts; None until the rights have been read. See `directory`.
        self.cwd = cwd
        #: The sources that live in the daemon, as of the latest command.
        self.sources: Mapping[str, Source] = {}
        self.runs: set[Run] = set()
        #: A protocol that holds a connection sets this, to be told why it must now close it.
        self.on_revoked: Callable[[str], None] | None = None
        self._sessions = sessions
        self._connection = connection or object()
        self._state = self._scratch = b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        for run in list(self.runs):
            run.abandon()
        self._state = self._scratch = b""
        self._sessions.remove(self)

    async def rights(self) -> Rights:
        """The caller's rights at this moment. Raises `Unauthenticated`."""
        return await self._sessions.access.rights(self.caller)

    async def view(self) -> View:
        """A view for a protocol that reads files itself. Get a new one for each operation."""
        rights = await self.rights()
        folders = self._sessions.access.mounts(rights)
        mounts = [evolve(folder, writable=False).open() for folder in folders]
        for sources in self._sessions.sources_for(self.caller, rights):
            mounts += [Mount(at, source) for at, source in sources.items()]
        return View(mounts, created=self._sessions.started)

    async def before_read(self, kind: str, path: str) -> None:
        """Run the operator's hooks. A protocol that reads through `view` awaits this first."""
        if self._sessions.read_guard:
            await self._sessions.read_guard(self.caller, kind, path)

    async def directory(self) -> str:
        """The working directory, for a prompt or for SFTP."""
        if self.cwd is None:
            wanted = (await self.rights()).cwd
            self.cwd = wanted if (await self.view()).is_directory(wanted) else "/"
        return self.cwd

    def run(
        self,
        script: str | bytes,
        sink: Sink,
        *,
        stdin: bool = True,
        terminal: bool = False,
        variables: Mapping[str, str] | None = None,
        budget: int = 0,
        output_limit: str = "output_size",
        counted: bool = True,
    ) -> Run:
        """Start a command line. The sink hears nothing before this returns.

        `budget` is the protocol's default, which `limits.output_budget` and the command's
        `OPENLORE_BUDGET` override; 0 is none. Unless `counted`, it is exempt from the command rate.
        """
        text = encode(script) if isinstance(script, str) else script
        if self.limits.output_budget is not None:
            budget = self.limits.output_budget
        how = Script(stdin, terminal, dict(variables or {}), budget, self.interactive)
        run = self._new_run(sink)
        self._sessions.reactor.callLater(
            0,
            lambda: Deferred.fromCoroutine(self._run_script(run, how, text, output_limit, counted)),
        )
        return run

    async def capture(
        self, script: str, *, stdin: bytes | None = None, budget: int = 0
    ) -> Captured:
        """Run to the end and return the output. Cancelling the wait stops the command."""
        collector = _Collector()
        run = self.run(
            script, collector, stdin=stdin is not None, budget=budget, output_limit="held_output"
        )
        run.feed(stdin or b"")
        run.end_input()
        result = await run.finished
        stdout, stderr = b"".join(collector.out), b"".join(collector.errors)
        return Captured(stdout, stderr, result.status, result.truncated, result.busy)

    async def call(self, function: Callable[..., Any] | str, *arguments: Any) -> Any:
        """`function(view, *arguments)` in a worker. Both ways it takes JSON values and bytes.

        It is a module's top-level function, or names one as `module:function`. Raises its
        `OSError`, or `Unauthenticated`, `Busy` or `CallFailed`.
        """
        if not isinstance(function, str):
            function = f"{function.__module__}:{function.__qualname__}"
        collector = _Collector()
        run = self._new_run(collector)
        body = pack(to_plain(arguments))
        running = Deferred.fromCoroutine(self._execute(run, function, body, "held_output"))
        waiting: Deferred[Outcome] = Deferred(lambda _: run.abandon())
        running.addBoth(lambda outcome: None if waiting.called else waiting.callback(outcome))
        result, returned = await waiting
        if run.busy:
            raise run.busy
        if result.failure:
            error = from_failure(result.failure)
            raise error if isinstance(error, OSError) else CallFailed(str(error))
        if result.status == 0:
            return unpack(returned)
        message = decode(b"".join(collector.errors)).strip().removeprefix("openlore: ")
        if result.status == DENIED:
            raise Unauthenticated(message.removeprefix("access denied: "))
        if not message:
            raise CancelledError
        raise CallFailed(message, busy=result.status == TRY_AGAIN)

    async def complete(self, word: str, command: str | None) -> list[str]:
        """Tab completions: see `openlore.session.worker.complete`."""
        rights = await self.rights()
        cwd, enabled = await self.directory(), sorted(rights.abilities)
        found: list[str] = await self.call(
            "openlore.session.worker.complete:complete",
            word,
            command,
            cwd,
            rights.home or cwd,
            enabled,
        )
        return found

    def _new_run(self, sink: Sink) -> Run:
        run = Run(self._sessions, self, sink)
        self.runs.add(run)
        return run

    async def _run_script(
        self, run: Run, how: Script, text: bytes, output_limit: str, counted: bool
    ) -> None:
        sessions = self._sessions
        started = sessions.reactor.seconds()
        result, body = await self._execute(run, how, text, output_limit, counted)
        if sessions.is_open(self):
            if self.interactive and result.saved:
                self.cwd, size = result.saved
                self._state, self._scratch = body[:size], body[size:] or self._scratch
            sessions.scratch_space.resize(self, len(self._scratch), force=True)
        # Refusals are only counted: a flood of them would push all else out of the audit log.
        if not result.incomplete and not run.busy:
            elapsed = sessions.reactor.seconds() - started
            sessions.counters.line_ran(self.caller.door, elapsed, result.usage)
            self.audit.record(
                "command",
                self.caller,
                command=decode(text[:_SCRIPT_PREFIX]),
                status=result.status,
                **audit_fields(_audit_report(result)),
            )
        if not run.finished.called:
            flags = result.truncated, result.incomplete, result.exited
            run.finished.callback(Result(result.status, result.limit, *flags, run.busy))

    async def _execute(
        self, run: Run, task: Script | str, text: bytes, output_limit: str, counted: bool = False
    ) -> Outcome:
        """Run a script, or the function that `task` names. Every failure becomes a status."""
        sessions = self._sessions
        try:
            if counted:
                sessions.traffic.admit_command(self.caller.address)
            if len(text) > self.limits.command_size:
                outcome = run.refuse(self.limits.message("command_size"), 1, "command_size")
            elif not sessions.running:
                outcome = run.turn_away(Busy("the server is shutting down"))
            else:
                outcome = await run.execute(
                    self._worker_request(task, text),
                    lambda cache: self._make_job(task, text, output_limit, cache),
                )
        except Busy as busy:
            outcome = run.turn_away(busy)
        except Exception:
            log.failure("while running a command")
            outcome = run.refuse(
                "internal error; the server's log has the details", _INTERNAL_ERROR
            )
        self.runs.discard(run)
        if (limit := outcome.result.limit) and hasattr(self.limits, limit):
            sessions.metrics.limits_hit.labels(limit).inc()
        return outcome

    def _worker_request(self, task: Script | str, text: bytes) -> WorkerRequest:
        principal = self.caller.principal
        client = principal.id if principal else f"from {network_of(self.caller.address)}"
        function = task if isinstance(task, str) else None
        return WorkerRequest(client, self._connection, hash((function, text[:_SCRIPT_PREFIX])))

    async def _make_job(
        self, task: Script | str, text: bytes, output_limit: str, cache: WorkerCache
    ) -> Frame:
        script, function = (None, task) if isinstance(task, str) else (task, None)
        state = (self._state, self._scratch) if script and script.keeps_state else (b"", b"")
        environment, values = await self._environment()
        preloaded = [
            (request_name(type(request)), request, reply)
            for request, reply in self._sessions.predict(text[:_SCRIPT_PREFIX])
        ] + self._sessions.foresee(text[:_SCRIPT_PREFIX])
        ends = (len(text), len(text) + len(state[0]))
        job = WorkerJob(
            environment, script, function, output_limit, ends, *cache.require(values), preloaded
        )
        return Frame(FrameType.JOB, to_plain(job), b"".join((text, *state)))

    async def _environment(self) -> tuple[Environment, list[Packed]]:
        """What the next job may see, and the values that its digests name."""
        sessions, caller = self._sessions, self.caller
        rights = await self.rights()
        provided = sessions.sources_for(caller, rights)
        self.sources = ChainMap(*reversed(provided))  # type: ignore[arg-type]
        server = sessions.packed.get(rights, "server", sessions.facts)
        folders = sessions.packed.get(
            rights,
            "folders",
            sessions.access.mounts(rights),
            lambda mounts: [mount.to_json() for mount in mounts],
        )
        sources = [
            sessions.packed.get(rights, f"sources {number}", mapping, list)
            for number, mapping in enumerate(provided)
        ]
        context = await sessions.context_for(self, rights)
        environment = Environment(
            server=server.digest,
            folders=folders.digest,
            sources=[each.digest for each in sources],
            context={name: value.digest for name, value in context.items()},
            identity=caller.principal.name if caller.principal else None,
            protocol=caller.door,
            enabled_commands=rights.abilities,
            cwd=self.cwd or rights.cwd,
            variables=_variables(caller, rights),
            started=sessions.started,
            announces_reads=sessions.read_guard is not None,
        )
        return environment, [server, folders, *sources, *context.values()]


def _audit_report(result: JobResult) -> dict[str, Any]:
    return {
        "tally": result.usage,
        "read": result.read,
        "searches": result.searches,
        "missing": result.missing,
    }


def _variables(caller: Caller, rights: Rights) -> dict[str, str]:
    name = caller.principal.name if caller.principal else None
    values = {
        "HOME": rights.home,
        "USER": name or "lore",
        "OPENLORE_IDENTITY": name,
        "OPENLORE_USER": caller.user,
        "OPENLORE_AGENT_ID": caller.user,
    }
    return {key: value for key, value in values.items() if value}
