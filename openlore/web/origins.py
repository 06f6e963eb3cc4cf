"""Which host names the site answers to, and which pages may call it.

A page on another site can make a browser send requests to this server, directly or by pointing its
own DNS name here (DNS rebinding). The first shows in `Origin` and the second in `Host`.
"""

import ipaddress
import re
import socket
from typing import Any

import attrs
from twisted.web.server import Request

from openlore.base.config.hosts import is_loopback
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.web.responses import HttpError, header

_DEFAULT_PORTS = {"http": 80, "https": 443}
# Names that public DNS never delegates, so that no outside site can own one.
_PRIVATE_SUFFIXES = (".local", ".localdomain", ".internal", ".lan", ".home.arpa")
_BROWSER_HEADERS = ("origin", "referer", "sec-fetch-site")
_ORIGIN = re.compile(
    r"(https?)://([a-z0-9_][a-z0-9_.-]*|\[[0-9a-f:.]+\])(?::([0-9]{1,5}))?(/.*)?", re.I | re.A
)


@attrs.frozen
class Origin:
    """A scheme, a host in lower case and without brackets, and a port."""

    scheme: str
    host: str
    port: int

    @classmethod
    def parse(cls, url: str) -> "Origin | None":
        """The origin of `url`, or None unless its host is safe in a command or a header."""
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
    """The site's addresses: the listener's interface, and `public`, its URL behind a proxy."""

    listen_host: str
    public: Origin | None = None
    #: Further addresses at which people reach us.
    others: tuple[Origin, ...] = ()
    _machine_names: set[str] = attrs.field(factory=set, init=False, eq=False)

    def learn_machine_names(self, reactor: Any) -> None:
        """Accept the machine's own names. The full one needs DNS, so a thread looks it up."""
        if not is_loopback(self.listen_host):
            names = self._machine_names
            names.update((self.listen_host.lower(), socket.gethostname().lower()))
            reactor.callWhenRunning(
                reactor.callInThread, lambda: names.add(socket.getfqdn().lower())
            )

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
        if not self._answers_to(origin.host.removesuffix("."), request):
            raise HttpError(
                403,
                f"This server does not answer to the name {origin.host}. "
                "If that is its name, set public_url in openlore.yml.",
            )
        return origin

    def _answers_to(self, name: str, request: Request) -> bool:
        if is_loopback(name) or name in (origin.host for origin in self.configured):
            return True
        if is_loopback(self.listen_host):
            return False
        # Over TLS, a browser has checked the name against our certificate.
        if request.isSecure() or name in self._machine_names or _is_private_name(name):
            return True
        return _is_from_program(request)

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


def _is_private_name(name: str) -> bool:
    """Whether `name` is an IP address, or a name that only the local network resolves."""
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return "." not in name or name.endswith(_PRIVATE_SUFFIXES)
    return True


def _is_from_program(request: Request) -> bool:
    """Whether no page in a browser can have sent the request, so that rebinding is ruled out."""
    if any(header(request, name) is not None for name in _BROWSER_HEADERS):
        return False
    # A browser sends Origin with every other method. It sends Sec-Fetch-Mode, which scripts cannot
    # set, only with Sec-Fetch-Site; Node's fetch sends it alone.
    if request.method not in (b"GET", b"HEAD") or header(request, "sec-fetch-mode"):
        return True
    # A script can change these two, but cannot remove them.
    agent = header(request, "user-agent") or "Mozilla"
    return not agent.startswith("Mozilla") and header(request, "accept-language") is None


def origins_of(settings: Settings) -> Origins:
    """The addresses that the settings name. Raises `ConfigError`."""
    public = _parsed("public_url", settings.public_url) if settings.public_url else None
    listed = settings.passkeys.rp_origins if settings.takes_passkeys else ()
    others = tuple(_parsed("passkeys.rp_origins", url) for url in listed)
    return Origins(settings.host, public, others)


def _parsed(key: str, url: str) -> Origin:
    origin = Origin.parse(url)
    if origin is None:
        raise ConfigError(f"{key}: {url!r} is not an http(s) URL with a plain ASCII host name")
    return origin
