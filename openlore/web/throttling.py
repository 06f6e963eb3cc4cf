"""The client's address, as the limits on clients count it."""

from twisted.web.server import Request

from openlore.access.traffic.addresses import network_of
from openlore.base.errors import Busy
from openlore.web.responses import HttpError


def address_of(request: Request) -> str:
    """The client's IP address, also behind a trusted proxy."""
    return getattr(request.getClientAddress(), "host", "")


def client_of(request: Request) -> str:
    """The key for a throttle that counts by address."""
    return network_of(address_of(request))


def refusal_for(busy: Busy) -> HttpError:
    """The site does this for any route that lets `Busy` through."""
    status = 429 if busy.too_often else 503
    return HttpError(status, str(busy), {"Retry-After": str(busy.retry_after)})
