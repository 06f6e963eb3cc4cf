"""What we use of other libraries beyond their documented interfaces.

If one of these fails after an upgrade, the module that its name gives must follow.
"""

import os
import signal

import pytest
from cryptography.hazmat.primitives.asymmetric import ed25519
from twisted.conch.ssh import channel, connection, keys, service, transport
from twisted.conch.ssh.common import NS
from twisted.internet.testing import StringTransport
from twisted.logger import Logger

from openlore.commands.jq import libjq
from openlore.session.worker.signals import signals_blocked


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


def test_ssh_transport_takes_packets_and_keys_over_from_conch():
    class Server(transport.SSHServerTransport):
        def _getHostKeys(self, algorithm):
            return key.public(), key

        def _keySetup(self, secret, exchange_hash):
            self.sessionID = exchange_hash
            derived.append(self._getKey(b"A", secret, exchange_hash))

    key, derived = keys.Key(ed25519.Ed25519PrivateKey.generate()), []
    server, client = connected(Server()), connected(transport.SSHClientTransport())
    server.dataReceived(client.transport.value())
    server.ssh_KEX_DH_GEX_REQUEST_OLD(NS(bytes([9]) + bytes(31)))
    assert [len(each) >= 64 for each in derived] == [True]
    assert (server.buf, server._blockedByKeyExchange) == (b"", [])
    assert not server._allowedKeyExchangeMessageType(connection.MSG_CHANNEL_DATA)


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
