"""`openlore ingest`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from attrs import evolve

from openlore.base.config.settings import Settings
from openlore.base.config.sources import DAILY, DeclaredSource
from openlore.base.errors import Refusal, StateConflict
from openlore.base.text import printable
from openlore.cli.subcommands._client import report
from openlore.cli.subcommands._sources import Body, describe, on_sources, refresh_option
from openlore.sources.catalogue import Catalogue, open_catalogue
from openlore.sources.declared import checked_folder, new_source
from openlore.sources.fetching import fetch
from openlore.sources.model import GIT, LOCAL, PACKAGE, PRESETS, WEB, IngestedSource
from openlore.sources.terminal import terminal_feedback

_public_option = click.option("--public", is_flag=True, help="Show it to anonymous callers too.")


def _options(*own: Callable[[Body], Body]) -> Callable[[Body], Body]:
    """Add the options that every kind of source has, and a kind's `own`."""

    def add(function: Body) -> Body:
        options: list[Callable[[Body], Body]] = [
            click.option("--replace", is_flag=True, help="Replace another source of this name."),
            _public_option,
            click.option("--default", is_flag=True, help="Have agents look here first."),
            click.option("--name", help="It is served at /sources/NAME."),
            *reversed(own),
        ]
        for option in options:
            option(function)
        return on_sources(function)

    return add


_git_options = _options(
    click.option("--ref", default="", help="A branch, a tag or a whole commit hash."),
    click.option("--subdir", metavar="FOLDER", help="Serve only this folder of it."),
    refresh_option,
)


@click.group()
def command() -> None:
    """Serve further documents, read-only, under /sources. A running server follows at once."""


@command.command(LOCAL)
@click.argument("path")
@_options()
def local_folder(settings: Settings, path: str, **given: Any) -> None:
    """Serve a folder of this machine where it lies, so that edits to it show."""
    _ingest(settings, folder=Path(checked_folder(settings, path)), **given)


@command.command(GIT)
@click.argument("url")
@_git_options
def git_repo(settings: Settings, url: str, subdir: str | None, **given: Any) -> None:
    """Serve a copy of one commit of a git repository."""
    _ingest(settings, git=url, subdir=subdir or "", **given)


def _add_preset(preset: str, url: str, usual_subdir: str, beside: tuple[str, ...]) -> None:
    @command.command(preset, help=f"Serve {url.removeprefix('https://').removesuffix('.git')}.")
    @_git_options
    def run(settings: Settings, name: str | None, subdir: str | None, **given: Any) -> None:
        folders = beside if subdir is None else ()
        subdir = usual_subdir if subdir is None else subdir
        _ingest(settings, folders, git=url, name=name or preset, subdir=subdir, **given)


for _name, _preset in PRESETS.items():
    _add_preset(_name, *_preset)


@command.command(WEB)
@click.argument("url")
@_options(
    click.option("--include", multiple=True, metavar="GLOB", help="Keep only these pages."),
    click.option("--exclude", multiple=True, metavar="GLOB", help="Never fetch these pages."),
    click.option(
        "--header-env",
        multiple=True,
        metavar="HEADER=VARIABLE",
        help="Send this header, with the value that the variable holds.",
    ),
    refresh_option,
)
def web(settings: Settings, url: str, **given: Any) -> None:
    """Serve the pages of a docs site at and below URL, as Markdown. If cut short, it resumes."""
    _ingest(settings, web=url, **given)


@command.command(PACKAGE)
@click.argument("release", metavar="pypi:NAME==VERSION|npm:NAME@VERSION")
@_options()
def package(settings: Settings, release: str, **given: Any) -> None:
    """Serve the docs, README and changelog of one release of a package."""
    _ingest(settings, package=release, **given)


