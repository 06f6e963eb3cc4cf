"""The daemon's side of every index: builds them, and tells workers how far to trust them."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import attrs
from platformdirs import user_cache_path
from twisted.application.service import Service
from twisted.internet.defer import DeferredLock
from twisted.internet.task import LoopingCall
from twisted.logger import Logger

from openlore.base.config.bundled import INDEXES, payload_folder
from openlore.base.config.settings import FileRules
from openlore.indexing.bundled import BundledFolder
from openlore.indexing.folder import IndexedFolder, identity_of
from openlore.indexing.process import run_builder
from openlore.search import ranked
from openlore.search.build_jobs import IndexKind
from openlore.search.exact import coverage
from openlore.search.reports import REPORT_VERB, STATUS_VERB, IndexStatus, rules_as_json
from openlore.session.session import Session
from openlore.session.sessions import Sessions
from openlore.vfs.folder import UNFILTERED
from openlore.vfs.source import below
from openlore.vfs.spec import FolderMount

log = Logger()

#: Every folder gets one index of each kind.
KINDS = [
    IndexKind(coverage.KIND, "openlore.search.exact.building:build", version=2),
    IndexKind(ranked.KIND, "openlore.search.ranked.building:build"),
]

#: The commands that use each kind.
_USERS = {coverage.KIND: (b"grep", b"rg", b"find"), ranked.KIND: (b"search",)}
_ROOT_CHECK_SECONDS = 2
_MOST_FORESEEN_CHANGES = 50


class Indexes(Service):
    """Plugs itself into `sessions`, and indexes the served folders and the stored docsets."""

    def __init__(self, sessions: Sessions, kinds: Sequence[IndexKind] = KINDS) -> None:
        settings, layout = sessions.settings, sessions.access.layout
        self._reactor = sessions.reactor
        self._kinds = kinds
        self._poll = settings.index == "poll"
        self._is_off = settings.index == "off"
        self._cache, self._is_temporary = _cache_folder()
        private = (*settings.private_paths(), user_cache_path("openlore"))
        self._private = [os.path.realpath(path) for path in private]
        #: By the path as configured, which may be a link that is swapped later.
        self._rules: dict[str, FileRules] = {p.store.root: p.rules for p in layout.served}
        if settings.keeps_state:
            self._rules[layout.managed.root] = UNFILTERED
        if self._is_off:
            self._rules.clear()
        self._further: dict[str, FileRules] = {}
        self._folders: dict[str, IndexedFolder | BundledFolder] = {}
        # One builder of each kind at a time, however many folders there are.
        self._turns = {kind.name: DeferredLock() for kind in kinds}
        self._root_check = LoopingCall(self._follow_roots)
        self._root_check.clock = self._reactor
        sessions.allow_reading(self._cache)
        if payload := payload_folder():
            sessions.allow_reading(payload / INDEXES)
        sessions.add_verb(REPORT_VERB, self._answer_report)
        sessions.add_verb(STATUS_VERB, self._answer_status)
        sessions.foresee = self._foresee

    def startService(self) -> None:
        Service.startService(self)
        self._reactor.callWhenRunning(self._root_check.start, _ROOT_CHECK_SECONDS)

    def stopService(self) -> None:
        Service.stopService(self)
        if self._root_check.running:
            self._root_check.stop()
        while self._folders:
            self._folders.popitem()[1].stop()
        if self._is_temporary:
            shutil.rmtree(self._cache, ignore_errors=True)

    @property
    def status(self) -> str:
        """`ready` once every index has a build. Later changes are searched directly meanwhile."""
        if self._is_off:
            return "off"
        self._follow_roots()
        return "ready" if all(folder.is_ready for folder in self._folders.values()) else "building"

    def follow(self, folders: dict[str, FileRules]) -> None:
        """Index these too, in place of those that the last call named."""
        for path in self._folders.keys() - folders.keys() - self._rules.keys():
            self._folders.pop(path).stop()
        self._further = {} if self._is_off else folders
        self._follow_roots()

    def changed(self, host_paths: Iterable[str]) -> None:
        """Call it with the real paths of files or directories just written or removed."""
        for host_path in host_paths:
            for folder in self._folders.values():
                folder.changed(host_path)

    def report(self, kind: str, root: str, rules: Any) -> IndexStatus | None:
        folder = self._folder_at(root)
        if folder is None or folder.identity != identity_of(root):
            self._follow_roots()
            folder = self._folder_at(root)
        report = folder.report(kind) if folder else None
        if folder and report and rules != rules_as_json(folder.mount.rules):
            return attrs.evolve(report, watched=False)
        return report

    def _folder_at(self, root: str) -> IndexedFolder | BundledFolder | None:
        return next((each for each in self._folders.values() if each.mount.root == root), None)

    def _follow_roots(self) -> None:
        """Start afresh wherever a configured path now leads to another directory."""
        for path, rules in (self._further | self._rules).items() if self.running else ():
            root, identity = os.path.realpath(path), identity_of(path)
            folder = self._folders.get(path)
            if folder and (folder.mount.root, folder.identity) == (root, identity):
                continue
            if folder:
                self._folders.pop(path).stop()
            if identity is not None:
                excluded = sorted(set(filter(None, (below(p, root) for p in self._private))))
                mount = FolderMount("/", root, rules, excluded=tuple(excluded))
                self._folders[path] = BundledFolder.find(mount) or IndexedFolder(
                    self._reactor, mount, self._kinds, self._run_builder, self._poll
                )

    async def _run_builder(self, kind: IndexKind, mount: FolderMount, held: Path | None) -> Path:
        async with self._turns[kind.name]:
            return await run_builder(self._reactor, kind, mount, self._cache, held)

    def _foresee(self, script: bytes) -> list[Any]:
        """What a search of the main folder would ask first. Sent with the job, it saves a trip."""
        if (folder := self._folders.get(next(iter(self._rules), ""))) is None:
            return []
        root, rules = folder.mount.root, rules_as_json(folder.mount.rules)
        likely = (kind for kind, users in _USERS.items() if any(user in script for user in users))
        reports = {kind: self.report(kind, root, rules) for kind in likely}
        return [
            [REPORT_VERB, [kind, root, rules], report.to_json()]
            for kind, report in reports.items()
            if report and len(report.changed) <= _MOST_FORESEEN_CHANGES
        ]

    async def _answer_report(self, session: Session, query: Any, body: bytes) -> tuple[Any, bytes]:
        report = self.report(*query)
        return report and report.to_json(), b""

    async def _answer_status(self, session: Session, query: Any, body: bytes) -> tuple[Any, bytes]:
        return self.status, b""


def _cache_folder() -> tuple[Path, bool]:
    """It must exist before the first worker does, or Landlock could not admit it."""
    folder = user_cache_path("openlore") / "indexes"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder.resolve(), False
    except OSError:
        pass
    log.warn("cannot write {folder}: indexes will not outlast this run", folder=str(folder))
    return Path(tempfile.mkdtemp(prefix="openlore-indexes-")).resolve(), True
