"""The Twisted service that holds the services and the listening ports."""

import socket
from typing import Any, Literal
from urllib.parse import urlsplit

from attrs import evolve
from hyperlink import URL
from twisted.application.service import MultiService
from twisted.internet.protocol import Factory

from openlore.access.policy.file import load_checked_policy
from openlore.access.traffic.proxied import ProxiedFactory
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.daemon.listener import Listener, with_tls
from openlore.daemon.preflight import check_policy, check_settings
from openlore.daemon.services import Services

_DEFAULT_METRICS_PORT = 3000


class Server(MultiService):
    """The services, and the ports that `tap.py` opens onto them.

    Making one, or adding a port, raises `ConfigError` for bad settings. Nothing runs until the
    service starts.
    """

    def __init__(self, settings: Settings, reactor: Any) -> None:
        super().__init__()
        check_settings(settings)
        self.settings = settings
        self._reactor = reactor
        self.core = Services(settings, reactor)
        self.core.setServiceParent(self)
        self.sessions = self.core.sessions
        #: What the operator should hear at start-up.
        self.warnings = [*self.core.warnings, *self.sessions.access.policy.warnings]
        #: None while metrics are off.
        self.metrics_url: str | None = None
        self._publish_addresses()
        layout = self.sessions.access.layout
        if settings.auth_file and layout.sources:
            # Only now are the folders known that docsets may name inside sources.
            load_checked_policy(settings.auth_file, layout)
        self.warnings += check_policy(settings, self.sessions.access.policy)

    def listen_ssh(self, factory: Factory[Any]) -> None:
        self._listen("ssh", factory, self.settings.port, "--port")

    def listen_http(self, site: Factory[Any]) -> None:
        settings = self.settings
        if settings.tls_cert and settings.tls_key:
            site = with_tls(site, settings.tls_cert, settings.tls_key)
        self._listen("http", site, settings.http_port, "--http-port")

    def listen_metrics(self, site: Factory[Any]) -> None:
        """Open the metrics port. If the default one is taken, warn and go on without metrics."""
        settings = self.settings
        port = _DEFAULT_METRICS_PORT if settings.metrics_port is None else settings.metrics_port
        if not port:
            return
        try:
            if port in (settings.port, settings.http_port):
                raise ConfigError(f"port {port} is taken; choose another with --metrics-port")
            listener = Listener(self._reactor, site, settings.metrics_host, port, "--metrics-port")
        except ConfigError as error:
            if settings.metrics_port is not None:
                raise
            self.warnings.append(f"metrics are off: {error}")
            return
        listener.setServiceParent(self)
        self.metrics_url = _url("http", _reachable(settings.metrics_host), port) + "/metrics"

    def _listen(
        self, protocol: Literal["ssh", "http"], factory: Factory[Any], port: int, flag: str
    ) -> None:
        if protocol in self.settings.proxy.protocol:
            factory = ProxiedFactory(factory, self.sessions.traffic, self._reactor)
        Listener(self._reactor, factory, self.settings.host, port, flag).setServiceParent(self)

    def _publish_addresses(self) -> None:
        """Tell the sessions how clients reach this server, for the commands that print it."""
        settings, facts = self.settings, self.sessions.facts
        host = urlsplit(settings.public_url or "").hostname or _reachable(settings.host)
        own = _url("https" if settings.tls_cert else "http", host, settings.http_port)
        listed = settings.passkeys.rp_origins if settings.takes_passkeys else ()
        base = settings.public_url or next(iter(listed), own)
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


def _reachable(interface: str) -> str:
    """The host name by which a client reaches a listener on `interface`."""
    if interface in ("0.0.0.0", "::"):
        return socket.gethostname()
    return "localhost" if interface == "127.0.0.1" else interface


def _url(scheme: str, host: str, port: int) -> str:
    return URL(scheme=scheme, host=host, port=port or None).to_text()
