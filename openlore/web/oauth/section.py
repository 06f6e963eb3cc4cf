"""Adds the OAuth endpoints to the site, where OAuth is on."""

from attrs import frozen
from klein import Klein

from openlore.db.threads import ThreadedDatabase
from openlore.web.context import Web
from openlore.web.oauth.addresses import oauth_addresses


@frozen
class OAuthSection:
    """The routes for programs. The consent page comes with the console."""

    database: ThreadedDatabase
    web: Web

    def add_routes(self, app: Klein) -> None:
        """Raises `ConfigError`."""
        if addresses := oauth_addresses(self.web):
            # Imported here, so that a server without OAuth does not load Authlib.
            from openlore.web.oauth.endpoints import OAuthEndpoints

            OAuthEndpoints(self.database, addresses, self.web).add_routes(app)
