import contextlib
import socket
import struct
import subprocess
from subprocess import PIPE

import paramiko
import pytest
from twisted.conch.ssh.common import NS
from twisted.internet.address import IPv4Address, IPv6Address
from twisted.internet.task import Clock

from openlore.base.config.limits import Limits
from openlore.base.config.settings import Settings
from openlore.session.sessions import Sessions
from openlore.ssh.factory import LoreSSHFactory
from openlore.ssh.hostkey import load_host_key
from openlore.ssh.transport import Transport
from support.daemon import Daemon, wait_until

CONFIG = """
motd: Mind the limits.
limits:
  connections: 4
  channels: 3
  sftp_handles: 5
  auth_time: 3s
  idle_time: 2s
  client_wait: 1s
  command_size: 1KiB
"""


@pytest.fixture(scope="module")
def strict(tmp_path_factory, served):
    with Daemon(tmp_path_factory.mktemp("strict"), served, config=CONFIG) as running:
        yield running
    assert "Traceback" not in running.log


@contextlib.contextmanager
def logged_in(daemon):
    with paramiko.Transport(("127.0.0.1", daemon.port)) as transport:
        transport.start_client()
        transport.auth_none("a")
        yield transport


def connect(daemon):
    return socket.create_connection(("127.0.0.1", daemon.port), timeout=20)


def until_closed(connection):
    return b"".join(iter(lambda: connection.recv(65536), b""))


def packet(payload):
    padding = 4 + -(len(payload) + 9) % 8
    return NS(bytes([padding]) + payload + bytes(padding))


def test_connections(strict):
    with contextlib.ExitStack() as held:
        for _ in range(4):
            held.enter_context(connect(strict)).recv(1)
        result = strict.ssh("true")
    assert result.returncode == 255
    assert b"limits.connections is 4" in result.stderr
    wait_until(lambda: strict.ssh("true").returncode == 0)


def test_connections_from_one_address(tmp_path):
    settings = Settings(limits=Limits(connections_per_address=1))
    factory = LoreSSHFactory(None, load_host_key(tmp_path / "key"), Sessions(settings, Clock()))

    def admitted(host):
        address = (IPv6Address if ":" in host else IPv4Address)("TCP", host, 1)
        return isinstance(factory.buildProtocol(address), Transport)

    hosts = ["192.0.2.1", "192.0.2.2", "2001:db8::1", "2001:db8:1::1", "127.0.0.1", "127.0.0.1"]
    assert all(map(admitted, hosts))
    assert not any(map(admitted, ["192.0.2.1", "::ffff:192.0.2.2", "2001:db8::2"]))


def test_time_to_log_in_runs_from_the_connect(strict):
    with connect(strict) as silent:
        assert b"limits.auth_time is 3 s" in until_closed(silent)


def test_idle_shells_and_connections_end_but_sftp_stays(strict):
    shell, bare = strict.ssh_command(flags=["-tt"]), strict.ssh_command(flags=["-N"])
    with (
        logged_in(strict) as transport,
        transport.open_sftp_client() as sftp,
        subprocess.Popen(shell, stdin=PIPE, stdout=PIPE) as idle,
    ):
        assert b"limits.idle_time is 2 s" in subprocess.run(bare, capture_output=True).stderr
        output = idle.stdout.read()
        assert output.startswith(b"Mind the limits.\r\nlore:/docs $ ")
        assert b"limits.idle_time is 2 s" in output
        assert sftp.stat("a.md").st_size == 5


def test_a_command_waits_only_so_long_for_input(strict):
    with subprocess.Popen(strict.ssh_command("cat"), stdin=PIPE, stderr=PIPE) as ssh:
        assert b"limits.client_wait is 1 s" in ssh.stderr.read()
        assert ssh.wait() == 124


def test_an_oversized_command_in_a_script_ends_it(strict):
    result = strict.ssh(input="cat <<END\n" + "echo inside\n" * 200 + "END\n")
    assert (result.stdout, result.returncode) == (b"", 1)
    assert b"limits.command_size is 1 KiB" in result.stderr


def test_channels(strict):
    with logged_in(strict) as transport:
        channels = [transport.open_session() for _ in range(3)]
        with pytest.raises(paramiko.ChannelException, match="Resource shortage"):
            transport.open_session()
        channels[0].close()
        channel = transport.open_session()
        channel.exec_command("exit 5")
        assert channel.recv_exit_status() == 5


def test_sftp_handles_are_counted_for_the_whole_connection(strict):
    with logged_in(strict) as transport:
        first, second = transport.open_sftp_client(), transport.open_sftp_client()
        files = [first.open("a.md") for _ in range(5)]
        with pytest.raises(OSError, match=r"limits\.sftp_handles is 5"):
            second.open("a.md")
        files.pop().close()
        assert second.open("a.md").read() == b"kiwi\n"


def test_input_sent_before_the_command_is_kept(strict):
    with logged_in(strict) as transport:
        channel = transport.open_session()
        channel.sendall(b"early\n")
        channel.exec_command("rev")
        channel.shutdown_write()
        assert channel.makefile().read() == b"ylrae\n"


def test_a_signal_stops_the_command(daemon):
    with logged_in(daemon) as transport:
        channel = transport.open_session()
        channel.exec_command("echo up; sleep 25")
        channel.recv(3)
        request = b"\x62" + struct.pack("!L", channel.remote_chanid) + NS("signal") + b"\0"
        transport._send_user_message(paramiko.Message(request + NS("INT")))
        assert channel.recv_exit_status() == 130


@pytest.mark.parametrize(
    ("sent", "reason"),
    [
        (struct.pack("!L", 300_004) + bytes(8), b"limits.packet_size is 256 KiB"),
        (packet(b"\x05" + NS("ssh-userauth")), b"service not available"),
        (packet(b"\x05" + NS("ssh-connection")), b"service not available"),
        (packet(b"\x14short"), b"malformed message 20"),
        (packet(b"\x15"), b"malformed message 21"),
        (packet(b"\x1e" + NS(bytes(32))), b"malformed message 30"),
        (packet(b"\x22" + bytes(12)), b"malformed message 34"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_broken_handshake_is_ended_with_a_reason(strict, sent, reason):
    with connect(strict) as connection:
        connection.sendall(b"SSH-2.0-test\r\n" + sent)
        assert reason in until_closed(connection)
