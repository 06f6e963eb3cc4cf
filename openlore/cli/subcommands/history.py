"""`openlore history`: what only the operator may do to the history."""

from __future__ import annotations

import os
import posixpath
from contextlib import closing
from typing import TYPE_CHECKING
from urllib.parse import quote

import click

from openlore.base.errors import ConfigError, Refusal
from openlore.base.text import printable
from openlore.cli.subcommands._accounts import tenant_option
from openlore.cli.subcommands._server import with_folder

if TYPE_CHECKING:
    from openlore.base.config.settings import Settings
    from openlore.db.database import Database
    from openlore.db.journal import Entry, FileId


@click.group()
def command() -> None:
    """Remove old versions of files for good."""


@command.command()
@click.argument("path")
@click.argument("version", required=False)
@tenant_option
@click.option("--user", metavar="LOGIN", help="Whose home a path under /home is in.")
@with_folder
def purge(
    settings: Settings, path: str, version: str | None, tenant: str, user: str | None
) -> None:
    """Remove the old versions of a file or a folder, or one VERSION of a file, for good.

    PATH is as callers see it, such as /docs/a.md. What a file holds now always stays, so edit or
    remove it first. The server may be running.
    """
    from openlore.base.config.last_start import as_last_started
    from openlore.changes import purging
    from openlore.changes.cluster.marker import copies_dir, refuse_start_without_database
    from openlore.db.database import FILE_NAME, Database
    from openlore.db.errors import cause_of
    from openlore.indexing.cache import usual_folder
    from openlore.indexing.purging import discard, discard_stored

    if not settings.database and not (settings.data_dir / FILE_NAME).exists():
        refuse_start_without_database(settings)
        raise ConfigError(f"there is no history in {settings.data_dir}; use --data-dir or --config")
    settings = settings if settings.docs else as_last_started(settings)[0]
    refuse_start_without_database(settings)
    with closing(Database.open(settings)) as database:
        try:
            tops = _files_at(settings, database, path, tenant, user)
            done = purging.purge(database, tops, version, lambda each: _held_now(settings, each))
        except Refusal as refusal:
            raise ConfigError(f"{printable(path)}: {refusal}") from None
        except OSError as error:
            raise ConfigError(f"cannot purge {printable(path)}: {cause_of(error)}") from None
    discard_stored(settings)
    if settings.database:
        discard(usual_folder(), [str(copies_dir(settings))])
    count = len(done.versions)
    click.echo(printable(f"Purged {count} version{'s' * (count != 1)} of {path}"))
    for request in done.requests:
        click.echo(f"Deleted the request {request}, which held such content")
    for file in done.also_in:
        click.echo(
            printable(f"The same content is still kept for {_name(settings, file)}"), err=True
        )
    if not done.is_log_clean:
        raise ConfigError("the database's log is busy and still holds old pages; run this again")


def _files_at(
    settings: Settings, database: Database, path: str, tenant: str, user: str | None
) -> set[FileId]:
    """What a caller's path, or a path of the host inside a served folder, stands for."""
    from openlore.access.accounts import accounts
    from openlore.access.accounts.docsets import FOLDER
    from openlore.access.policy.layout import Layout
    from openlore.changes.cluster.folders import policy_of
    from openlore.changes.paths import outermost_store
    from openlore.db.journal import FileId
    from openlore.vfs.source import below, join

    layout, clean = Layout(settings), "/" + posixpath.normpath(f"/{path}").strip("/")
    places = [*layout.served]
    places += (place for docset in policy_of(settings).docsets.values() for place in docset.places)
    host_paths = [place.host_path for place in places if below(place.at, clean)]
    around = [place for place in places if below(clean, place.at) is not None]
    if place := max(around, key=lambda place: len(place.at), default=None):
        host_paths.append(place.inside(below(clean, place.at) or "").host_path)
    top = f"{layout.managed.root}/{FOLDER}/{tenant}"
    if below(clean, "/projects") is not None or clean == "/":
        host_paths.append(top + (clean if clean != "/" else ""))
    elif (inner := below(clean, "/home")) is not None and not around:
        with database.transaction() as connection:
            found = accounts.find_tenant(connection, tenant)
            account = found and user and accounts.by_login(connection, found, user)
        if not account:
            raise ConfigError(f"{path}: name the account whose home it is with --user")
        host_paths.append(join(f"{top}/homes/{quote(account.id, safe='')}", inner))
    stores = [layout.managed, *(place.real().store for place in layout.served)]
    return {
        FileId(store.name, below(real, store.root) or "")
        for real in map(os.path.realpath, host_paths or [path])
        if (store := outermost_store(real, stores))
    }


def _held_now(settings: Settings, newest: Entry) -> str | None:
    """On SQLite that is what the disk has, which the journal may not know yet."""
    from openlore.access.policy.layout import managed_store
    from openlore.changes.cluster.folders import served_roots
    from openlore.changes.disk_state import digest_of

    managed = managed_store(settings)
    root = {managed.name: managed.root, **served_roots(settings)}.get(newest.store)
    if settings.database or root is None:
        return newest.hash
    host_path = os.path.join(root, newest.path)
    return digest_of(host_path) if os.path.isfile(host_path) else None


def _name(settings: Settings, file: FileId) -> str:
    """The path under which callers see a file, as far as the settings tell it."""
    from openlore.access.policy.layout import Layout

    at = {place.store.name: place.at for place in Layout(settings).served}
    return posixpath.join(at.get(file.store, "/"), file.path)
