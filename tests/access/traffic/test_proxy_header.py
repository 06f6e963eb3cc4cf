import contextlib
from ipaddress import ip_address

import pytest
from hypothesis import given, strategies

from openlore.access.traffic.proxy_header import ProxyHeader, parse_header

BINARY = b"\r\n\r\n\0\r\nQUIT\n"


def binary(command, family, rest=b""):
    return BINARY + bytes([command, family]) + len(rest).to_bytes(2) + rest


def addresses(source, destination):
    return ip_address(source).packed + ip_address(destination).packed + b"\x01\x00\x00\x16"


@pytest.mark.parametrize(
    ("header", "host", "port"),
    [
        (b"PROXY TCP4 192.0.2.1 192.0.2.2 256 22\r\n", "192.0.2.1", 256),
        (b"PROXY TCP6 2001:DB8:0::1 ::1 256 22\r\n", "2001:db8::1", 256),
        (b"PROXY UNKNOWN\r\n", None, 0),
        (b"PROXY UNKNOWN ::1 ::1 1 2\r\n", None, 0),
        (binary(0x21, 0x11, addresses("192.0.2.1", "192.0.2.2")), "192.0.2.1", 256),
        (binary(0x21, 0x21, addresses("2001:db8::1", "::1") + b"\4\0\1x"), "2001:db8::1", 256),
        (binary(0x20, 0x11, addresses("192.0.2.1", "192.0.2.2")), None, 0),
        (binary(0x20, 0), None, 0),
        (binary(0x21, 0x31, bytes(216)), None, 0),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_header_is_read_once_all_of_it_has_come(header, host, port):
    assert [parse_header(header[:size]) for size in range(len(header))] == [None] * len(header)
    assert parse_header(header + b"SSH-2.0\r\n") == ProxyHeader(len(header), host, port)


@pytest.mark.parametrize(
    "data",
    [
        b"SSH-2.0-OpenSSH\r\n",
        b"PROXY \r\n",
        b"PROXY TCP4 example.com 192.0.2.2 1 2\r\n",
        b"PROXY TCP4 ::1 ::1 1 2\r\n",
        b"PROXY TCP4 192.0.2.1 192.0.2.2\r\n",
        b"PROXY TCP4 " + b"1" * 200,
        binary(0x31, 0x11, bytes(12)),
        binary(0x21, 0x21, bytes(12)),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_anything_else_is_refused(data):
    with pytest.raises(ValueError, match="PROXY"):
        parse_header(data)


@given(strategies.sampled_from([b"PROXY ", b"PROXY TCP6 ", BINARY + b"\x21"]), strategies.binary())
def test_no_input_raises_another_error_or_overruns(start, rest):
    with contextlib.suppress(ValueError):
        header = parse_header(start + rest)
        assert header is None or header.size <= len(start + rest)
