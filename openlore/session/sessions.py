"""The service that doors open sessions on, and that features plug into."""

import os
import time
from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping
from typing import Any, TypeVar

from attrs import asdict
from twisted.application.service import Service
from twisted.internet.defer import Deferred
from twisted.internet.task import LoopingCall, deferLater
from twisted.internet.threads import deferToThreadPool

from openlore.access.control import Access
from openlore.access.policy.docsets import Rights
from openlore.access.principal import Caller
from openlore.access.traffic.admission import Traffic
from openlore.base.config.settings import Settings
from openlore.base.errors import Refusal, Unauthenticated
from openlore.base.messages import Reply, Request, from_plain, request_name, to_plain
from openlore.base.metrics import Metrics
from openlore.session.pool.workers import Pool
from openlore.session.pool.zygote import Zygote
from openlore.session.run import DENIED
from openlore.session.session import Session
from openlore.session.worker.requests import (
    BeforeRead,
    ListSource,
    ReadSource,
    ReserveScratch,
    StatSource,
)
from openlore.shell.call import ServerInfo
from openlore.vfs.errors import not_found
from openlore.vfs.source import Kind, Source

#: Answers `Host.ask`. May raise `Refusal`, `Unauthenticated` or `OSError`.
Verb = Callable[[Session, Any, bytes], Awaitable[tuple[Any, bytes]]]
#: The sources that a caller sees, by where they are mounted. They are read in a thread.
SourceProvider = Callable[[Caller, Rights], Mapping[str, Source]]

_Request = TypeVar("_Request", bound=Request[Any])

_RECHECK_EVERY = 1.5
_DRAIN_STEP = 0.02
_LAST_OUTPUT_TIME = 2


