"""The daemon and the stdio MCP server, for embedding in another program."""

import glob
from collections.abc import Callable
from typing import Any, Unpack

from attrs import evolve
from twisted.application.service import IService, MultiService
from twisted.internet.defer import Deferred
from twisted.logger import Logger
from twisted.python.failure import Failure

from openlore.access.principal import Caller
from openlore.base.config.bundled import payload_folder
from openlore.base.config.settings import Settings
from openlore.daemon.services import Services
from openlore.library.options import Options, PathLike, absolute, settings_from, sources_from
from openlore.library.shipping import pack
from openlore.mcp.shell_tools import SERVER_NAME, docs_handler
from openlore.mcp.stdio import serve_stdio
from openlore.session.sessions import Sessions

Observer = Callable[[Caller], object]

_log = Logger()


class Server:
    """SSH, SFTP, MCP and the reader over a folder. A port of 0 turns that listener off."""

    def __init__(
        self,
        folder: PathLike | None = None,
        *,
        host: str | None = None,
        port: int | None = None,
        http_port: int | None = None,
        metrics_port: int | None = None,
        host_key: PathLike | None = None,
        on_connect: Observer | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._settings = settings_from(
            folder,
            options,
            host=host,
            port=port,
            http_port=http_port,
            metrics_port=metrics_port,
            host_key_path=absolute(host_key),
        )
        self._extend = _extensions(options)
        self._on_connect = on_connect

    def service(self, reactor: Any = None) -> MultiService:
        """For a program that runs the reactor itself. Raises `ConfigError`."""
        # Not at the top: the stdio server has no use for Conch or Klein.
        from openlore.tap import build_server

        service, _ = build_server(self._settings, reactor or _reactor())
        self._extend(service.sessions)
        service.sessions.on_open(self._connected)
        return service

    def run(self) -> None:
        """Serve until SIGINT or SIGTERM. Call it once, in the main thread."""
        reactor = _reactor()
        _run(reactor, self.service(reactor))

    def _connected(self, caller: Caller) -> None:
        if self._on_connect:
            with _log.failuresHandled("The on_connect callback failed"):
                self._on_connect(caller)


class McpServer:
    """The `shell` and `list_commands` tools over stdio. It is read-only and has no accounts."""

    def __init__(
        self,
        folder: PathLike | None = None,
        *,
        name: str = SERVER_NAME,
        instructions: str | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._settings = _local(settings_from(folder, options))
        self._extend = _extensions(options)
        self._name = name
        self._instructions = instructions

    def run(self) -> None:
        """Serve until standard input ends. Call it once, in the main thread."""
        reactor = _reactor()
        core = Services(self._settings, reactor)
        self._extend(core.sessions)
        failures: list[Failure] = []
        reactor.callWhenRunning(
            lambda: Deferred.fromCoroutine(self._serve(core, reactor)).addErrback(failures.append)
        )
        _run(reactor, core)
        for failure in failures:
            failure.raiseException()

    async def _serve(self, core: Services, reactor: Any) -> None:
        limit = self._settings.limits.http_body
        try:
            with core.sessions.open(Caller(door="mcp")) as session:
                handler = await docs_handler(session, self._name, self._instructions)
                await serve_stdio(handler, reactor, max_message=limit)
        finally:
            if core.running:
                reactor.stop()


def _local(settings: Settings) -> Settings:
    """Only what says which files are served and how commands run: no accounts, no state."""
    auth_file = (glob.escape(settings.auth_file.name),) if settings.auth_file else ()
    if settings.auth_file and settings.auth_file.parent == payload_folder():
        # It lies outside the documents, and another filter would rule out the bundled indexes.
        auth_file = ()
    return Settings(
        docs=settings.docs,
        mount=settings.mount,
        folders=settings.folders,
        knowledge=settings.knowledge,
        files=evolve(settings.files, denied=(*settings.files.denied, *auth_file)),
        default_cwd=settings.default_cwd,
        skills_dir=settings.skills_dir,
        jq_engine=settings.jq_engine,
        limits=settings.limits,
        # Not used, but they must stay hidden.
        host_key_path=settings.host_key_path,
        tls_key=settings.tls_key,
        data_dir=settings.data_dir,
        config_file=settings.config_file,
    )


def _extensions(options: Options) -> Callable[[Sessions], None]:
    commands, sources = pack(options.get("commands", ())), sources_from(options)

    def extend(sessions: Sessions) -> None:
        if commands:
            sessions.add_commands("openlore.library.shipping:unpack", commands)
        sessions.add_sources(lambda caller, rights: sources)

    return extend


def _reactor() -> Any:
    from twisted.internet import reactor

    return reactor


def _run(reactor: Any, service: IService) -> None:
    service.startService()
    reactor.addSystemEventTrigger("before", "shutdown", service.stopService)
    reactor.run()
