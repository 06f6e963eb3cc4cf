"""How to connect to SQLite and to PostgreSQL, and how each begins a transaction."""

import os
from pathlib import Path
from typing import Any

from attrs import frozen
from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from openlore.base.errors import ConfigError
from openlore.db.statements import Statement

_WRITE_LOCK = int.from_bytes(b"openlore")
#: A node that loses its network must not wait for minutes to hear of it.
_CONNECTION = {"connect_timeout": "5", "tcp_user_timeout": "10000", "keepalives_idle": "10"}
# READ COMMITTED, so that each statement sees what a lock's last holder wrote.
# The timeout frees the locks of a node that has frozen.
_BEGIN_WRITE = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '20s'"
)
_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "foreign_keys = ON",
    # Purged content must not linger in free pages.
    "secure_delete = ON",
    # A short log leaves little to write when the disk is nearly full.
    "wal_autocheckpoint = 200",
    f"journal_size_limit = {1 << 20}",
)


@frozen
class Backend:
    """An engine, with the statements that begin each kind of transaction on it."""

    engine: Engine
    #: For messages. It holds no password.
    name: str
    begin_read: Statement
    #: Waits until no other writer, on any node, is at work.
    begin_write: Statement
    #: For a writer that takes its own locks. SQLite has one writer at a time in any case.
    begin_concurrent_write: Statement


def sqlite(path: Path) -> Backend:
    """The database in the file `path`, which is created private to its owner."""
    if not path.exists():
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    url = URL.create("sqlite", database=str(path))
    # A connection forgets its cached pages when another writes, so the last one is used again.
    engine = create_engine(url, connect_args={"timeout": 30}, max_overflow=-1, pool_use_lifo=True)
    event.listen(engine, "connect", _configure_sqlite)
    begin_write = Statement("BEGIN IMMEDIATE")
    return Backend(engine, str(path), Statement("BEGIN"), begin_write, begin_write)


def postgresql(address: str) -> Backend:
    """The database at a postgresql:// URL. Raises `ConfigError`."""
    url = _parse(address)
    driven = url.set(drivername="postgresql+psycopg", query={**_CONNECTION, **url.query})
    try:
        engine = create_engine(
            driven,
            connect_args={"autocommit": True},
            pool_pre_ping=True,
            pool_size=8,
            max_overflow=-1,
        )
    except ImportError:
        raise ConfigError("database: PostgreSQL needs OpenLore's `postgres` extra") from None
    event.listen(engine, "connect", _configure_postgresql)
    return Backend(
        engine,
        url.set(query={}).render_as_string(hide_password=True),
        Statement("BEGIN ISOLATION LEVEL REPEATABLE READ"),
        Statement(f"{_BEGIN_WRITE}; SELECT pg_advisory_xact_lock({_WRITE_LOCK})"),
        Statement(_BEGIN_WRITE),
    )


def _parse(address: str) -> URL:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        # The value is not repeated, since it may hold a password.
        raise ConfigError("database: expected a URL such as postgresql://user@host/name")
    return url


def _configure_sqlite(connection: Any, record: object) -> None:
    # The driver's own BEGIN comes late and leaves DDL out; `Backend` says it instead.
    connection.isolation_level = None
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _configure_postgresql(connection: Any, record: object) -> None:
    # Success means durable, whatever the server's default. A stricter setting stays.
    connection.execute(
        "SELECT set_config('synchronous_commit', 'on', false) "
        "WHERE current_setting('synchronous_commit') = 'off'"
    )
