"""An HTTPS agent that connects only to public addresses, for URLs that a stranger chose."""

import socket
from collections.abc import Collection
from contextlib import suppress
from ipaddress import IPv6Address, ip_address, ip_network
from typing import Any

from attrs import frozen
from twisted.internet.defer import Deferred
from twisted.internet.endpoints import HostnameEndpoint, wrapClientTLS
from twisted.internet.error import ConnectError
from twisted.internet.interfaces import IStreamClientEndpoint
from twisted.internet.threads import deferToThreadPool
from twisted.web.client import URI, Agent, BrowserLikePolicyForHTTPS
from twisted.web.iweb import IAgentEndpointFactory
from zope.interface import implementer

from openlore.base.errors import Forbidden

_CONNECT_SECONDS = 2
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")


def is_public(address: str) -> bool:
    """Whether an IP address is on the internet, or wraps an IPv4 address that is."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if (
            wrapped := ip.ipv4_mapped
            or ip.sixtofour
            or (ip in _NAT64 and ip_address(ip.packed[12:]))
        ):
            return is_public(str(wrapped))
        return ip in _GLOBAL_UNICAST and ip.is_global
    return ip.is_global and not ip.is_multicast


def public_agent(reactor: Any, private_hosts: Collection[str] = ()) -> Any:
    """Its requests raise `Forbidden` for a host with a private address, unless that is listed."""
    return Agent.usingEndpointFactory(reactor, _Endpoints(reactor, private_hosts))


@implementer(IAgentEndpointFactory)
@frozen
class _Endpoints:
    reactor: Any
    private_hosts: Collection[str]

    def endpointForURI(self, uri: URI) -> IStreamClientEndpoint:
        host = uri.host.decode("ascii").lower()
        return _PublicEndpoint(self.reactor, host, uri.port, host in self.private_hosts)


@implementer(IStreamClientEndpoint)
@frozen
class _PublicEndpoint:
    """Connects to the very addresses that it checked, so that DNS cannot change in between."""

    reactor: Any
    host: str
    port: int
    may_be_private: bool

    def connect(self, protocolFactory: Any) -> Deferred[Any]:
        return Deferred.fromCoroutine(self._connect(protocolFactory))

    async def _connect(self, factory: Any) -> Any:
        pool = self.reactor.getThreadPool()
        found = await deferToThreadPool(
            self.reactor, pool, socket.getaddrinfo, self.host, self.port, type=socket.SOCK_STREAM
        )
        *others, last = addresses = [str(entry[4][0]) for entry in found]
        if not (self.may_be_private or all(map(is_public, addresses))):
            raise Forbidden(f"{self.host} is not a public address")
        for address in others:
            with suppress(ConnectError):
                return await self._endpoint(address).connect(factory)
        return await self._endpoint(last).connect(factory)

    def _endpoint(self, address: str) -> Any:
        tls = BrowserLikePolicyForHTTPS().creatorForNetloc(self.host.encode(), self.port)
        plain = HostnameEndpoint(self.reactor, address, self.port, _CONNECT_SECONDS)
        return wrapClientTLS(tls, plain)
