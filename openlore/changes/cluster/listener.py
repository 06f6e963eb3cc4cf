"""Listens for PostgreSQL's notice of a commit. That is only a hint: each operation also checks."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psycopg
from sqlalchemy.exc import DBAPIError

from openlore.db.database import Database

CHANNEL = "openlore_journal"
_RETRY_SECONDS = 1


class JournalListener:
    """Calls `heard`, in its own thread, after each notice and whenever it may have missed one."""

    def __init__(self, database: Database, heard: Callable[[], object]) -> None:
        self._database = database
        self._heard = heard
        self._stopped = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, name="journal-listener", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _run(self) -> None:
        while not self._stopped.is_set():
            with suppress(DBAPIError, psycopg.Error):
                self._listen()
            self._stopped.wait(_RETRY_SECONDS)

    def _listen(self) -> None:
        pooled = self._database.engine.raw_connection()
        connection: Any = pooled.driver_connection
        pooled.detach()
        try:
            connection.execute(f"LISTEN {CHANNEL}")
            self._heard()
            while not self._stopped.is_set():
                for _ in connection.notifies(timeout=_RETRY_SECONDS):
                    self._heard()
        finally:
            pooled.invalidate()
