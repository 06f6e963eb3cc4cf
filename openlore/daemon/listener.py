"""A listening port whose failures are one clear line."""

import os
import socket
from pathlib import Path
from typing import TYPE_CHECKING, Any

from twisted.application.service import Service
from twisted.internet.defer import Deferred, maybeDeferred
from twisted.internet.error import CannotListenError
from twisted.internet.protocol import Factory

from openlore.base.config.files import read_text
from openlore.base.errors import ConfigError

if TYPE_CHECKING:
    from twisted.internet.ssl import CertificateOptions

_BACKLOG = 1024


class Listener(Service):
    """A TCP port that is open while the service runs. `setting` names the flag for the port."""

    def __init__(
        self, reactor: Any, factory: Factory[Any], host: str, port: int, setting: str
    ) -> None:
        self._reactor = reactor
        self._factory = factory
        self._host = host
        self._port = port
        self._setting = setting
        self._listening: Any = None
        # Tried now, while an error can still reach the terminal: twistd listens after forking.
        try:
            family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            if host == "localhost":
                family, address = socket.AF_INET, ("127.0.0.1", port)
            self._interface = str(address[0])
            socket.create_server((self._interface, port), family=family).close()
        except (OSError, UnicodeError) as error:
            raise self._failure(error) from None

    def privilegedStartService(self) -> None:
        if self._listening is not None:
            return
        try:
            self._listening = self._reactor.listenTCP(
                self._port, self._factory, _BACKLOG, self._interface
            )
        except CannotListenError as error:
            raise self._failure(error.socketError) from None

    def startService(self) -> None:
        self.privilegedStartService()
        super().startService()

    def stopService(self) -> Deferred[Any] | None:
        super().stopService()
        listening, self._listening = self._listening, None
        return maybeDeferred(listening.stopListening) if listening else None

    def _failure(self, error: Exception) -> ConfigError:
        number = getattr(error, "errno", None)
        if isinstance(error, socket.gaierror) or not number:
            return ConfigError(f"cannot listen on {self._host}: no such address; check --host")
        return ConfigError(
            f"cannot listen on {self._host}:{self._port}: {os.strerror(number).lower()}; "
            f"choose another port with {self._setting}"
        )


def with_tls(factory: Factory[Any], certificate_path: Path, key_path: Path) -> Factory[Any]:
    """`factory`, behind TLS. Raises `ConfigError`."""
    from twisted.protocols.tls import TLSMemoryBIOFactory

    return TLSMemoryBIOFactory(tls_options(certificate_path, key_path), False, factory)


def tls_options(certificate_path: Path, key_path: Path) -> "CertificateOptions":
    """Load a key and its certificate, or a chain that starts with it. Raises `ConfigError`."""
    from cryptography import x509
    from OpenSSL import SSL, crypto
    from twisted.internet import ssl

    try:
        parsed = x509.load_pem_x509_certificates(
            read_text(certificate_path, "TLS certificate").encode()
        )
    except ValueError:
        raise ConfigError(f"TLS certificate {certificate_path}: not in PEM form") from None
    own, *chain = map(crypto.X509.from_cryptography, parsed)
    try:
        key = crypto.load_privatekey(
            crypto.FILETYPE_PEM, read_text(key_path, "TLS key").encode(), passphrase=b""
        )
    except crypto.Error:
        raise ConfigError(f"TLS key {key_path}: not a PEM key without a passphrase") from None
    options = ssl.CertificateOptions(
        key, own, extraCertChain=chain, raiseMinimumTo=ssl.TLSVersion.TLSv1_2
    )
    try:
        options.getContext()
    except SSL.Error:
        raise ConfigError(f"TLS key {key_path}: it does not match {certificate_path}") from None
    return options
