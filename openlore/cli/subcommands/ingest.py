"""`openlore ingest`."""

import os
import secrets
import time
from typing import Any

import click
from attrs import evolve
from platformdirs import user_cache_path

from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError, StateConflict
from openlore.cli.subcommands._client import report
from openlore.cli.subcommands._sources import Body, catalogue_of, describe, fetch, on_sources
from openlore.sources import model
from openlore.sources.catalogue import Catalogue
from openlore.sources.model import GIT, LOCAL, PRESETS, IngestedSource
from openlore.vfs.source import below


def _source_options(function: Body) -> Body:
    for option in (
        click.option("--replace", is_flag=True, help="Replace another source of this name."),
        click.option("--public", is_flag=True, help="Show it to anonymous callers too."),
        click.option("--default", is_flag=True, help="Have agents look here first."),
        click.option("--name", help="It is served at /sources/NAME."),
    ):
        option(function)
    return on_sources(function)


def _git_options(function: Body) -> Body:
    click.option("--subdir", metavar="FOLDER", help="Serve only this folder of it.")(function)
    click.option("--ref", default="", help="A branch, a tag or a whole commit hash.")(function)
    return _source_options(function)


@click.group()
def command() -> None:
    """Serve further documents, read-only, under /sources. A running server follows at once."""


@command.command(LOCAL)
@click.argument("path")
@_source_options
def local_folder(settings: Settings, path: str, **given: Any) -> None:
    """Serve a folder of this machine where it lies, so that edits to it show."""
    _ingest(settings, LOCAL, path, **given)


@command.command(GIT)
@click.argument("url")
@_git_options
def git_repo(settings: Settings, url: str, **given: Any) -> None:
    """Serve a copy of one commit of a git repository."""
    _ingest(settings, GIT, url, **given)


def _add_preset(preset: str, url: str, usual_subdir: str) -> None:
    @command.command(preset, help=f"Serve {url.removeprefix('https://').removesuffix('.git')}.")
    @_git_options
    def run(settings: Settings, name: str | None, subdir: str | None, **given: Any) -> None:
        subdir = usual_subdir if subdir is None else subdir
        _ingest(settings, GIT, url, name=name or preset, subdir=subdir, **given)


for _name, (_url, _subdir) in PRESETS.items():
    _add_preset(_name, _url, _subdir)


def _ingest(
    settings: Settings,
    kind: str,
    location: str,
    *,
    name: str | None,
    default: bool,
    public: bool,
    replace: bool,
    tenant: str,
    as_json: bool,
    ref: str = "",
    subdir: str | None = None,
) -> None:
    location = model.checked_url(location) if kind == GIT else _folder(settings, location)
    name = model.suggested_name(location) if name is None else name
    ref, subdir, now = model.checked_ref(ref), model.checked_subdir(subdir or ""), time.time()
    source = IngestedSource(
        secrets.token_hex(8), tenant, name, kind, location, now, now, ref, subdir
    )
    catalogue = catalogue_of(settings)
    old = catalogue.of_tenant(tenant).get(name)
    if old and (old.type, old.location, old.subdir) == (kind, location, subdir):
        source = evolve(old, ref=ref, updated=now)
    elif old and not replace:
        raise StateConflict(
            f"the source '{name}' is {old.origin}; give another --name, or --replace"
        )
    source = evolve(source, is_default=default, is_public=public or source.is_public)
    if kind == GIT:
        source = evolve(source, revision=fetch(settings, source))
    with catalogue.editing(tenant) as sources:
        sources[name] = source
    report(as_json, describe(settings, sources[name]), _summary(settings, source))


def _folder(settings: Settings, path: str) -> str:
    real = os.path.realpath(path)
    if not path or not os.path.isdir(real):
        reason = "it is not a folder" if os.path.exists(path) else "no such folder"
        raise ConfigError(f"cannot ingest {path!r}: {reason}")
    if not os.access(real, os.R_OK | os.X_OK) or not real.isprintable():
        reason = "permission denied" if real.isprintable() else "its path is not printable text"
        raise ConfigError(f"cannot ingest {path!r}: {reason}")
    for private in (settings.data_dir, user_cache_path("openlore")):
        if below(real, os.path.realpath(private)) is not None:
            raise ConfigError(f"cannot ingest {path!r}: {private} is private to the server")
    served = (settings.docs, *(folder.path for folder in settings.folders))
    for top in filter(None, served if settings.auth_file else ()):
        if below(real, os.path.realpath(top)) is not None or below(os.path.realpath(top), real):
            raise ConfigError(f"cannot ingest {path!r}: {settings.auth_file} rules {top} already")
    return real


def _summary(settings: Settings, source: IngestedSource) -> str:
    from openlore.daemon.file_count import count_files
    from openlore.vfs.spec import FolderMount

    census = count_files([FolderMount("/", str(Catalogue(settings).root(source)), settings.files)])
    count = f"{'at least ' * (not census.complete)}{census.served} file{'s' * (census.served != 1)}"
    commit = f", from the commit {source.revision[:12]}" if source.revision else ""
    return f"{source.path} has {count} ({census.left_out} left out by the filters){commit}"
