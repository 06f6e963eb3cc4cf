"""A node's start on a shared database: import what is new, then fill its copies."""

import os
import time
from functools import partial
from pathlib import Path
from typing import IO

from attrs import evolve, frozen
from sqlalchemy import Connection

from openlore.access.policy.docsets import StorageRoot
from openlore.access.policy.layout import managed_store
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.changes.cluster.folder_scan import FolderScan
from openlore.changes.cluster.folders import Folder, outermost, served_roots, writable_folders
from openlore.changes.cluster.originals import Original
from openlore.changes.cluster.replica import Replica
from openlore.changes.cluster.replica_folder import ReplicaFolder
from openlore.db import journal, values
from openlore.db.database import Database
from openlore.db.errors import cause_of
from openlore.db.lock import lock_data_dir

#: Followed by a store's name, it names the shared value that says when that was imported.
IMPORTED = "imported:"
#: That value while every node's folder has been empty: one with documents may yet come.
_NOT_YET = "0"


@frozen
class ClusterNode:
    #: As given, but each imported folder is replaced by its copy.
    settings: Settings
    replica: Replica
    originals: list[Original]
    #: Host paths in the originals that were edited while the node was down.
    edits: list[str]
    warnings: list[str]
    lock: IO[bytes]


def join_cluster(settings: Settings, database: Database) -> ClusterNode:
    """Raises `ConfigError`."""
    lock = lock_data_dir(settings.data_dir)
    try:
        return _join(settings, database, lock)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        raise ConfigError(f"cannot join {database.name}: {where}{cause_of(error)}") from None
    finally:
        database.close()


def _join(settings: Settings, database: Database, lock: IO[bytes]) -> ClusterNode:
    roots, managed = served_roots(settings), managed_store(settings)
    with database.transaction() as connection:
        marks = {name: values.get(connection, IMPORTED + name) for name in roots}
    known = {name for name, mark in marks.items() if mark not in (None, _NOT_YET)}
    # A new node need not have the folders that the database holds.
    writable = writable_folders(_on_copies(settings, known))
    writable = [folder for folder in writable if folder.store.name not in known]
    warnings = []
    for folder in (Folder(managed), *writable):
        with database.transaction(write=True) as connection:
            warnings += _import_once(connection, folder)
    shared = {*filter(marks.get, marks), *(folder.store.name for folder in writable)}
    stores = [
        managed,
        *(StorageRoot(name, str(_copy_of(settings, name))) for name in sorted(shared)),
    ]
    replica = Replica(
        database, (ReplicaFolder(store, settings.data_dir / "set-aside") for store in stores)
    )
    replica.fill()
    private = tuple(map(os.path.realpath, settings.private_paths()))
    originals, edits = [], []
    with database.transaction() as connection:
        for name in sorted(shared):
            when = float(values.get(connection, IMPORTED + name) or _NOT_YET)
            originals.append(
                Original(Folder(StorageRoot(name, roots[name]), (settings.files,), private), when)
            )
            edits += originals[-1].edits_since_import(partial(journal.is_kept, connection))
            warnings.append(f"the database holds {roots[name]}; edits there are not served")
    return ClusterNode(_on_copies(settings, shared), replica, originals, edits, warnings, lock)


def _import_once(connection: Connection, folder: Folder) -> list[str]:
    name = folder.store.name
    if values.get(connection, IMPORTED + name) not in (None, _NOT_YET):
        return []
    census = FolderScan(folder, partial(journal.keep, connection))
    census.take()
    current = {entry.path: entry for entry in journal.after(connection, 0) if entry.store == name}
    for entry in census.additions(current):
        journal.append(connection, entry)
    is_done = folder.store.managed or not census.is_empty
    values.put(connection, IMPORTED + name, str(time.time()) if is_done else _NOT_YET)
    return [f"not imported: {omission}" for omission in census.omissions]


def _copy_of(settings: Settings, name: str) -> Path:
    return Path(os.path.realpath(settings.data_dir)) / "copies" / name.replace("/", "%2F")


def _on_copies(settings: Settings, shared: set[str]) -> Settings:
    roots = served_roots(settings)

    def moved(name: str, path: Path) -> Path:
        outer = outermost(roots, name)
        if outer not in shared:
            return path
        copy = _copy_of(settings, outer) / os.path.relpath(roots[name], roots[outer])
        copy.mkdir(parents=True, exist_ok=True)
        return copy

    return evolve(
        settings,
        docs=settings.docs and moved("docs", settings.docs),
        folders=tuple(
            evolve(each, path=moved(each.store_name, each.path)) for each in settings.folders
        ),
    )
