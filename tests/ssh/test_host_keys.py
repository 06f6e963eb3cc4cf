"""Which host key a client is shown."""

import socket
import subprocess

import paramiko
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from twisted.conch.ssh.keys import Key
from twisted.conch.ssh.transport import MSG_KEXINIT

from openlore.ssh.derived_keys import ecdsa_key, rsa_key
from openlore.ssh.hostkey import HostKey, load_host_key
from support.daemon import make_key, public_key
from support.programs import require


@pytest.mark.parametrize(
    ("algorithms", "kind"),
    [
        ("ecdsa-sha2-nistp256,rsa-sha2-512", "ecdsa-sha2-nistp256"),
        ("rsa-sha2-512", "ssh-rsa"),
        ("rsa-sha2-256", "ssh-rsa"),
    ],
)
def test_a_client_without_ed25519_gets_another_key(daemon, tmp_path, algorithms, kind):
    known = f"UserKnownHostsFile={tmp_path}/known"
    done = daemon.ssh("echo hi", options=[known, f"HostKeyAlgorithms={algorithms}"])
    assert (done.stdout, done.returncode) == (b"hi\n", 0)
    assert (tmp_path / "known").read_text().split()[1] == kind
    assert daemon.ssh("true", options=[known, "StrictHostKeyChecking=yes"]).returncode == 0


def test_sha1_is_not_offered(daemon):
    assert (
        b"no matching host key"
        in daemon.ssh("true", options=["HostKeyAlgorithms=ssh-rsa", "LogLevel=INFO"]).stderr
    )


def test_clients_that_know_the_ed25519_key_get_that_one(daemon, tmp_path):
    known = tmp_path / "known"
    known.write_text(
        f"[127.0.0.1]:{daemon.port} {public_key(daemon.home / '.ssh/openlore_ed25519')}\n"
    )
    options = [f"UserKnownHostsFile={known}", "StrictHostKeyChecking=yes"]
    assert daemon.ssh("true", options=options).returncode == 0
    with paramiko.Transport(("127.0.0.1", daemon.port)) as transport:
        transport.get_security_options().key_types = ["ecdsa-sha2-nistp256", "ssh-ed25519"]
        transport.start_client()
        assert transport.get_remote_server_key().get_name() == "ssh-ed25519"
    remote = f":sftp,host=127.0.0.1,port={daemon.port},key_file='{make_key(tmp_path / 'key')}'"
    remote += f",known_hosts_file='{known}':/docs/a.md"
    done = subprocess.run([require("rclone"), "--config=", "cat", remote], capture_output=True)
    assert done.stdout == b"kiwi\n", done.stderr


def test_a_client_that_waits_for_the_servers_offer_gets_it(daemon):
    with socket.create_connection(("127.0.0.1", daemon.port), timeout=30) as connection:
        connection.sendall(b"SSH-2.0-patient\r\n")
        with connection.makefile("rb") as stream:
            stream.readline()
            assert stream.read(6)[5] == MSG_KEXINIT


def test_the_derived_keys_never_change():
    main = Key(Ed25519PrivateKey.from_private_bytes(bytes(range(32))))
    assert (
        HostKey(ecdsa_key(main)).fingerprint == "SHA256:LlM/XxXTkfKc7EpzX4usBIEIUsOv2QFBmVGtoJozQys"
    )
    assert (
        HostKey(rsa_key(main)).fingerprint == "SHA256:ea/D9HPh9GVB+Ha+hI5UXtsfFjCH7t7XCbGECr8Eg+k"
    )


def test_each_main_key_has_derived_keys_of_its_own(tmp_path):
    kinds = [["ed25519"], ["ed25519"], ["ecdsa", "-b", "384"], ["rsa", "-b", "2048"]]
    mains = [load_host_key(make_key(tmp_path / str(n), *kind)) for n, kind in enumerate(kinds)]
    assert len({ecdsa_key(main.private).blob() for main in mains}) == len(kinds)
