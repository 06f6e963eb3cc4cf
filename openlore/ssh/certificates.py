"""OpenSSH certificates: reading them, and deciding whether one is trusted."""

import base64
import ipaddress
from collections.abc import Collection
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.serialization import (
    SSHCertificate,
    SSHCertificateType,
    load_ssh_public_identity,
)
from twisted.conch.ssh.common import NS, getNS
from twisted.conch.ssh.keys import Key

from openlore.base.config.files import read_text
from openlore.base.errors import ConfigError
from openlore.ssh.signatures import MALFORMED, SIGNATURE_ALGORITHMS, algorithms_of


class Untrusted(Exception):
    """A certificate proves nothing; the message says why."""


def parse_certificate(blob: bytes) -> SSHCertificate:
    """The certificate in a wire-format blob. Raises one of `MALFORMED`."""
    certificate = load_ssh_public_identity(getNS(blob)[0] + b" " + base64.b64encode(blob))
    if not isinstance(certificate, SSHCertificate):
        raise ValueError("a plain key, not a certificate")
    return certificate


def load_authorities(path: Path) -> frozenset[bytes]:
    """The blobs of the CA keys in a file with one public key a line."""
    blobs = set()
    for number, line in enumerate(read_text(path, "CA keys").splitlines(), 1):
        words = line.split()
        if not words or words[0].startswith("#"):
            continue
        if words[0] == "cert-authority":
            del words[0]
        try:
            key = Key.fromString(base64.b64decode(words[1], validate=True), type="blob")
        except MALFORMED:
            raise ConfigError(
                f"{path}:{number}: expected a CA's public key, such as 'ssh-ed25519 AAAA...'"
            ) from None
        if not algorithms_of(key):
            raise ConfigError(f"{path}:{number}: the key is too weak; use Ed25519")
        blobs.add(key.blob())
    if not blobs:
        raise ConfigError(f"CA keys {path}: the file holds no key")
    return frozenset(blobs)


def trusted_principals(
    blob: bytes, authorities: Collection[bytes], address: str, now: float
) -> list[str]:
    """The names that a user certificate vouches for. Raises `Untrusted`."""
    try:
        certificate = parse_certificate(blob)
        _check_signature(certificate, blob, authorities)
        if certificate.type is not SSHCertificateType.USER:
            raise Untrusted("not a user certificate")
        check_validity(certificate, now)
        for option, value in certificate.critical_options.items():
            if option != b"source-address":
                raise Untrusted("the certificate has a critical option that is not supported")
            if not _within(address, value.decode()):
                raise Untrusted("the certificate is not valid from this address")
        return [name.decode() for name in certificate.valid_principals]
    except MALFORMED:
        raise Untrusted("the certificate is malformed") from None


def check_validity(certificate: SSHCertificate, now: float) -> None:
    if now < certificate.valid_after:
        raise Untrusted("the certificate is not valid yet")
    if now >= certificate.valid_before:
        raise Untrusted("the certificate has expired")


def _check_signature(
    certificate: SSHCertificate, blob: bytes, authorities: Collection[bytes]
) -> None:
    # verify_cert_signature() checks against the key that the certificate itself names.
    authority = Key(certificate.signature_key()).blob()
    if authority not in authorities:
        raise Untrusted("the certificate's CA is not trusted")
    try:
        certificate.verify_cert_signature()
    except InvalidSignature:
        raise Untrusted("the certificate's signature is wrong") from None
    # The signature is the last field, right after the CA's key.
    signature = getNS(blob.rpartition(NS(authority))[2])[0]
    if getNS(signature)[0] not in SIGNATURE_ALGORITHMS:
        raise Untrusted("the certificate is signed with SHA-1")


def _within(address: str, networks: str) -> bool:
    peer = ipaddress.ip_address(address)
    return any(peer in ipaddress.ip_network(each.strip()) for each in networks.split(","))
