"""Plain SQL for the statements that every write runs, where SQLAlchemy's own cost would show."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, CursorResult

_PARAMETER = re.compile(r"(?<!:):(\w+)")


class Statement:
    """SQL with `:name` parameters that SQLite and PostgreSQL both accept."""

    def __init__(self, sql: str) -> None:
        self._by_dialect = {"sqlite": sql, "postgresql": _PARAMETER.sub(r"%(\1)s", sql)}

    def __call__(self, connection: Connection, /, **values: object) -> CursorResult[Any]:
        return connection.exec_driver_sql(self._by_dialect[connection.dialect.name], values)

    def each(self, connection: Connection, rows: Sequence[Mapping[str, object]]) -> None:
        """Run it once for each row."""
        if rows:
            connection.exec_driver_sql(self._by_dialect[connection.dialect.name], rows)
