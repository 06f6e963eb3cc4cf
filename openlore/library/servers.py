"""The daemon and the stdio MCP server, for embedding in another program."""

from collections.abc import Callable
from functools import partial
from typing import Any, Unpack

from twisted.application.service import MultiService
from twisted.logger import Logger

from openlore.access.policy.docsets import Rights
from openlore.access.principal import Caller
from openlore.library.options import (
    Options,
    PathLike,
    absolute,
    settings_from,
    sources_from,
    with_policy_beside,
)
from openlore.library.running import default_reactor, run_service, run_stdio
from openlore.library.shipping import pack
from openlore.mcp.docs_server import SERVER_NAME
from openlore.session.sessions import Sessions
from openlore.vfs.source import Source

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
        settings = settings_from(
            folder,
            options,
            host=host,
            port=port,
            http_port=http_port,
            metrics_port=metrics_port,
            host_key_path=absolute(host_key),
        )
        self._settings = with_policy_beside(settings)
        self._extend = _extensions(options)
        self._on_connect = on_connect

    def service(self, reactor: Any = None) -> MultiService:
        """A Twisted service, for a program that runs the reactor itself. Raises `ConfigError`."""
        # Not at the top: the stdio server has no use for Conch or Klein.
        from openlore.tap import build_server

        service, _ = build_server(self._settings, reactor or default_reactor())
        self._extend(service.sessions)
        service.sessions.on_open(self._connected)
        return service

    def run(self) -> None:
        """Serve until SIGINT or SIGTERM. Call it once, in the main thread."""
        run_service(self.service())

    def _connected(self, caller: Caller) -> None:
        if self._on_connect:
            with _log.failuresHandled("The on_connect callback failed"):
                self._on_connect(caller)


class McpServer:
    """The MCP tools over stdio, read-only.

    Under a lore.json the client reads what `identity` may, or else what a guest may.
    """

    def __init__(
        self,
        folder: PathLike | None = None,
        *,
        name: str = SERVER_NAME,
        instructions: str | None = None,
        identity: str | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._settings = with_policy_beside(settings_from(folder, options))
        self._extend = _extensions(options)
        self._name = name
        self._instructions = instructions
        self._identity = identity

    def run(self) -> None:
        """Serve until standard input ends. Call it once, in the main thread."""
        run_stdio(self._settings, self._identity, self._name, self._instructions, self._extend)


def _extensions(options: Options) -> Callable[[Sessions], None]:
    commands, sources = pack(options.get("commands", ())), sources_from(options)

    def extend(sessions: Sessions) -> None:
        if commands:
            sessions.add_commands("openlore.library.shipping:unpack", commands)

        def visible(rights: Rights) -> dict[str, Source]:
            shows = partial(sessions.access.policy.shows_library_source, rights)
            return {at: source for at, source in sources.items() if shows(at)}

        sessions.add_sources(
            lambda caller, rights: sessions.derived.get(rights, "library sources", visible, rights)
        )

    return extend
