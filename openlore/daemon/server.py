"""The whole server."""

import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from attrs import evolve
from twisted.application.service import MultiService
from twisted.internet.protocol import Factory

from openlore.access.policy.docsets import AccessLevel, Docset, DocsetGrant
from openlore.access.traffic.proxied import ProxiedFactory
from openlore.base.config.hosts import is_loopback
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.daemon.file_count import count_files
from openlore.daemon.listener import Listener, with_tls
from openlore.daemon.services import Services
from openlore.ssh import load_host_key, make_factory
from openlore.ssh.hostkey import HostKey
from openlore.web import make_site
from openlore.web.context import Web
from openlore.web.metrics_site import MetricsSite
from openlore.web.origins import Origin
from openlore.web.reader import sandbox
from openlore.web.readiness import Readiness
from openlore.web.site import Section

_DEFAULT_METRICS_PORT = 3000


class Server(MultiService):
    """Making one checks everything and raises `ConfigError`; nothing runs until it starts."""

    def __init__(self, settings: Settings, reactor: Any = None) -> None:
        super().__init__()
        if reactor is None:
            from twisted.internet import reactor
        _check_doors(settings)
        self.settings = settings
        self._reactor = reactor
        self.core = Services(settings, reactor)
        self.core.setServiceParent(self)
        self.sessions = self.core.sessions
        self.warnings = [*self.core.warnings, *self.sessions.access.policy.warnings]
        self.host_key = self._host_key()
        self.metrics_port = 0
        self._advertise()
        self._check_writing()
        if settings.port:
            factory = make_factory(settings, self.sessions, self.host_key)
            self._listen(factory, settings.port, "--port", "ssh")
        if settings.http_port:
            self._listen(self._site(), settings.http_port, "--http-port", "http")
        self._serve_metrics()
        if settings.keeps_state:
            from openlore.base.config.last_start import remember_start

            # A full disk must not keep a server from serving reads.
            with suppress(OSError):
                remember_start(settings)

    def banner(self) -> list[str]:
        """What to tell the operator at start-up."""
        settings, facts, layout = self.settings, self.sessions.facts, self.sessions.access.layout
        everything = DocsetGrant(Docset("", layout.served), AccessLevel.READ)
        census = count_files(layout.mounts([everything], ()))
        at_least = "" if census.complete else "at least "
        files = "file" if census.served == 1 else "files"
        lines = [
            f"Serving {at_least}{census.served} {files} "
            f"({at_least}{census.left_out} left out by the filters), "
            + ("read-only" if settings.readonly else "writable"),
            *(f"  {place.at}  from {place.store.root}" for place in layout.served),
        ]
        if settings.workspaces.enabled:
            lines = lines if layout.served else []
            lines.append(f"Workspaces are on, in {settings.data_dir}")
        lines += [f"  {each.path}  from {each.origin}" for each in self.core.sources.served]
        doors = {
            "SSH": settings.port and f"ssh -p {facts.ssh_port} {facts.ssh_host}",
            "HTTP": facts.web_url,
            "MCP": facts.extra["mcp_url"],
            "Metrics": self.metrics_port
            and f"{Origin('http', _reachable(settings.metrics_host), self.metrics_port)}/metrics",
            "Sign in": settings.signs_in and facts.web_url and "openlore signin link [NAME]",
            "Host key": settings.port and self.host_key.fingerprint,
        }
        lines += [f"  {name + ':':<10}{value}" for name, value in doors.items() if value]
        reach = "this machine only; --host 0.0.0.0 lets others in"
        if not is_loopback(settings.host):
            reach = "reachable from other machines"
        return [*lines, f"Listening on {settings.host} ({reach})"]

    def _host_key(self) -> HostKey:
        if not (self.settings.database and self.core.database):
            return load_host_key(self.settings.host_key_path, self.settings.host_cert_file)
        from openlore.ssh.shared_host_key import shared_host_key

        key, warnings = shared_host_key(self.settings, self.core.database.database)
        self.warnings += warnings
        return key

    def _advertise(self) -> None:
        settings, facts = self.settings, self.sessions.facts
        host = urlsplit(settings.public_url or "").hostname or _reachable(settings.host)
        own = Origin("https" if settings.tls_cert else "http", host, settings.http_port)
        listed = settings.passkeys.rp_origins if settings.takes_passkeys else ()
        base = settings.public_url or next(iter(listed), str(own))
        web_url = base.rstrip("/") if settings.http_port else None
        mcp_url = web_url + settings.mcp.path if web_url and settings.mcp.enabled else None
        reader = settings.passkeys.lore_path.strip("/")
        viewer_url = f"{web_url}/{reader}" if web_url and settings.signs_in else None
        self.sessions.facts = evolve(
            facts,
            ssh_host=host,
            ssh_port=settings.port and (settings.external_ssh_port or settings.port),
            web_url=web_url,
            extra={"viewer_url": viewer_url, **facts.extra, "mcp_url": mcp_url},
        )

    def _check_writing(self) -> None:
        policy = self.sessions.access.policy
        if self.settings.readonly:
            return
        if all(docset.readonly for docset in policy.docsets.values()):
            raise ConfigError("readonly is false, but no docset can be written")
        if policy.strangers_write:
            self.warnings.append(
                "readonly is false and there is no lore.json (--auth): every caller can write"
            )

    def _site(self) -> Factory[Any]:
        settings = self.settings
        host_key = self.host_key if settings.port else None
        sections: list[Callable[[Web], Section]] = [partial(Readiness, self.core)]
        if settings.workspaces.enabled and self.core.database:
            from openlore.web.signin.login_api import LoginApi

            sections.append(partial(LoginApi, self.core.database, host_key))
        if settings.signs_in and self.core.changes:
            from openlore.web.console.service import SignIn

            signin = SignIn(self.sessions, self.core.changes.writer)
            signin.setServiceParent(self)
            sections.append(signin.section)
        site = make_site(settings, self.sessions, host_key, sections, self._sandbox_key())
        if settings.tls_cert and settings.tls_key:
            return with_tls(site, settings.tls_cert, settings.tls_key)
        return site

    def _sandbox_key(self) -> str | None:
        """Kept in the database, so that a link to an artifact holds on every node."""
        if self.core.database is None:
            return None
        from openlore.db import values

        database = self.core.database.database
        with database.transaction(write=True) as connection:
            key = values.settle(connection, "sandbox_key", sandbox.new_key())
        # No connection may cross the fork that twistd makes.
        database.close()
        return key

    def _listen(self, factory: Factory[Any], port: int, flag: str, door: str) -> None:
        if door in self.settings.proxy.protocol:
            factory = ProxiedFactory(factory, self.sessions.traffic, self._reactor)
        Listener(self._reactor, factory, self.settings.host, port, flag).setServiceParent(self)

    def _serve_metrics(self) -> None:
        settings = self.settings
        chosen = settings.metrics_port is not None
        port = _DEFAULT_METRICS_PORT if settings.metrics_port is None else settings.metrics_port
        if not port:
            return
        try:
            if port in (settings.port, settings.http_port):
                raise ConfigError(f"port {port} is taken; choose another with --metrics-port")
            site = MetricsSite(self.sessions.metrics)
            listener = Listener(self._reactor, site, settings.metrics_host, port, "--metrics-port")
        except ConfigError as error:
            if chosen:
                raise
            self.warnings.append(f"metrics are off: {error}")
            return
        listener.setServiceParent(self)
        self.metrics_port = port


def _check_doors(settings: Settings) -> None:
    if bool(settings.tls_cert) != bool(settings.tls_key):
        raise ConfigError("TLS needs both --tls-cert and --tls-key")
    if settings.port and settings.port == settings.http_port:
        raise ConfigError(f"SSH and HTTP cannot share port {settings.port}; change --http-port")


def _reachable(interface: str) -> str:
    if interface in ("0.0.0.0", "::"):
        return socket.gethostname()
    return "localhost" if interface == "127.0.0.1" else interface
