"""The checks of start-up that need no running part, so that `openlore check` makes them too."""

from openlore.access.policy.layout import Layout
from openlore.access.policy.model import Policy
from openlore.base.config.files import read_text
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.changes.cluster.marker import refuse_start_without_database
from openlore.daemon.listener import tls_options
from openlore.sources.catalogue import Catalogue
from openlore.sources.declared import with_declared
from openlore.sources.model import DEFAULT_TENANT
from openlore.sources.places import places_to_serve


def has_something_to_serve(settings: Settings) -> bool:
    """Whether the settings name documents, or sources have been ingested."""
    named = settings.docs or settings.folders or settings.sources or settings.library_mounts
    return bool(named or settings.knowledge.project or Catalogue(settings).stamp())


def check_settings(settings: Settings) -> None:
    """Raise `ConfigError` for settings with which no server can listen or has anything to serve."""
    if not (has_something_to_serve(settings) or settings.auth_file or settings.workspaces.enabled):
        raise ConfigError("nothing to serve: name a folder, as in `openlore ./docs`")
    if not settings.port and not settings.http_port:
        raise ConfigError("both the SSH port and the HTTP port are turned off")
    if settings.port == settings.http_port:
        raise ConfigError(f"SSH and HTTP cannot share port {settings.port}; change --http-port")
    refuse_start_without_database(settings)
    if bool(settings.tls_cert) != bool(settings.tls_key):
        raise ConfigError("TLS needs both --tls-cert and --tls-key")
    if settings.tls_cert and settings.tls_key and settings.http_port:
        tls_options(settings.tls_cert, settings.tls_key)
    if settings.motd_file and settings.port:
        read_text(settings.motd_file, "MOTD file")


def check_policy(settings: Settings, policy: Policy) -> list[str]:
    """Raise `ConfigError` if the policy contradicts the settings. Returns warnings."""
    if settings.readonly:
        return []
    if all(docset.readonly for docset in policy.docsets.values()):
        raise ConfigError("readonly is false, but no docset can be written")
    if policy.guests_write:
        return ["readonly is false and there is no lore.json (--auth): every caller can write"]
    return []


def add_sources(layout: Layout) -> list[str]:
    """Tell `layout` of the ingested and declared sources, and return warnings. Writes nothing."""
    catalogue = Catalogue(layout.settings)
    sources = with_declared(layout.settings, catalogue.of_tenant(DEFAULT_TENANT))
    return places_to_serve(sources.values(), catalogue, layout)[1]
