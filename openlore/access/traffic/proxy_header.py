"""Parses the PROXY protocol's header, versions 1 and 2, without doing I/O."""

from ipaddress import IPv4Address, IPv6Address

from attrs import frozen

_TEXT = b"PROXY "
_LONGEST_TEXT = 107
_BINARY = b"\r\n\r\n\0\r\nQUIT\n"
_FIXED_PART = 16
_LOCAL, _PROXY = 0x20, 0x21
_TEXT_FAMILIES = {"TCP4": IPv4Address, "TCP6": IPv6Address}
_BINARY_FAMILIES = {1: (IPv4Address, 4), 2: (IPv6Address, 16)}


@frozen
class ProxyHeader:
    """A parsed header: its size in bytes, and the client's address."""

    size: int
    #: None when the proxy speaks for itself, as in a health check.
    host: str | None = None
    port: int = 0


def parse_header(data: bytes) -> ProxyHeader | None:
    """Parse the header that starts `data`. None if incomplete; `ValueError` if malformed."""
    if data.startswith(_TEXT):
        return _parse_text(data)
    if data.startswith(_BINARY):
        return _parse_binary(data)
    if _TEXT.startswith(data) or _BINARY.startswith(data):
        return None
    raise ValueError("it sent no PROXY header")


def _parse_text(data: bytes) -> ProxyHeader | None:
    line, ended, _ = data[:_LONGEST_TEXT].partition(b"\r\n")
    if not ended:
        if len(data) >= _LONGEST_TEXT:
            raise ValueError("its PROXY line does not end")
        return None
    size = len(line) + len(ended)
    family, *fields = line.decode("latin-1").split(" ")[1:]
    if family == "UNKNOWN":
        return ProxyHeader(size)
    try:
        source, _, port, _ = fields
        return ProxyHeader(size, str(_TEXT_FAMILIES[family](source)), int(port))
    except (KeyError, ValueError):
        raise ValueError("its PROXY line is malformed") from None


def _parse_binary(data: bytes) -> ProxyHeader | None:
    if len(data) < _FIXED_PART:
        return None
    command, family, size = data[12], data[13] >> 4, _FIXED_PART + int.from_bytes(data[14:16])
    if command not in (_LOCAL, _PROXY):
        raise ValueError("its PROXY header has an unknown version or command")
    if len(data) < size:
        return None
    if command == _LOCAL or family not in _BINARY_FAMILIES:
        return ProxyHeader(size)
    kind, width = _BINARY_FAMILIES[family]
    addresses = data[_FIXED_PART:size]
    if len(addresses) < 2 * width + 4:
        raise ValueError("its PROXY header is too short for its addresses")
    port = int.from_bytes(addresses[2 * width : 2 * width + 2])
    return ProxyHeader(size, str(kind(addresses[:width])), port)
