"""`openlore sources`."""

import json
from typing import Any

import click

from openlore.base.config.settings import Settings
from openlore.base.errors import NotFound, Refusal
from openlore.base.text import printable
from openlore.cli.subcommands._accounts import moment
from openlore.cli.subcommands._client import report
from openlore.cli.subcommands._server import print_records
from openlore.cli.subcommands._sources import describe, on_sources, refresh_option
from openlore.sources import fetching
from openlore.sources.catalogue import Catalogue, open_catalogue
from openlore.sources.declared import apply_declared, with_declared
from openlore.sources.model import DEFAULT_TENANT, GIT, LOCAL, PACKAGE, IngestedSource, checked_ref
from openlore.sources.terminal import terminal_feedback


@click.group()
def command() -> None:
    """Manage what was ingested, in the server's directory. A running server follows at once."""


@command.command("list")
@on_sources
def list_sources(settings: Settings, tenant: str, as_json: bool) -> None:
    """List the sources, with the cause of any failed update."""
    listed = open_catalogue(settings).of_tenant(tenant)
    if tenant == DEFAULT_TENANT and settings.sources:
        listed = with_declared(settings, listed)
    found = list(listed.values())
    if as_json:
        default = next((source.name for source in found if source.is_default), None)
        described = [describe(settings, source) for source in found]
        document = {"version": 1, "defaultSourceName": default, "sources": described}
        click.echo(json.dumps(document, indent=2))
        return
    print_records([_row(source) for source in found], False, "There are no sources.")
    for source in (source for source in found if source.error):
        click.echo(printable(f"{source.name} failed at {moment(source.attempted)}: {source.error}"))


@command.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--ref", help="Follow this branch, tag, commit or package version from now on.")
@click.option("--default", is_flag=True, help="Have agents look here first.")
@click.option("--public/--private", default=None, help="Whether anonymous callers see it.")
@refresh_option
@click.option("--force", is_flag=True, help="Take an update that loses most of the files.")
@on_sources
def update(
    settings: Settings,
    names: tuple[str, ...],
    ref: str | None,
    default: bool,
    public: bool | None,
    refresh: float | None,
    force: bool,
    tenant: str,
    as_json: bool,
) -> None:
    """Fetch the named sources again, or all. One that fails keeps serving what it had."""
    given = {"is_default": default or None, "is_public": public, "refresh": refresh}
    changes = {key: value for key, value in given.items() if value is not None}
    if (changes or ref is not None) and len(names) != 1:
        raise click.UsageError("--ref, --default, --public, --private and --refresh need one NAME")
    # Hiding a source must not depend on reaching its repository.
    fetches = ref is not None or not changes
    catalogue = open_catalogue(settings)
    if settings.sources:
        apply_declared(settings, catalogue)
    known = catalogue.of_tenant(tenant)
    chosen, results = [_named(known, name) for name in names or known], []
    for old in chosen:
        try:
            if changes or ref is not None:
                _refuse_if_declared(old)
            new = _fetch(catalogue, old, ref and checked_ref(ref), force) if fetches else old
            new = catalogue.update(new, **changes)
        except Refusal as refusal:
            click.echo(printable(f"openlore: {old.name}: {refusal}"), err=True)
            continue
        results.append({**describe(settings, new), "changed": new.revision != old.revision})
        if not as_json:
            click.echo(f"{old.name}: {_outcome(old, new) if fetches else 'changed'}")
    if as_json or not chosen:
        print_records(results, as_json, "There are no sources.")
    if len(results) < len(chosen):
        raise SystemExit(1)


@command.command()
@click.argument("name")
@on_sources
def remove(settings: Settings, name: str, tenant: str, as_json: bool) -> None:
    """Stop serving a source, and delete our copy of it. A local folder is left as it is."""
    with open_catalogue(settings).editing(tenant) as sources:
        source = _named(sources, name)
        if source.is_declared and name in with_declared(settings, sources):
            _refuse_if_declared(source)
        del sources[name]
    report(as_json, {**describe(settings, source), "removed": True}, f"Removed {source.path}")


def _named(sources: dict[str, IngestedSource], name: str) -> IngestedSource:
    if name not in sources:
        raise NotFound(f"there is no source {name!r}; see `openlore sources list`")
    return sources[name]


def _refuse_if_declared(source: IngestedSource) -> None:
    if source.is_declared:
        raise Refusal(f"the source '{source.name}' is declared in openlore.yml; change it there")


def _fetch(
    catalogue: Catalogue, source: IngestedSource, ref: str | None, force: bool
) -> IngestedSource:
    if ref is not None and source.type not in (GIT, PACKAGE):
        raise Refusal(f"a {'local folder' if source.type == LOCAL else 'site'} has no ref")
    if source.type == LOCAL:
        if not catalogue.root(source).is_dir():
            raise Refusal(f"the folder {source.location} is gone")
        return source
    click.echo(f"Fetching {source.origin}", err=True)
    try:
        with terminal_feedback() as feedback:
            return fetching.refresh(catalogue, source, feedback, ref=ref, may_shrink=force)
    except Refusal as refusal:
        raise Refusal(f"cannot fetch {source.origin}: {refusal}") from None


def _outcome(old: IngestedSource, new: IngestedSource) -> str:
    before, after = _short_version(old), _short_version(new)
    if new.type == LOCAL:
        return "served where it lies"
    if new.revision == old.revision:
        return "up to date" + f" at {after}" * bool(after)
    return f"updated from {before} to {after}" if before else "updated"


def _short_version(source: IngestedSource) -> str:
    return source.revision[:12] if source.type == GIT else source.version or ""


def _row(source: IngestedSource) -> dict[str, Any]:
    notes = {
        "default": source.is_default,
        "public": source.is_public,
        "declared": source.is_declared,
        "pending": source.is_pending,
        "failed": source.error,
    }
    return {
        "name": source.name,
        "type": source.type,
        "from": source.origin,
        "ref": source.ref,
        "subdir": source.subdir,
        "commit": source.revision[:12] if source.type == GIT else None,
        "updated": None if source.is_pending else moment(source.updated),
        "notes": ",".join(note for note, holds in notes.items() if holds),
    }
