"""What `openlore ingest` and `openlore sources` share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import click

from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError, Refusal
from openlore.cli.subcommands._accounts import desk_at, moment, tenant_option
from openlore.cli.subcommands._server import json_option, with_settings
from openlore.sources.catalogue import Catalogue
from openlore.sources.git import Git, Progress
from openlore.sources.model import DEFAULT_TENANT, GIT, IngestedSource

Body = Callable[..., None]


def on_sources(function: Body) -> Body:
    """Passes the `Settings` first, then `tenant`, which exists, and `as_json`."""

    @wraps(function)
    def run(settings: Settings, tenant: str, **given: Any) -> None:
        if tenant != DEFAULT_TENANT:
            with desk_at(settings, tenant) as desk:
                tenant = desk.actor.tenant.slug
        try:
            function(settings, tenant=tenant, **given)
        except Refusal as refusal:
            raise ConfigError(str(refusal)) from None
        except OSError as error:
            raise ConfigError(f"{error.filename or settings.data_dir}: {error.strerror}") from None

    return tenant_option(json_option(with_settings(run)))


def catalogue_of(settings: Settings) -> Catalogue:
    if not settings.database:
        return Catalogue(settings)
    from openlore.db.database import Database
    from openlore.sources.shared import SharedCatalogue

    return SharedCatalogue(settings, Database.open(settings))


def fetch(settings: Settings, source: IngestedSource) -> str:
    """The commit, of which there is now a copy."""
    click.echo(f"Fetching {source.origin}" + f" at {source.ref}" * bool(source.ref), err=True)
    try:
        with _progress() as progress:
            return Catalogue(settings).fetch(source, Git(progress, may_prompt=sys.stdin.isatty()))
    except (Refusal, OSError) as error:
        raise Refusal(f"cannot fetch {source.origin}: {error}") from None


def describe(settings: Settings, source: IngestedSource) -> dict[str, Any]:
    is_git = source.type == GIT
    return {
        "name": source.name,
        "type": source.type,
        "path": source.path,
        "rootPath": str(Catalogue(settings).root(source)),
        "managed": is_git,
        "default": source.is_default,
        "public": source.is_public,
        "repoUrl": source.origin if is_git else None,
        "ref": source.ref or None,
        "subdir": source.subdir or None,
        "commit": source.revision or None,
        "createdAt": moment(source.created),
        "updatedAt": moment(source.updated),
    }


@contextmanager
def _progress() -> Iterator[Progress]:
    """Bars on a terminal; elsewhere a line for each stage that ends."""
    if not sys.stderr.isatty():
        ended: set[tuple[str, int]] = set()

        def log(stage: str, done: int, total: int) -> None:
            if done == total and (stage, total) not in ended:
                ended.add((stage, total))
                click.echo(f"  {stage}: {done}/{total}", err=True)

        yield log
        return
    from rich import console, progress

    columns = ("  {task.description}", progress.BarColumn(), progress.MofNCompleteColumn())
    bars = progress.Progress(*columns, console=console.Console(stderr=True))
    tasks: dict[str, progress.TaskID] = {}

    def draw(stage: str, done: int, total: int) -> None:
        # Not sooner: a bar would draw over git's question for a password.
        bars.start()
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage)
        bars.update(tasks[stage], completed=done, total=total)

    try:
        yield draw
    finally:
        if tasks:
            bars.stop()
