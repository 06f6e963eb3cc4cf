"""A caller's view plus shell state: what every door opens."""

import json
from collections.abc import Awaitable, Callable, Hashable, Mapping
from inspect import isawaitable
from typing import TYPE_CHECKING, Any, Self

from attrs import asdict, evolve, frozen
from twisted.internet.defer import CancelledError, Deferred
from twisted.logger import Logger

from openlore.access.audit import audit_fields
from openlore.access.policy.docsets import Rights
from openlore.access.principal import Caller
from openlore.access.traffic.addresses import network_of
from openlore.base.errors import Busy, Unauthenticated
from openlore.base.text import decode, encode
from openlore.session.command_metrics import count_commands
from openlore.session.pool.waitlist import WorkerRequest
from openlore.session.run import DENIED, TRY_AGAIN, Result, Run, Sink
from openlore.session.worker.frames import Frame, FrameType
from openlore.vfs.errors import failure
from openlore.vfs.source import Source
from openlore.vfs.tree import Mount
from openlore.vfs.view import View

if TYPE_CHECKING:
    from openlore.session.sessions import Sessions

log = Logger()

_INTERNAL_ERROR = 70
_TELLING_BYTES = 4096


@frozen
class Captured:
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
    """Holds no worker between commands. Close it, or use it in a `with` block.

    Each command gets a fresh shell and /tmp, unless the session is `interactive`.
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
        #: Where the next command starts; None until the rights have been read. See `directory`.
        self.cwd = cwd
        #: The sources that live in the daemon, as of the latest command.
        self.sources: Mapping[str, Source] = {}
        self.runs: set[Run] = set()
        #: Bytes of /tmp that count against the limit for all sessions.
        self.reserved = 0
        #: A door that holds a connection sets this, to be told why it must now close it.
        self.on_revoked: Callable[[str], None] | None = None
        self._sessions = sessions
        self._connection = connection or object()
        self._limits = sessions.settings.limits
        self._state = self._scratch = b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        for run in list(self.runs):
            run.abandon()
        self._state = self._scratch = b""
        self._sessions.forget(self)

    async def rights(self) -> Rights:
        """As they are now. Raises `Unauthenticated`."""
        return await self._sessions.access.rights(self.caller)

    async def view(self) -> View:
        """Read-only, for a door that reads files itself. Get a new one for each operation."""
        rights = await self.rights()
        folders = self._sessions.access.mounts(rights)
        mounts = [evolve(folder, writable=False).open() for folder in folders]
        sources = self._sessions.sources_for(self.caller, rights)
        mounts += [Mount(at, source) for at, source in sources.items()]
        return View(mounts, created=self._sessions.started)

    async def before_read(self, kind: str, path: str) -> None:
        """A door that reads through `view` awaits this first, for the operator's hooks."""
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

        `budget` is the door's default, which `limits.output_budget` and the command's
        `OPENLORE_BUDGET` override; 0 is none. Unless `counted`, it is exempt from the command rate.
        """
        text = encode(script) if isinstance(script, str) else script
        configured = self._limits.output_budget
        order = {
            "stdin": stdin,
            "terminal": terminal,
            "variables": variables or {},
            "budget": budget if configured is None else configured,
            "output_limit": output_limit,
            "keeps_state": self.interactive,
        }
        run = self._new_run(sink)
        self._sessions.reactor.callLater(
            0, lambda: Deferred.fromCoroutine(self._run_script(run, order, text, counted))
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
        """`function(view, *arguments)` in a worker; arguments and result are JSON values.

        It is a module's top-level function, or names one as `module:function`. Raises its
        `OSError`, or `Unauthenticated`, `Busy` or `CallFailed`.
        """
        if not isinstance(function, str):
            function = f"{function.__module__}:{function.__qualname__}"
        collector = _Collector()
        order = {"function": function, "budget": 0, "output_limit": "held_output"}
        run = self._new_run(collector)
        running = Deferred.fromCoroutine(self._execute(run, order, json.dumps(arguments).encode()))
        outcome: Deferred[Frame] = Deferred(lambda _: run.abandon())
        running.addBoth(lambda done: None if outcome.called else outcome.callback(done))
        done = await outcome
        if run.busy:
            raise run.busy
        status = done.header["status"]
        if "errno" in done.header:
            raise failure(done.header["errno"], done.header["reason"])
        if status == 0:
            return json.loads(done.body)
        message = decode(b"".join(collector.errors)).strip().removeprefix("openlore: ")
        if status == DENIED:
            raise Unauthenticated(message.removeprefix("access denied: "))
        if not message and "reason" not in done.header:
            raise CancelledError
        raise CallFailed(done.header.get("reason", message), busy=status == TRY_AGAIN)

    async def complete(self, word: str, command: str | None) -> list[str]:
        """See `openlore.worker.complete`."""
        rights = await self.rights()
        cwd, abilities = await self.directory(), sorted(rights.abilities)
        found: list[str] = await self.call(
            "openlore.session.worker.complete:complete",
            word,
            command,
            cwd,
            rights.home or cwd,
            abilities,
        )
        return found

    def _new_run(self, sink: Sink) -> Run:
        sessions = self._sessions
        run = Run(
            sessions.reactor,
            sessions.pool,
            self._limits,
            sessions.metrics,
            sink,
            lambda verb, payload, body: sessions.answer(self, verb, payload, body),
        )
        self.runs.add(run)
        return run

    async def _run_script(
        self, run: Run, order: dict[str, Any], text: bytes, counted: bool
    ) -> None:
        sessions = self._sessions
        started = sessions.reactor.seconds()
        done = await self._execute(run, order, text, counted)
        report = done.header
        if self.interactive and "state_size" in report:
            self.cwd, self._state = report["cwd"], done.body[: report["state_size"]]
            self._scratch = done.body[report["state_size"] :] or self._scratch
        sessions.reserve(self, len(self._scratch), force=True)
        flags = {key: bool(report.get(key)) for key in ("truncated", "incomplete", "exited")}
        result = Result(report["status"], report.get("limit"), busy=run.busy, **flags)
        # Refusals are only counted: a flood of them would push all else out of the audit log.
        if not result.incomplete and not result.busy:
            elapsed = sessions.reactor.seconds() - started
            sessions.metrics.duration.labels(self.caller.door).observe(elapsed)
            count_commands(sessions.metrics, report.get("tally", ()))
            sessions.access.audit.record(
                "command",
                self.caller,
                command=decode(text[:4096]),
                status=result.status,
                **audit_fields(report),
            )
        if not run.finished.called:
            run.finished.callback(result)

    async def _execute(
        self, run: Run, order: dict[str, Any], text: bytes, counted: bool = False
    ) -> Frame:
        try:
            if counted:
                self._sessions.traffic.admit_command(self.caller.address)
            if len(text) > self._limits.command_size:
                done = run.refuse(self._limits.message("command_size"), 1, "command_size")
            elif not self._sessions.running:
                done = run.turn_away(Busy("the server is shutting down"))
            else:
                done = await run.execute(self._claim(order, text), self._job_maker(order, text))
        except Busy as busy:
            done = run.turn_away(busy)
        except Exception:
            log.failure("while running a command")
            done = run.refuse("internal error; the server's log has the details", _INTERNAL_ERROR)
        self.runs.discard(run)
        if (limit := done.header.get("limit")) and hasattr(self._limits, limit):
            self._sessions.metrics.limits_hit.labels(limit).inc()
        return done

    def _claim(self, order: dict[str, Any], text: bytes) -> WorkerRequest:
        principal = self.caller.principal
        client = principal.id if principal else f"from {network_of(self.caller.address)}"
        return WorkerRequest(
            client, self._connection, hash((order.get("function"), text[:_TELLING_BYTES]))
        )

    def _job_maker(self, order: dict[str, Any], text: bytes) -> Callable[[], Awaitable[Frame]]:
        async def make() -> Frame:
            state = (self._state, self._scratch) if order.get("keeps_state") else (b"", b"")
            ends = (len(text), len(text) + len(state[0]))
            header = {**order, **await self._describe(order.get("variables", {})), "ends": ends}
            header["foreseen"] = self._sessions.foresee(text[:_TELLING_BYTES])
            return Frame(FrameType.JOB, header, b"".join((text, *state)))

        return make

    async def _describe(self, variables: Mapping[str, str]) -> dict[str, Any]:
        sessions, caller = self._sessions, self.caller
        rights = await self.rights()
        self.sources = sessions.sources_for(caller, rights)
        extra = {}
        for name, provide in sessions.context.items():
            value = provide(self, rights)
            extra[name] = await value if isawaitable(value) else value
        facts = evolve(
            sessions.facts,
            identity=caller.principal.name if caller.principal else None,
            door=caller.door,
            extra={**sessions.facts.extra, **extra},
        )
        return {
            "facts": {**asdict(facts, recurse=False), "abilities": sorted(rights.abilities)},
            "folders": [folder.to_json() for folder in sessions.access.mounts(rights)],
            "sources": list(self.sources),
            "cwd": self.cwd or rights.cwd,
            "variables": {**variables, **_variables(caller, rights)},
            "started": sessions.started,
            "announce_reads": sessions.read_guard is not None,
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