class Sessions(Service):
    """Plug features in before it starts."""

    def __init__(
        self,
        settings: Settings,
        reactor: Any,
        access: Access | None = None,
        metrics: Metrics | None = None,
    ) -> None:
        self.settings = settings
        self.reactor = reactor
        self.access = access or Access(settings)
        self.metrics = metrics or Metrics()
        self.traffic = Traffic(settings, self.metrics, reactor.seconds)
        self.started = time.time()
        #: What every command is told about this server.
        self.facts = ServerInfo(jq_engine=settings.jq_engine)
        self.context: dict[str, Callable[[Session, Rights], Any]] = {"docsets": _describe_docsets}
        #: Given a script, answers to what it will probably ask first: see `Channel.foresee`.
        self.foresee: Callable[[bytes], list[Any]] = lambda script: []
        self.verbs: dict[str, Verb] = {}
        self.add_handler(ReserveScratch, self._reserve)
        self.add_handler(BeforeRead, self._before_read)
        self.add_handler(StatSource, self._stat_source)
        self.add_handler(ListSource, self._list_source)
        self.add_handler(ReadSource, self._read_source)
        #: If set, told of each read (`stat`, `readdir` or `readfile`); may raise `OSError`.
        self.read_guard: Callable[[Caller, str, str], Awaitable[None]] | None = None
        layout = self.access.layout
        self._readable = [*(place.store.root for place in layout.served), layout.managed.root]
        self._providers: list[SourceProvider] = []
        self._observers: list[Callable[[Caller], None]] = []
        self._setup: dict[str, Any] = {
            "limits": asdict(settings.limits),
            "modules": [],
            "commands": [],
        }
        self._open: set[Session] = set()
        self._reserved = 0
        self._rechecking = LoopingCall(lambda: Deferred.fromCoroutine(self._end_revoked()))
        self._rechecking.clock = reactor
        zygote = Zygote(reactor, lambda: self._setup)
        self.pool = Pool(reactor, zygote, settings.limits, self.metrics, lambda: self._readable)

    def add_context(self, name: str, provide: Callable[[Session, Rights], Any]) -> None:
        """Before each command, put a JSON value (or an awaitable's) in `ServerInfo.extra[name]`."""
        self.context[name] = provide

    def add_handler(
        self, kind: type[_Request], handle: Callable[[Session, _Request], Awaitable[object]]
    ) -> None:
        """Answer workers' requests of this class. `handle` may raise `Refusal` or `OSError`."""

        async def answer(session: Session, plain: Any, body: bytes) -> tuple[Any, bytes]:
            return to_plain(await handle(session, from_plain(plain, kind))), b""

        self.verbs[request_name(kind)] = answer

    def preload_replies(
        self, predict: Callable[[bytes], Iterable[tuple[Request[Any], object]]]
    ) -> None:
        """Send the (request, reply) pairs of `predict(script)` with each job, saving a trip."""
        self.foresee = lambda script: [
            [request_name(type(request)), to_plain(request), to_plain(reply)]
            for request, reply in predict(script)
        ]

    def add_verb(self, name: str, verb: Verb) -> None:
        self.verbs[name] = verb

    def add_sources(self, provider: SourceProvider) -> None:
        self._providers.append(provider)

    def add_commands(self, reference: str, *arguments: Any) -> None:
        """Workers call `module:function` with these JSON values for a list of further commands."""
        self._setup["commands"].append((reference, arguments))

    def preload(self, module: str) -> None:
        """Import a module once for all workers, as for `Session.call`."""
        self._setup["modules"].append(module)

    def allow_reading(self, folder: str | os.PathLike[str]) -> None:
        """Let workers read a further folder of the host, such as an index."""
        if (path := os.path.abspath(folder)) not in self._readable:
            self._readable.append(path)

    def on_open(self, observer: Callable[[Caller], None]) -> None:
        self._observers.append(observer)

    def open(
        self,
        caller: Caller,
        interactive: bool = False,
        cwd: str | None = None,
        connection: Hashable = None,
    ) -> Session:
        """Sessions that name the same `connection` share one place in the wait for workers."""
        session = Session(self, caller, interactive, cwd, connection)
        for observer in self._observers:
            observer(caller)
        self._open.add(session)
        self.metrics.sessions.labels(caller.door).inc()
        self.metrics.sessions_opened.labels(caller.door).inc()
        return session

    def forget(self, session: Session) -> None:
        if session in self._open:
            self.reserve(session, 0)
            self._open.remove(session)
            self.metrics.sessions.labels(session.caller.door).dec()

    def sources_for(self, caller: Caller, rights: Rights) -> dict[str, Source]:
        return {
            at: source
            for provider in self._providers
            for at, source in provider(caller, rights).items()
        }

    def reserve(self, session: Session, size: int, force: bool = False) -> bool:
        """Set the session's share of the space that every /tmp comes out of."""
        total = self._reserved - session.reserved + size
        over = size > session.reserved and total > self.settings.limits.tmp_total
        if session not in self._open or (over and not force):
            return False
        self._reserved, session.reserved = total, size
        return True

    async def answer(
        self, session: Session, verb: str, payload: Any, body: bytes
    ) -> tuple[Any, bytes]:
        if verb not in self.verbs:
            raise Refusal("not available: this server keeps no state")
        return await self.verbs[verb](session, payload, body)

    def startService(self) -> None:
        super().startService()
        # Not at once: twistd daemonises, and drops privileges, between here and the reactor.
        self.reactor.callWhenRunning(self.pool.start)
        self._rechecking.start(_RECHECK_EVERY, now=False)

    def stopService(self) -> Deferred[None]:
        super().stopService()
        if self._rechecking.running:
            self._rechecking.stop()
        return Deferred.fromCoroutine(self._drain())

    async def _end_revoked(self) -> None:
        """Each operation checks rights anyway; this ends what is merely open, or still running."""
        verdicts: dict[tuple[object, str], str | None] = {}
        for session in list(self._open):
            key = (session.caller.principal, session.caller.door)
            if key not in verdicts:
                verdicts[key] = await self._denial(session.caller)
            if (reason := verdicts[key]) and session in self._open:
                for run in session.runs:
                    run.refuse(f"access denied: {reason}", DENIED)
                if session.on_revoked:
                    session.on_revoked(reason)
                session.close()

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
        for session in active:
            for run in list(session.runs):
                run.refuse("the server is shutting down", 1)
                run.interrupt()
        # The doors still hold output that their clients have not read.
        await self._until(lambda: not active & self._open, _LAST_OUTPUT_TIME)
        self.pool.stop()

    async def _until(self, condition: Callable[[], bool], timeout: float) -> None:
        deadline = self.reactor.seconds() + timeout
        while not condition() and self.reactor.seconds() < deadline:
            await deferLater(self.reactor, _DRAIN_STEP)

    async def _reserve(self, session: Session, request: ReserveScratch) -> bool:
        return self.reserve(session, max(0, min(request.size, self.settings.limits.tmp_size)))

    async def _before_read(self, session: Session, request: BeforeRead) -> None:
        await session.before_read(request.kind, request.path)

    async def _stat_source(self, session: Session, request: StatSource) -> tuple[Kind, int, float]:
        found = await self._query(session, request, lambda source: source.stat(request.path))
        return found.kind, found.size, found.mtime

    async def _list_source(self, session: Session, request: ListSource) -> list[tuple[str, Kind]]:
        found = await self._query(session, request, lambda source: source.list(request.path))
        return list(found.items())

    async def _read_source(self, session: Session, request: ReadSource) -> bytes:
        def read(source: Source) -> bytes:
            with source.open(request.path) as reader:
                return reader.read_all()

        return await self._query(session, request, read)

    async def _query(
        self,
        session: Session,
        request: StatSource | ListSource | ReadSource,
        operation: Callable[[Source], Reply],
    ) -> Reply:
        """Run `operation` in a thread, on the source that the request names."""
        path = request.path
        if request.at not in session.sources or (path and {"", ".", ".."} & set(path.split("/"))):
            raise not_found()
        pool = self.reactor.getThreadPool()
        return await deferToThreadPool(self.reactor, pool, operation, session.sources[request.at])


def _describe_docsets(session: Session, rights: Rights) -> list[dict[str, Any]]:
    return [
        {
            "name": holding.docset.name,
            "grant": holding.grant.value,
            "writes": holding.writes,
            "paths": [place.at for place in holding.docset.places],
            "home": holding.docset.name == rights.home_docset,
            "inbox": holding.docset.inbox,
        }
        for holding in sorted(rights.holdings, key=lambda holding: holding.docset.name)
    ]
