"""Refuses combinations of settings under which one of them would not hold."""

from urllib.parse import urlsplit

from openlore.base.config.hosts import is_loopback
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError


def check_consistent(settings: Settings) -> None:
    """Raises `ConfigError`, whose message names the setting and the remedy."""
    has_identities = bool(settings.auth_file) or settings.signs_in
    if not has_identities:
        _check_without_identities(settings)
    if settings.anonymous_writes and settings.readonly:
        raise ConfigError("anonymous_writes needs readonly: false (--readonly=false)")
    if settings.oidc_issuers and not settings.auth_file:
        raise ConfigError("oidc_issuers needs a lore.json with `match` rules (--auth)")


def _check_without_identities(settings: Settings) -> None:
    remedy = "name identities in a lore.json (--auth), or use --workspaces"
    if settings.mcp.require_auth:
        raise ConfigError(f"mcp.require_auth would admit nobody; {remedy}")
    if not settings.readonly and not settings.anonymous_writes and (how := _reach(settings)):
        raise ConfigError(
            f"readonly: false with {how} would let anyone write; {remedy}, "
            "or ask for that with --anonymous-writes"
        )


def _reach(settings: Settings) -> str | None:
    """The setting by which other machines reach this server."""
    if not is_loopback(settings.host):
        return f"host {settings.host}"
    if settings.proxy.trusted:
        return "proxy.trusted"
    return "public_url" if settings.public_url and not _is_local(settings.public_url) else None


def _is_local(url: str) -> bool:
    return is_loopback(urlsplit(url).hostname or "")
