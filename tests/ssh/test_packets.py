import pytest
from twisted.conch.ssh.transport import SSHCiphers

from openlore.ssh.packets import CTR_CIPHERS, GCM_CIPHERS, DamagedPacket, Packets, encrypted_packets

IV, KEY, MAC_KEY = (bytes([number]) * 64 for number in (1, 2, 3))
CIPHERS = [*GCM_CIPHERS, *CTR_CIPHERS]


def packets(cipher):
    return encrypted_packets(cipher, b"hmac-sha2-256", IV, KEY, MAC_KEY) if cipher else Packets()


@pytest.mark.parametrize("cipher", [None, *CIPHERS])
def test_messages_of_every_length_arrive_in_turn(cipher):
    sender, receiver = packets(cipher), packets(cipher)
    for number in range(40):
        sealed = sender.seal(number, 94, b"x" * number)
        assert receiver.size(sealed[: receiver.block_size]) == len(sealed)
        assert receiver.open(number, sealed) == b"\x5e" + b"x" * number


@pytest.mark.parametrize("cipher", CIPHERS)
def test_no_byte_can_be_changed_unnoticed(cipher):
    sealed = packets(cipher).seal(0, 94, b"a message")
    for at in range(len(sealed)):
        changed, receiver = (
            sealed[:at] + bytes([sealed[at] ^ 1]) + sealed[at + 1 :],
            packets(cipher),
        )
        with pytest.raises(DamagedPacket):
            receiver.size(changed)
            receiver.open(0, changed)


@pytest.mark.parametrize("cipher", CIPHERS)
def test_a_packet_cannot_be_sent_twice(cipher):
    sealed, receiver = packets(cipher).seal(0, 94, b"once"), packets(cipher)
    receiver.size(sealed)
    receiver.open(0, sealed)
    with pytest.raises(DamagedPacket):
        receiver.size(sealed)
        receiver.open(1, sealed)


@pytest.mark.parametrize(
    "packet",
    [b"\0\0\0\0" + bytes(12), b"\0\0\0\x0d" + bytes(13), b"\0\0\0\x0c\x0b" + bytes(11)],
    ids=["empty", "not whole blocks", "nothing but padding"],
)
def test_a_packet_that_breaks_the_format_is_refused(packet):
    with pytest.raises(DamagedPacket):
        Packets().open(0, packet[: Packets().size(packet)])


def test_the_sequence_number_wraps():
    conch = SSHCiphers(b"aes128-ctr", b"aes128-ctr", b"hmac-sha2-256", b"hmac-sha2-256")
    conch.setKeys(IV, KEY, IV, KEY, MAC_KEY, MAC_KEY)
    sealed = packets(b"aes128-ctr").seal(2**32 + 7, 94, b"late")
    assert conch.verify(7, conch.decrypt(sealed[:-32]), sealed[-32:])
