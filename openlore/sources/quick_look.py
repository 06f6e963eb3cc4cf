"""`openlore URL`: serving a repository or a site from the user's cache, with no set-up."""

import re
import time
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

from attrs import evolve
from platformdirs import user_cache_path

from openlore.base.config.loader import print_warning
from openlore.base.config.settings import Settings
from openlore.base.config.sources import DeclaredSource
from openlore.base.errors import ConfigError, Refusal
from openlore.base.redaction import without_credentials
from openlore.sources.catalogue import Catalogue
from openlore.sources.git import FORGES
from openlore.sources.model import DEFAULT_TENANT, IngestedSource

_TREE = re.compile(r"(https://[^/]+/.+?)(?:/-)?/(?:tree|src/branch|src)/([^/]+)/?(.*)")
_ADVERTISEMENT = "application/x-git-upload-pack-advertisement"


def serving_url(url: str, settings: Settings) -> Settings:
    """`settings`, with the cached copy of `url` as the served folder. Raises `ConfigError`.

    A copy that is missing or older than a day is fetched first. If that fails, the old one serves.
    """
    from openlore.sources.declared import new_source
    from openlore.sources.fetching import fetch, refresh
    from openlore.sources.terminal import terminal_feedback

    if not settings.readonly:
        raise ConfigError("a URL is served from a cache, which cannot be written; clone it first")
    home = _cache() / sha256(url.encode()).hexdigest()[:16]
    catalogue = Catalogue(evolve(settings, data_dir=home))
    source = next(iter(catalogue.read()), None)
    if source and not catalogue.root(source).is_dir():
        source = None
    try:
        with terminal_feedback() as feedback:
            if source is None:
                new = fetch(catalogue, new_source(settings, _declaration(url)), feedback)
                with catalogue.editing(DEFAULT_TENANT) as sources:
                    sources[new.name] = source = new
            elif source.is_due(time.time()):
                source = refresh(catalogue, source, feedback)
    except Refusal as refusal:
        shown = without_credentials(url)
        if source is None:
            raise ConfigError(f"cannot fetch {shown}: {refusal}") from None
        print_warning(f"serving the cached copy, since {shown} cannot be fetched: {refusal}")
    return evolve(settings, docs=catalogue.root(source))


def cached_source(settings: Settings) -> tuple[Catalogue, IngestedSource] | None:
    """The source whose copy is the served folder, if `serving_url` chose that."""
    if settings.docs is None or not settings.docs.is_relative_to(_cache()):
        return None
    catalogue = Catalogue(evolve(settings, data_dir=settings.docs.parents[2]))
    return next(((catalogue, source) for source in catalogue.read()), None)


def _cache() -> Path:
    return user_cache_path("openlore-sources").resolve()


def _declaration(url: str) -> DeclaredSource:
    """Tell a repository from a site: by its form, its host, or else by asking the server."""
    if not url.startswith(("http://", "https://")) or url.rstrip("/").endswith(".git"):
        return DeclaredSource(git=url)
    if urlsplit(url).hostname in FORGES:
        if tree := _TREE.fullmatch(url):
            return DeclaredSource(git=tree[1], ref=tree[2], subdir=tree[3])
        return DeclaredSource(git=url)
    from openlore.sources.downloading import REQUEST_ERRORS, describe_failure, new_client

    try:
        refs = f"{url.partition('#')[0].rstrip('/')}/info/refs?service=git-upload-pack"
        with new_client(url) as client, client.stream("GET", refs) as response:
            is_repository = response.headers.get("content-type") == _ADVERTISEMENT
    except REQUEST_ERRORS as error:
        raise Refusal(describe_failure(error)) from None
    return DeclaredSource(git=url) if is_repository else DeclaredSource(web=url)
