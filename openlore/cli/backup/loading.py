"""Filling an empty database from an archive. No file that exists is ever overwritten."""

import json
import os
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from sqlalchemy import Connection, Table, exists, insert, select, text
from sqlalchemy.exc import IntegrityError

from openlore.access.policy.layout import managed_store
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.base.files import write_atomically
from openlore.base.text import printable
from openlore.changes.cluster.folders import served_roots
from openlore.changes.cluster.joining import IMPORTED
from openlore.changes.disk_state import digest_of
from openlore.cli.backup import archive, flags
from openlore.cli.backup.archive import Manifest
from openlore.db import contents, journal, schema, values
from openlore.db.database import Database, known_revisions, revision_of, upgrade
from openlore.db.journal import Entry
from openlore.ssh.shared_host_key import HOST_KEY

Warn = Callable[[str], None]

_ROWS_AT_ONCE = 1000


@contextmanager
def open_archive(path: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """Open an archive. Any sign of damage, also later in the block, becomes a `ConfigError`."""
    try:
        with ZipFile(path) as source:
            fields = json.loads(source.read(archive.MANIFEST))
            if fields["format"] != archive.FORMAT or fields["revision"] not in known_revisions():
                raise ConfigError(f"{path} is from a newer OpenLore ({fields['version']}); upgrade")
            yield source, Manifest(**fields)
    except (BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        cause = error.args[0] if error.args else "it is cut short"
        raise ConfigError(f"{path} is not a whole OpenLore backup: {cause}") from None


def load(
    source: ZipFile, manifest: Manifest, settings: Settings, database: Database, warn: Warn
) -> dict[str, Any]:
    """Fill the database in one transaction, so that a failure leaves it empty; then the files.

    Returns the settings of the old server's flags that were added to openlore.yml.
    """
    if damaged := source.testzip():
        raise ValueError(f"{damaged} is damaged")
    roots = {} if database.is_shared else _roots(settings, manifest)
    with database.transaction(write=True) as connection:
        _clear(connection, database.name)
        upgrade(connection, manifest.revision)
        for table in archive.tables_of(connection):
            if _load_table(connection, source, table) != manifest.rows[table.name]:
                raise ValueError(f"rows of {table.name} are missing")
        upgrade(connection, known_revisions()[-1])
        contents.compress_all(connection)
        newest = journal.current(connection)
        for entry in newest:
            _check_name(entry.path)
        if database.is_shared:
            _share(connection, source, manifest)
        for entry in sorted(newest, key=lambda entry: entry.path):
            if entry.store in roots and not entry.leaves_nothing:
                _lay_out(connection, entry, roots[entry.store] / entry.path, warn)
        named = archive.config_files(settings)
        added = _load_config(source, named.pop("openlore.yml"), named["lore.json"], warn)
        _load_files(source, named, settings, warn)
    return added


def _roots(settings: Settings, manifest: Manifest) -> dict[str, Path]:
    managed = managed_store(settings)
    roots = {managed.name: managed.root, **served_roots(settings)}
    for name in set(manifest.stores) - roots.keys():
        key = "--docs" if name == "docs" else f"a `folders` entry named {name.partition('/')[2]}"
        raise ConfigError(f"the backup holds a writable folder; say where it goes with {key}")
    return {name: Path(roots[name]) for name in manifest.stores}


def _clear(connection: Connection, name: str) -> None:
    tables = archive.tables_of(connection)
    is_ours = revision_of(connection) is not None
    if any(not is_ours or connection.scalar(select(exists(table))) for table in tables):
        raise ConfigError(f"the database {name} is not empty; restore into a new one")
    for table in reversed(tables):
        table.drop(connection)
    connection.execute(text("DROP TABLE IF EXISTS alembic_version"))


def _load_table(connection: Connection, source: ZipFile, table: Table) -> int:
    count = 0
    if table.name == schema.contents.name:
        for name in (name for name in source.namelist() if name.startswith(archive.CONTENTS)):
            data, digest = source.read(name), name.removeprefix(archive.CONTENTS)
            if sha256(data).hexdigest() != digest:
                raise ValueError(f"{name} is damaged")
            connection.execute(insert(table), {"hash": digest, "data": data})
            count += 1
        return count
    with source.open(f"{archive.TABLES}{table.name}.jsonl") as lines:
        while rows := [archive.decode_row(table, line) for line in islice(lines, _ROWS_AT_ONCE)]:
            try:
                connection.execute(insert(table), rows)
            except IntegrityError:
                raise ValueError(f"the rows of {table.name} contradict the others") from None
            count += len(rows)
    return count


def _share(connection: Connection, source: ZipFile, manifest: Manifest) -> None:
    """Make a PostgreSQL database what its nodes expect: counters set, and the stores imported."""
    for table in (schema.journal.name, schema.seen.name):
        connection.execute(text(f"SELECT setval('{table}_id_seq', max(id)) FROM {table}"))
    for name in manifest.stores:
        values.put(connection, IMPORTED + name, str(time.time()))
    if (member := archive.FILES + archive.HOST_KEY_FILE) in source.namelist():
        values.put(connection, HOST_KEY, source.read(member).decode())


def _lay_out(connection: Connection, entry: Entry, path: Path, warn: Warn) -> None:
    try:
        if entry.hash is None:
            path.mkdir(parents=True, exist_ok=True)
        elif _create(path, contents.read(connection, entry.hash) or b"", 0o644):
            os.utime(path, (entry.time, entry.time))
        elif not path.is_file() or digest_of(path) != entry.hash:
            raise FileExistsError
    except (FileExistsError, NotADirectoryError):
        warn(printable(f"{path} differs and is kept; the backup's version is in its history"))


def _load_files(source: ZipFile, named: dict[str, Path], settings: Settings, warn: Warn) -> None:
    for member in (name for name in source.namelist() if name.startswith(archive.FILES)):
        name = _check_name(member.removeprefix(archive.FILES))
        if name in named or name.partition("/")[0] in archive.STATE_FOLDERS:
            path, data = named.get(name, settings.data_dir / name), source.read(member)
            if not _create(path, data, 0o600) and path.read_bytes() != data:
                warn(printable(f"{path} differs and is kept; the backup has its own as {member}"))


def _load_config(source: ZipFile, path: Path, policy_path: Path, warn: Warn) -> dict[str, Any]:
    """Write openlore.yml, and return the settings of flags that it gained. Warns of the others."""
    members = source.namelist()
    member = f"{archive.FILES}openlore.yml"
    config = source.read(member) if member in members else b""
    given = json.loads(source.read(archive.FLAGS)) if archive.FLAGS in members else {}
    portable, others = flags.split_flags(given)
    policy = os.path.relpath(policy_path, path.parent)
    # Whatever the old server called its policy, it now lies here.
    is_named = policy != "lore.json" or (b"auth_file" in config and b"lore.json" not in config)
    if f"{archive.FILES}lore.json" in members and (is_named or "auth_file" in given):
        portable["auth_file"] = policy
    config = flags.with_settings(config, portable)
    if config and not _create(path, config, 0o600) and path.read_bytes() != config:
        own = f"; the backup has its own as {member}" if member in members else ""
        warn(printable(f"{path} differs and is kept{own}"))
        portable, others = {}, others | portable
    if others:
        warn(printable(f"give these settings of the old server again: {flags.describe(others)}"))
    return portable


def _check_name(path: str) -> str:
    if {"", ".", ".."} & set(path.split("/")):
        raise ValueError(f"it names the file {path!r}")
    return path


def _create(path: Path, data: bytes, mode: int) -> bool:
    if os.path.lexists(path):
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data, mode=mode, overwrite=False)
    return True
