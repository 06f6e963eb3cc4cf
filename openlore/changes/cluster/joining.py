"""Starts a node on a shared database: imports the folders that are new, then fills its copies."""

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
from openlore.changes.cluster.folders import (
    Folder,
    docset_tops,
    outermost,
    served_roots,
    writable_folders,
)
from openlore.changes.cluster.marker import copies_dir, mark_as_node
from openlore.changes.cluster.originals import Original
from openlore.changes.cluster.replica import Replica
from openlore.changes.cluster.replica_folder import ReplicaFolder
from openlore.changes.locks import lock_data_dir
from openlore.db import contents, journal, values
from openlore.db.database import Database
from openlore.db.errors import cause_of

#: Followed by a store's name, it names the shared value that says when that was imported.
IMPORTED = "imported:"
#: That value while every node's folder has been empty: one with documents may yet come.
_NOT_YET = "0"


@frozen
class ClusterNode:
    """A node that has joined, and is ready to serve."""

    #: As given, but each imported folder is replaced by its copy.
    settings: Settings
    replica: Replica
    originals: list[Original]
    #: Host paths in the originals that were edited while the node was down.
    edits: list[str]
    warnings: list[str]
    lock: IO[bytes]


def join_cluster(settings: Settings, database: Database) -> ClusterNode:
    """Lock `data_dir`, import what the database lacks and fill the copies. Raises `ConfigError`."""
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
    mark_as_node(settings, database.name, (roots[name] for name in shared))
    replica.fill()
    on_copies = _on_copies(settings, shared)
    originals = [_original(settings, on_copies, database, name) for name in sorted(shared)]
    for original in originals:
        original.import_edits(database)
        root = original.folder.store.root
        warnings.append(f"the database holds {root}; edits to its writable docsets are not served")
    replica.refresh()
    with database.transaction() as connection:
        edits = [path for each in originals for path in each.edits_since_import(connection)]
    return ClusterNode(on_copies, replica, originals, edits, warnings, lock)


def _original(settings: Settings, on_copies: Settings, database: Database, name: str) -> Original:
    with database.transaction() as connection:
        imported = float(values.get(connection, IMPORTED + name) or _NOT_YET)
    private = tuple(map(os.path.realpath, settings.private_paths()))
    rules = {each.store.name: each.rules for each in writable_folders(on_copies)}
    store = StorageRoot(name, served_roots(settings)[name])
    folder = Folder(store, rules.get(name, (settings.files,)), private)
    manifest = Path(f"{_copy_of(settings, name)}.json")
    return Original(folder, imported, docset_tops(on_copies, name), manifest)


def _import_once(connection: Connection, folder: Folder) -> list[str]:
    name = folder.store.name
    if values.get(connection, IMPORTED + name) not in (None, _NOT_YET):
        return []
    scan = FolderScan(folder, partial(contents.keep, connection))
    scan.take()
    current = journal.latest_inside(connection, journal.FileId(name, ""))
    journal.append(connection, *scan.additions(current))
    is_done = folder.store.managed or not scan.is_empty
    values.put(connection, IMPORTED + name, str(time.time()) if is_done else _NOT_YET)
    return [f"not imported: {omission}" for omission in scan.omissions]


def _copy_of(settings: Settings, name: str) -> Path:
    return copies_dir(settings) / name.replace("/", "%2F")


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
