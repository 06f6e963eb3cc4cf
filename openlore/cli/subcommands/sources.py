"""`openlore sources`."""

import json
import time
from typing import Any

import click
from attrs import evolve

from openlore.base.config.settings import Settings
from openlore.base.errors import NotFound, Refusal
from openlore.cli.subcommands._accounts import moment
from openlore.cli.subcommands._client import report
from openlore.cli.subcommands._server import print_records
from openlore.cli.subcommands._sources import catalogue_of, describe, fetch, on_sources
from openlore.sources.model import GIT, IngestedSource, checked_ref


@click.group()
def command() -> None:
    """Manage what was ingested, in the server's directory. A running server follows at once."""


@command.command("list")
@on_sources
def list_sources(settings: Settings, tenant: str, as_json: bool) -> None:
    """List the sources."""
    found = list(catalogue_of(settings).of_tenant(tenant).values())
    if as_json:
        default = next((source.name for source in found if source.is_default), None)
        listed = [describe(settings, source) for source in found]
        document = {"version": 1, "defaultSourceName": default, "sources": listed}
        click.echo(json.dumps(document, indent=2))
    else:
        print_records([_row(source) for source in found], False, "There are no sources.")


@command.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--ref", help="Follow this branch, tag or commit from now on.")
@click.option("--default", is_flag=True, help="Have agents look here first.")
@click.option("--public/--private", default=None, help="Whether anonymous callers see it.")
@on_sources
def update(
    settings: Settings,
    names: tuple[str, ...],
    ref: str | None,
    default: bool,
    public: bool | None,
    tenant: str,
    as_json: bool,
) -> None:
    """Fetch the named sources again, or all. One that fails keeps serving what it had."""
    given = {"ref": ref and checked_ref(ref), "is_default": default or None, "is_public": public}
    changes = {key: value for key, value in given.items() if value is not None}
    if changes and len(names) != 1:
        raise click.UsageError("--ref, --default, --public and --private need one NAME")
    # Hiding a source must not depend on reaching its repository.
    fetches = ref is not None or not changes
    known = catalogue_of(settings).of_tenant(tenant)
    chosen, results = [_named(known, name) for name in names or known], []
    for old in chosen:
        try:
            new = _update(settings, old, changes, fetches)
        except Refusal as refusal:
            click.echo(f"openlore: {old.name}: {refusal}", err=True)
            continue
        results.append({**describe(settings, new), "changed": new.revision != old.revision})
        if not as_json:
            click.echo(f"{old.name}: {_outcome(old, new, fetches)}")
    if as_json or not chosen:
        print_records(results, as_json, "There are no sources.")
    if len(results) < len(chosen):
        raise SystemExit(1)


@command.command()
@click.argument("name")
@on_sources
def remove(settings: Settings, name: str, tenant: str, as_json: bool) -> None:
    """Stop serving a source, and delete our copy of it. A local folder is left as it is."""
    with catalogue_of(settings).editing(tenant) as sources:
        source = _named(sources, name)
        del sources[name]
    report(as_json, {**describe(settings, source), "removed": True}, f"Removed {source.path}")


def _named(sources: dict[str, IngestedSource], name: str) -> IngestedSource:
    if name not in sources:
        raise NotFound(f"there is no source {name!r}; see `openlore sources list`")
    return sources[name]


def _update(
    settings: Settings, old: IngestedSource, changes: dict[str, Any], fetches: bool
) -> IngestedSource:
    catalogue = catalogue_of(settings)
    if old.type == GIT and fetches:
        revision = fetch(settings, evolve(old, **changes))
        changes = {**changes, "revision": revision, "updated": time.time()}
    elif "ref" in changes:
        raise Refusal("a local folder has no ref")
    elif fetches and not catalogue.root(old).is_dir():
        raise Refusal(f"the folder {old.location} is gone")
    with catalogue.editing(old.tenant) as sources:
        if _named(sources, old.name).id != old.id:
            raise Refusal("it was replaced meanwhile")
        sources[old.name] = evolve(sources[old.name], **changes)
    return sources[old.name]


def _outcome(old: IngestedSource, new: IngestedSource, fetched: bool) -> str:
    if new.revision != old.revision:
        return f"updated from {old.revision[:12]} to {new.revision[:12]}"
    if not fetched:
        return "changed"
    return f"up to date at {new.revision[:12]}" if new.type == GIT else "served where it lies"


def _row(source: IngestedSource) -> dict[str, Any]:
    notes = {"default": source.is_default, "public": source.is_public}
    return {
        "name": source.name,
        "type": source.type,
        "from": source.origin,
        "ref": source.ref,
        "subdir": source.subdir,
        "commit": source.revision[:12],
        "updated": moment(source.updated),
        "notes": ",".join(note for note, holds in notes.items() if holds),
    }
