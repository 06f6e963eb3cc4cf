"""The service on which protocols open sessions, and to which features add their parts."""

import os
import time
from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping
from inspect import isawaitable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from attrs import asdict
from twisted.application.service import Service
from twisted.internet.defer import Deferred
from twisted.internet.task import deferLater
from twisted.logger import Logger

from openlore.access.control import Access
from openlore.access.policy.docsets import Rights, describe_docsets
from openlore.access.principal import Caller
from openlore.access.traffic.admission import Traffic
from openlore.base.config.settings import Settings
from openlore.base.errors import Unauthenticated
from openlore.base.messages import Request
from openlore.base.metrics import Metrics
from openlore.base.periodic import Periodic
from openlore.documents import cache as text_form_cache
from openlore.session.allowance import Allowance
from openlore.session.command_metrics import SessionMetrics
from openlore.session.environments import DerivedValues, Packed
from openlore.session.handlers import Handlers, SourceHandlers
from openlore.session.pool.workers import Pool
from openlore.session.pool.zygote import Zygote
from openlore.session.run import DENIED
from openlore.session.session import Session
from openlore.session.worker.requests import BeforeRead, ReserveScratch
from openlore.shell.call import ServerInfo
from openlore.vfs.source import Source
from openlore.vfs.spec import FolderMount

log = Logger()

#: The sources that a caller sees, by mount point. They are read in a thread.
Sources = Mapping[str, Source]
#: Return the same object while nothing has changed, and a large mapping costs nothing.
SourceProvider = Callable[[Caller, Rights], Sources | Awaitable[Sources]]
Prediction = Callable[[bytes], Iterable[tuple[Request[Any], object]]]
_Request = TypeVar("_Request", bound=Request[Any])

_RECHECK_EVERY = 1.5
_CHECKS_IN_A_STEP = 50
_DRAIN_STEP = 0.02
_LAST_OUTPUT_TIME = 2


