"""Public keys as people paste them."""

import base64

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from twisted.conch.ssh.common import NS
from twisted.conch.ssh.keys import Key

from openlore.access.credentials.public_keys import key_blob

ED25519 = ed25519.Ed25519PrivateKey.generate().public_key().public_bytes_raw()
P256 = ec.generate_private_key(ec.SECP256R1()).public_key()
POINT = P256.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)


@pytest.mark.parametrize(
    "kind, fields",
    [
        ("sk-ssh-ed25519@openssh.com", [ED25519]),
        ("sk-ecdsa-sha2-nistp256@openssh.com", [b"nistp256", POINT]),
    ],
)
def test_a_security_key_is_read_as_the_ssh_server_sees_it(kind, fields):
    blob = b"".join(map(NS, [kind.encode(), *fields, b"ssh:"]))
    line = f"{kind} {base64.b64encode(blob).decode()} yubikey"
    assert key_blob(line) == blob == Key.fromString(blob, "blob").blob()
    with pytest.raises(ValueError, match="cut short"):
        key_blob(f"{kind} {base64.b64encode(blob[:-20]).decode()}")
