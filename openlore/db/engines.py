"""All that differs between SQLite and PostgreSQL."""

import os
from pathlib import Path
from typing import Any

from attrs import frozen
from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from openlore.base.errors import ConfigError

_WRITE_LOCK = int.from_bytes(b"openlore")
#: A node that loses its network must not wait for minutes to hear of it.
_CONNECTION = {"connect_timeout": "5", "tcp_user_timeout": "10000", "keepalives_idle": "10"}


@frozen
class Backend:
    engine: Engine
    #: For messages. It holds no password.
    name: str
    begin_read: str
    #: Waits until no other writer, on any node, is at work.
    begin_write: str


def sqlite(path: Path) -> Backend:
    if not path.exists():
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    url = URL.create("sqlite", database=str(path))
    engine = create_engine(url, connect_args={"timeout": 30}, max_overflow=-1)
    event.listen(engine, "connect", _configure_sqlite)
    return Backend(engine, str(path), "BEGIN", "BEGIN IMMEDIATE")


def postgresql(address: str) -> Backend:
    url = _parse(address)
    driven = url.set(drivername="postgresql+psycopg", query={**_CONNECTION, **url.query})
    try:
        engine = create_engine(
            driven, connect_args={"autocommit": True}, pool_pre_ping=True, max_overflow=-1
        )
    except ImportError:
        raise ConfigError("database: PostgreSQL needs OpenLore's `postgres` extra") from None
    event.listen(engine, "connect", _configure_postgresql)
    return Backend(
        engine,
        url.set(query={}).render_as_string(hide_password=True),
        "BEGIN ISOLATION LEVEL REPEATABLE READ",
        # READ COMMITTED, so that each statement sees what the lock's last holder wrote.
        # The timeout frees the lock from a node that has frozen.
        "BEGIN ISOLATION LEVEL READ COMMITTED; "
        "SET LOCAL idle_in_transaction_session_timeout = '20s'; "
        f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})",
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
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _configure_postgresql(connection: Any, record: object) -> None:
    # Success means durable, whatever the server's default. A stricter setting stays.
    connection.execute(
        "SELECT set_config('synchronous_commit', 'on', false) "
        "WHERE current_setting('synchronous_commit') = 'off'"
    )
