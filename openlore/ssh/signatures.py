"""Which keys and signature algorithms count, and the check of a login signature."""

import struct
import warnings
from hashlib import sha256

from cryptography.exceptions import UnsupportedAlgorithm
from twisted.conch.ssh.common import getNS
from twisted.conch.ssh.keys import BadKeyError, Key

# No DSA, and no RSA with SHA-1.
SIGNATURE_ALGORITHMS = (
    b"ssh-ed25519",
    b"ecdsa-sha2-nistp256",
    b"ecdsa-sha2-nistp384",
    b"ecdsa-sha2-nistp521",
    b"sk-ssh-ed25519@openssh.com",
    b"sk-ecdsa-sha2-nistp256@openssh.com",
    b"rsa-sha2-512",
    b"rsa-sha2-256",
)
RSA_BITS = range(2048, 16384 + 1)
CERTIFICATE_SUFFIX = b"-cert-v01@openssh.com"

# What Conch and cryptography raise for bytes that are not what they should be.
MALFORMED = (BadKeyError, UnsupportedAlgorithm, ValueError, IndexError, struct.error)

_USER_PRESENT = 0x01

# Conch asks of every key whether it is a DSA key, and cryptography warns at the very question.
warnings.filterwarnings("ignore", "DSA is deprecated", module=r"twisted\.conch\.")


def algorithms_of(key: Key) -> list[bytes]:
    """The algorithms with which `key` may sign; none if the key is too weak."""
    if key.type() == "RSA" and key.size() not in RSA_BITS:
        return []
    return [name for name in key.supportedSignatureAlgorithms() if name in SIGNATURE_ALGORITHMS]


def verify(key: Key, algorithm: bytes, signature: bytes, message: bytes) -> bool:
    """Whether `signature` is `key`'s over `message`, made with the announced algorithm."""
    try:
        used, _, trailer = getNS(signature, 2)
        if used != algorithm.removesuffix(CERTIFICATE_SUFFIX) or used not in algorithms_of(key):
            return False
        if key.isSecurityKey():
            # A hardware key signs its flags and counter too. Conch never looks at the flags.
            if len(trailer) != 5 or not trailer[0] & _USER_PRESENT:
                return False
            message = sha256(key.application).digest() + trailer + sha256(message).digest()
        return bool(key.verify(signature, message))
    except MALFORMED:
        return False
