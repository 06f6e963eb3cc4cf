"""Tells local, private and public hosts apart."""

import ipaddress

_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_loopback(host: str) -> bool:
    """Whether an address or a name can be reached from this machine only."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def is_public(address: str) -> bool:
    """Whether an IP address is on the internet, or wraps an IPv4 address that is."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv4Address):
        return ip.is_global and not ip.is_multicast
    translated = ipaddress.ip_address(ip.packed[12:]) if ip in _NAT64 else None
    if wrapped := ip.ipv4_mapped or ip.sixtofour or translated:
        return is_public(str(wrapped))
    return ip in _GLOBAL_UNICAST and ip.is_global
