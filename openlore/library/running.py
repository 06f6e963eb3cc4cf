"""Running a service, or the stdio MCP server, on the default reactor until it is told to stop."""

import secrets
import sys
import time
from collections.abc import Callable
from typing import Any

from attrs import evolve
from twisted.application.service import IService
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from openlore.access.principal import Caller
from openlore.base.config.bundled import payload_folder
from openlore.base.config.loader import print_warning
from openlore.base.config.settings import Settings, WorkspaceSettings
from openlore.base.errors import ConfigError, Unauthenticated
from openlore.changes.cluster.marker import refuse_start_without_database
from openlore.daemon.services import Services
from openlore.mcp.docs_server import SERVER_NAME, docs_handler
from openlore.mcp.stdio import serve_stdio
from openlore.session.sessions import Sessions


def default_reactor() -> Any:
    from twisted.internet import reactor

    return reactor


def run_service(service: IService) -> None:
    """Start `service`, and run the reactor until SIGINT or SIGTERM."""
    reactor = default_reactor()
    service.startService()
    reactor.addSystemEventTrigger("before", "shutdown", service.stopService)
    reactor.run()


def run_stdio(
    settings: Settings,
    identity: str | None = None,
    name: str = SERVER_NAME,
    instructions: str | None = None,
    extend: Callable[[Sessions], None] = lambda sessions: None,
) -> None:
    """Serve MCP until standard input ends. Raises `ConfigError`."""
    reactor = default_reactor()
    services = Services(_for_stdio(settings), reactor, with_database=False)
    sessions = services.sessions
    extend(sessions)
    print(f"openlore: search: {services.indexes.describe()}", file=sys.stderr)
    if identity is not None and identity not in sessions.access.policy.identities:
        raise ConfigError(
            f"there is no identity '{identity}' in {settings.auth_file or 'a policy'}"
        )

    async def serve() -> None:
        try:
            principal = await sessions.access.identify_name(identity) if identity else None
            caller = Caller(
                principal, door="mcp", session=secrets.token_hex(8), session_started=time.time()
            )
            with sessions.open(caller) as session:
                handler = await docs_handler(session, name, instructions)
                await serve_stdio(handler, reactor, max_message=settings.limits.http_body)
        except Unauthenticated as refusal:
            raise ConfigError(f"{settings.auth_file}: {refusal}; give --identity NAME") from None
        finally:
            if services.running:
                reactor.stop()

    failures: list[Failure] = []
    reactor.callWhenRunning(lambda: Deferred.fromCoroutine(serve()).addErrback(failures.append))
    run_service(services)
    for failure in failures:
        failure.raiseException()


def _for_stdio(settings: Settings) -> Settings:
    """`settings`, less writing and accounts, which stdio does not offer. All else holds."""
    if settings.database:
        raise ConfigError(
            "database: the documents are in PostgreSQL, which only a server reads; "
            "connect to its MCP address"
        )
    refuse_start_without_database(settings)
    if settings.takes_writes:
        print_warning("MCP on stdio only reads; to write, connect to the server's MCP address")
    auth_file = settings.auth_file
    if auth_file and auth_file.parent == payload_folder():
        # A bundle's own policy is for those who connect to it. Whoever runs it can export all.
        auth_file = None
    return evolve(
        settings,
        auth_file=auth_file,
        allow_keyless=settings.allow_keyless or auth_file != settings.auth_file,
        readonly=True,
        anonymous_writes=False,
        workspaces=WorkspaceSettings(),
    )
