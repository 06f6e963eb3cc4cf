"""Which names the site answers to, and which pages may call it.

A page on any other site can make a browser send requests to a loopback port, directly or by
pointing its own DNS name there. The first shows in `Origin` and the second in `Host`.
"""

import re

import attrs
from twisted.web.server import Request

from openlore.base.config.hosts import is_loopback
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.web.responses import HttpError, header

_DEFAULT_PORTS = {"http": 80, "https": 443}
_ORIGIN = re.compile(
    r"(https?)://([a-z0-9_][a-z0-9_.-]*|\[[0-9a-f:.]+\])(?::([0-9]{1,5}))?(/.*)?", re.I | re.A
)


@attrs.frozen
class Origin:
    scheme: str
    host: str
    port: int

    @classmethod
    def parse(cls, url: str) -> "Origin | None":
        """None unless the host is plain enough to print in a command line or a header."""
        match = _ORIGIN.fullmatch(url)
        if match is None:
            return None
        scheme = match[1].lower()
        return cls(scheme, match[2].lower().strip("[]"), int(match[3] or _DEFAULT_PORTS[scheme]))

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = "" if self.port == _DEFAULT_PORTS[self.scheme] else f":{self.port}"
        return f"{self.scheme}://{host}{port}"


@attrs.frozen
class Origins:
    """`listen_host` is the interface of the listener; `public` is the address behind a proxy."""

    listen_host: str
    public: Origin | None = None
    #: Further addresses at which people reach us.
    others: tuple[Origin, ...] = ()

    @property
    def configured(self) -> tuple[Origin, ...]:
        return (self.public, *self.others) if self.public else self.others

    def advertised(self, request: Request) -> Origin:
        """The address to print in links and commands."""
        return self.public or self.addressed(request)

    def addressed(self, request: Request) -> Origin:
        """The address that this request was sent to. Raises HttpError if it is not ours."""
        scheme = "https" if request.isSecure() else "http"
        host = header(request, "host") or f"localhost:{getattr(request.getHost(), 'port', 80)}"
        origin = None if "/" in host else Origin.parse(f"{scheme}://{host}")
        if origin is None:
            raise HttpError(400, "The Host header is not a host name.")
        ours = is_loopback(origin.host) or origin.host in (o.host for o in self.configured)
        if is_loopback(self.listen_host) and not ours:
            raise HttpError(
                403,
                f"This server does not answer to the name {origin.host}. "
                "Behind a proxy, set public_url in openlore.yml.",
            )
        return origin

    def check_caller(self, request: Request) -> None:
        """Refuse a request made by another site's page."""
        claimed = header(request, "origin")
        if claimed is None:
            return
        origin = Origin.parse(claimed)
        if origin is None or origin not in (self.addressed(request), *self.configured):
            raise HttpError(
                403,
                "Requests from other origins are refused. "
                "Behind a proxy, set public_url in openlore.yml.",
            )


def origins_of(settings: Settings) -> Origins:
    """Raises `ConfigError`."""
    public = _parsed("public_url", settings.public_url) if settings.public_url else None
    listed = settings.passkeys.rp_origins if settings.takes_passkeys else ()
    others = tuple(_parsed("passkeys.rp_origins", url) for url in listed)
    return Origins(settings.host, public, others)


def _parsed(key: str, url: str) -> Origin:
    origin = Origin.parse(url)
    if origin is None:
        raise ConfigError(f"{key}: {url!r} is not an http(s) URL with a plain ASCII host name")
    return origin
