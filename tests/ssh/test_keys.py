"""Key files, certificates and signatures, without a server."""

import base64
import stat
import subprocess
from hashlib import sha256

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from twisted.conch.ssh.common import NS
from twisted.conch.ssh.keys import Key

from openlore.base.errors import ConfigError
from openlore.ssh.certificates import Untrusted, load_authorities, trusted_principals
from openlore.ssh.hostkey import load_host_key
from openlore.ssh.signatures import verify
from support.daemon import make_key, public_key
from support.programs import require


def keygen(*words):
    return subprocess.run([require("ssh-keygen"), *words], check=True, capture_output=True).stdout


def certify(authority, key, *options):
    keygen("-s", authority, "-I", "test", *options, f"{key}.pub")
    return key.with_name(f"{key.name}-cert.pub")


@pytest.fixture(scope="module")
def rsa(tmp_path_factory):
    return make_key(tmp_path_factory.mktemp("rsa") / "key", "rsa", "-b", "2048")


def test_a_host_key_is_made_once_and_is_private(tmp_path):
    path = tmp_path / ".ssh" / "key"
    key = load_host_key(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert sorted(each.name for each in path.parent.iterdir()) == ["key", "key.pub"]
    assert load_host_key(path).public_line == key.public_line == public_key(path)
    assert keygen("-y", "-f", path).decode().strip() == key.public_line
    assert keygen("-l", "-f", path).decode().split()[1] == key.fingerprint


def test_an_rsa_host_key_never_signs_with_sha1(rsa):
    assert load_host_key(rsa).algorithms == [b"rsa-sha2-512", b"rsa-sha2-256"]


def test_unusable_host_keys(tmp_path):
    (tmp_path / "junk").write_text("junk")
    (tmp_path / "empty").touch()
    (tmp_path / "cut").write_text(make_key(tmp_path / "good").read_text()[:200])
    make_key(tmp_path / "locked", "ed25519", "-N", "passphrase")
    make_key(tmp_path / "weak", "rsa", "-b", "1024")
    for name, cause in {
        "junk": "not a private key",
        "empty": "not a private key",
        "cut": "not a private key",
        "good.pub": "the public half",
        "locked": "passphrase",
        "weak": "too weak",
        ".": "Is a directory",
        "junk/key": "cannot create host key",
    }.items():
        with pytest.raises(ConfigError, match=cause):
            load_host_key(tmp_path / name)
    assert (tmp_path / "junk").read_text() == "junk"


def test_unusable_host_certificates(tmp_path):
    authority, host, other = (make_key(tmp_path / name) for name in ("ca", "host", "other"))
    for subject, options, cause in [
        (host, [], "a user certificate"),
        (host, ["-h", "-V", "-2h:-1h"], "expired"),
        (other, ["-h"], "another key"),
    ]:
        with pytest.raises(ConfigError, match=cause):
            load_host_key(host, certify(authority, subject, *options))
    with pytest.raises(ConfigError, match="not an OpenSSH certificate"):
        load_host_key(host, tmp_path / "host.pub")


def test_the_file_of_authorities(tmp_path, rsa):
    path, line = tmp_path / "authorities", public_key(make_key(tmp_path / "ca"))
    path.write_text(f"\ufeff# ours\r\n{line}\r\n\r\ncert-authority {public_key(rsa)}")
    assert len(load_authorities(path)) == 2
    for text, cause in [("# none\n", "holds no key"), (f"{line}\n{line[:40]}", ":2: expected")]:
        path.write_text(text)
        with pytest.raises(ConfigError, match=cause):
            load_authorities(path)


def test_a_certificate_must_be_intact_and_strongly_signed(tmp_path, rsa):
    key, authorities = make_key(tmp_path / "key"), load_authorities(rsa.with_suffix(".pub"))

    def blob(*options):
        return base64.b64decode(certify(rsa, key, *options).read_text().split()[1])

    assert trusted_principals(blob("-n", "intern"), authorities, "::1", 1) == ["intern"]
    for bad, cause in [
        (blob("-n", "intern").replace(b"intern", b"leader"), "signature is wrong"),
        (blob("-n", "intern", "-t", "ssh-rsa"), "SHA-1"),
        (blob("-n", "intern", "-h"), "not a user certificate"),
        (blob("-n", "intern")[:-9], "malformed"),
    ]:
        with pytest.raises(Untrusted, match=cause):
            trusted_principals(bad, authorities, "::1", 1)


def test_a_signature_must_use_the_announced_modern_algorithm(rsa):
    key = Key.fromFile(str(rsa))
    strong, weak = key.sign(b"text", b"rsa-sha2-256"), key.sign(b"text", b"ssh-rsa")
    assert verify(key, b"rsa-sha2-256", strong, b"text")
    assert not verify(key, b"rsa-sha2-256", strong, b"other")
    assert not verify(key, b"rsa-sha2-256", weak, b"text")
    assert not verify(key, b"ssh-rsa", weak, b"text")
    assert not verify(key, b"rsa-sha2-256", b"", b"text")


@pytest.mark.parametrize("touched", [True, False])
def test_a_hardware_key_must_have_been_touched(touched):
    name, private = b"sk-ssh-ed25519@openssh.com", Ed25519PrivateKey.generate()
    key = Key.fromString(
        NS(name) + NS(private.public_key().public_bytes_raw()) + NS("ssh:"), "blob"
    )
    trailer = bytes([touched]) + bytes(4)
    signed = private.sign(sha256(b"ssh:").digest() + trailer + sha256(b"text").digest())
    assert verify(key, name, NS(name) + NS(signed) + trailer, b"text") is touched
