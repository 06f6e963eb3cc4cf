"""A caller's view and shell state. Every protocol runs its commands in a session."""

import errno
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self, cast

from attrs import frozen
from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.threads import blockingCallFromThread
from twisted.logger import Logger

from openlore.access.audit import audit_fields
from openlore.access.policy.docsets import Rights
from openlore.access.principal import Caller
from openlore.access.traffic.addresses import network_of
from openlore.base.errors import Busy, Refusal, Unauthenticated
from openlore.base.messages import Reply, Request, pack, request_name, to_plain, unpack
from openlore.base.text import decode, encode
from openlore.session.environments import Packed, WorkerCache
from openlore.session.pool.waitlist import WorkerRequest
from openlore.session.run import DENIED, TRY_AGAIN, Outcome, Result, Run, Sink
from openlore.session.worker.errors import from_failure
from openlore.session.worker.frames import Frame, FrameType
from openlore.session.worker.messages import Environment, JobResult, Script, WorkerJob
from openlore.vfs.errors import failure
from openlore.vfs.filters import forget_folders
from openlore.vfs.generated import FixedFile
from openlore.vfs.reads import RecordReads
from openlore.vfs.source import Mount, Source
from openlore.vfs.spec import FolderMount, mounts_to_json, open_mounts
from openlore.vfs.text_forms import TextForms, read_text_form
from openlore.vfs.tree import MountSet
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
        self.runs: set[Run] = set()
        #: A protocol that holds a connection sets this, to be told why it must now close it.
        self.on_revoked: Callable[[str], None] | None = None
        self._sessions = sessions
        self._connection = connection or object()
        self._state = b""
        self._scratch: Sequence[bytes] = ()
        self._sources: list[Mapping[str, Source]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        for run in list(self.runs):
            run.abandon()
        self._state, self._scratch = b"", ()
        self._sessions.remove(self)

    def source_at(self, path: str) -> Source | None:
        """The source that lives in the daemon and is mounted there, as of the latest command."""
        return next((each[path] for each in self._sources if path in each), None)

    async def rights(self) -> Rights:
        """The caller's rights at this moment. Raises `Unauthenticated`."""
        return await self._sessions.access.rights(self.caller)

    async def view(self) -> View:
        """A view for a protocol that reads files itself. Get a new one for each operation.

        It makes no changes. Use it in a thread: reading a text form waits for a worker.
        """
        sessions, rights = self._sessions, await self.rights()
        derive = partial(sessions.derived.get, rights)
        table = await sessions.access.current_mounts(rights)
        mounts = await derive("mounts", _open_folders, table.folders)
        for number, (sources, listed) in enumerate(await sessions.sources_for(self.caller, rights)):
            if listed:
                mounts = await derive(("mounts", number), _add_sources, mounts, sources)
        forget_folders()
        view = View(mounts, created=sessions.started)
        view.text_forms = TextForms(in_worker=self._convert_in_worker)
        return view

    async def request(self, request: Request[Reply]) -> Reply:
        """Make a request in the daemon, as a worker would. Raises `Refusal` or `OSError`."""
        return cast("Reply", await self._sessions.handlers.answer(self, request))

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

    def new_run(self, sink: Sink) -> Run:
        """A handle for one command line. Pass it to `execute`."""
        run = Run(self._sessions, self, sink)
        self.runs.add(run)
        return run

    async def execute(
        self,
        run: Run,
        script: str | bytes,
        *,
        stdin: bool = True,
        terminal: bool = False,
        variables: Mapping[str, str] | None = None,
        budget: int = 0,
        output_limit: str = "output_size",
        counted: bool = True,
        internal: bool = False,
    ) -> Result:
        """Run a command line to its end. Every failure becomes a status.

        `budget` is the protocol's default, which `limits.output_budget` and the command's
        `OPENLORE_BUDGET` override; 0 is none. Unless `counted`, it is exempt from the command rate.
        An `internal` command is one that the daemon runs for a page: it is neither counted nor
        audited, and has no budget.
        """
        text = encode(script) if isinstance(script, str) else script
        if self.limits.output_budget is not None and not internal:
            budget = self.limits.output_budget
        how = Script(stdin, terminal, dict(variables or {}), budget, self.interactive)
        sessions = self._sessions
        started = sessions.reactor.seconds()
        is_counted = counted and not internal
        result, state, scratch, bases = await self._execute(
            run, how, text, output_limit, is_counted
        )
        if sessions.is_open(self):
            if self.interactive and result.saved_cwd:
                self.cwd, self._state = result.saved_cwd, state
                self._scratch = scratch or self._scratch
            sessions.scratch_space.resize(self, sum(map(len, self._scratch)), force=True)
        # Refusals are only counted: a flood of them would push all else out of the audit log.
        if not internal and not result.incomplete and not run.busy:
            elapsed = sessions.reactor.seconds() - started
            sessions.counters.line_ran(self.caller.door, elapsed, result.usage)
            self.audit.record(
                "command",
                self.caller,
                command=decode(text[:_SCRIPT_PREFIX]),
                status=result.status,
                **audit_fields(_audit_report(result)),
            )
        if bases and not internal:
            try:
                await self.request(RecordReads(list(bases)))
            except (Refusal, OSError) as error:
                log.warn("cannot record what a command has shown: {error}", error=error)
        flags = result.truncated, result.incomplete, result.exited
        return Result(result.status, result.limit, *flags, run.busy)

    async def capture(
        self, script: str, *, stdin: bytes | None = None, budget: int = 0, internal: bool = False
    ) -> Captured:
        """Run to the end and return the output. Cancelling the wait stops the command."""
        collector = _Collector()
        run = self.new_run(collector)
        run.feed(stdin or b"")
        run.end_input()
        result = await run.cancellably(
            self.execute(
                run,
                script,
                stdin=stdin is not None,
                budget=budget,
                output_limit="held_output",
                internal=internal,
            )
        )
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
        run = self.new_run(collector)
        body = pack(to_plain(arguments))
        result, returned, *_ = await run.cancellably(
            self._execute(run, function, body, "held_output")
        )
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
        cwd, enabled = await self.directory(), sorted(rights.enabled_commands)
        found: list[str] = await self.call(
            "openlore.session.worker.complete:complete",
            word,
            command,
            cwd,
            rights.home or cwd,
            enabled,
        )
        return found

    def _convert_in_worker(self, path: str) -> str:
        """The text form of a file. Blocks: call it in a thread."""
        try:
            if not self._sessions.running:
                raise Busy("the server is shutting down")
            text = blockingCallFromThread(
                self._sessions.reactor,
                lambda: Deferred.fromCoroutine(self.call(read_text_form, path)),
            )
        except (Refusal, CallFailed, CancelledError) as error:
            raise failure(errno.EIO, str(error)) from None
        return str(text)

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
                    lambda cache: self._make_job(run, task, text, output_limit, cache),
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
        self, run: Run, task: Script | str, text: bytes, output_limit: str, cache: WorkerCache
    ) -> list[Frame]:
        script, function = (None, task) if isinstance(task, str) else (task, None)
        state, scratch = (
            (self._state, self._scratch) if script and script.keeps_state else (b"", ())
        )
        environment, values = await self._environment(run.created)
        preloaded = [
            (request_name(type(request)), request, reply)
            for request, reply in self._sessions.predict(text[:_SCRIPT_PREFIX])
        ]
        job = WorkerJob(
            environment,
            script,
            function,
            output_limit,
            len(text),
            *cache.require(values),
            preloaded,
        )
        pieces = [Frame(FrameType.SCRATCH, None, piece) for piece in scratch]
        return [*pieces, Frame(FrameType.JOB, to_plain(job), text + state)]

    async def _environment(self, asked_at: float) -> tuple[Environment, list[Packed]]:
        """What the next job may see, and the values that its digests name."""
        sessions, caller = self._sessions, self.caller
        rights = await self.rights()
        provided = await sessions.sources_for(caller, rights)
        self._sources = [each for each, _ in reversed(provided)]
        derive = partial(sessions.derived.get, rights)
        server = await derive("server", Packed.of, sessions.facts)
        mounts = await sessions.mounts_since(asked_at, rights)
        folders = await derive("folders", _pack_folders, mounts)
        sources = [
            await derive(("sources", number), _pack_sources, *each)
            for number, each in enumerate(provided)
        ]
        context = await sessions.context_for(self, rights)
        environment = Environment(
            server=server.digest,
            folders=folders.digest,
            sources=[each.digest for each in sources],
            context={name: value.digest for name, value in context.items()},
            identity=caller.principal.name if caller.principal else None,
            protocol=caller.door,
            enabled_commands=rights.enabled_commands,
            cwd=self.cwd or rights.cwd,
            variables=_variables(caller, rights),
            started=sessions.started,
            announces_reads=sessions.read_guard is not None,
        )
        return environment, [server, folders, *sources, *context.values()]


def _open_folders(folders: list[FolderMount]) -> MountSet:
    return MountSet(open_mounts(folders))


def _add_sources(base: MountSet, sources: Mapping[str, Source]) -> MountSet:
    return MountSet((Mount(at, source) for at, source in sources.items()), base)


def _pack_folders(folders: list[FolderMount]) -> Packed:
    return Packed.of(mounts_to_json(folders))


def _pack_sources(sources: Mapping[str, Source], listed: bool) -> Packed:
    fixed = {at: (s.content, s.mtime) for at, s in sources.items() if type(s) is FixedFile}
    return Packed.of((list(sources), listed, fixed))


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
