"""The daemon's side of every index: builds them, and tells workers how far to trust them."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import attrs
from twisted.application.service import MultiService
from twisted.internet.defer import Deferred, DeferredLock
from twisted.internet.threads import deferToThreadPool
from twisted.logger import Logger

from openlore.base.background import Background
from openlore.base.children import is_frozen
from openlore.base.config.bundled import INDEXES, payload_folder
from openlore.base.config.file_rules import FileRules
from openlore.base.config.settings import Settings
from openlore.base.embedding.models import OFF, chosen_model, model_folder
from openlore.base.periodic import Periodic
from openlore.documents.cache import FOLDER_NAME as TEXT_FORMS
from openlore.indexing import cache, purging
from openlore.indexing.bundled import MODEL, BundledFolder
from openlore.indexing.folder import IndexedFolder, identity_of
from openlore.indexing.index import BuildOrder, BuildResult, Index
from openlore.indexing.meaning import Meaning
from openlore.indexing.process import BackgroundProcess
from openlore.search.kinds import EXACT, KINDS, RANKED, IndexKind
from openlore.search.requests import (
    NO_MODEL,
    EmbedQuery,
    GetIndexStatus,
    GetReadiness,
    IndexStatus,
    QueryEmbedding,
    Readiness,
    State,
    rules_digest,
)
from openlore.session.session import Session
from openlore.session.sessions import Sessions
from openlore.vfs.folder import UNFILTERED
from openlore.vfs.gitignore import current_rules, known_rules
from openlore.vfs.source import below
from openlore.vfs.spec import FolderMount

log = Logger()

#: The commands that use each kind, and how many folders they will probably look in: grep and find
#: start in the main one, and `search` looks in all.
_USERS = {
    EXACT.name: (re.compile(rb"grep\b|\brg\b|\bfind\b"), 1),
    RANKED.name: (re.compile(rb"\bsearch\b"), 4),
}
_ROOT_CHECK_SECONDS = 2
_BUILDER_NICENESS = 10
_MOST_PRELOADED_CHANGES = 50


class Indexes(MultiService):
    """Plugs itself into `sessions`, and indexes the served folders and the stored docsets."""

    def __init__(self, sessions: Sessions, kinds: Sequence[IndexKind] = KINDS) -> None:
        super().__init__()
        settings, layout = sessions.settings, sessions.access.layout
        self._reactor = sessions.reactor
        self._kinds = kinds
        self._poll = settings.index == "poll"
        self._is_off = settings.index == "off"
        self._cache, self._is_temporary = cache.usual_folder(), False
        private = (*settings.private_paths(), self._cache.parent)
        self._private = [os.path.realpath(path) for path in private]
        #: By the path as configured, which may be a link that is swapped later.
        self._rules: dict[str, FileRules] = {}
        self._further: dict[str, FileRules] = {}
        self._folders: dict[str, IndexedFolder | BundledFolder] = {}
        #: The paths whose rules are being fetched from git.
        self._asking_git: set[str] = set()
        self._background = Background(self._reactor)
        # One builder of each kind at a time, however many folders there are.
        self._turns = {kind.name: DeferredLock() for kind in kinds}
        self._model, self._no_model_cause = _model_for(settings)
        self._meaning: Meaning | None = None
        sessions.add_handler(GetReadiness, self._answer_readiness)
        sessions.add_handler(GetIndexStatus, self._answer_status)
        sessions.add_handler(EmbedQuery, self._answer_embedding)
        facts = sessions.facts
        sessions.facts = attrs.evolve(facts, extra={**facts.extra, NO_MODEL: self._model == OFF})
        if self._is_off:
            return
        self._rules.update({place.store.root: place.rules for place in layout.served})
        if settings.keeps_state:
            self._rules[layout.managed.root] = UNFILTERED
        for path, rules in self._rules.items():
            # While nobody is waiting, so that the indexes start with the first step.
            current_rules(rules, os.path.realpath(path))
        self._cache, self._is_temporary = _writable_cache()
        if self._model != OFF:
            self._meaning = Meaning(self._reactor, self._model, self._cache, self._ranked_builds)
        Periodic(self._reactor, _ROOT_CHECK_SECONDS, self._follow_roots).setServiceParent(self)
        sessions.allow_reading(self._cache)
        sessions.use_text_form_cache(str(self._cache / TEXT_FORMS))
        if payload := payload_folder():
            sessions.allow_reading(payload / INDEXES)
        sessions.preload_replies(self._likely_replies)

    def startService(self) -> None:
        super().startService()
        self._reactor.callWhenRunning(self._follow_roots)
        if self._meaning:
            self._meaning.start()

    def stopService(self) -> Deferred[object]:
        stopped: Deferred[object] = super().stopService()
        if self._meaning:
            self._meaning.stop()
        self._stop_folders()
        if self._is_temporary:
            shutil.rmtree(self._cache, ignore_errors=True)
        return stopped

    def describe(self) -> str:
        """How search ranks, as a line for start-up."""
        if self._model == OFF:
            return f"by words alone: {self._no_model_cause}"
        if model_folder(self._model) is None:
            return f"by words, and by meaning once {self._model} is fetched from Hugging Face"
        return "by words and meaning"

    def readiness(self) -> Readiness:
        """An index is ready once it has a whole build. Later changes are searched directly."""
        if self._is_off:
            return Readiness(meaning_problem=self._no_model_cause)
        self._follow_roots()
        indexes, meaning = list(self._indexes()), self._meaning
        is_complete = not self._asking_git and all(index.is_complete for index in indexes)
        state: State = "ready" if is_complete else "building"
        problem = next((index.problem for index in indexes if index.problem), None)
        if meaning is None or meaning.model_problem:
            cause = meaning.model_problem if meaning else self._no_model_cause
            return Readiness(state, "off", problem, cause)
        is_current = not any(index.has_changes for index in self._indexes(RANKED.name))
        is_ready = state == "ready" and is_current and meaning.is_ready
        return Readiness(
            state, "ready" if is_ready else "building", problem, meaning.passage_problem
        )

    def follow(self, folders: dict[str, FileRules]) -> None:
        """Index these too, in place of those that the last call named."""
        for path in self._folders.keys() - folders.keys() - self._rules.keys():
            self._folders.pop(path).stop()
        self._further = {} if self._is_off else folders
        self._follow_roots()
        self._builds_changed()

    def changed(self, host_paths: Iterable[str]) -> None:
        """Call it with the real paths of files or directories just written or removed."""
        for host_path in host_paths:
            for folder in self._folders.values():
                folder.changed(host_path)

    def discard(self) -> Deferred[None]:
        """Delete what is stored of earlier content, as `purging.discard` does, and build anew."""
        roots, reactor = [*self._rules, *self._further], self._reactor

        def start_afresh(_: None) -> None:
            self._stop_folders()
            self._follow_roots()

        pool = reactor.getThreadPool()
        deleted = deferToThreadPool(reactor, pool, purging.discard, self._cache, roots)
        return deleted.addCallback(start_afresh)

    def _stop_folders(self) -> None:
        while self._folders:
            self._folders.popitem()[1].stop()

    def _indexes(self, kind: str | None = None) -> Iterator[Index]:
        for folder in self._folders.values():
            if isinstance(folder, IndexedFolder):
                folder.catch_up()
                yield from (each for name, each in folder.indexes.items() if kind in (None, name))

    def _ranked_builds(self) -> list[Path]:
        return [index.directory for index in self._indexes(RANKED.name) if index.directory]

    def _builds_changed(self) -> None:
        if self._meaning:
            self._meaning.builds_changed()

    def _status(self, request: GetIndexStatus) -> IndexStatus | None:
        folder = self._folder_at(request.root)
        if folder is None or folder.identity != identity_of(request.root):
            self._follow_roots()
            folder = self._folder_at(request.root)
        if folder is None:
            return None
        meaning = self._meaning if request.kind == RANKED.name else None
        status = folder.status(request.kind, meaning.vectors_name if meaning else None)
        if status and request.rules != rules_digest(folder.mount.rules):
            return attrs.evolve(status, watched=False)
        return status

    def _folder_at(self, root: str) -> IndexedFolder | BundledFolder | None:
        return next((each for each in self._folders.values() if each.mount.root == root), None)

    def _follow_roots(self) -> None:
        """Start afresh wherever a path now leads to another directory, or git's rules changed."""
        for path, configured in (self._further | self._rules).items() if self.running else ():
            root, identity = os.path.realpath(path), identity_of(path)
            folder, rules = self._folders.get(path), known_rules(configured, root)
            if rules is None:
                # Meanwhile the old index is safe: `_status` compares its rules with the caller's.
                if path not in self._asking_git:
                    Deferred.fromCoroutine(self._ask_git(path, configured, root))
                continue
            if folder:
                if (folder.mount.root, folder.identity, folder.mount.rules) == (
                    root,
                    identity,
                    rules,
                ):
                    continue
                self._folders.pop(path).stop()
            if identity is not None:
                excluded = sorted(set(filter(None, (below(p, root) for p in self._private))))
                mount = FolderMount("/", root, rules, excluded=tuple(excluded))
                self._folders[path] = BundledFolder.find(mount) or IndexedFolder(
                    self._reactor, mount, self._kinds, self._build, self._poll, self._builds_changed
                )

    async def _ask_git(self, path: str, rules: FileRules, root: str) -> None:
        self._asking_git.add(path)
        try:
            await self._background.run(root, partial(current_rules, rules, root))
        finally:
            self._asking_git.remove(path)
        self._follow_roots()

    async def _build(self, kind: IndexKind, mount: FolderMount, order: BuildOrder) -> BuildResult:
        message = {
            "kind": attrs.astuple(kind),
            "folder": mount.to_json(),
            "cache": str(self._cache),
            "held": str(order.held or ""),
            "changed": order.changed,
            "seconds": order.seconds if kind.is_gradual else None,
        }
        async with self._turns[kind.name]:
            builder = BackgroundProcess(
                self._reactor, "openlore.indexing.builder", message, niceness=_BUILDER_NICENESS
            )
            answer = await builder.finished
        return BuildResult(Path(answer["directory"]), False, answer["is_complete"])

    def _likely_replies(self, script: bytes) -> list[tuple[GetIndexStatus, IndexStatus]]:
        """What a search would ask first. Sent with the job, it saves a trip."""
        requests = [
            GetIndexStatus(kind, folder.mount.root, rules_digest(folder.mount.rules))
            for kind, (users, most_folders) in _USERS.items()
            if users.search(script)
            for path in islice(self._rules, most_folders)
            if (folder := self._folders.get(path))
        ]
        return [
            (request, status)
            for request in requests
            if (status := self._status(request)) and len(status.changed) <= _MOST_PRELOADED_CHANGES
        ]

    async def _answer_status(self, session: Session, request: GetIndexStatus) -> IndexStatus | None:
        return self._status(request)

    async def _answer_readiness(self, session: Session, request: GetReadiness) -> Readiness:
        return self.readiness()

    async def _answer_embedding(
        self, session: Session, request: EmbedQuery
    ) -> QueryEmbedding | None:
        return await self._meaning.embed(request.text) if self._meaning else None


def _model_for(settings: Settings) -> tuple[str, str | None]:
    """The model as `chosen_model` gives it, and the cause if that is `OFF`."""
    if settings.index == "off":
        return OFF, "index is off"
    if (model := chosen_model(settings.search.model)) == OFF:
        return OFF, "search.model is off"
    if not is_frozen():
        return model, None
    if (payload := payload_folder()) and (payload / MODEL).is_dir():
        return str(payload / MODEL), None
    return OFF, "this executable was bundled without --meaning"


def _writable_cache() -> tuple[Path, bool]:
    """The cache folder, and whether it is a temporary one.

    It must exist before the first worker does, or Landlock could not admit it.
    """
    folder = cache.usual_folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder.resolve(), False
    except OSError:
        pass
    log.warn("cannot write {folder}: indexes will not outlast this run", folder=str(folder))
    return Path(tempfile.mkdtemp(prefix="openlore-indexes-")).resolve(), True
