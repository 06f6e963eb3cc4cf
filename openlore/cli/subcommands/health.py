"""`openlore health`: whether the server that these settings describe answers on this machine."""

import socket
import ssl
from http.client import HTTPConnection, HTTPException, HTTPSConnection

from openlore.base.config.flags import ServeCommand
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError

_SECONDS = 5
_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def _check(settings: Settings) -> None:
    host, port = _LOOPBACK.get(settings.host, settings.host), settings.http_port or settings.port
    try:
        if settings.http_port and "http" not in settings.proxy.protocol:
            _get_healthz(host, port, uses_tls=bool(settings.tls_cert))
        else:
            socket.create_connection((host, port), _SECONDS).close()
    except (OSError, HTTPException) as error:
        raise ConfigError(f"no healthy server at {host}:{port}: {error}") from None


def _get_healthz(host: str, port: int, uses_tls: bool) -> None:
    connection = HTTPConnection(host, port, _SECONDS)
    if uses_tls:
        # The certificate is for the public name, and nothing secret is sent.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = HTTPSConnection(host, port, timeout=_SECONDS, context=context)
    connection.request("GET", "/healthz")
    if (status := connection.getresponse().status) != 200:
        raise HTTPException(f"HTTP {status}")


command = ServeCommand("health", _check, lambda url, settings: settings)
command.help = "Exit with 0 if the server that was started with the same arguments answers."
