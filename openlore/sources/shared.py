"""Sources on nodes that share a database: it holds the list, and each node fetches its copies."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from attrs import evolve
from sqlalchemy import Connection
from twisted.application.service import Service
from twisted.logger import Logger

from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError, Refusal
from openlore.db import values
from openlore.db.database import Database
from openlore.sources.catalogue import Catalogue, as_json, from_json
from openlore.sources.git import Git
from openlore.sources.model import GIT, IngestedSource

log = Logger()

_NAME = "sources"
_LOOK_EVERY = 2
_RETRY_AFTER = 60


class SharedCatalogue(Catalogue):
    """The file is then only what this node serves."""

    def __init__(self, settings: Settings, database: Database) -> None:
        super().__init__(settings)
        self._database = database

    def wanted(self) -> list[IngestedSource]:
        with self._database.transaction() as connection:
            return self._listed(connection)

    def catch_up(self) -> list[IngestedSource]:
        """Serve what the database lists, and return those whose commit is still to be fetched."""
        with self._locked():
            wanted = self.wanted()
            self._serve(wanted)
        return [each for each in wanted if each.type == GIT and not self.root(each).is_dir()]

    @contextmanager
    def _changing(self) -> Iterator[list[IngestedSource]]:
        with self._database.transaction(write=True) as connection:
            yield (sources := self._listed(connection))
            values.put(connection, _NAME, as_json(sources))

    def _listed(self, connection: Connection) -> list[IngestedSource]:
        """Until the first change, what a node ingested before it had this database stands."""
        text = values.get(connection, _NAME)
        return self.read() if text is None else from_json(text, "in the database")


class SourceFollower(Service):
    """In threads of its own, since a shutdown must not wait for a fetch."""

    def __init__(self, catalogue: SharedCatalogue, reactor: Any) -> None:
        self._catalogue = catalogue
        self._reactor = reactor
        self._stopped = threading.Event()
        self._fetching: threading.Thread | None = None
        self._retry_at: dict[tuple[str, str], float] = {}

    def startService(self) -> None:
        super().startService()
        thread = threading.Thread(target=self._follow, name="sources", daemon=True)
        self._reactor.callWhenRunning(thread.start)

    def stopService(self) -> None:
        super().stopService()
        self._stopped.set()

    def _follow(self) -> None:
        last_fault = ""
        while not self._stopped.is_set():
            try:
                self._start_a_fetch(self._catalogue.catch_up())
                last_fault = ""
            except (OSError, ConfigError) as error:
                if str(error) != last_fault:
                    log.warn("cannot follow the list of sources: {cause}", cause=str(error))
                last_fault = str(error)
            self._stopped.wait(_LOOK_EVERY)

    def _start_a_fetch(self, missing: list[IngestedSource]) -> None:
        now = time.monotonic()
        due = [each for each in missing if self._retry_at.get((each.id, each.revision), now) <= now]
        if due and not (self._fetching and self._fetching.is_alive()):
            self._fetching = threading.Thread(target=self._fetch, args=due[:1], daemon=True)
            self._fetching.start()

    def _fetch(self, source: IngestedSource) -> None:
        try:
            self._catalogue.fetch(evolve(source, ref=source.revision), Git())
        except (OSError, Refusal) as error:
            self._retry_at[source.id, source.revision] = time.monotonic() + _RETRY_AFTER
            log.error("cannot fetch the source {name}: {why}", name=source.name, why=str(error))
