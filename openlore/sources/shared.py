"""The catalogue of nodes that share a database: it holds the list, and each node has its copies."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from openlore.base.config.settings import Settings
from openlore.db import values
from openlore.db.database import Database
from openlore.sources.catalogue import Catalogue, as_json, from_json
from openlore.sources.model import IngestedSource

_NAME = "sources"


class SharedCatalogue(Catalogue):
    """A catalogue whose list is in the database. The file holds only what this node serves."""

    def __init__(self, settings: Settings, database: Database) -> None:
        super().__init__(settings)
        self._database = database

    def wanted(self) -> list[IngestedSource]:
        with self._database.transaction() as connection:
            return self._listed(connection)

    def catch_up(self) -> list[IngestedSource]:
        with self._locked():
            wanted = self.wanted()
            self._serve(wanted)
        return wanted

    @contextmanager
    def _changing(self) -> Iterator[list[IngestedSource]]:
        with self._database.transaction(write=True) as connection:
            yield (sources := self._listed(connection))
            values.put(connection, _NAME, as_json(sources))

    def _listed(self, connection: Connection) -> list[IngestedSource]:
        """The database's list or, until it has one, what this node ingested before it joined."""
        text = values.get(connection, _NAME)
        return self.read() if text is None else from_json(text, "in the database")
