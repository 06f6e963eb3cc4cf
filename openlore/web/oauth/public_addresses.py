"""An HTTPS agent that connects only to public addresses, for URLs that a stranger chose."""

import socket
from collections.abc import Collection
from contextlib import suppress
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

from openlore.base.config.hosts import is_public
from openlore.base.errors import Forbidden

_CONNECT_SECONDS = 2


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
