"""What `openlore ingest` and `openlore sources` share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import click

from openlore.base.config.scalars import parse
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError, Refusal
from openlore.cli.subcommands._accounts import admin_context, moment, tenant_option
from openlore.cli.subcommands._server import json_option, with_settings
from openlore.sources.catalogue import Catalogue
from openlore.sources.model import DEFAULT_TENANT, GIT, LOCAL, IngestedSource

Body = Callable[..., None]


def on_sources(function: Body) -> Body:
    """Add the shared options. Passes the `Settings`, then `tenant`, which exists, and `as_json`."""

    @wraps(function)
    def run(settings: Settings, tenant: str, **given: Any) -> None:
        if tenant != DEFAULT_TENANT:
            with admin_context(settings, tenant) as admin:
                tenant = admin.actor.tenant.slug
        try:
            function(settings, tenant=tenant, **given)
        except Refusal as refusal:
            raise ConfigError(str(refusal)) from None
        except OSError as error:
            raise ConfigError(f"{error.filename or settings.data_dir}: {error.strerror}") from None

    return tenant_option(json_option(with_settings(run)))


def _interval(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    named = {"off": "0", "never": "0", "hourly": "1h", "daily": "24h", "weekly": "168h"}
    if text is None:
        return None
    try:
        return cast(float, parse(named.get(text.lower(), text), float, "seconds"))
    except ValueError as error:
        raise click.BadParameter(f"{error}, or off") from None


refresh_option = click.option(
    "--refresh",
    metavar="TIME",
    callback=_interval,
    help="How often a server looks for changes, as 6h, or off (default 24h).",
)


def describe(settings: Settings, source: IngestedSource) -> dict[str, Any]:
    """A source as `--json` prints it."""
    is_git, is_copy = source.type == GIT, source.type != LOCAL
    return {
        "name": source.name,
        "type": source.type,
        "path": source.path,
        "rootPath": str(Catalogue(settings).root(source)),
        "managed": is_copy,
        "default": source.is_default,
        "public": source.is_public,
        "declared": source.is_declared,
        "origin": source.origin,
        "version": source.version,
        "repoUrl": source.origin if is_git else None,
        "ref": source.ref or None,
        "subdir": source.subdir or None,
        "commit": source.version if is_git else None,
        "refreshSeconds": source.refresh if is_copy and not source.is_pinned else 0,
        "error": source.error or None,
        "createdAt": moment(source.created),
        "updatedAt": None if source.is_pending else moment(source.updated),
    }
