"""The client's address, as the limits on clients count it."""

from twisted.web.server import Request

from openlore.access.traffic.addresses import network_of


def address_of(request: Request) -> str:
    """The client's IP address, also behind a trusted proxy."""
    return getattr(request.getClientAddress(), "host", "")


def client_of(request: Request) -> str:
    """The key for a throttle that counts by address."""
    return network_of(address_of(request))
