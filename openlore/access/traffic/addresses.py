"""Normalises client addresses, groups them for limits, and reads forwarded headers."""

import re
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address, ip_network

_IPV6_PREFIX = 64
_WITH_PORT = re.compile(r"\[(.*)\](?::[\w.-]+)?|([0-9.]+):[\w.-]+")
_FORWARDED_FOR = re.compile(r'(?:^|;)\s*for="?([^";]*)', re.I)


@lru_cache(maxsize=1024)
def _parsed(host: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(host.partition("%")[0])
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def plain(host: str) -> str:
    """Normalise an address: an IPv4-mapped IPv6 address becomes plain IPv4."""
    return str(_parsed(host) or host)


@lru_cache(maxsize=1024)
def network_of(host: str) -> str:
    """Return the key that limits count by: an IPv4 address, or an IPv6 address's /64."""
    address = _parsed(host)
    if isinstance(address, IPv6Address):
        return str(IPv6Network((int(address), _IPV6_PREFIX), strict=False))
    return str(address or host)


def is_local(host: str) -> bool:
    """Whether `host` is loopback, or is no IP address, as for a caller in this process."""
    address = _parsed(host)
    return address is None or address.is_loopback


class Proxies:
    """The networks of the trusted proxies."""

    def __init__(self, trusted: Iterable[str]) -> None:
        self._networks = tuple(map(ip_network, trusted))

    def __bool__(self) -> bool:
        return bool(self._networks)

    def trusts(self, host: str) -> bool:
        address = _parsed(host)
        return address is not None and any(address in network for network in self._networks)

    def client_behind(self, peer: str, header: str, value: str) -> str:
        """Return the client's address: the nearest forwarded hop that is not a trusted proxy.

        Each proxy appends the address that it saw, so the client may have forged anything further
        left.
        """
        client = peer
        for hop in reversed(value.split(",")):
            if not self.trusts(client) or not (address := _parsed(_host_in(hop, header))):
                break
            client = str(address)
        return client


def _host_in(hop: str, header: str) -> str:
    if header.lower() == "forwarded":
        found = _FORWARDED_FOR.search(hop)
        hop = found[1] if found else ""
    with_port = _WITH_PORT.fullmatch(hop := hop.strip())
    return (with_port[1] or with_port[2] or "") if with_port else hop
