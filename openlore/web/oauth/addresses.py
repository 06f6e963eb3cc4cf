"""The URLs of the authorization server, and of the resources that its tokens are for."""

from attrs import frozen

from openlore.base.config.hosts import is_loopback
from openlore.base.errors import ConfigError
from openlore.web.context import Web
from openlore.web.origins import Origin
from openlore.web.signin.addresses import is_secure

AUTHORIZE, TOKEN, REVOKE, REGISTER = "/authorize", "/oauth/token", "/oauth/revoke", "/register"
SERVER_METADATA = "/.well-known/oauth-authorization-server"
RESOURCE_METADATA = "/.well-known/oauth-protected-resource"


@frozen
class OAuthAddresses:
    """This server's issuer, and the other names by which a client may know it."""

    issuer: str
    #: What a workload's token must be for, and the resource of a request that names none.
    audience: str
    origins: frozenset[Origin]
    #: The paths that can be a resource, with no slash at the end.
    paths: tuple[str, ...]

    def is_resource(self, url: str) -> bool:
        """Whether a resource indicator (RFC 8707) names this server."""
        origin = Origin.parse(url)
        if origin is None:
            return url == self.audience
        path = "/".join(["", *url.split("/")[3:]]).rstrip("/")
        return url == self.audience or (origin in self.origins and path in self.paths)


def oauth_addresses(web: Web) -> OAuthAddresses | None:
    """None if nobody can get a token here, or if the server knows no secure address of its own.

    Raises `ConfigError` where the settings ask for OAuth and it cannot work.
    """
    settings = web.settings
    own = Origin.parse(web.sessions.facts.web_url or "")
    is_local = is_loopback(settings.host)
    if own is None or not (is_local or web.origins.configured) or not is_secure(own):
        if settings.oidc_issuers or settings.tokens.issuer:
            raise ConfigError("OAuth needs the server's address: set public_url to an https URL")
        return None
    if not (settings.signs_in or settings.oidc_issuers):
        return None
    origins = {own, *web.origins.configured}
    if is_local:
        scheme = "https" if settings.tls_cert else "http"
        hosts = ("localhost", "127.0.0.1", "::1", settings.host)
        origins |= {Origin(scheme, host, settings.http_port) for host in hosts}
    mcp = settings.mcp.path
    paths = ("", mcp, f"{mcp}/signin", settings.api.path)
    return OAuthAddresses(
        str(own), settings.tokens.audience or f"{own}{mcp}", frozenset(origins), paths
    )
