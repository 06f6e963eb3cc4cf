"""Brings the store up to date with the repositories of every registered project."""

import os
import time
from collections import Counter
from collections.abc import Iterator

from attrs import define, field

from openlore.knowledge import proposals, reading
from openlore.knowledge.config import Config, load_config, project_file
from openlore.knowledge.conflict_log import recording_conflicts
from openlore.knowledge.entries import iso_time, one_line
from openlore.knowledge.errors import KnowledgeError, ModelError
from openlore.knowledge.files import append_log, locked, user_path, write_json
from openlore.knowledge.freshness import SourceState, broken_files, save_state, state_of
from openlore.knowledge.git import open_mirror
from openlore.knowledge.levels import Level
from openlore.knowledge.promotion import clear_promoted
from openlore.knowledge.scope import Project, Scope
from openlore.knowledge.store import Condition, placeholders
from openlore.knowledge.vectors import embed_missing

COUNTS = ("created", "updated", "deleted", "promoted", "conflicts", "blocked")


@define
class SyncReport:
    """What one sync did."""

    #: How many repositories were tried.
    attempted: int = 0
    files_read: int = 0
    embedded: int = 0
    counts: Counter[str] = field(factory=Counter)
    details: list[str] = field(factory=list)
    notes: list[str] = field(factory=list)
    errors: list[str] = field(factory=list)

    def count(self, kind: str, detail: str) -> None:
        self.counts[kind] += 1
        self.details.append(f"{kind} {one_line(detail)}")

    @property
    def summary(self) -> str:
        counts = [f"{self.counts[kind]} {kind}" for kind in COUNTS]
        return ", ".join([*counts, f"{len(self.errors)} errors"])


@define
class _Fetched:
    level: Level
    state: SourceState
    difference: reading.Difference
    ended: list[proposals.Proposal]


def sync(project: Project, *, force: bool = False) -> SyncReport:
    """Sync the stale repositories, or all. Raises `KnowledgeError` if a sync is running."""
    with locked(user_path("STATE", "sync.lock"), busy="another sync is running"):
        return _Sync(project).run(force)


class _Sync:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._store = project.store
        self._report = SyncReport()
        self._configs = [project.config, *self._other_projects()]
        self._scopes = [Scope(self._store, config) for config in self._configs]

    def run(self, force: bool) -> SyncReport:
        due = {
            level.source: level
            for config in reversed(self._configs)
            for level in config.shared_levels
            if force or state_of(self._store, level).is_stale(config)
        }
        self._report.attempted = len(due)
        # Claimed first, so that hooks start no further sync while a slow repository holds this up.
        for level in due.values():
            save_state(self._store, state_of(self._store, level)._replace(attempted_at=time.time()))
        merged = []
        for level in sorted(due.values()):
            if fetched := self._fetch(level):
                self._apply(fetched)
                merged += [each for each in fetched.ended if each.state == "merged"]
            self._report.errors += (f"{level.name}: {x}" for x in broken_files(self._store, level))
        if due:
            # Only now is it known what wins at every level.
            with recording_conflicts(self._scopes, "sync"):
                for entry in clear_promoted(self._scopes, merged):
                    self._report.count("promoted", entry.key)
        self._embed()
        if due:
            self._write_state()
        return self._report

    def _other_projects(self) -> Iterator[Config]:
        for root in self._project.config.projects:
            if os.path.realpath(root) == self._project.config.root:
                continue
            if not os.path.lexists(project_file(root)):
                self._report.notes.append(f"{root} is registered, but has no .lore/config.json")
                continue
            try:
                yield load_config(root)
            except KnowledgeError as error:
                self._report.errors.append(str(error))

    def _fetch(self, level: Level) -> _Fetched | None:
        """Do the slow work for a level before the store is locked. None if that failed."""
        state = state_of(self._store, level)
        try:
            with open_mirror(level) as mirror:
                commit = mirror.fetch()
                difference = reading.compare(self._store, mirror, commit, state.commit_sha)
                ended = proposals.find_ended(self._project, mirror, commit, self._report.notes)
        except (KnowledgeError, OSError) as error:
            save_state(self._store, state._replace(error=str(error)))
            self._report.errors.append(f"{level.name} ({level.source}): {error}")
            return None
        state = state._replace(commit_sha=commit, synced_at=time.time(), error=None)
        return _Fetched(level, state, difference, ended)

    def _apply(self, fetched: _Fetched) -> None:
        store, report, level = self._store, self._report, fetched.level
        report.files_read += len(fetched.difference.changed)
        with recording_conflicts(self._scopes, "sync") as begun:
            for entry, author in fetched.difference.changed:
                if action := store.put(entry, author, f"commit {entry.commit_sha[:10]}")[1]:
                    kind = "created" if action == "created" else "updated"
                    report.count(kind, f"{entry.key} ({level.name})")
            for key in fetched.difference.removed:
                if gone := store.get(level.source, key):
                    store.remove(gone, "sync", "its file was removed")
                    report.count("deleted", f"{key} ({level.name})")
            for proposal in fetched.ended:
                proposals.save(store, proposal)
                report.details.append(f"{proposal.state} {proposal.branch} ({level.name})")
            save_state(store, fetched.state)
        for winner, loser in begun:
            detail = f"{winner.entry.key} ({winner.level.name} over {loser.level.name})"
            report.count("blocked" if winner.entry.locked else "conflicts", detail)

    def _embed(self) -> None:
        sources = list({source for scope in self._scopes for source in scope.sources})
        in_use = Condition(f"source IN ({placeholders(sources)})", tuple(sources))
        try:
            self._report.embedded = embed_missing(self._project, in_use)
        except ModelError as error:
            self._report.notes.append(f"some entries have no embedding yet: {error}")

    def _write_state(self) -> None:
        states = {
            level.source: state_of(self._store, level).describe(config)
            for config in self._configs
            for level in config.shared_levels
        }
        write_json(user_path("STATE", "sync-state.json"), states)
        report = self._report
        lines = [
            *(f"error: {each}" for each in report.errors),
            *report.notes,
            *report.details[:200],
        ]
        items = "".join(f"- {one_line(line)}\n" for line in lines)
        append_log("sync.md", f"## {iso_time(time.time())}\n\n{report.summary}\n\n{items}\n")