class Sessions(Service):
    """Owns the open sessions and the pool of workers. Add features before it starts."""

    def __init__(
        self,
        settings: Settings,
        reactor: Any,
        access: Access | None = None,
        metrics: Metrics | None = None,
    ) -> None:
        limits = settings.limits
        self.settings = settings
        self.reactor = reactor
        self.access = access or Access(settings, reactor)
        self.metrics = metrics or Metrics()
        self.counters = SessionMetrics(self.metrics)
        self.traffic = Traffic(settings, self.metrics, reactor.seconds)
        self.started = time.time()
        #: What every command is told about this server.
        self.facts = ServerInfo(jq_engine=settings.jq_engine)
        #: If set, it is told of each read (`stat`, `readdir`, `readfile`) and may raise `OSError`.
        self.read_guard: Callable[[Caller, str, str], Awaitable[None]] | None = None
        self.predict: Prediction = lambda script: ()
        self.scratch_space = Allowance(limits.tmp_total)
        self.derived = DerivedValues(reactor)
        self.handlers = Handlers()
        self.handlers.add(ReserveScratch, self._reserve_scratch)
        self.handlers.add(BeforeRead, self._before_read)
        SourceHandlers(reactor, self.handlers)
        layout = self.access.layout
        self._readable = [*(place.store.root for place in layout.served), layout.managed.root]
        self._context: dict[str, Callable[[Session, Rights], Any]] = {}
        self._providers: list[tuple[SourceProvider, bool]] = []
        self._observers: list[Callable[[Caller], None]] = []
        self._setup: dict[str, Any] = {"limits": asdict(limits), "modules": [], "commands": []}
        self._open: set[Session] = set()
        self._latest_mounts: WeakKeyDictionary[Rights, tuple[float, list[FolderMount]]]
        self._latest_mounts = WeakKeyDictionary()
        self._rechecking = Periodic(reactor, _RECHECK_EVERY, self._end_revoked)
        zygote = Zygote(reactor, lambda: self._setup)
        self.pool = Pool(reactor, zygote, limits, self.metrics, lambda: self._readable)

    def add_context(self, name: str, provide: Callable[[Session, Rights], Any]) -> None:
        """Give each command the (awaited) result of `provide` as `ServerInfo.extra[name]`.

        It must be plain data. Return the same object while it is unchanged, and never modify it.
        """
        self._context[name] = provide

    def add_handler(
        self, kind: type[_Request], handle: Callable[[Session, _Request], Awaitable[object]]
    ) -> None:
        """Answer workers' requests of this class. `handle` may raise `Refusal` or `OSError`."""
        self.handlers.add(kind, handle)

    def preload_replies(self, predict: Prediction) -> None:
        """Send the (request, reply) pairs of `predict(script)` with each job, saving a trip."""
        self.predict = predict

    def add_sources(self, provider: SourceProvider, listed: bool = True) -> None:
        """Mount sources that live in the daemon. Of two at one path, the later provider's wins.

        Unless `listed`, only commands see them, and only by name.
        """
        self._providers.append((provider, listed))

    def add_commands(self, reference: str, *arguments: Any) -> None:
        """Add commands to every worker.

        Workers call `module:function` with these JSON values for a list of further commands.
        """
        self._setup["commands"].append((reference, arguments))

    def preload(self, module: str) -> None:
        """Import a module once for all workers, as for `Session.call`."""
        self._setup["modules"].append(module)

    def allow_reading(self, folder: str | os.PathLike[str]) -> None:
        """Let workers read a further folder of the host, such as an index."""
        if (path := os.path.abspath(folder)) not in self._readable:
            self._readable.append(path)

    def use_text_form_cache(self, folder: str) -> None:
        """Look for converted documents in this folder, here and in the workers."""
        text_form_cache.shared.directory = self._setup["text_forms"] = folder

    def on_open(self, observer: Callable[[Caller], None]) -> None:
        """Call `observer` whenever a session opens."""
        self._observers.append(observer)

    def open(
        self,
        caller: Caller,
        interactive: bool = False,
        cwd: str | None = None,
        connection: Hashable = None,
    ) -> Session:
        """Open a session for a caller.

        Sessions that name the same `connection` share one place in the wait for workers.
        """
        session = Session(self, caller, interactive, cwd, connection)
        for observer in self._observers:
            observer(caller)
        self._open.add(session)
        self.counters.session_opened(caller.door)
        return session

    def is_open(self, session: Session) -> bool:
        return session in self._open

    def remove(self, session: Session) -> None:
        """Release all that a closed session held."""
        if session in self._open:
            self._open.remove(session)
            self.scratch_space.resize(session, 0)
            self.counters.session_closed(session.caller.door)

    async def mounts_since(self, asked_at: float, rights: Rights) -> list[FolderMount]:
        """The mounts for `rights`, as the disk had them at some `time.monotonic` after `asked_at`.

        Finding them reads the disk, so commands that waited for a worker together share one look.
        """
        latest = self._latest_mounts.get(rights)
        if latest is None or latest[0] < asked_at:
            latest = time.monotonic(), (await self.access.current_mounts(rights)).folders
            self._latest_mounts[rights] = latest
        return latest[1]

    async def sources_for(self, caller: Caller, rights: Rights) -> list[tuple[Sources, bool]]:
        """The sources of each provider that has any, in order, and whether they are listed."""
        provided = []
        for provide, listed in self._providers:
            sources = provide(caller, rights)
            if sources := sources if isinstance(sources, dict | Mapping) else await sources:
                provided.append((sources, listed))
        return provided

    async def context_for(self, session: Session, rights: Rights) -> dict[str, Packed]:
        """The values of `ServerInfo.extra` that depend on the caller."""
        context = {"docsets": await self.derived.get(rights, "docsets", _pack_docsets, rights)}
        for name, provide in self._context.items():
            value = provide(session, rights)
            value = await value if isawaitable(value) else value
            context[name] = await self.derived.get(rights, ("context", name), Packed.of, value)
        return context

    def startService(self) -> None:
        super().startService()
        # Not at once: twistd daemonises, and drops privileges, between here and the reactor.
        self.reactor.callWhenRunning(self.pool.start)
        self._rechecking.startService()

    def stopService(self) -> Deferred[None]:
        super().stopService()
        self._rechecking.stopService()
        return Deferred.fromCoroutine(self._drain())

    async def _end_revoked(self) -> None:
        """End the sessions of revoked callers, which may be idle or in a long command."""
        denials: dict[tuple[object, str], str | None] = {}
        for session in list(self._open):
            key = (session.caller.principal, session.caller.door)
            try:
                if key not in denials:
                    denials[key] = await self._denial(session.caller)
                    if len(denials) % _CHECKS_IN_A_STEP == 0:
                        await deferLater(self.reactor, 0)
                if (reason := denials[key]) and session in self._open:
                    _revoke(session, reason)
            except Exception:
                # One session's failure must not keep the rest open.
                log.failure("while checking a session's credential")

    async def _denial(self, caller: Caller) -> str | None:
        try:
            await self.access.rights(caller)
        except Unauthenticated as denial:
            return str(denial)
        except OSError:
            return None
        return None

    async def _drain(self) -> None:
        active = {session for session in self._open if session.runs}
        limit = self.settings.limits.drain_time
        await self._until(lambda: not any(session.runs for session in active), limit)
        runs = [run for session in active for run in session.runs]
        for run in runs:
            run.refuse("the server is shutting down", 1)
            run.interrupt()
        await self._until(lambda: not any(run.is_writing for run in runs), limit)
        # The protocols still hold output that their clients have not read.
        await self._until(lambda: not active & self._open, _LAST_OUTPUT_TIME)
        self.pool.stop()

    async def _until(self, condition: Callable[[], bool], timeout: float) -> None:
        deadline = self.reactor.seconds() + timeout
        while not condition() and self.reactor.seconds() < deadline:
            await deferLater(self.reactor, _DRAIN_STEP)

    async def _reserve_scratch(self, session: Session, request: ReserveScratch) -> bool:
        size = max(0, min(request.size, self.settings.limits.tmp_size))
        return session in self._open and self.scratch_space.resize(session, size)

    async def _before_read(self, session: Session, request: BeforeRead) -> None:
        await session.before_read(request.kind, request.path)


def _revoke(session: Session, reason: str) -> None:
    try:
        for run in session.runs:
            run.refuse(f"access denied: {reason}", DENIED)
        if session.on_revoked:
            session.on_revoked(reason)
    finally:
        session.close()


def _pack_docsets(rights: Rights) -> Packed:
    return Packed.of(describe_docsets(rights))
