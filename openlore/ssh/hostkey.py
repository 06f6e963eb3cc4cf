"""The server's own key, made on first start, and its certificate."""

import base64
import contextlib
import os
import time
from functools import cached_property
from pathlib import Path

import attrs
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from twisted.conch.ssh.keys import EncryptedKeyError, FingerprintFormats, Key

from openlore.base.config.files import read_text
from openlore.base.errors import ConfigError
from openlore.base.files import write_atomically
from openlore.ssh.certificates import Untrusted, check_validity, parse_certificate
from openlore.ssh.signatures import CERTIFICATE_SUFFIX, MALFORMED, algorithms_of


@attrs.frozen
class HostKey:
    """A private host key, with its certificate if it has one."""

    private: Key = attrs.field(repr=False)
    certificate: bytes | None = None

    @property
    def public_line(self) -> str:
        """`TYPE BASE64`, as in known_hosts."""
        return f"{self.private.sshType().decode()} {base64.b64encode(self.blob).decode()}"

    @property
    def fingerprint(self) -> str:
        """As `ssh-keygen -l` prints it."""
        digest: str = self.private.fingerprint(FingerprintFormats.SHA256_BASE64)
        return f"SHA256:{digest.rstrip('=')}"

    @cached_property
    def blob(self) -> bytes:
        return bytes(self.private.blob())

    @cached_property
    def algorithms(self) -> list[bytes]:
        plain = algorithms_of(self.private)
        certified = [name + CERTIFICATE_SUFFIX for name in plain] if self.certificate else []
        return certified + plain


def load_host_key(path: Path, certificate_path: Path | None = None) -> HostKey:
    """Read the key at `path`, making one if there is none. Raises `ConfigError`."""
    if not os.path.lexists(path):
        _generate(path)
    return parse_host_key(read_text(path, "host key"), str(path), certificate_path)


def parse_host_key(text: str, origin: str, certificate_path: Path | None = None) -> HostKey:
    key = _private_key(text, origin)
    return HostKey(key, _read_certificate(certificate_path, key) if certificate_path else None)


def _generate(path: Path) -> None:
    key = Ed25519PrivateKey.generate()
    text = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.OpenSSH,
        serialization.NoEncryption(),
    )
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Of two servers that start at once, one wins.
        with contextlib.suppress(FileExistsError):
            write_atomically(path, text, mode=0o600, overwrite=False)
            # ssh-keygen -s wants this file to make a host certificate.
            Path(f"{path}.pub").write_text(HostKey(Key(key)).public_line + "\n")
    except OSError as error:
        raise ConfigError(
            f"cannot create host key {path}: {error.strerror}; name another with --host-key"
        ) from None


def _private_key(text: str, path: str) -> Key:
    try:
        key: Key = Key.fromString(text.strip())
    except EncryptedKeyError:
        raise ConfigError(f"host key {path}: it must not have a passphrase") from None
    except MALFORMED:
        raise ConfigError(f"host key {path}: not a private key in OpenSSH or PEM form") from None
    if key.isPublic():
        raise ConfigError(f"host key {path}: this is the public half; name the private key")
    if not algorithms_of(key):
        raise ConfigError(f"host key {path}: too weak; use Ed25519, ECDSA or RSA of 2048 bits")
    return key


def _read_certificate(path: Path, key: Key) -> bytes:
    text = read_text(path, "host certificate")
    try:
        blob = base64.b64decode(text.split()[1], validate=True)
        certificate = parse_certificate(blob)
        if certificate.type is not serialization.SSHCertificateType.HOST:
            raise Untrusted("this is a user certificate; sign with ssh-keygen -h")
        if Key(certificate.public_key()).blob() != key.blob():
            raise Untrusted("it certifies another key than the host key")
        check_validity(certificate, time.time())
    except Untrusted as error:
        raise ConfigError(f"host certificate {path}: {error}") from None
    except MALFORMED:
        raise ConfigError(f"host certificate {path}: not an OpenSSH certificate") from None
    return blob
