"""Opening the database, bringing it up to date, and transactions on it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, inspect, text
from sqlalchemy.exc import DBAPIError, IntegrityError

from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.db import engines
from openlore.db.errors import Unavailable, cause_of, translated

FILE_NAME = "openlore.db"
_MIGRATIONS = Path(__file__).parent / "migrations"


def known_revisions() -> list[str]:
    """The migrations' revisions in order, from their file names: Alembic is slow to import."""
    return sorted(path.name[1:4] for path in _MIGRATIONS.glob("versions/v*.py"))


class Database:
    """The server's database. Every method blocks, so the reactor uses `ThreadedDatabase`."""

    def __init__(self, backend: engines.Backend, data_dir: Path) -> None:
        self.data_dir = data_dir
        self._backend = backend
        self.engine = backend.engine
        self.name = backend.name
        #: Whether other nodes may use it too.
        self.is_shared = self.engine.dialect.name != "sqlite"

    @classmethod
    def connect(cls, settings: Settings) -> "Database":
        """Connect without migrating, so it may be empty or old. Raises `ConfigError`."""
        path = settings.data_dir / FILE_NAME
        try:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            url = settings.database
            return cls(engines.postgresql(url) if url else engines.sqlite(path), settings.data_dir)
        except OSError as error:
            raise ConfigError(f"cannot open the database {path}: {error.strerror}") from None

    @classmethod
    def open(cls, settings: Settings, revision: str | None = None) -> "Database":
        """Connect, and create or migrate the tables as needed. Raises `ConfigError`."""
        database = cls.connect(settings)
        try:
            database.migrate(revision)
            database._enable_shrinking()
        except OSError as error:
            cause = cause_of(error)
            raise ConfigError(f"cannot open the database {database.name}: {cause}") from None
        finally:
            # No connection may cross the fork that twistd makes.
            database.close()
        return database

    @contextmanager
    def transaction(self, write: bool = False, *, concurrent: bool = False) -> Iterator[Connection]:
        """A transaction that commits when the block ends. Raises `OSError` for a database error.

        Writers take turns, so what one has read stays true. A `concurrent` writer does not wait
        for its turn on PostgreSQL, and must take whatever locks it needs.
        """
        backend, committing = self._backend, False
        begin = backend.begin_concurrent_write if concurrent else backend.begin_write
        try:
            with self.engine.begin() as connection:
                (begin if write else backend.begin_read)(connection)
                yield connection
                committing = write
        except IntegrityError:
            raise
        except DBAPIError as error:
            raise translated(error, committing) from error

    def migrate(self, revision: str | None = None) -> None:
        """Bring the tables to `revision`, by default the newest."""
        revision = revision or known_revisions()[-1]
        with self.transaction() as connection:
            current = revision_of(connection)
        if current == revision:
            return
        if current is not None and current not in known_revisions():
            raise ConfigError(f"the database has format {current}, from a newer OpenLore; upgrade")
        with self.transaction(write=True) as connection:
            upgrade(connection, revision)
        self.truncate_log()

    def truncate_log(self) -> bool:
        """Empty SQLite's write-ahead log, which holds copies of old pages. False if it is busy."""
        return self.is_shared or not self.execute_alone("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]

    def execute_alone(self, *statements: str) -> list[Any]:
        """Run statements outside any transaction, as VACUUM needs. Returns the last one's rows."""
        try:
            with self.engine.connect() as connection:
                results = [connection.exec_driver_sql(statement) for statement in statements]
                return list(results[-1]) if results[-1].returns_rows else []
        except DBAPIError as error:
            raise translated(error, committing=False) from error

    def close(self) -> None:
        """Close the pooled connections. A later transaction opens new ones."""
        self.engine.dispose()

    def _enable_shrinking(self) -> None:
        """Make SQLite return freed pages to the disk, which takes one rewrite of the file."""
        if self.is_shared or self.execute_alone("PRAGMA auto_vacuum")[0][0]:
            return
        # With no room for the rewrite it works as it is, and the next start tries again.
        with suppress(Unavailable):
            self.execute_alone("PRAGMA auto_vacuum = FULL", "VACUUM")
            self.truncate_log()


def revision_of(connection: Connection) -> str | None:
    """The database's format, or None if it is empty."""
    if not inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return found


def upgrade(connection: Connection, revision: str) -> None:
    """Run the migrations up to `revision` in the connection's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    config.attributes["connection"] = connection
    command.upgrade(config, revision)
