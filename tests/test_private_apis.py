"""What we use of other libraries beyond their documented interfaces.

If one of these fails after an upgrade, the module that its name gives must follow.
"""

import os
import signal

import pytest
from twisted.conch.ssh import channel, connection, service, transport
from twisted.conch.ssh.common import NS
from twisted.internet.testing import StringTransport
from twisted.logger import Logger

from openlore.commands.jq import libjq
from openlore.session.worker.signals import signals_blocked
from openlore.ssh.transport import _key_macs_once


def connected(side):
    side.supportedPublicKeys = [b"ssh-ed25519"]
    side.supportedKeyExchanges = [b"curve25519-sha256"]
    side.makeConnection(StringTransport())
    return side


def test_ssh_transport_reads_conchs_key_exchange_state():
    server = transport.SSHServerTransport()
    assert server._keyExchangeState == server._KEY_EXCHANGE_NONE
    assert connected(server)._keyExchangeState != server._KEY_EXCHANGE_NONE


def test_ssh_transport_supplies_the_host_key_through_conchs_hook():
    class Asked(Exception):
        pass

    class Server(transport.SSHServerTransport):
        def _getHostKeys(self, algorithm):
            raise Asked(algorithm)

    server, client = connected(Server()), connected(transport.SSHClientTransport())
    server.dataReceived(client.transport.value())
    with pytest.raises(Asked, match="ssh-ed25519"):
        server.ssh_KEX_DH_GEX_REQUEST_OLD(NS(bytes([9]) + bytes(31)))


def test_ssh_transport_reads_the_size_of_a_packet_that_is_still_arriving():
    server = connected(transport.SSHServerTransport())
    server.dataReceived(b"SSH-2.0-x\r\n" + (5004).to_bytes(4) + bytes(20))
    assert int.from_bytes(server.first[:4]) == 5004


def test_ssh_transport_computes_macs_as_conch_does():
    keys = transport.SSHCiphers(b"aes128-ctr", b"aes128-ctr", b"hmac-sha2-256", b"hmac-sha2-512")
    keys.setKeys(*(bytes([number]) * 64 for number in range(6)))
    back = transport.SSHCiphers(b"aes128-ctr", b"aes128-ctr", b"hmac-sha2-512", b"hmac-sha2-256")
    back.setKeys(*(bytes([number]) * 64 for number in (2, 3, 0, 1, 5, 4)))
    _key_macs_once(keys)
    assert back.verify(7, b"packet", keys.makeMAC(7, b"packet"))
    assert keys.verify(7, b"packet", back.makeMAC(7, b"packet"))
    assert not keys.verify(8, b"packet", back.makeMAC(7, b"packet"))


@pytest.mark.parametrize(
    "kind",
    [
        transport.SSHServerTransport,
        connection.SSHConnection,
        channel.SSHChannel,
        service.SSHService,
    ],
)
def test_ssh_quiet_replaces_conchs_logger(kind):
    assert isinstance(kind._log, Logger)


def test_worker_signals_blocks_with_the_c_module():
    heard = []
    earlier = signal.signal(signal.SIGUSR1, lambda *_: heard.append("signal"))
    try:
        with signals_blocked():
            signal.raise_signal(signal.SIGUSR1)
            heard.append("work")
        os.getpid()
    finally:
        signal.signal(signal.SIGUSR1, earlier)
    assert heard == ["work", "signal"]


def test_jq_libjq_finds_every_function_that_it_declares():
    library = libjq.LIBRARIES["jq"]
    assert all(callable(getattr(library.c, name)) for name in dir(library.c))
    assert len(dir(library.c)) > 30


def test_jq_libjq_knows_the_layout_of_values():
    library = libjq.LIBRARIES["jq"]
    kinds = [libjq.kind_of(library.parse(text)) for text in b'null false true 1 "" [] {}'.split()]
    assert kinds == list(range(libjq.NULL, libjq.OBJECT + 1))
    for text in (b"", b"a\0b", "Łódź".encode() * 1000):
        assert library.text(library.string(text)) == text
    assert not library.c.jv_invalid().payload
    assert library.c.jv_invalid_with_msg(library.string(b"why")).payload
