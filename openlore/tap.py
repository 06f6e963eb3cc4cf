"""The `twistd openlore` plugin, and the one place where the server is put together.

`build_server` wires a Conch SSH realm (shell, exec and SFTP avatars) to the sessions, which run a
Lark-grammar shell on a FilePath-based virtual filesystem, while a Klein site on the same reactor
serves the front page, the host key and MCP. `openlore serve` and the library call it too.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import click
from twisted.cred.checkers import AllowAnonymousAccess
from twisted.cred.portal import Portal
from twisted.python import usage

from openlore.base.config.flags import ServeCommand
from openlore.base.config.loader import print_warning
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.daemon.banner import banner
from openlore.daemon.server import Server
from openlore.daemon.tuning import tune_process
from openlore.sources.quick_look import serving_url
from openlore.ssh.certificates import load_authorities
from openlore.ssh.checker import KeyChecker
from openlore.ssh.factory import LoreSSHFactory
from openlore.ssh.hostkey import HostKey, load_host_key
from openlore.ssh.realm import LoreRealm
from openlore.web.context import Web
from openlore.web.metrics_site import MetricsSite
from openlore.web.reader import sandbox
from openlore.web.readiness import Readiness
from openlore.web.site import Section, make_site


def build_server(settings: Settings, reactor: Any) -> tuple[Server, HostKey]:
    """The whole server as one service, not yet started. Raises `ConfigError`."""
    server = Server(settings, reactor)
    sessions, host_key = server.sessions, _host_key(server)
    if settings.port:
        portal = Portal(LoreRealm(sessions), [KeyChecker(sessions), AllowAnonymousAccess()])
        server.listen_ssh(LoreSSHFactory(portal, host_key, sessions))
    if settings.http_port:
        shown_key = host_key if settings.port else None
        sections = list(_optional_sections(server, shown_key))
        sandbox_key = server.core.shared_value("sandbox_key", sandbox.new_key())
        server.listen_http(make_site(settings, sessions, shown_key, sections, sandbox_key))
    server.listen_metrics(MetricsSite(sessions.metrics))
    if settings.keeps_state:
        from openlore.base.config.last_start import remember_start

        # A full disk must not keep a server from serving reads.
        with suppress(OSError):
            remember_start(settings)
    return server, host_key


def check_keys(settings: Settings) -> None:
    """Raise `ConfigError` if start-up could not load the host key or the CA keys."""
    if settings.host_key_path.exists():
        load_host_key(settings.host_key_path, settings.host_cert_file)
    if settings.ca_keys_file:
        load_authorities(settings.ca_keys_file)


def _host_key(server: Server) -> HostKey:
    settings, database = server.settings, server.core.database
    if not (settings.database and database):
        return load_host_key(settings.host_key_path, settings.host_cert_file)
    from openlore.ssh.shared_host_key import shared_host_key

    key, warnings = shared_host_key(settings, database.database)
    server.warnings += warnings
    return key


def _optional_sections(
    server: Server, host_key: HostKey | None
) -> Iterator[Callable[[Web], Section]]:
    """The routes that depend on the settings. Each is imported only where it is turned on."""
    settings, services = server.settings, server.core
    yield partial(Readiness, services.why_not_ready)
    if settings.workspaces.enabled and services.database:
        from openlore.web.signin.login_api import LoginApi

        yield partial(LoginApi, services.database, host_key)
    if services.database:
        from openlore.web.oauth.section import OAuthSection

        yield partial(OAuthSection, services.database)
    if settings.auth_file and services.changes:
        from openlore.web.inbox.routes import InboxRoutes

        yield partial(InboxRoutes, services.changes.writer)
    if settings.takes_writes and services.changes:
        from openlore.web.reader.editor import Editor

        form_key = services.shared_value("form_key", sandbox.new_key())
        yield partial(Editor, services.changes.writer, form_key)
    if settings.signs_in and services.changes:
        from openlore.web.console.service import SignIn

        signin = SignIn(server.sessions, services.changes.writer)
        signin.setServiceParent(server)
        yield signin.section


class Options(usage.Options):
    """Hands twistd's arguments to the one definition of the flags."""

    def parseOptions(self, options: Sequence[str] | None = None) -> None:
        command = ServeCommand(
            "openlore", lambda settings: self.update(settings=settings), serving_url
        )
        try:
            with command.make_context("twistd [options] openlore", list(options or ())) as context:
                command.invoke(context)
        except click.exceptions.Exit as leave:
            sys.exit(leave.exit_code)
        except (click.ClickException, ConfigError) as error:
            # A UsageError would bury the cause under all of twistd's own help.
            message = error.format_message() if isinstance(error, click.ClickException) else error
            sys.exit(f"openlore: {message}")


def makeService(options: Options | dict[str, Settings]) -> Server:
    """Build the server and print its banner. twistd calls this before it leaves the terminal."""
    from twisted.internet import reactor

    settings = options["settings"]
    try:
        server, host_key = build_server(settings, reactor)
    except ConfigError as error:
        sys.exit(f"openlore: {error}")
    tune_process()
    for warning in server.warnings:
        print_warning(warning)
    click.echo("\n".join(banner(server, host_key.fingerprint)))
    return server
