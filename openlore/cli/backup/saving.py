"""Writing an archive while the server runs."""

import json
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from attrs import asdict
from sqlalchemy import Connection, Table, select

from openlore.access.policy.docsets import AccessLevel, Docset, DocsetGrant
from openlore.access.policy.layout import Layout, managed_store
from openlore.base.config.last_start import as_last_started
from openlore.base.config.settings import Settings
from openlore.base.files import atomic_file
from openlore.base.text import printable
from openlore.base.version import VERSION
from openlore.changes import staging
from openlore.changes.cluster.folder_scan import FolderScan
from openlore.changes.cluster.folders import Folder, writable_folders
from openlore.changes.cluster.joining import IMPORTED
from openlore.cli.backup import archive
from openlore.cli.backup.archive import Manifest
from openlore.db import account_schema, contents, journal, schema, values
from openlore.db.database import Database, revision_of
from openlore.db.journal import Entry
from openlore.ssh.shared_host_key import HOST_KEY
from openlore.vfs.census import take_census
from openlore.vfs.filters import Reason

_MOST_NAMED = 50


def save(
    settings: Settings, database: Database, path: Path, warn: Callable[[str], None]
) -> Manifest:
    """Write the archive, whole or not at all, readable by its owner alone."""
    settings, flags = as_last_started(settings)
    if flags is None:
        warn("the flags of the last start are not known; restart the server to keep them too")
    with (
        atomic_file(path, mode=0o600) as file,
        ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as out,
    ):
        out.writestr(archive.FLAGS, json.dumps(flags or {}, indent=2))
        return _Saving(settings, database, out, warn).run()


