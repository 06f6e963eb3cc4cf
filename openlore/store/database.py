"""Opening the database, bringing it up to date, and transactions on it."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, inspect, text
from sqlalchemy.exc import DBAPIError, IntegrityError

from openlore.config.errors import ConfigError
from openlore.config.settings import Settings

FILE_NAME = "openlore.db"
_MIGRATIONS = Path(__file__).parent / "migrations"


class Unavailable(OSError):
    """The database cannot be reached or written. `strerror` is fit for a client."""


def known_revisions() -> list[str]:
    """Read from the files' names, since importing Alembic would slow every start."""
    return sorted(path.name[1:4] for path in _MIGRATIONS.glob("versions/v*.py"))


class Database:
    """Blocks: the daemon reaches it through `store.threads`, the command line directly."""

    def __init__(self, url: URL) -> None:
        self.engine = create_engine(url, connect_args={"timeout": 30}, max_overflow=-1)
        event.listen(self.engine, "connect", _configure_sqlite)

    @classmethod
    def open(cls, settings: Settings) -> "Database":
        """Makes or migrates it as needed. Raises `ConfigError`."""
        path = settings.data_dir / FILE_NAME
        try:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            database = cls(URL.create("sqlite", database=str(path)))
            database.migrate()
        except OSError as error:
            cause = getattr(error.__cause__, "orig", error.strerror)
            raise ConfigError(f"cannot open the database {path}: {cause}") from None
        # No connection may cross the fork that twistd makes.
        database.close()
        return database

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[Connection]:
        """Writers take turns, so what a writing transaction has read stays true."""
        try:
            with self.engine.begin() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
                yield connection
        except IntegrityError:
            raise
        except DBAPIError as error:
            if "full" in str(error.orig):
                raise Unavailable(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
            raise Unavailable(errno.EIO, "the database is not available; try again") from error

    def migrate(self, revision: str | None = None) -> None:
        revision = revision or known_revisions()[-1]
        with self.transaction() as connection:
            current = _revision(connection)
        if current == revision:
            return
        if current is not None and current not in known_revisions():
            raise ConfigError(f"the database has format {current}, from a newer OpenLore; upgrade")
        from alembic import command
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
        with self.transaction(write=True) as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, revision)

    def close(self) -> None:
        self.engine.dispose()


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return found


def _configure_sqlite(connection: Any, record: object) -> None:
    # The driver's own BEGIN comes late and leaves DDL out; `transaction` says it instead.
    connection.isolation_level = None
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")
