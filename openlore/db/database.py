"""Opening the database, bringing it up to date, and transactions on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, inspect, text
from sqlalchemy.exc import DBAPIError, IntegrityError

from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.db import engines
from openlore.db.errors import Unavailable as Unavailable
from openlore.db.errors import cause_of, translated

FILE_NAME = "openlore.db"
_MIGRATIONS = Path(__file__).parent / "migrations"


def known_revisions() -> list[str]:
    """Read from the files' names, since importing Alembic would slow every start."""
    return sorted(path.name[1:4] for path in _MIGRATIONS.glob("versions/v*.py"))


class Database:
    """Blocks: the daemon reaches it through `store.threads`, the command line directly."""

    def __init__(self, backend: engines.Backend) -> None:
        self._backend = backend
        self.engine = backend.engine
        self.name = backend.name
        #: Whether other nodes may use it too.
        self.is_shared = self.engine.dialect.name != "sqlite"

    @classmethod
    def connect(cls, settings: Settings) -> "Database":
        """As it is, perhaps empty or of an older format. Raises `ConfigError`."""
        path = settings.data_dir / FILE_NAME
        try:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            url = settings.database
            return cls(engines.postgresql(url) if url else engines.sqlite(path))
        except OSError as error:
            raise ConfigError(f"cannot open the database {path}: {error.strerror}") from None

    @classmethod
    def open(cls, settings: Settings, revision: str | None = None) -> "Database":
        """Makes or migrates it as needed. Raises `ConfigError`."""
        database = cls.connect(settings)
        try:
            database.migrate(revision)
        except OSError as error:
            cause = cause_of(error)
            raise ConfigError(f"cannot open the database {database.name}: {cause}") from None
        finally:
            # No connection may cross the fork that twistd makes.
            database.close()
        return database

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[Connection]:
        """Writers take turns, so what a writing transaction has read stays true."""
        backend, committing = self._backend, False
        try:
            with self.engine.begin() as connection:
                connection.exec_driver_sql(backend.begin_write if write else backend.begin_read)
                yield connection
                committing = write
        except IntegrityError:
            raise
        except DBAPIError as error:
            raise translated(error, committing) from error

    def migrate(self, revision: str | None = None) -> None:
        revision = revision or known_revisions()[-1]
        with self.transaction() as connection:
            current = revision_of(connection)
        if current == revision:
            return
        if current is not None and current not in known_revisions():
            raise ConfigError(f"the database has format {current}, from a newer OpenLore; upgrade")
        with self.transaction(write=True) as connection:
            upgrade(connection, revision)

    def close(self) -> None:
        self.engine.dispose()


def revision_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return found


def upgrade(connection: Connection, revision: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    config.attributes["connection"] = connection
    command.upgrade(config, revision)
