"""Where people sign in, worked out from the settings."""

import ipaddress
import re

from attrs import frozen

from openlore.base.config.hosts import is_loopback
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.web.locations import READER
from openlore.web.origins import Origin, origins_of

#: Shared values that tell the command line what the server's flags have decided.
SITE_URL, HAS_WORKSPACES = "site_url", "has_workspaces"

# Browsers read a backslash as a slash, and drop tabs and line ends.
_OWN_PATH = re.compile(r"/(?![/\\])[!-\[\]-~]{0,8000}")


@frozen
class PasskeySite:
    """The WebAuthn relying party: its ID, its name, and the origins at which passkeys work."""

    id: str
    name: str
    #: The first is the base of printed links.
    origins: tuple[Origin, ...]


def passkey_site(settings: Settings, own_url: str) -> PasskeySite:
    """The relying party for these settings. Raises `ConfigError` if browsers would refuse it."""
    chosen, known = settings.passkeys, origins_of(settings)
    origins = known.others
    if not origins:
        own = Origin.parse(own_url)
        assert own is not None
        # Unless told otherwise, passkeys still work on the server's own machine.
        local = Origin("https" if settings.tls_cert else "http", "localhost", settings.http_port)
        origins = (own if _takes_passkeys(own) else local,)
    rp_id = (chosen.rp_id or origins[0].host).lower()
    for origin in origins:
        if not _takes_passkeys(origin):
            raise ConfigError(
                f"passkeys.rp_origins: browsers refuse passkeys at {origin}; "
                "they need HTTPS and a host name, or localhost"
            )
        if not f".{origin.host}".endswith(f".{rp_id}"):
            raise ConfigError(
                f"passkeys.rp_id: {rp_id} is neither the host of {origin} nor a domain above it; "
                "check passkeys.rp_origins"
            )
    return PasskeySite(rp_id, chosen.rp_name, origins)


def is_secure(origin: Origin) -> bool:
    return origin.scheme == "https" or is_loopback(origin.host)


def own_path(wanted: str, otherwise: str = READER) -> str:
    """`wanted` if a browser can only take it as a path of this site; else `otherwise`."""
    return wanted if _OWN_PATH.fullmatch(wanted) else otherwise


def form_target(url: str) -> str:
    """The Content-Security-Policy source that lets a form's answer redirect to `url`."""
    origin = Origin.parse(url.partition("?")[0])
    # A policy cannot spell an IPv6 address, and an app's own scheme has no host to name.
    return f"{url.partition(':')[0]}:" if origin is None or ":" in origin.host else str(origin)


def _takes_passkeys(origin: Origin) -> bool:
    try:
        ipaddress.ip_address(origin.host)
    except ValueError:
        return is_secure(origin)
    return False
