from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.db import account_schema, schema, values
from openlore.db.database import Database
from support.daemon import free_ports


@pytest.fixture
def settings(tmp_path, new_database):
    return Settings(data_dir=tmp_path, database=new_database())


def test_the_migrations_make_the_schema(settings):
    tables = [schema.metadata, account_schema.metadata]
    with Database.open(settings).transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables) == []


def test_a_newer_format_is_refused_untouched(settings):
    with Database.open(settings).transaction(write=True) as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(ConfigError, match="from a newer OpenLore"):
        Database.open(settings)


def test_a_damaged_file_is_one_clear_line(tmp_path):
    (tmp_path / "openlore.db").write_text("not a database\n" * 100)
    with pytest.raises(ConfigError, match=r"cannot open the database .* not a database"):
        Database.open(Settings(data_dir=tmp_path))


def test_writers_take_turns(settings):
    database = Database.open(settings)

    def count_up(_):
        with database.transaction(write=True) as connection:
            values.put(connection, "count", str(int(values.get(connection, "count") or 0) + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count_up, range(40)))
    with database.transaction() as connection:
        assert values.get(connection, "count") == "40"


def test_a_reader_sees_one_moment(settings):
    database = Database.open(settings)
    with database.transaction() as reader:
        assert values.get(reader, "name") is None
        with database.transaction(write=True) as writer:
            values.put(writer, "name", "new")
        assert values.get(reader, "name") is None


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("mysql://ada:secret@127.0.0.1/lore", "expected a URL such as postgresql://"),
        ("ada:secret", "expected a URL such as postgresql://"),
        ("postgresql://ada:secret@127.0.0.1:{port}/lore", "cannot open the database .*refused"),
    ],
)
def test_a_bad_url_is_one_line_without_the_password(tmp_path, url, cause):
    with pytest.raises(ConfigError, match=cause) as refusal:
        Database.open(Settings(data_dir=tmp_path, database=url.format(port=free_ports(1)[0])))
    assert "secret" not in str(refusal.value)
    assert "\n" not in str(refusal.value)