class _Saving:
    def __init__(
        self, settings: Settings, database: Database, out: ZipFile, warn: Callable[[str], None]
    ) -> None:
        self._settings = settings
        self._database = database
        self._out = out
        self._warn = warn
        self._kept: set[str] = set()

    def run(self) -> Manifest:
        with self._snapshot() as (connection, stores, unjournalled):
            rows = {}
            for table in archive.tables_of(connection):
                if table.name != schema.contents.name:
                    more = (
                        map(Entry._asdict, unjournalled)
                        if table.name == schema.journal.name
                        else ()
                    )
                    rows[table.name] = self._save_table(
                        table, chain(_rows(connection, table), more)
                    )
            for digest in connection.scalars(select(schema.contents.c.hash)).all():
                if digest not in self._kept:
                    self._keep(contents.read(connection, digest) or b"")
            rows[schema.contents.name] = len(self._kept)
            self._save_files(values.get(connection, HOST_KEY))
            revision = revision_of(connection) or ""
        manifest = Manifest(archive.FORMAT, revision, VERSION, time.time(), stores, rows)
        self._out.writestr(archive.MANIFEST, json.dumps(asdict(manifest), indent=2))
        return manifest

    @contextmanager
    def _snapshot(self) -> Iterator[tuple[Connection, list[str], list[Entry]]]:
        """Give a read transaction, the stores that it describes whole, and entries it lacks."""
        if self._database.is_shared:
            with self._database.transaction() as connection:
                names = connection.scalars(select(account_schema.shared_values.c.name))
                imported = {
                    name.removeprefix(IMPORTED) for name in names if name.startswith(IMPORTED)
                }
                yield connection, sorted(imported), []
            return
        # With SQLite the disk wins, and holds files that no change has ever touched.
        folders = [Folder(managed_store(self._settings)), *writable_folders(self._settings)]
        scans = [FolderScan(folder, self._keep) for folder in folders]
        for scan in scans:
            scan.take()
        with ExitStack() as stack:
            # Writers wait only for this second look, which reads just what has changed.
            with self._database.transaction(write=True):
                connection = stack.enter_context(self._database.transaction())
                head = journal.head(connection)
                unswapped = {batch for each in folders for batch in _staged_batches(each)}
                for scan in scans:
                    scan.take()
            entries = _unjournalled(scans, journal.current(connection), unswapped)
            numbered = [entry._replace(id=at) for at, entry in enumerate(entries, head + 1)]
            for omission in (omission for scan in scans for omission in scan.omissions):
                self._warn(f"left out: {omission}")
            self._name_filtered({folder.store.name for folder in folders})
            yield connection, [folder.store.name for folder in folders], numbered

    def _name_filtered(self, stores: set[str]) -> None:
        """Warn of each file or folder in the served `stores` that the filters keep out."""
        layout = Layout(self._settings)
        for place in layout.served:
            if place.store.name not in stores:
                self._warn(f"left out, as no docset writes it: {place.store.root}")
                continue
            mounts = layout.mounts([DocsetGrant(Docset("", (place,)), AccessLevel.READ)], ())
            by_reason = take_census(mounts, seconds=math.inf).paths
            # The archive holds the server's own files in another form.
            by_reason.pop(Reason.STATE, None)
            paths = sorted(path for paths in by_reason.values() for path in paths)
            for path in paths[:_MOST_NAMED]:
                self._warn(printable(f"left out by the filters: {place.store.root}/{path}"))
            if len(paths) > _MOST_NAMED:
                self._warn(f"left out by the filters: {len(paths) - _MOST_NAMED} more")

    def _keep(self, data: bytes) -> str:
        digest = sha256(data).hexdigest()
        if digest not in self._kept:
            self._out.writestr(archive.CONTENTS + digest, data)
            self._kept.add(digest)
        return digest

    def _save_table(self, table: Table, rows: Iterable[Mapping[Any, Any]]) -> int:
        count = 0
        with self._out.open(f"{archive.TABLES}{table.name}.jsonl", "w", force_zip64=True) as member:
            for row in rows:
                member.write(archive.encode_row(row))
                count += 1
        return count

    def _save_files(self, shared_key: str | None) -> None:
        settings = self._settings
        files = archive.config_files(settings)
        if not settings.auth_file:
            del files["lore.json"]
        if shared_key:
            self._out.writestr(archive.FILES + archive.HOST_KEY_FILE, shared_key)
            del files[archive.HOST_KEY_FILE]
        for name in archive.STATE_FOLDERS:
            for path in sorted((settings.data_dir / name).rglob("*")):
                inner = path.relative_to(settings.data_dir).as_posix()
                if not path.is_symlink() and not inner.startswith(f"{name}/."):
                    files[inner] = path
        for name, path in files.items():
            # The audit log may rotate meanwhile.
            with suppress(FileNotFoundError):
                if path.is_file():
                    self._out.write(path, archive.FILES + name)


def _rows(connection: Connection, table: Table) -> Iterator[Mapping[Any, Any]]:
    if table.name in (schema.usage.name, schema.audit_events.name):
        # Usage is counted again, and the archive has this node's audit log as files.
        return
    query = select(table).order_by(*table.primary_key).execution_options(yield_per=1000)
    if table.name == account_schema.shared_values.name:
        # These say how nodes share this database. The manifest and the files stand for them.
        query = query.where(table.c.name != HOST_KEY, ~table.c.name.startswith(IMPORTED))
    with connection.execute(query) as result:
        yield from result.mappings()


def _staged_batches(folder: Folder) -> Iterator[str]:
    staged = staging.leftovers(folder.store.root)
    return (staging.batch_of(path) for path in staged if staging.is_unfinished(path))


def _unjournalled(scans: list[FolderScan], newest: list[Entry], unswapped: set[str]) -> list[Entry]:
    """Entries for what differs on disk from the journal. An unfinished change counts as done."""
    entries = []
    for scan in scans:
        current = {each.path: each for each in newest if each.store == scan.folder.store.name}
        ahead = tuple(f"{path}/" for path, each in current.items() if each.batch in unswapped)
        found = chain(scan.removals(current), scan.additions(current))
        entries += [entry for entry in found if not f"{entry.path}/".startswith(ahead)]
    return entries
