import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from openlore.config.errors import ConfigError
from openlore.config.settings import Settings
from openlore.store.database import Database
from openlore.store.schema import metadata


def test_the_migrations_make_the_schema(tmp_path):
    with Database.open(Settings(data_dir=tmp_path)).transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_newer_format_is_refused_untouched(tmp_path):
    with Database.open(Settings(data_dir=tmp_path)).transaction(write=True) as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(ConfigError, match="from a newer OpenLore"):
        Database.open(Settings(data_dir=tmp_path))


def test_a_damaged_file_is_one_clear_line(tmp_path):
    (tmp_path / "openlore.db").write_text("not a database\n" * 100)
    with pytest.raises(ConfigError, match=r"cannot open the database .* not a database"):
        Database.open(Settings(data_dir=tmp_path))