@command.command()
@click.argument("project", default=".", type=click.Path(exists=True, path_type=Path))
@_public_option
@on_sources
def deps(settings: Settings, project: Path, public: bool, tenant: str, as_json: bool) -> None:
    """Serve the docs of the direct dependencies that a project's lock file pins.

    PROJECT is a lock file of uv, Poetry, pip, npm or pnpm, or the folder that has one.
    """
    from openlore.sources.packages.dependencies import ingest_dependencies

    with terminal_feedback() as feedback:
        outcome = ingest_dependencies(settings, project, tenant, public, feedback)
    if as_json:
        sources = [describe(settings, source) for source in outcome.sources]
        lists = {"noDocs": outcome.no_docs, "skipped": outcome.skipped, "failed": outcome.failed}
        click.echo(json.dumps({"sources": sources, **lists}, indent=2))
    else:
        lines = [_summary(settings, source).partition("\n")[0] for source in outcome.sources]
        lines += [f"No docs: {name}" for name in outcome.no_docs]
        lines += [f"Skipped {name}: {why}" for name, why in outcome.skipped.items()]
        lines += [f"Failed {name}: {why}" for name, why in outcome.failed.items()]
        click.echo("\n".join(map(printable, lines)) or "There are no direct dependencies.")
    if outcome.failed:
        raise SystemExit(1)


def _ingest(
    settings: Settings,
    git_folders: tuple[str, ...] = (),
    *,
    replace: bool,
    tenant: str,
    as_json: bool,
    refresh: float | None = None,
    **given: Any,
) -> None:
    declared = DeclaredSource(refresh=DAILY if refresh is None else refresh, **given)
    source = new_source(settings, declared, tenant)
    source = evolve(source, include=git_folders or source.include)
    catalogue = open_catalogue(settings)
    old = catalogue.of_tenant(tenant).get(source.name)
    if old and old.is_declared:
        raise StateConflict(f"the source '{old.name}' is declared in openlore.yml; change it there")
    is_same = old and (old.location, old.subdir) == (source.location, source.subdir)
    if old and is_same:
        source = evolve(
            source,
            id=old.id,
            created=old.created,
            revision=old.revision,
            is_public=source.is_public or old.is_public,
            refresh=old.refresh if refresh is None else refresh,
        )
    elif old and not replace:
        raise StateConflict(
            f"the source '{old.name}' is {old.origin}; give another --name, or --replace"
        )
    if source.type != LOCAL:
        selection = source.ref, source.include, source.exclude
        is_repeat = old and not replace and selection == (old.ref, old.include, old.exclude)
        source = _fetch(catalogue, source, may_shrink=not is_repeat)
    with catalogue.editing(tenant) as sources:
        sources[source.name] = source
    report(as_json, describe(settings, sources[source.name]), _summary(settings, source))


def _fetch(catalogue: Catalogue, source: IngestedSource, may_shrink: bool) -> IngestedSource:
    click.echo(f"Fetching {source.origin}" + f" at {source.ref}" * bool(source.ref), err=True)
    try:
        with terminal_feedback() as feedback:
            return fetch(catalogue, source, feedback, may_shrink=may_shrink)
    except Refusal as refusal:
        raise Refusal(printable(f"cannot fetch {source.origin}: {refusal}")) from None


def _summary(settings: Settings, source: IngestedSource) -> str:
    """A line on what is now served, and one on who reads it if lore.json decides that."""
    from openlore.access.policy.layout import Layout
    from openlore.sources.places import place_of
    from openlore.vfs.census import take_census
    from openlore.vfs.spec import FolderMount

    layout = Layout(evolve(settings, docs=None, folders=()))
    place = place_of(source, Catalogue(settings), layout)
    census = take_census([FolderMount("/", place.store.root, place.rules)])
    count = f"{'at least ' * (not census.complete)}{census.served} file{'s' * (census.served != 1)}"
    origin = {GIT: f", from the commit {source.revision[:12]}", PACKAGE: f", of {source.ref}"}
    left_out = f" ({census.left_out} left out by the filters)" * bool(census.left_out)
    lines = [f"{source.path} has {count}{left_out}{origin.get(source.type, '')}"]
    if settings.auth_file and not source.is_public:
        lines.append(f"Identities read it through a docset of {settings.auth_file} with that path")
    return "\n".join(lines)
