"""The folders that were imported into the database. The server never writes to them.

Where some caller can write, the database holds the files, and an edit on disk is only reported.
Elsewhere the disk is the only way to make a change, so edits there are imported.
"""

import json
import os
import stat
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection

from openlore.base.files import write_atomically
from openlore.changes.cluster.folder_scan import obstacle
from openlore.changes.cluster.folders import Folder
from openlore.changes.cluster.listener import CHANNEL
from openlore.changes.disk_state import DIRECTORY, Stamp, digest_of, stamp_of
from openlore.db import contents, journal
from openlore.db.database import Database
from openlore.db.journal import IMPLIED, OUTSIDE, TREE, Entry, FileId, lineage
from openlore.vfs.writing import ABSENT, Action


class Original:
    """One imported folder on this node's disk. Every method blocks; any thread may call it."""

    def __init__(
        self, folder: Folder, imported: float, tops: Mapping[str, bool], manifest: Path
    ) -> None:
        """`tops` is as `docset_tops` gives it. `manifest` keeps what was last seen on disk."""
        self.folder = folder
        #: Whether any part of it follows the disk.
        self.has_read_only_part = not all(tops.values())
        self._imported = imported
        self._tops = tops
        self._manifest = manifest
        self._lock = threading.Lock()
        self._stamps: dict[str, Stamp] = {}
        self._hashes: dict[tuple[str, Stamp], str] = {}
        self._known: dict[str, str] | None = None
        with suppress(FileNotFoundError, ValueError):
            self._known = json.loads(manifest.read_bytes())

    def is_read_only(self, path: str) -> bool:
        """Whether the path lies in a docset that no caller can write."""
        innermost = next((top for top in reversed(lineage(path)) if top in self._tops), None)
        return innermost is not None and not self._tops[innermost]

    def edits_since_import(self, connection: Connection) -> list[str]:
        """The host paths of edits that are not served. A fresh checkout is no edit."""
        files = self._writable_files()
        self._stamps = {path: stamp_of(found) for path, found in files.items()}
        newer = (path for path, found in files.items() if found.st_ctime > self._imported)
        return [path for path in newer if not contents.is_kept(connection, digest_of(path))]

    def new_edits(self) -> list[str]:
        """The host paths of edits that are not served, since the last call."""
        before, files = self._stamps, self._writable_files()
        now = self._stamps = {path: stamp_of(found) for path, found in files.items()}
        return sorted(path for path in {*before, *now} if before.get(path) != now.get(path))

    def import_edits(self, database: Database) -> None:
        """Put what has changed in the read-only docsets since the last call in the journal."""
        with self._lock:
            now = self._read_only_files()
            # A node may have an empty folder, and then has nothing to say about the files.
            if not now or now == self._known:
                return
            with database.transaction(write=True) as connection:
                journal.lock_all(connection)
                journal.append(connection, *self._entries(connection, now))
                connection.exec_driver_sql(f"NOTIFY {CHANNEL}")
            self._manifest.parent.mkdir(exist_ok=True)
            write_atomically(self._manifest, json.dumps(now).encode())
            self._known = now

    def _entries(self, connection: Connection, now: Mapping[str, str]) -> list[Entry]:
        store, known = self.folder.store.name, self._known or {}
        latest = journal.latest_inside(connection, FileId(store, ""))
        changed = {path for path in {*known, *now} if known.get(path) != now.get(path)}
        removed = {path for path in changed if now.get(path) != DIRECTORY}
        # A folder that holds a writable docset stays, although this node's disk lacks it.
        kept = {each for path in latest if not self.is_read_only(path) for each in lineage(path)}
        changed |= {path for path in latest if not removed.isdisjoint(lineage(path))}
        changed |= {each for path in changed if path in now for each in lineage(path)[1:]}
        entries = []
        for path in sorted(changed):
            last = latest.get(path)
            held = None if last is None or last.leaves_nothing else last.hash or DIRECTORY
            wanted = now.get(path) if self.is_read_only(path) else held or DIRECTORY
            if wanted == held or (path in kept and held == DIRECTORY):
                continue
            base = TREE if held == DIRECTORY else held or ABSENT
            version = last.version + 1 if last else 1
            entry = Entry(store, path, Action.REMOVE.value, time.time(), base, version=version)
            if wanted is None:
                entries.append(entry._replace(note=IMPLIED if base == TREE else "on disk"))
            elif wanted == DIRECTORY:
                entries.append(entry._replace(action=Action.MKDIR.value, note=IMPLIED))
            # A node that is new may have an old checkout, which must not take the files back.
            elif self._known is not None or not journal.has_version(connection, entry.file, wanted):
                data = Path(self.folder.host_path(path)).read_bytes()
                digest = contents.keep(connection, data, held)
                entries.append(entry._replace(action=OUTSIDE, hash=digest, size=len(data)))
        return entries

    def _read_only_files(self) -> dict[str, str]:
        """A hash or `DIRECTORY` for each path."""
        found, hashes = {}, {}
        for path, status in self.folder.walk() if self.has_read_only_part else ():
            if not self.is_read_only(path) or obstacle(path, status):
                continue
            key = (path, stamp_of(status))
            if stat.S_ISDIR(status.st_mode):
                found[path] = DIRECTORY
                continue
            with suppress(FileNotFoundError, PermissionError):
                digest = self._hashes.get(key) or digest_of(self.folder.host_path(path))
                found[path] = hashes[key] = digest
        self._hashes = hashes
        return found

    def _writable_files(self) -> dict[str, os.stat_result]:
        return {
            self.folder.host_path(path): found
            for path, found in self.folder.walk()
            if stat.S_ISREG(found.st_mode) and not self.is_read_only(path)
        }
