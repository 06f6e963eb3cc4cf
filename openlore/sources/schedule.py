"""The service that keeps sources current."""

import os
import time
from typing import Any

import msgspec
from twisted.application.service import MultiService
from twisted.internet.protocol import ProcessProtocol
from twisted.internet.threads import deferToThreadPool
from twisted.logger import Logger

from openlore.base.children import child_command
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.base.periodic import Periodic
from openlore.base.text import to_text
from openlore.sources.catalogue import Catalogue
from openlore.sources.model import IngestedSource

log = Logger()

_LOOK_EVERY = 2
# The least time between two tries at one source, where the catalogue does not record the first.
_RETRY_AFTER = 60


class Schedule(MultiService):
    """Starts `refreshing` for the sources that are due, or whose copy this node lacks."""

    def __init__(self, settings: Settings, catalogue: Catalogue, reactor: Any) -> None:
        super().__init__()
        self._settings = settings
        self._catalogue = catalogue
        self._reactor = reactor
        self._child: _Child | None = None
        self._retry_at: dict[IngestedSource, float] = {}
        self._last_fault = ""
        Periodic(reactor, _LOOK_EVERY, self._look).setServiceParent(self)

    def startService(self) -> None:
        super().startService()
        self._reactor.callWhenRunning(self._start_what_is_due, self._catalogue.read())

    def stopService(self) -> Any:
        if self._child and not self._child.has_ended:
            self._child.transport.closeStdin()
        return super().stopService()

    async def _look(self) -> None:
        if not (self._settings.database or self._catalogue.stamp()):
            return
        threads = self._reactor.getThreadPool()
        try:
            sources = await deferToThreadPool(self._reactor, threads, self._catalogue.catch_up)
        except (OSError, ConfigError) as error:
            if str(error) != self._last_fault:
                log.warn("cannot follow the list of sources: {cause}", cause=str(error))
            self._last_fault = str(error)
        else:
            self._last_fault = ""
            self._start_what_is_due(sources)

    def _start_what_is_due(self, sources: list[IngestedSource]) -> None:
        if not self.running or (self._child and not self._child.has_ended):
            return
        now = time.time()
        self._retry_at = {source: at for source, at in self._retry_at.items() if at > now}
        due = [
            source
            for source in sources
            if source not in self._retry_at
            and (source.is_due(now) or self._catalogue.lacks_copy(source))
        ]
        if not due:
            return
        from openlore.sources.refreshing import Task

        self._retry_at |= dict.fromkeys(due, now + _RETRY_AFTER)
        settings, ids = self._settings, [source.id for source in due]
        task = Task(str(settings.data_dir), settings.database, settings.limits, ids)
        command = child_command("openlore.sources.refreshing")
        self._child = _Child(msgspec.json.encode(task) + b"\n")
        self._reactor.spawnProcess(self._child, command[0], command, env=dict(os.environ))


class _Child(ProcessProtocol):
    """Sends the task, and logs what the program prints."""

    transport: Any

    def __init__(self, task: bytes) -> None:
        self._task = task
        self.has_ended = False

    def connectionMade(self) -> None:
        self.transport.write(self._task)

    def childDataReceived(self, childFD: int, data: bytes) -> None:
        if text := to_text(data).strip():
            log.error("{text}", text=text)

    def processExited(self, reason: object) -> None:
        self.has_ended = True
