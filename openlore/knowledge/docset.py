"""The daemon's read-only docset at /knowledge.

It is a served folder like any other, so grants, indexes and mounts need nothing of their own.
"""

import hashlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from subprocess import Popen
from typing import Any

from attrs import evolve
from twisted.application.service import Service
from twisted.internet.threads import deferToThreadPool
from twisted.logger import Logger

from openlore.access.policy.docsets import AccessLevel, Docset, DocsetGrant, Rights
from openlore.base.config.settings import Folder, Settings
from openlore.base.errors import ConfigError
from openlore.base.periodic import Periodic
from openlore.knowledge.config import load_config, project_file
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.files import user_path
from openlore.knowledge.freshness import is_sync_due, start_sync, state_of
from openlore.knowledge.scope import Project, open_project
from openlore.knowledge.served_folder import update_folder

NAME = "knowledge"
CHECK_SECONDS = 1

_log = Logger()


class KnowledgeDocset(Service):
    """Keeps the folder as the last sync left the store, and starts a sync when one is due."""

    def __init__(self, project: Path, reactor: Any) -> None:
        self._root = os.path.realpath(project)
        name = hashlib.sha256(os.fsencode(self._root)).hexdigest()[:20]
        self._folder = os.path.realpath(user_path("CACHE", "served", name))
        self._reactor = reactor
        #: Called with the paths that changed.
        self.observers: list[Callable[[Iterable[str]], None]] = []
        self._written_version: object = None
        self._warnings: list[str] = []
        self._sync: Popen[bytes] | None = None
        self._check = Periodic(reactor, CHECK_SECONDS, self._follow)
        try:
            os.makedirs(os.path.dirname(self._folder), mode=0o700, exist_ok=True)
            os.makedirs(self._folder, exist_ok=True)
            self._refresh()
        except (KnowledgeError, OSError) as error:
            raise ConfigError(f"knowledge.project: {error}") from None

    def added_to(self, settings: Settings) -> Settings:
        """`settings` with this docset's folder among the served ones."""
        taken = [folder.name for folder in settings.folders] + [settings.mount[1:]]
        if NAME in taken or (
            settings.mount == "/" and settings.docs and (settings.docs / NAME).exists()
        ):
            raise ConfigError(f"knowledge.project: something else is served at /{NAME}")
        return evolve(settings, folders=(*settings.folders, Folder(NAME, Path(self._folder))))

    def restrict(self, rights: Rights) -> Rights:
        """Make this folder read-only whatever a grant says: the next sync would undo a write."""
        return evolve(rights, holdings=tuple(x for y in rights.holdings for x in self._split(y)))

    def _split(self, grant: DocsetGrant) -> list[DocsetGrant]:
        docset = grant.docset
        ours = tuple(place for place in docset.places if place.store.root == self._folder)
        others = tuple(place for place in docset.places if place not in ours)
        if not ours:
            return [grant]
        if not others:
            return [DocsetGrant(evolve(docset, readonly=True), AccessLevel.READ)]
        rest = evolve(grant, docset=evolve(docset, places=others))
        return [rest, DocsetGrant(Docset(NAME, ours), AccessLevel.READ)]

    def startService(self) -> None:
        Service.startService(self)
        self._check.startService()

    def stopService(self) -> None:
        Service.stopService(self)
        self._check.stopService()
        if self._sync:
            self._sync.terminate()

    async def _follow(self) -> None:
        pool = self._reactor.getThreadPool()
        try:
            changed, warnings = await deferToThreadPool(self._reactor, pool, self._refresh)
        except (KnowledgeError, OSError) as error:
            changed, warnings = [], [f"{error}; serving it as it was"]
        for warning in warnings:
            if warning not in self._warnings:
                _log.warn("knowledge: {warning}", warning=warning)
        self._warnings = warnings
        for observe in self.observers if changed else ():
            observe(changed)

    def _refresh(self) -> tuple[list[str], list[str]]:
        """Update the folder if a level changed. Returns the changed paths, and warnings to log."""
        if not os.path.exists(project_file(self._root)):
            raise KnowledgeError(f"{self._root} has no .lore/config.json; run `lore init` there")
        with open_project(load_config(self._root)) as project:
            self._sync_if_due(project)
            states = {x: state_of(project.store, x) for x in project.config.shared_levels}
            failures = [f"{x.name}: {state.error}" for x, state in states.items() if state.error]
            syncs = {level: (x.commit_sha, x.synced_at) for level, x in states.items()}
            version = project.config.name, syncs
            if version == self._written_version:
                return [], failures
            changed, problems = update_folder(project, self._folder)
        self._written_version = version
        return changed, failures + problems

    def _sync_if_due(self, project: Project) -> None:
        is_idle = self._sync is None or self._sync.poll() is not None
        if self.running and is_idle and is_sync_due(project):
            self._sync = start_sync(project.config)
