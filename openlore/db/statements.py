"""Plain SQL on the driver's own cursor, since SQLAlchemy's results cost more than these queries."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

Row = tuple[Any, ...]

_PARAMETER = re.compile(r"(?<!:):(\w+)")


class Statement:
    """SQL with `:name` parameters that SQLite and PostgreSQL both accept."""

    def __init__(self, sql: str) -> None:
        self._by_dialect = {"sqlite": sql, "postgresql": _PARAMETER.sub(r"%(\1)s", sql)}

    def __call__(self, connection: Connection, /, **values: object) -> list[Row]:
        """Run it, and return its rows."""
        return self._run(connection, [values])

    def first(self, connection: Connection, /, **values: object) -> Row | None:
        """Run it, and return its first row, if any."""
        return next(iter(self._run(connection, [values])), None)

    def each(self, connection: Connection, rows: Sequence[Mapping[str, object]]) -> None:
        """Run it once for each set of values."""
        if rows:
            self._run(connection, rows)

    def _run(self, connection: Connection, rows: Sequence[Mapping[str, object]]) -> list[Row]:
        sql, driver = self._by_dialect[connection.dialect.name], connection.dialect.loaded_dbapi
        try:
            cursor = connection.connection.cursor()
            try:
                cursor.executemany(sql, rows) if len(rows) > 1 else cursor.execute(sql, rows[0])
                return list(cursor.fetchall()) if cursor.description else []
            finally:
                cursor.close()
        except driver.Error as error:
            raise DBAPIError.instance(sql, None, error, driver.Error) from error
