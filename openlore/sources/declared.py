"""Turning what an operator names, on the command line or in openlore.yml, into records."""

import os
import secrets
import time

from attrs import evolve
from platformdirs import user_cache_path

from openlore.base.config.settings import Settings
from openlore.base.config.sources import DeclaredSource
from openlore.base.errors import ConfigError, Refusal
from openlore.sources import model
from openlore.sources.catalogue import Catalogue
from openlore.sources.model import DEFAULT_TENANT, GIT, LOCAL, PACKAGE, WEB, IngestedSource
from openlore.vfs.source import below


def new_source(
    settings: Settings, given: DeclaredSource, tenant: str = DEFAULT_TENANT
) -> IngestedSource:
    """The record for a source that has no copy yet. Raises `Refusal` for a bad value."""
    ref = model.checked_ref(given.ref)
    if given.git is not None:
        kind, location = GIT, model.checked_url(given.git)
    elif given.web is not None:
        from openlore.sources.web.scope import checked_site

        kind, location = WEB, checked_site(given.web)
    elif given.package is not None:
        from openlore.sources.packages.spec import parse_package

        package = parse_package(given.package)
        kind, location, ref = PACKAGE, package.location, package.version
    else:
        kind, location = LOCAL, checked_folder(settings, str(given.folder))
    now = time.time()
    return IngestedSource(
        secrets.token_hex(8),
        tenant,
        model.suggested_name(kind, location) if given.name is None else given.name,
        kind,
        location,
        now,
        now,
        ref,
        model.checked_subdir(given.subdir),
        is_default=given.default,
        is_public=given.public,
        include=given.include,
        exclude=given.exclude,
        header_env=given.header_env,
        refresh=given.refresh,
    )


def checked_folder(settings: Settings, path: str) -> str:
    """The real path of a folder that may be served as a source. Raises `Refusal`."""
    real = os.path.realpath(path)
    if not path or not os.path.isdir(real):
        reason = "it is not a folder" if os.path.exists(path) else "no such folder"
        raise Refusal(f"cannot ingest {path!r}: {reason}")
    if not os.access(real, os.R_OK | os.X_OK) or not real.isprintable():
        reason = "permission denied" if real.isprintable() else "its path is not printable text"
        raise Refusal(f"cannot ingest {path!r}: {reason}")
    for private in (settings.data_dir, user_cache_path("openlore")):
        if below(real, os.path.realpath(private)) is not None:
            raise Refusal(f"cannot ingest {path!r}: {private} is private to the server")
    served = (settings.docs, *(folder.path for folder in settings.folders))
    for top in filter(None, served if settings.auth_file else ()):
        if below(real, os.path.realpath(top)) is not None or below(os.path.realpath(top), real):
            raise Refusal(f"cannot ingest {path!r}: {settings.auth_file} rules {top} already")
    return real


def with_declared(
    settings: Settings, listed: dict[str, IngestedSource]
) -> dict[str, IngestedSource]:
    """The default tenant's sources, by name, with the declared ones as openlore.yml has them.

    Raises `ConfigError`.
    """
    result = {name: source for name, source in listed.items() if not source.is_declared}
    declared: set[str] = set()
    for given in settings.sources:
        try:
            new = evolve(new_source(settings, given), is_declared=True)
        except Refusal as refusal:
            raise ConfigError(f"sources: {refusal}") from None
        old = listed.get(new.name)
        if new.name in declared or (old and not old.is_declared and old.location != new.location):
            raise ConfigError(f"sources: two are named '{new.name}'; give one another name")
        declared.add(new.name)
        result[new.name] = _continuing(old, new) if old else new
    return result


def _continuing(old: IngestedSource, new: IngestedSource) -> IngestedSource:
    """`new`, with the copy of `old` if that has the same content."""
    content = ("type", "location", "subdir", "include", "exclude")
    same_ref = old.ref == new.ref or (new.type == PACKAGE and not new.ref)
    if not same_ref or any(getattr(old, name) != getattr(new, name) for name in content):
        return new
    return evolve(
        old,
        is_declared=True,
        is_default=new.is_default or old.is_default,
        is_public=new.is_public,
        header_env=new.header_env,
        refresh=new.refresh,
    )


def apply_declared(settings: Settings, catalogue: Catalogue) -> None:
    """Add, change and remove declared sources in the catalogue. It fetches nothing."""
    listed = catalogue.of_tenant(DEFAULT_TENANT)
    if with_declared(settings, listed) != listed:
        with catalogue.editing(DEFAULT_TENANT) as sources:
            wanted = with_declared(settings, sources)
            sources.clear()
            sources.update(wanted)
