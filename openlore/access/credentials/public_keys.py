"""Parsing SSH public keys as people paste them."""

import base64
import hashlib
import re

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_ssh_public_key

_TYPES = (
    r"ssh-(?:ed25519|rsa)|ecdsa-sha2-nistp\d+|sk-(?:ssh-ed25519|ecdsa-sha2-nistp256)@openssh\.com"
)
_KEY = re.compile(rf"(?:^|\s)({_TYPES})\s+([A-Za-z0-9+/=]+)(?!\S)")


def key_blob(line: str) -> bytes:
    """The wire form of an authorized_keys line. Raises `ValueError` with the cause."""
    if "PRIVATE KEY" in line:
        raise ValueError("this is a private key; give the public one, from the .pub file")
    line = line.lstrip("\ufeff").strip()
    found = _KEY.search(line)
    if not found:
        raise ValueError("expected an Ed25519, ECDSA or RSA key, as in 'ssh-ed25519 AAAA…'")
    if found.start():
        raise ValueError("options before the key, such as from=, are not supported")
    if "\n" in line and _KEY.search(line, found.end()):
        raise ValueError("there is more than one key here")
    try:
        load_ssh_public_key(f"{found[1]} {found[2]}".encode())
        return base64.b64decode(found[2])
    except (ValueError, UnsupportedAlgorithm):
        raise ValueError(f"the {found[1]} key is cut short or damaged") from None


def fingerprint(blob: bytes) -> str:
    """A key's fingerprint, as `ssh-keygen -l` prints it."""
    return "SHA256:" + base64.b64encode(hashlib.sha256(blob).digest()).decode().rstrip("=")
